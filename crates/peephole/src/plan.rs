//! The instructions that a rewrite would make, and whether it is worth them.
//!
//! A planned instruction is a pending [`Value`]. The cost of a result is the number of planned
//! instructions in it, less those that become dead. So a rule needs no condition on uses to avoid
//! making the function longer.

use planish_builder::Builder;
use planish_ir::{Code, Editor, Opcode, Value};
use smallvec::SmallVec;

use crate::node::{Node, Spelling, spelling};

/// At most this many operands are looked at to find what becomes dead.
const MOST_RELEASED: usize = 40;

#[derive(Default)]
pub(crate) struct Plan(SmallVec<[Node; 8]>);

impl Plan {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    pub(crate) fn add(&mut self, node: Node) -> Value {
        let index = self
            .0
            .iter()
            .position(|planned| *planned == node)
            .unwrap_or_else(|| {
                self.0.push(node);
                self.0.len() - 1
            });
        Value::pending(index as u32)
    }

    pub(crate) fn get(&self, value: Value) -> Option<&Node> {
        value.as_pending().map(|index| &self.0[index as usize])
    }

    /// Whether `result` is anything but `root` again, with no more flags.
    pub(crate) fn improves(&self, root: &Node, result: Value) -> bool {
        self.get(result).is_none_or(|node| {
            !node.computes_as(root) || (node.flags != root.flags && node.flags.contains(root.flags))
        })
    }

    /// `result` and each value that it names through planned instructions, once.
    fn parts(&self, result: Value) -> SmallVec<[Value; 16]> {
        let (mut parts, mut next) = (SmallVec::from_slice(&[result]), 0);
        while let Some(&part) = parts.get(next) {
            for &operand in self.get(part).map_or(&[][..], Node::values) {
                if !parts.contains(&operand) {
                    parts.push(operand);
                }
            }
            next += 1;
        }
        parts
    }

    /// Whether making `result`, and taking one use from each of `released`, adds no more than
    /// `allowed`.
    pub(crate) fn costs_at_most(
        &self,
        f: &Editor,
        result: Value,
        released: &[Value],
        allowed: i32,
    ) -> bool {
        if result.as_pending().is_none() {
            return true;
        }
        let parts = self.parts(result);
        let size = |node: &Node| {
            if matches!(spelling(node.operator), Spelling::Field(..)) {
                2
            } else {
                1
            }
        };
        let mut cost: i32 = parts
            .iter()
            .filter_map(|&part| self.get(part))
            .map(size)
            .sum();
        let (mut released, mut next) = (SmallVec::<[Value; 16]>::from_slice(released), 0);
        while let Some(&value) = released
            .get(next)
            .filter(|_| cost > allowed && next < MOST_RELEASED)
        {
            next += 1;
            if let Some(inst) = f.as_inst(value)
                && f.use_count(inst)
                    == released[..next]
                        .iter()
                        .filter(|&&other| other == value)
                        .count()
                && !parts.contains(&value)
                && f.opcode(inst) != Opcode::Phi
                && f.is_removable(inst)
            {
                cost -= 1;
                released.extend(f.operands(inst).iter().copied().take(MOST_RELEASED));
            }
        }
        cost <= allowed
    }

    /// Makes the instructions of `result`. Operands are planned before their users, so that is the
    /// order.
    pub(crate) fn emit(&self, builder: &mut Builder, result: Value) -> Value {
        let (parts, mut made) = (self.parts(result), SmallVec::<[Value; 8]>::new());
        let real = |made: &[Value], value: Value| {
            value
                .as_pending()
                .map_or(value, |index| made[index as usize])
        };
        for (planned, node) in (0..).map(Value::pending).zip(&self.0) {
            let node = Node {
                operands: node.operands.map(|operand| real(&made, operand)),
                ..*node
            };
            made.push(if parts.contains(&planned) {
                node.emit(builder)
            } else {
                planned
            });
        }
        real(&made, result)
    }
}
