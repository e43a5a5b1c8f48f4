//! Reorders a chain of one associative operation so that what is known earliest is combined first,
//! and constants last. Parts that do not change in a loop can then leave it.
//!
//! ```text
//! %t = add i32 %i, %a                         %t = add i32 %a, %b
//! %r = add i32 %t, %b                         %r = add i32 %t, %i
//! ```
//!
//! Floats need `reassoc` and `nsz`. A chain is rewritten only if that folds constants or moves an
//! operation out of a cycle, since integers lose their no-wrap flags. Linear, but for sorting each
//! chain.

use planish_builder::Build;
use planish_ir::{Editor, Flags, InstId, Opcode, SecondaryMap, Value};

use crate::FunctionPass;
use crate::reuse::supersede;

#[derive(Default)]
pub(crate) struct Reassociate {
    /// One more than the position of the latest cycle head, or impure instruction's, that a value
    /// depends on.
    ranks: SecondaryMap<InstId, u32>,
    leaves: Vec<Value>,
    links: Vec<InstId>,
}

fn is_associative(f: &Editor, inst: InstId) -> bool {
    let op = f.op(inst);
    op.opcode.is_commutative()
        && (op.opcode.is_int_binary() || op.flags.contains(Flags::REASSOC | Flags::NSZ))
}

/// Whether `inst` is used only as a link in the chain of `user`.
fn is_link(f: &Editor, inst: InstId, user: InstId) -> bool {
    f.opcode(inst) == f.opcode(user)
        && f.use_count(inst) == 1
        && f.block_of(inst) == f.block_of(user)
        && is_associative(f, inst)
        && is_associative(f, user)
}

impl FunctionPass for Reassociate {
    fn run(&mut self, f: &mut Editor) {
        self.ranks.clear();
        let tree = f.dominators();
        // The rank of what is computed in the cycles that are open, with the position where each
        // ends.
        let mut cycles: Vec<(u32, u32)> = Vec::new();
        for (position, &block) in (0..).zip(tree.order()) {
            cycles.truncate(
                cycles
                    .iter()
                    .rposition(|cycle| cycle.1 >= position)
                    .map_or(0, |open| open + 1),
            );
            let end = tree
                .predecessors(block)
                .last()
                .map(|&last| tree.position(last))
                .filter(|&end| end >= position);
            cycles.extend(end.map(|end| (position + 1, end)));
            let mut next = f.first_inst(block);
            while let Some(inst) = next {
                next = f.next_inst(inst);
                self.ranks[inst] = match f.opcode(inst).is_pure() {
                    true => f
                        .operands(inst)
                        .iter()
                        .map(|&operand| self.rank(operand))
                        .max()
                        .unwrap_or(0),
                    false => cycles.last().map_or(0, |cycle| cycle.0),
                };
                if is_associative(f, inst)
                    && f.only_user(inst).is_none_or(|user| !is_link(f, inst, user))
                {
                    self.reorder(f, inst);
                }
            }
        }
    }
}

impl Reassociate {
    fn rank(&self, value: Value) -> u32 {
        value.as_local().map_or(0, |inst| self.ranks[inst])
    }

    fn reorder(&mut self, f: &mut Editor, root: InstId) {
        let (mut leaves, mut links) = (
            std::mem::take(&mut self.leaves),
            std::mem::take(&mut self.links),
        );
        leaves.clear();
        links.clear();
        links.push(root);
        let mut next = 0;
        while let Some(&link) = links.get(next) {
            next += 1;
            for &operand in f.operands(link) {
                match operand.as_local().filter(|&inner| is_link(f, inner, link)) {
                    Some(inner) => links.push(inner),
                    None => leaves.push(operand),
                }
            }
        }
        let top = self.ranks[root];
        let constants = leaves.iter().filter(|leaf| leaf.is_constant()).count();
        let early = leaves
            .iter()
            .filter(|&&leaf| !leaf.is_constant() && self.rank(leaf) < top)
            .count();
        let early_links = links.iter().filter(|&&link| self.ranks[link] < top).count();
        if constants > 1 || early > early_links + 1 {
            leaves.reverse();
            leaves.sort_by_key(|&leaf| (leaf.is_constant(), self.rank(leaf)));
            self.rebuild(f, &links, &leaves, constants);
        }
        (self.leaves, self.links) = (leaves, links);
    }

    fn rebuild(&mut self, f: &mut Editor, links: &[InstId], leaves: &[Value], constants: usize) {
        let (root, op) = (links[0], f.op(links[0]));
        // No part of an unsigned sum exceeds the whole. But floats may overflow in the new order,
        // and the infinities may then cancel.
        let kept =
            (Flags::FAST - Flags::NINF - Flags::NNAN) | Flags::NUW.when(op.opcode == Opcode::Add);
        let op = op.with_flags(
            links
                .iter()
                .fold(kept, |flags, &link| flags & f.op(link).flags),
        );
        let mut combine = |lhs: Value, rhs: Value| {
            let result = f.before(root).emit(op, &[lhs, rhs]);
            let rank = self.rank(lhs).max(self.rank(rhs));
            result
                .as_local()
                .into_iter()
                .for_each(|inst| self.ranks[inst] = rank);
            result
        };
        let (variables, constants) = leaves.split_at(leaves.len() - constants);
        let parts = [variables, constants].map(|part| part.iter().copied().reduce(&mut combine));
        let result = parts
            .into_iter()
            .flatten()
            .reduce(&mut combine)
            .expect("a leaf");
        supersede(f, root, result);
    }
}
