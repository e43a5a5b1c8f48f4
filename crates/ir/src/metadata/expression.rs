//! `!DIExpression`: the DWARF program that gets a variable's value from its location.

use smallvec::SmallVec;

use super::dwarf::op;
use crate::{Md, Module, NodeKind};

/// Operators, each followed by its arguments.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Expression(pub SmallVec<[u64; 8]>);

/// The part of a variable that an expression describes, in bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Fragment {
    pub offset: u64,
    pub size: u64,
}

/// How many arguments an operator takes, if expressions may use it.
fn argument_count(operator: u64) -> Option<usize> {
    Some(match operator {
        op::FRAGMENT | op::CONVERT | op::EXTRACT_BITS_SEXT | op::EXTRACT_BITS_ZEXT | 0x92 => 2,
        op::CONSTU
        | op::CONSTS
        | op::PLUS_UCONST
        | 0x70..=0x90
        | 0x94
        | 0x1002
        | op::ENTRY_VALUE
        | op::ARG => 1,
        op::DEREF | 0x12 | 0x14 | op::SWAP..=op::PLUS | op::SHL..=op::XOR | 0x29..=0x2e => 0,
        0x30 | 0x50..=0x6f | 0x97 | op::STACK_VALUE | 0x1004 => 0,
        _ => return None,
    })
}

impl Expression {
    pub fn read(module: &Module, md: Md) -> Expression {
        let operands = module.as_node(md).map_or(&[][..], |node| &node.operands);
        Expression(
            operands
                .iter()
                .map(|&operand| module.number(operand))
                .collect(),
        )
    }

    pub fn intern(&self, module: &Module) -> Md {
        let operands: SmallVec<[Md; 8]> = self
            .0
            .iter()
            .map(|&number| module.md_number(number))
            .collect();
        module.node(NodeKind::Expression, &operands)
    }

    /// Each operator with its arguments. The last is cut short if the expression is.
    pub fn operations(&self) -> impl Iterator<Item = &[u64]> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let length = 1 + argument_count(*rest.first()?).unwrap_or(0);
            rest.split_off(..length.min(rest.len()))
        })
    }

    pub fn is_valid(&self) -> bool {
        let mut position = 0;
        for operation in self.operations() {
            let (start, rest) = (position, &self.0[position + operation.len()..]);
            position += operation.len();
            let placed_right = match *operation {
                _ if argument_count(operation[0]) != Some(operation.len() - 1) => false,
                // A register ends the checks: only a back end writes one.
                [0x50..=0x8f, ..] => return true,
                [op::FRAGMENT, ..] => rest.is_empty(),
                [op::STACK_VALUE] => rest.first().is_none_or(|&next| next == op::FRAGMENT),
                [op::SWAP] => self.0.len() > 1,
                [op::ENTRY_VALUE, count] => {
                    count == 1 && (start == 0 || self.0[..start] == [op::ARG, 0])
                }
                _ => true,
            };
            if !placed_right {
                return false;
            }
        }
        true
    }

    pub fn fragment(&self) -> Option<Fragment> {
        match *self.operations().last()? {
            [op::FRAGMENT, offset, size] => Some(Fragment { offset, size }),
            _ => None,
        }
    }

    /// The operations before the fragment.
    pub fn computation(&self) -> &[u64] {
        &self.0[..self.0.len() - if self.fragment().is_some() { 3 } else { 0 }]
    }

    pub fn with_fragment(computation: &[u64], fragment: Option<Fragment>) -> Expression {
        let fragment = fragment
            .into_iter()
            .flat_map(|fragment| [op::FRAGMENT, fragment.offset, fragment.size]);
        Expression(computation.iter().copied().chain(fragment).collect())
    }

    /// The expression that first applies `steps` to location number `argument`. With `as_value` its
    /// result is marked as computed, not as a place in memory.
    pub fn applied_to(&self, argument: u64, steps: &[u64], as_value: bool) -> Expression {
        let mut computation = SmallVec::<[u64; 16]>::new();
        if !self.operations().any(|operation| operation[0] == op::ARG) {
            computation.extend_from_slice(steps);
        }
        let mut is_value = false;
        for operation in self
            .operations()
            .filter(|operation| operation[0] != op::FRAGMENT)
        {
            computation.extend_from_slice(operation);
            is_value |= operation[0] == op::STACK_VALUE;
            if operation == [op::ARG, argument] {
                computation.extend_from_slice(steps);
            }
        }
        if as_value && !is_value && !steps.is_empty() {
            computation.push(op::STACK_VALUE);
        }
        Expression::with_fragment(&computation, self.fragment())
    }

    /// The steps that add a constant.
    pub fn offset_steps(offset: i64) -> SmallVec<[u64; 6]> {
        match offset {
            0 => SmallVec::new(),
            1.. => SmallVec::from_slice(&[op::PLUS_UCONST, offset as u64]),
            _ => SmallVec::from_slice(&[op::CONSTU, offset.unsigned_abs(), op::MINUS]),
        }
    }
}

impl Module {
    /// The size in bits of a `!DILocalVariable` or `!DIGlobalVariable`, if its type says.
    pub fn variable_bits(&self, variable: Md) -> Option<u64> {
        let base = |&ty: &Md| {
            (self.node_kind(ty)? == NodeKind::DerivedType)
                .then(|| self.field(ty, super::Field::BaseType))
        };
        let types = std::iter::successors(Some(self.field(variable, super::Field::Type)), base);
        types
            .take(100)
            .map(|ty| self.number(self.field(ty, super::Field::Size)))
            .find(|&bits| bits != 0)
    }

    /// The `!DISubprogram` that a local scope is in; null if the chain of scopes is broken.
    pub fn subprogram_of(&self, mut scope: Md) -> Md {
        // A chain longer than the module has nodes is a cycle.
        for _ in 0..=self.node_count() {
            match self.as_node(scope) {
                Some(node) if node.kind == NodeKind::Subprogram => return scope,
                Some(node) if node.kind.is_local_scope() => scope = node.get(super::Field::Scope),
                _ => break,
            }
        }
        Md::NULL
    }
}
