//! Regroups a sum, a product, a minimum, a maximum or an [address](addresses) so that it uses a
//! part that exists already.
//!
//! ```text
//! %ac = add i32 %a, %c
//! %ab = add i32 %a, %b
//! %abc = add i32 %ab, %c                      %abc = add i32 %ac, %b
//! ```
//!
//! Parts are compared by their [terms](terms), however those are grouped. A part that is reused
//! loses the promises that could make it poison. Linear. After Wu et al., "gpucc: an open-source
//! GPGPU compiler" (2016).

mod addresses;
mod terms;

use planish_analysis::{Analyses, Facts, Scope, ScopedTable, in_dominator_order};
use planish_builder::Build;
use planish_ir::{About, Editor, InstId, Opcode, Value};
use planish_transform::{is_known_not_poison, supersede};

use crate::FunctionPass;
use terms::{Key, Node, Operation};

#[derive(Default)]
pub(crate) struct NaryReassociate {
    /// The dominating instructions, by what they compute.
    table: ScopedTable<Key, InstId>,
    worklist: Vec<InstId>,
}

impl FunctionPass for NaryReassociate {
    fn run(&mut self, f: &mut Editor) {
        let facts = f.facts();
        let is_wanted =
            |&inst: &InstId| f.opcode(inst) == Opcode::Gep || Node::of(f, inst.into()).is_some();
        self.worklist.clear();
        self.worklist
            .extend(in_dominator_order(f).filter(is_wanted));
        self.table.clear(self.worklist.len());

        for position in 0..self.worklist.len() {
            let inst = self.worklist[position];
            if !f.is_placed(inst) {
                continue;
            }
            let scope = f.dominator_tree().subtree(f.block_of(inst));
            let regrouped = if f.opcode(inst) == Opcode::Gep {
                addresses::regroup(f, &facts, inst)
            } else {
                self.regroup(f, &facts, inst, &scope)
            };
            if let Some(value) = regrouped {
                supersede(f, inst, value);
            }
            let value = regrouped.unwrap_or(inst.into());
            if let (Some(node), Some(inst)) = (Node::of(f, value), value.as_local()) {
                self.table
                    .insert(self.table.slot(node.flatten(f).key), &scope, inst);
            }
        }
    }
}

/// An expression as an instruction that exists, combined with one more value.
struct Regrouping {
    part: InstId,
    rest: Value,
}

impl NaryReassociate {
    fn regroup(&self, f: &mut Editor, facts: &Facts, inst: InstId, scope: &Scope) -> Option<Value> {
        let Node {
            operation,
            operands: [lhs, rhs],
        } = Node::of(f, inst.into())?;
        let Regrouping { part, rest } = self
            .find_regrouping(f, operation, lhs, rhs, scope)
            .or_else(|| self.find_regrouping(f, operation, rhs, lhs, scope))?;

        if !is_known_not_poison(f, facts, part, inst) {
            let inner_nodes = Node::of(f, part.into())?.flatten(f).inner_nodes;
            for node in inner_nodes.into_iter().chain([part]) {
                f.drop_promises(node, About::VALUE);
            }
        }
        Some(match operation {
            Operation::Binary(opcode) => f.before(inst).binary(opcode, part.into(), rest),
            Operation::MinMax(intrinsic) => f.before(inst).apply(intrinsic, &[part.into(), rest]),
        })
    }

    /// For `(a + b) + outer`, where `inner` is `a + b`, looks for `a + outer` or `b + outer`.
    fn find_regrouping(
        &self,
        f: &Editor,
        operation: Operation,
        inner: Value,
        outer: Value,
        scope: &Scope,
    ) -> Option<Regrouping> {
        // Nothing is gained unless the inner instruction goes.
        let node = Node::of(f, inner)?;
        if node.operation != operation || !f.has_one_use(inner) {
            return None;
        }
        let [first, second] = node.operands;
        [(first, second), (second, first)]
            .into_iter()
            .find_map(|(joined, rest)| {
                let wanted = Node {
                    operation,
                    operands: [joined, outer],
                };
                let mut parts = self
                    .table
                    .visible(self.table.slot(wanted.flatten(f).key), scope);
                let part = parts.find(|&part| f.is_placed(part) && inner != part.into())?;
                Some(Regrouping { part, rest })
            })
    }
}
