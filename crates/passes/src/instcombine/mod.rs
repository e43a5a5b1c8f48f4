//! Rewrites instructions into fewer or more canonical ones, without changing the control-flow
//! graph.
//!
//! ```text
//! %wide = zext i8 %x to i32
//! %sum = add i32 %wide, 1
//! %low = trunc i32 %sum to i8          %low = add i8 %x, 1
//! ```
//!
//! Whatever is a fixed pattern is a proved rule in `planish_peephole`. The files here hold the
//! rest: what needs facts about values, trees of any shape, memory or control flow.
//!
//! A sweep visits the instructions in reverse post-order, and after each rewrite those that it
//! touched. Every rewrite looks at a bounded neighbourhood, and all of them draw on fuel in
//! proportion to the size of the function, so the pass ends and takes linear time.

mod aggregate;
mod calls;
mod choice;
mod combiner;
mod compare;
mod control;
mod freeze;
mod integer;
mod memory;
mod phi;
mod select;
mod sink;
mod two_valued;
mod vector;
mod whole_numbers;
mod worklist;

use planish_analysis::Aliases;
use planish_ir::{Editor, EntityRef, InstId, Opcode, Type, Value};

use crate::{FunctionPass, Options};
use calls::Callees;
use combiner::{Combiner, Rewrite};
use control::Paths;
use worklist::Worklist;

/// The most sweeps, whatever the options ask for.
const MOST_SWEEPS: u64 = 32;

#[derive(Default)]
pub(crate) struct InstCombine {
    sweeps: u64,
    /// Whether to pass over what an earlier run has left, unless something near it has changed.
    changes_only: bool,
    aliases: std::rc::Rc<Aliases>,
    worklist: Worklist,
    paths: Paths,
    callees: Callees,
}

impl InstCombine {
    pub(crate) fn new(options: &Options) -> InstCombine {
        let sweeps = match options.has("verify-fixpoint") {
            true => MOST_SWEEPS,
            false => options
                .number("max-iterations")
                .unwrap_or(1)
                .clamp(1, MOST_SWEEPS),
        };
        InstCombine {
            sweeps,
            changes_only: options.has("changes-only"),
            ..InstCombine::default()
        }
    }
}

impl FunctionPass for InstCombine {
    fn run(&mut self, f: &mut Editor) {
        for _ in 0..self.sweeps {
            let edits = f.edits();
            if self.changes_only {
                planish_transform::erase_new_dead_code(f);
            } else {
                planish_transform::erase_dead_code(f);
            }
            let facts = planish_analysis::Analyses::facts(f);
            let _following = facts.follow(f);
            self.aliases = planish_analysis::Analyses::aliases(f);
            self.worklist.start(f, self.changes_only && f.has_settled());
            self.paths.start(f);
            f.set_logging(true);
            let InstCombine {
                aliases,
                worklist,
                paths,
                callees,
                ..
            } = self;
            let at = f.terminator(f.entry());
            Combiner {
                module: f.module,
                f,
                facts: &facts,
                aliases,
                worklist,
                paths,
                callees,
                scopes: None,
                at,
            }
            .sweep();
            f.set_logging(false);
            f.settle_all();
            if f.edits() == edits {
                break;
            }
        }
    }
}

impl Combiner<'_, '_> {
    fn sweep(&mut self) {
        let (dominators, first_edits) = (self.f.dominators(), self.f.edits());
        self.clear_unreachable_blocks();
        for &block in dominators.order() {
            self.worklist.enter(self.f, block);
            self.drain();
        }
        // Each round removes or moves something, and pays for what it looks at.
        let mut edits = None;
        while edits.replace(self.f.edits()) != Some(self.f.edits()) && self.worklist.spend(1) {
            self.remove_allocations();
            if self.f.edits() != first_edits && !self.worklist.blocked.is_empty() {
                // The edits may have shown that an alloca does not escape, or only later in the
                // order of blocks.
                if std::mem::take(&mut self.worklist.is_order_stale) {
                    self.f.forget_dominators();
                }
                planish_analysis::Analyses::aliases(self.f);
                std::mem::take(&mut self.worklist.blocked)
                    .into_iter()
                    .for_each(|load| self.worklist.push(load));
                self.drain();
            }
            for block in self.worklist.blocks_that_lost_accesses(self.f) {
                self.worklist.enter_again(self.f, block);
                self.drain();
            }
        }
        if !self.worklist.spend(0) {
            self.f.remark(
                self.f.terminator(self.f.entry()),
                "the limit on work was reached",
            );
        }
    }

    /// What can be done with an allocation depends on all of its uses, however far away.
    fn remove_allocations(&mut self) {
        let mut allocations = std::mem::take(&mut self.worklist.allocations);
        allocations.sort_unstable();
        allocations.dedup();
        for &allocation in allocations.iter().rev() {
            if self.f.is_placed(allocation)
                && self.worklist.spend(1)
                && self.remove_allocation(allocation).is_some()
            {
                self.drain();
            }
        }
        allocations.append(&mut self.worklist.allocations);
        self.worklist.allocations = allocations;
    }

    fn drain(&mut self) {
        while let Some(inst) = self.worklist.next(self.f, self.facts) {
            self.visit(inst);
        }
    }

    fn visit(&mut self, inst: InstId) {
        self.at = inst;
        if self.f.is_dead(inst) {
            return self.f.erase(inst);
        }
        if self
            .f
            .operands(inst)
            .iter()
            .any(|operand| operand.as_interned().is_some())
        {
            self.fold_expressions(inst);
        }
        let first_new = self.f.inst_count();
        let opcode = self.f.opcode(inst);
        if !opcode.has_no_effects() && opcode != Opcode::Load && !opcode.is_terminator() {
            self.worklist.note_access(self.f, inst);
        }
        match self.rewrite(inst) {
            // A load that goes at its own visit was in the way of nothing.
            None if opcode == Opcode::Load => self.worklist.note_access(self.f, inst),
            Some(value) if value != inst.into() => {
                if value
                    .as_local()
                    .is_some_and(|made| made.index() >= first_new)
                {
                    self.f.pass_name(inst, value);
                }
                self.f.replace(inst, value);
            }
            // What changed may be far up a chain of lanes, so that the instruction itself is not
            // touched.
            Some(_) if self.f.op(inst).ty.is_vector() => self.worklist.push(inst),
            _ => {}
        }
    }

    fn fold_expressions(&mut self, inst: InstId) {
        for index in 0..self.f.operands(inst).len() {
            self.f.replace_operand(
                inst,
                index,
                planish_fold::refold(self.module, self.f.operand(inst, index)),
            );
        }
    }

    fn rewrite(&mut self, inst: InstId) -> Rewrite {
        let opcode = self.f.opcode(inst);
        match opcode {
            Opcode::Gep => self.gep(inst),
            Opcode::Load => self.load(inst),
            Opcode::Store => self.store(inst),
            Opcode::Alloca => self.alloca(inst),
            Opcode::Call | Opcode::Invoke => self.call(inst),
            Opcode::Phi => self.phi(inst),
            Opcode::Fence => self.fence(inst),
            Opcode::InsertValue => self.insert_value(inst),
            Opcode::ExtractValue => self.extract_value(inst).or_else(|| self.apply_rules(inst)),
            Opcode::ExtractElement | Opcode::InsertElement | Opcode::ShuffleVector => {
                self.vector(inst)
            }
            _ if opcode.is_pure() => self.computation(inst),
            _ => self.control(inst),
        }
        .or_else(|| self.sink(inst))
    }

    fn apply_rules(&mut self, inst: InstId) -> Rewrite {
        planish_peephole::rewrite(self.f, self.facts, inst).then_some(inst.into())
    }

    /// Arithmetic, a cast, a comparison, a select or a lanewise intrinsic.
    fn computation(&mut self, inst: InstId) -> Rewrite {
        let op = self.f.op(inst);
        let by_kind = |this: &mut Self| match op.opcode {
            Opcode::ICmp => this.integer_comparison(inst),
            Opcode::FCmp => this.float_comparison(inst),
            Opcode::Select => this.select(inst),
            Opcode::Freeze => this.freeze(inst),
            Opcode::Trunc | Opcode::ZExt | Opcode::SExt => this.resize(inst),
            opcode if opcode.is_cast() => this.other_cast(inst),
            opcode if opcode.is_int_binary() => this.integer_operation(inst),
            opcode if opcode.is_float_binary() => this.on_whole_numbers(inst),
            _ => None,
        };
        self.order_operands(inst)
            .or_else(|| self.invert_inequality(inst))
            .or_else(|| self.apply_rules(inst))
            .or_else(|| self.known_constant(inst))
            .or_else(|| by_kind(self))
            .or_else(|| self.push_into_choice(inst))
            .or_else(|| op.ty.is_vector().then(|| self.lanewise(inst))?)
    }

    /// The one number that the facts leave for an integer. Asking in order also fills their cache.
    fn known_constant(&mut self, inst: InstId) -> Rewrite {
        let ty = self.f.op(inst).ty;
        let is_number = self.module.scalar_type(ty).is_int()
            && (ty != Type::I1 || !self.f.opcode(inst).is_compare());
        Some(
            self.module
                .int_like(ty, is_number.then(|| self.known(inst.into()))??.constant()?),
        )
    }

    /// Puts the simpler operand of a commutative operation or a comparison on the right.
    fn order_operands(&mut self, inst: InstId) -> Rewrite {
        let op = self.f.op(inst);
        let &[lhs, rhs] = self.f.operands(inst) else {
            return None;
        };
        if !(op.opcode.is_commutative() || op.opcode.is_compare())
            || self.rank(lhs) >= self.rank(rhs)
        {
            return None;
        }
        if op.opcode.is_compare() {
            self.f.replace_op(inst, op.swapped_compare());
        }
        self.f.swap_operands(inst, 0, 1);
        Some(inst.into())
    }

    /// `undef`, then constants, then operations on one value, then all else.
    fn rank(&self, value: Value) -> u8 {
        let Some(inst) = value.as_local() else {
            return u8::from(!value.is_undef_or_poison());
        };
        let is_unary = match self.f.opcode(inst) {
            Opcode::Xor => self.as_not(value).is_some(),
            Opcode::Sub => self.module.is_zero(self.f.operand(inst, 0)),
            opcode => opcode.is_cast() || opcode == Opcode::FNeg,
        };
        if is_unary { 2 } else { 3 }
    }
}
