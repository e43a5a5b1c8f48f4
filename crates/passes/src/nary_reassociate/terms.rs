//! A tree of one associative and commutative operation, as the set of its leaves. Only reads.
//!
//! ```text
//! (a + b) + (c + a)       and       a + (a + (b + c))       both have the terms a, a, b, c
//! ```

use planish_ir::{Code, Editor, InstId, Intrinsic, Opcode, Value, View};
use smallvec::SmallVec;

/// A tree with more leaves than this is not taken apart.
const MAX_TERMS: usize = 6;

/// An associative and commutative operation on integers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Binary(Opcode),
    MinMax(Intrinsic),
}

/// Two trees with the same key compute the same, unless one is poison.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    operation: Operation,
    /// Sorted, in an order that means nothing.
    terms: [Option<Value>; MAX_TERMS],
}

/// The root of a tree.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) operation: Operation,
    pub(super) operands: [Value; 2],
}

pub(super) struct Flattened {
    pub(super) key: Key,
    /// The instructions between the root and the terms.
    pub(super) inner_nodes: SmallVec<[InstId; MAX_TERMS]>,
}

impl Node {
    pub(super) fn of(f: &Editor, value: Value) -> Option<Node> {
        use Intrinsic::{SMax, SMin, UMax, UMin};
        let inst = value.as_local()?;
        let (operation, operands) = match (f.view(inst), f.intrinsic(inst)) {
            (
                View::Binary {
                    opcode: opcode @ (Opcode::Add | Opcode::Mul),
                    lhs,
                    rhs,
                },
                _,
            ) => (Operation::Binary(opcode), [lhs, rhs]),
            (
                View::Call {
                    args: &[lhs, rhs], ..
                },
                Some(intrinsic @ (SMax | SMin | UMax | UMin)),
            ) if !f.op(inst).has_bundles() => (Operation::MinMax(intrinsic), [lhs, rhs]),
            _ => return None,
        };
        Some(Node {
            operation,
            operands,
        })
    }

    /// Finds the terms. If there are too many, the two operands count as the terms.
    pub(super) fn flatten(self, f: &Editor) -> Flattened {
        let mut terms = SmallVec::<[Value; MAX_TERMS]>::from_slice(&self.operands);
        let mut inner_nodes = SmallVec::new();
        let mut position = 0;
        while let Some(&term) = terms.get(position) {
            let Some(inner) = Node::of(f, term).filter(|inner| inner.operation == self.operation)
            else {
                position += 1;
                continue;
            };
            if terms.len() == MAX_TERMS {
                return Flattened {
                    key: self.key(&self.operands),
                    inner_nodes: SmallVec::new(),
                };
            }
            let [lhs, rhs] = inner.operands;
            inner_nodes.extend(term.as_local());
            terms[position] = lhs;
            terms.push(rhs);
        }
        Flattened {
            key: self.key(&terms),
            inner_nodes,
        }
    }

    fn key(self, terms: &[Value]) -> Key {
        let mut terms = std::array::from_fn(|position| terms.get(position).copied());
        terms.sort_unstable_by_key(|term: &Option<Value>| term.map(Value::to_bits));
        Key {
            operation: self.operation,
            terms,
        }
    }
}
