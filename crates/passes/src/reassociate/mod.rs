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

use planish_analysis::is_cycle_head;
use planish_builder::Build;
use planish_ir::{BlockId, Dominators, Editor, Flags, InstId, Op, Opcode, SecondaryMap, Value};
use planish_transform::supersede;

use crate::FunctionPass;

#[derive(Default)]
pub(crate) struct Reassociate {
    ranks: Ranks,
    chain: Chain,
}

impl FunctionPass for Reassociate {
    fn run(&mut self, f: &mut Editor) {
        self.ranks.clear();
        let tree = f.dominators();
        for &block in tree.order() {
            self.ranks.enter_block(&tree, block);
            let mut next = f.first_inst(block);
            while let Some(inst) = next {
                next = f.next_inst(inst);
                self.ranks.assign(f, inst);
                if !is_root(f, inst) {
                    continue;
                }
                self.chain.collect(f, inst);
                if self.chain.gains_from_reordering(&self.ranks) {
                    self.chain.rebuild(f, &mut self.ranks);
                }
            }
        }
    }
}

/// A cycle in the control flow, by positions in reverse postorder.
struct Cycle {
    rank: u32,
    /// Of the last block that leads back to its head.
    end: u32,
}

/// How late each value is known. One that changes in no cycle has rank 0. Otherwise its rank is one
/// more than the position of the head of the last cycle that it changes in.
#[derive(Default)]
struct Ranks {
    of_instruction: SecondaryMap<InstId, u32>,
    /// The cycles around the current block, from the outermost.
    open_cycles: Vec<Cycle>,
}

impl Ranks {
    fn clear(&mut self) {
        self.of_instruction.clear();
        self.open_cycles.clear();
    }

    fn enter_block(&mut self, tree: &Dominators, block: BlockId) {
        let position = tree.position(block);
        while self
            .open_cycles
            .last()
            .is_some_and(|cycle| cycle.end < position)
        {
            self.open_cycles.pop();
        }
        if is_cycle_head(tree, block)
            && let Some(&latch) = tree.predecessors(block).last()
        {
            self.open_cycles.push(Cycle {
                rank: position + 1,
                end: tree.position(latch),
            });
        }
    }

    fn of(&self, value: Value) -> u32 {
        value.as_local().map_or(0, |inst| self.of_instruction[inst])
    }

    fn assign(&mut self, f: &Editor, inst: InstId) {
        let rank = if f.opcode(inst).is_pure() {
            f.operands(inst)
                .iter()
                .map(|&operand| self.of(operand))
                .max()
        } else {
            self.open_cycles.last().map(|cycle| cycle.rank)
        };
        self.of_instruction[inst] = rank.unwrap_or(0);
    }
}

fn is_associative(f: &Editor, inst: InstId) -> bool {
    let op = f.op(inst);
    op.opcode.is_commutative()
        && (op.opcode.is_int_binary() || op.flags.contains(Flags::REASSOC | Flags::NSZ))
}

/// Whether an instruction is used only by the next link of a chain.
fn is_inner_link(f: &Editor, inst: InstId) -> bool {
    let continues_chain = |user| {
        f.opcode(user) == f.opcode(inst)
            && f.block_of(user) == f.block_of(inst)
            && is_associative(f, user)
    };
    is_associative(f, inst) && f.only_user(inst).is_some_and(continues_chain)
}

fn is_root(f: &Editor, inst: InstId) -> bool {
    is_associative(f, inst) && !is_inner_link(f, inst)
}

/// A tree of one operation within a block, of which only the result is used.
#[derive(Default)]
struct Chain {
    /// The root comes first.
    links: Vec<InstId>,
    leaves: Vec<Value>,
}

impl Chain {
    fn collect(&mut self, f: &Editor, root: InstId) {
        self.leaves.clear();
        self.links.clear();
        self.links.push(root);
        let mut next = 0;
        while let Some(&link) = self.links.get(next) {
            next += 1;
            for &operand in f.operands(link) {
                match operand.as_local() {
                    Some(inner) if is_inner_link(f, inner) => self.links.push(inner),
                    _ => self.leaves.push(operand),
                }
            }
        }
    }

    /// Whether two constants would meet, or more links would be known before the root is.
    fn gains_from_reordering(&self, ranks: &Ranks) -> bool {
        let root_rank = ranks.of(self.links[0].into());
        let is_early = |value: Value| !value.is_constant() && ranks.of(value) < root_rank;
        let constants = self.leaves.iter().filter(|leaf| leaf.is_constant()).count();
        let early_leaves = self.leaves.iter().filter(|&&leaf| is_early(leaf)).count();
        let early_links = self
            .links
            .iter()
            .filter(|&&link| is_early(link.into()))
            .count();
        constants > 1 || early_leaves > early_links + 1
    }

    /// The operation, with the flags that hold in any order.
    fn reordered_op(&self, f: &Editor) -> Op {
        let op = f.op(self.links[0]);
        // Floats may overflow in the new order, and the infinities may then cancel.
        let mut flags = Flags::FAST - Flags::POISON;
        // No part of an unsigned sum exceeds the whole.
        if op.opcode == Opcode::Add {
            flags |= Flags::NUW;
        }
        for &link in &self.links {
            flags &= f.op(link).flags;
        }
        op.with_flags(flags)
    }

    fn rebuild(&mut self, f: &mut Editor, ranks: &mut Ranks) {
        let root = self.links[0];
        let op = self.reordered_op(f);
        // Among leaves of one rank, those that were combined first still are.
        self.leaves.reverse();
        self.leaves
            .sort_by_key(|&leaf| (leaf.is_constant(), ranks.of(leaf)));
        let first_constant = self.leaves.partition_point(|leaf| !leaf.is_constant());
        let (variables, constants) = self.leaves.split_at(first_constant);

        let mut combine = |lhs: Value, rhs: Value| {
            let result = f.before(root).emit(op, &[lhs, rhs]);
            if let Some(inst) = result.as_local() {
                ranks.assign(f, inst);
            }
            result
        };
        let variable = variables.iter().copied().reduce(&mut combine);
        let constant = constants.iter().copied().reduce(&mut combine);
        let result = variable.into_iter().chain(constant).reduce(&mut combine);
        supersede(f, root, result.expect("a chain has leaves"));
    }
}
