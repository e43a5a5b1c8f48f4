//! Lets a predecessor that decides a block's branch go straight to the outcome, through its own copy
//! of the block.
//!
//! ```text
//! join: %ok = phi [true, %a], [%c, %b]        a: br label %yes
//!       br i1 %ok, label %yes, label %no      join: br i1 %c, label %yes, label %no
//! ```
//!
//! A round plans on an unchanged function, then copies, then repairs SSA form once. Heads of loops are
//! left alone, so no loop gets a second entry. Each round is linear in the size of the function.

mod outcome;

use planish_analysis::Facts;
use planish_ir::{BlockId, Code, Editor, EntitySet, InstId, MdKind, Notes, Op, Opcode, Position, Value};
use smallvec::SmallVec;

use crate::FunctionPass;
use crate::cfg::{cycle_heads, fold_branch, remove_unreachable};
use crate::cloning::{Scopes, can_duplicate, declared_scopes};
use crate::ssa::Ssa;
pub(crate) use outcome::guards;
use outcome::outcome;

/// How many instructions may be copied for one outcome.
const COPIED: usize = 6;
const ROUNDS: usize = 4;
/// Blocks with more edges in or out than this are left as they are.
const WIDE: usize = 256;

/// Predecessors that all lead a block to one successor.
struct Thread {
    block: BlockId,
    sources: SmallVec<[BlockId; 2]>,
    target: BlockId,
}

/// The threads through a block, if it has at most `most` instructions to copy.
fn plan(f: &Editor, facts: Option<&Facts>, block: BlockId, most: usize) -> SmallVec<[Thread; 2]> {
    let (terminator, mut threads) = (f.terminator(block), SmallVec::<[Thread; 2]>::new());
    if !matches!(f.opcode(terminator), Opcode::CondBr | Opcode::Switch)
        || !(2..=WIDE).contains(&f.predecessor_count(block))
    {
        return threads;
    }
    let is_free = |&inst: &InstId| {
        f.opcode(inst) == Opcode::Phi
            || f.only_user(inst) == Some(terminator)
            || f.intrinsic(inst).is_some_and(|id| id.is_lifetime_marker())
    };
    let code = || f.insts(block).take_while(|&inst| inst != terminator);
    let is_small = code().nth(WIDE).is_none() && code().filter(|inst| !is_free(inst)).count() <= most;
    if !is_small || !code().all(|inst| can_duplicate(f, inst) && !f.opcode(inst).is_pad()) {
        return threads;
    }
    for source in f.predecessors(block) {
        let edge = f.terminator(source);
        let can_leave =
            matches!(f.opcode(edge), Opcode::Br | Opcode::CondBr | Opcode::Switch | Opcode::Invoke)
                && f.operands(edge).len() <= 2 * WIDE;
        let Some(target) = (can_leave && source != block).then(|| outcome(f, facts, source, block)).flatten()
        else {
            continue;
        };
        match threads.iter_mut().find(|thread| thread.target == target) {
            Some(thread) if thread.sources.contains(&source) => {}
            Some(thread) => thread.sources.push(source),
            None if target == block || f.predecessor_count(target) > WIDE => {}
            None => threads.push(Thread { block, sources: SmallVec::from_slice(&[source]), target }),
        }
    }
    threads
}

/// Gives the sources a copy of the block that ends in a plain branch. Lists each instruction with its copy.
fn copy_block(
    f: &mut Editor,
    Thread { block, sources, target }: &Thread,
    copies: &mut Vec<(InstId, InstId)>,
) {
    let (module, block, first) = (f.module, *block, copies.len());
    let name = f.derived_name(f.block(block).name, format_args!(".thread"));
    let copy = f.add_block(sources[sources.len() - 1], name);
    let mapped = |copies: &[(InstId, InstId)], value: Value| {
        copies[first..].iter().find(|pair| value == pair.0.into()).map_or(value, |pair| pair.1.into())
    };
    let (terminator, mut scopes) = (f.terminator(block), Scopes::default());
    for inst in f.insts(block).take_while(|&inst| inst != terminator).collect::<SmallVec<[_; 16]>>() {
        let operands: SmallVec<[Value; 8]> = match declared_scopes(f, inst) {
            Some(list) => {
                scopes.add(module, list, false);
                SmallVec::from_slice(&[f.operand(inst, 0), scopes.argument(module, list)])
            }
            None if f.opcode(inst) == Opcode::Phi => f
                .incoming(inst)
                .iter()
                .filter(|entry| sources.contains(&entry.1))
                .flat_map(|(value, source)| [value, source.into()])
                .collect(),
            None => f.operands(inst).iter().map(|&operand| mapped(copies, operand)).collect(),
        };
        let (old, op): (Notes, Op) = (*f.notes(inst), f.op(inst));
        let notes = Notes {
            name: f.derived_name(old.name, format_args!("")),
            attachments: scopes.attachments(module, old.attachments),
            ..old
        };
        copies.push((inst, f.insert(Position::End(copy), op, &operands, notes)));
    }
    let branch = f.add_branch(copy, *target, f.place_of(terminator));
    f.set_attachment(branch, MdKind::LOOP, f.attachment(terminator, MdKind::LOOP));
    for phi in f.copy_phis(*target) {
        let value = f.incoming(phi).value_for(block).expect("an entry for each edge");
        f.add_incoming(phi, mapped(copies, value), copy);
    }
    sources.iter().for_each(|&source| _ = f.retarget(source, block, copy));
    f.retain_incoming(block, |source| !sources.contains(&source));
}

/// Threads a block whose values are not used beyond it, which needs neither dominators nor new phis.
pub(crate) fn thread_simple(f: &mut Editor, block: BlockId) -> bool {
    let is_contained =
        |inst| f.uses(inst).take(WIDE).all(|one| f.block_of_use(one) == block) && f.use_count(inst) < WIDE;
    let threads = plan(f, None, block, 1);
    let Some(thread) = threads.first().filter(|_| f.insts(block).all(is_contained)) else { return false };
    let mut copies = Vec::new();
    copy_block(f, thread, &mut copies);
    copies.into_iter().rev().for_each(|pair| f.erase_if_dead(pair.1.into()));
    true
}

#[derive(Default)]
pub(crate) struct JumpThreading {
    facts: Facts,
    ssa: Ssa,
    heads: EntitySet<BlockId>,
}

impl JumpThreading {
    fn round(&mut self, f: &mut Editor) -> bool {
        self.facts.start(f);
        cycle_heads(f, &mut self.heads);
        let blocks = f.dominator_tree().order().iter().filter(|&&block| !self.heads.contains(block));
        let mut threads: Vec<_> =
            blocks.flat_map(|&block| plan(f, Some(&self.facts), block, COPIED)).collect();
        threads.retain(|thread| !self.heads.contains(thread.target));
        let mut copies = Vec::new();
        for thread in &threads {
            // An earlier thread may have decided a source's branch, or have added a source.
            let is_source = |&source: &BlockId| f.successors(source).any(|next| next == thread.block);
            if !thread.sources.iter().all(is_source) {
                continue;
            } else if f.predecessors(thread.block).all(|source| thread.sources.contains(&source)) {
                fold_branch(f, thread.block, thread.target);
            } else {
                copy_block(f, thread, &mut copies);
            }
        }
        copies.sort_by_key(|pair| pair.0);
        for same in copies.chunk_by(|a, b| a.0 == b.0).filter(|same| f.use_count(same[0].0) > 0) {
            self.ssa.merge_copies(
                f,
                same[0].0,
                &same.iter().map(|pair| pair.1).collect::<SmallVec<[_; 4]>>(),
            );
        }
        self.ssa.finish(f, |_, _, _| {});
        copies.into_iter().rev().flat_map(<[InstId; 2]>::from).for_each(|inst| f.erase_if_dead(inst.into()));
        !threads.is_empty()
    }
}

impl FunctionPass for JumpThreading {
    fn run(&mut self, f: &mut Editor) {
        remove_unreachable(f);
        for _ in 0..ROUNDS {
            if !self.round(f) {
                break;
            }
            remove_unreachable(f);
        }
    }
}
