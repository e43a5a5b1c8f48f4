//! `loop-unroll`: replaces a loop by a copy of its body for each trip, or for several trips at a
//! time.
//!
//! ```text
//! for (i = 0; i < 3; i++) s += a[i];          s += a[0]; s += a[1]; s += a[2];
//! ```
//!
//! A loop is unrolled in full if [`trial`] finds that it ends within a budget, and by a factor only
//! if `#pragma unroll N` asks. Every copy keeps its exits, so no remainder is needed. A function
//! grows by a bounded amount.

mod trial;

use planish_ir::{Attr, BlockId, Code, Editor, EntitySet, InstId, LoopId, Opcode, Position, Value};
use smallvec::SmallVec;

use super::closed::close;
use super::{Loop, loops_in_form};
use crate::cfg::{fold_branch, remove_unreachable};
use crate::cloning::{Copier, confine_scopes, is_copyable};
use crate::{FunctionPass, Options};
use planish_transform::ssa::Ssa;
use trial::Trip;

pub(crate) const OPTIONS: &[&str] = &["O1", "O2", "O3", "only-when-forced"];

/// How many instructions may be left of a loop that asks to be unrolled.
const FORCED: usize = 1 << 14;
/// How many instructions may be copied in one function, besides a multiple of its size.
const GROWTH: usize = 1 << 17;
/// How many levels of a nest are unrolled.
const ROUNDS: usize = 4;

pub(crate) struct Unroll {
    /// How many instructions may be left of any other loop.
    threshold: usize,
    ssa: Ssa,
}

struct Plan {
    trips: Vec<Trip>,
    /// Whether the last copy leads back to the first.
    repeats: bool,
}

impl Unroll {
    pub(crate) fn new(options: &Options) -> Unroll {
        let threshold = match () {
            _ if options.has("only-when-forced") => 0,
            _ if options.has("O3") => 300,
            _ => 150,
        };
        Unroll {
            threshold,
            ssa: Ssa::default(),
        }
    }

    fn plan(&self, f: &Editor, lp: &Loop, room: &mut usize) -> Option<Plan> {
        let hint = |name| lp.hint(f, name);
        let factor =
            hint("llvm.loop.unroll.count").and_then(|args| f.module.as_md_u64(*args.first()?));
        let is_forced = factor.is_some()
            || hint("llvm.loop.unroll.full")
                .or(hint("llvm.loop.unroll.enable"))
                .is_some();
        let is_unwanted = !lp.is_innermost()
            || self.threshold == 0
            || hint("llvm.loop.disable_nonforced").is_some();
        if hint("llvm.loop.unroll.disable").is_some()
            || factor.is_some_and(|factor| factor < 2)
            || !is_forced && is_unwanted
        {
            return None;
        }
        let size = lp.insts(f).count();
        let budget = match () {
            _ if is_forced => FORCED,
            _ if f.attrs().has_any(&[Attr::OptSize, Attr::MinSize]) => size,
            // Arrays that stay in memory cost a GPU far more than code does.
            _ if f.module.triple.is_gpu() => 2 * self.threshold,
            _ => self.threshold,
        };
        let most = ((*room).min(8 * budget) / size)
            .min(factor.map_or(usize::MAX, |factor| factor as usize));
        let plan = match (trial::run(f, lp, budget, most), factor) {
            (Some(trips), _) => Plan {
                trips,
                repeats: false,
            },
            (None, Some(factor)) if factor == most as u64 => Plan {
                trips: vec![Trip::default(); most],
                repeats: true,
            },
            _ => return None,
        };
        let can_copy = lp.insts(f).all(|inst| is_copyable(f, inst))
            && lp
                .blocks
                .iter()
                .all(|&block| f.block(block).address.is_none());
        *room -= size * plan.trips.len();
        can_copy.then_some(plan)
    }
}

impl FunctionPass for Unroll {
    fn run(&mut self, f: &mut Editor) {
        let mut room = GROWTH + 2 * f.inst_count();
        for _ in 0..ROUNDS {
            let (mut plans, mut taken, mut is_nested) =
                (Vec::new(), EntitySet::<BlockId>::new(), false);
            for lp in loops_in_form(f, false) {
                let waits = lp.blocks.iter().any(|&block| taken.contains(block));
                is_nested |= waits;
                if let Some(plan) = (!waits).then(|| self.plan(f, &lp, &mut room)).flatten() {
                    taken.insert(lp.header);
                    is_nested |= !lp.is_innermost();
                    plans.push((lp, plan));
                }
            }
            plans.retain(|(lp, _)| close(f, lp, &mut self.ssa));
            plans.iter().for_each(|(lp, plan)| unroll(f, lp, plan));
            confine_scopes(
                f,
                plans.iter().flat_map(|(lp, _)| lp.blocks.iter().copied()),
            );
            if !plans.is_empty() {
                remove_unreachable(f);
            }
            if !is_nested {
                break;
            }
        }
    }
}

/// Leaves the loop itself unreachable.
fn unroll(f: &mut Editor, lp: &Loop, plan: &Plan) {
    let phis = f.copy_phis(lp.header);
    let mut current: SmallVec<[Value; 8]> = phis.iter().map(|&phi| lp.entries(f, phi)[0]).collect();
    let (mut from, mut previous, mut first) = (lp.preheader, lp.preheader, None);
    let (mut decided, mut constants) = (Vec::new(), Vec::new());
    let leaving: Vec<(InstId, Value, BlockId)> =
        (lp.exit_blocks().into_iter().flat_map(|exit| f.phis(exit)))
            .flat_map(|phi| {
                f.incoming(phi)
                    .iter()
                    .map(move |(value, source)| (phi, value, source))
            })
            .filter(|entry| lp.contains(entry.2))
            .collect();
    for trip in &plan.trips {
        let mut copier = Copier::default();
        for &block in &lp.blocks {
            let name = f.derived_name(f.block(block).name, format_args!(""));
            previous = f.add_block(previous, name);
            copier.map(block.into(), previous.into());
        }
        let header = copier.get(lp.header.into()).block();
        for (&phi, &value) in phis.iter().zip(&current) {
            let copy = copier.copy(f, phi, Position::End(header), &[value, from.into()]);
            constants.extend((first.is_some() || !plan.repeats).then_some((copy, None)));
        }
        copy_body(f, lp, &mut copier);
        for &(phi, value, source) in &leaving {
            f.add_incoming(phi, copier.get(value), copier.get(source.into()).block());
        }
        f.retarget(from, lp.header, header);
        from = copier.get(lp.latch.into()).block();
        f.retarget(from, header, lp.header);
        for &block in &lp.blocks {
            for next in f
                .distinct_successors(block)
                .into_iter()
                .filter(|&next| next != lp.header)
            {
                let [latch, header] = [block, next].map(|block| copier.get(block.into()).block());
                f.set_back_edge_id(latch, header, f.back_edge_id(block, next));
            }
        }
        current = phis
            .iter()
            .map(|&phi| copier.get(lp.entries(f, phi)[1]))
            .collect();
        first = first.or(Some(header));
        decided.extend(
            trip.branches
                .iter()
                .map(|&(block, side)| (copier.get(block.into()).block(), side)),
        );
        let copy = |inst: InstId| copier.get(inst.into()).as_local().expect("a copy");
        constants.extend(
            trip.constants
                .iter()
                .map(|&(inst, value)| (copy(inst), Some(value))),
        );
    }
    let first = first.expect("a trip");
    if plan.repeats {
        f.retarget(from, lp.header, first);
        f.copy_phis(first)
            .into_iter()
            .zip(current)
            .for_each(|(phi, value)| f.add_incoming(phi, value, from));
        f.set_back_edge_id(from, first, Some(unrolled_id(f, lp)));
    } else {
        let end = f.add_block(previous, Default::default());
        f.insert(
            Position::End(end),
            planish_ir::Op::new(Opcode::Unreachable, planish_ir::Type::VOID),
            &[],
            Default::default(),
        );
        f.retarget(from, lp.header, end);
    }
    for (inst, constant) in constants {
        if f.is_placed(inst) {
            f.replace(inst, constant.unwrap_or_else(|| f.operand(inst, 0)));
        }
    }
    for (block, side) in decided {
        let target = f
            .successors(block)
            .nth(side)
            .expect("the same successors as the original");
        fold_branch(f, block, target);
    }
}

/// Copies all but the phis of the header.
fn copy_body(f: &mut Editor, lp: &Loop, copier: &mut Copier) {
    let is_copied = |&inst: &InstId| f.opcode(inst) != Opcode::Phi || f.block_of(inst) != lp.header;
    let mut phis = Vec::new();
    for inst in lp.insts(f).filter(is_copied).collect::<Vec<_>>() {
        let at = Position::End(copier.get(f.block_of(inst).into()).block());
        match f.opcode(inst) {
            Opcode::Phi => phis.push((inst, copier.copy(f, inst, at, &[]))),
            _ => _ = copier.copy_mapped(f, inst, at),
        }
    }
    phis.into_iter()
        .for_each(|(phi, copy)| f.push_operands(copy, &copier.operands(f, phi)));
}

/// The loop's id, with a request not to unroll in place of the one that has been met.
fn unrolled_id(f: &Editor, lp: &Loop) -> LoopId {
    let disable = f
        .module
        .tuple(&[f.module.md_string("llvm.loop.unroll.disable")]);
    LoopId::edited(
        f.back_edge_id(lp.latch, lp.header),
        f.module,
        "llvm.loop.unroll.",
        &[disable],
    )
}
