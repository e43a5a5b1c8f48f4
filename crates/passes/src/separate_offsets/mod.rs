//! Moves the constant part of an address to the last step, where the target adds it for free.
//!
//! ```text
//! %next = add nsw i64 %i, 1                         %base = getelementptr float, ptr %p, i64 %i
//! %q = getelementptr float, ptr %p, i64 %next       %q = getelementptr i8, ptr %base, i64 4
//! ```
//!
//! Addresses that differ by a constant then share one base, which is reused if it exists. The
//! halves keep no-wrap flags only if every part of the offset points forwards. Each address takes
//! bounded time.

mod index;
mod rebuild;

use planish_analysis::{Facts, gep_offset, joined_gep_flags, object_size, underlying_object};
use planish_ir::{Code, Editor, Flags, GepStep, InstId, Int, Op, Opcode, Type, Value, View};
use planish_target::Target;
use smallvec::SmallVec;

use crate::reuse::{adopt, list_reachable, obtain, scaled, supersede};
use crate::{FunctionPass, Options};
use index::{Bound, Rest, Split, Splitter, Widening};
use rebuild::{Rebuilder, unwrapped};

#[derive(Default)]
pub(crate) struct SeparateOffsets {
    /// Whether the variable part becomes one step in bytes for each index.
    lowers: bool,
    facts: std::rc::Rc<Facts>,
    rests: Vec<Rest>,
    pending: Vec<InstId>,
}

/// An address as a variable part and a constant.
struct Plan {
    base: Value,
    /// For each index, its stride and what is left of it; `None` for one that stays.
    indices: SmallVec<[Option<(u64, Split)>; 4]>,
    offset: Int,
    flags: Flags,
}

impl FunctionPass for SeparateOffsets {
    fn run(&mut self, f: &mut Editor) {
        self.facts = planish_analysis::Analyses::facts(f);
        let untouched = f.edits();
        list_reachable(
            f,
            &[Opcode::Gep, Opcode::Add, Opcode::Sub],
            &mut self.pending,
        );
        while let Some(inst) = self.pending.pop() {
            let replacement = match f.opcode(inst) {
                _ if !f.is_placed(inst) => None,
                Opcode::Gep => self.separate(f, inst, f.edits() != untouched),
                _ => self.reunite(f, inst),
            };
            replacement
                .into_iter()
                .for_each(|value| supersede(f, inst, value));
        }
    }
}

impl SeparateOffsets {
    pub(crate) fn new(options: &Options) -> SeparateOffsets {
        SeparateOffsets {
            lowers: options.has("lower-gep"),
            ..SeparateOffsets::default()
        }
    }

    /// `sext a + sext b` is `sext (a + b)`, if that sum is at hand and has not wrapped.
    fn reunite(&self, f: &mut Editor, sum: InstId) -> Option<Value> {
        let source = |side| Some(f.operand(f.defined_by(f.operand(sum, side), Opcode::SExt)?, 0));
        let (operands, op) = ([source(0)?, source(1)?], f.op(sum));
        let ty = Some(f.ty(operands[0])).filter(|&ty| ty == f.ty(operands[1]))?;
        let narrow = unwrapped(
            f,
            &self.facts,
            Op::new(op.opcode, ty).with_flags(Flags::NSW),
            operands,
            sum,
        )?;
        Some(obtain(
            f,
            &self.facts,
            Op::new(Opcode::SExt, op.ty),
            &[narrow],
            sum,
        ))
    }

    /// What replaces the GEP. `has_bases` says whether an earlier split may have computed it
    /// already.
    fn separate(&mut self, f: &mut Editor, gep: InstId, has_bases: bool) -> Option<Value> {
        let op = Some(f.op(gep)).filter(|op| op.ty.is_pointer())?;
        let width = Some(f.module.index_width(op.ty)).filter(|&width| width <= 64)?;
        let is_constant = f.operands(gep)[1..].iter().all(|index| index.is_constant());
        if is_constant && constant_step(f, f.operand(gep, 0)).is_none() {
            return None;
        }
        let plan = self.plan(f, gep, width)?;
        let plan = match self.with_base(f, gep, &plan) {
            Some(longer) if self.is_free(f, gep, longer.offset) => Some(longer),
            _ if is_constant => return None,
            _ => (!plan.offset.is_zero() && self.is_free(f, gep, plan.offset)).then(|| Plan {
                flags: self.kept_flags(f, gep, plan.flags),
                ..plan
            }),
        };
        let mut rebuilder = Rebuilder {
            f,
            facts: &self.facts,
            at: gep,
            rests: &self.rests,
            width,
        };
        match plan {
            Some(plan) if is_constant => Some(add_offset(
                &mut rebuilder,
                plan.base,
                plan.offset,
                plan.flags,
            )),
            Some(plan) => Some(build(&mut rebuilder, &plan, self.lowers)),
            None => {
                widen_indices(&mut rebuilder);
                let operands = has_bases.then(|| f.copy_operands(gep))?;
                adopt(f, &self.facts, op, &operands, gep)
            }
        }
    }

    fn plan(&mut self, f: &Editor, gep: InstId, width: u32) -> Option<Plan> {
        let View::Gep {
            source,
            base,
            indices,
        } = f.view(gep)
        else {
            return None;
        };
        let mut plan = Plan {
            base,
            indices: SmallVec::new(),
            offset: Int::zero(width),
            flags: f.op(gep).flags,
        };
        let takes_fields = self.lowers || indices.iter().all(|index| index.is_constant());
        self.rests.clear();
        let mut splitter = Splitter {
            f,
            facts: &self.facts,
            at: gep,
            rests: &mut self.rests,
            budget: 0,
        };
        for (index, step) in f.module.gep_steps(source, indices) {
            plan.indices.push(match step {
                GepStep::Scalable if takes_fields => return None,
                GepStep::Field(offset) if takes_fields => {
                    plan.offset = plan.offset + Int::new(width, offset.into());
                    None
                }
                GepStep::Stride(stride @ 1..) => {
                    let split = splitter.index(index, width, bound(f, gep, index, stride));
                    plan.offset = plan.offset + split.constant * Int::new(width, stride.into());
                    Some((stride, split))
                }
                _ => None,
            });
        }
        if !plan
            .indices
            .iter()
            .flatten()
            .all(|(_, split)| split.is_unsigned)
        {
            plan.flags = Flags::NONE;
        }
        Some(plan)
    }

    /// The plan that also takes over the constant step before the GEP.
    fn with_base(&self, f: &Editor, gep: InstId, plan: &Plan) -> Option<Plan> {
        let (base, bytes, flags) = constant_step(f, plan.base)?;
        let forwards = flags | Flags::NUW.when(flags.contains(Flags::NUSW) && bytes >= 0);
        let own = self.kept_flags(f, gep, plan.flags);
        Some(Plan {
            base,
            indices: plan.indices.clone(),
            offset: plan.offset + Int::from_signed(plan.offset.width(), bytes.into()),
            flags: joined_gep_flags(own, forwards).when(forwards.contains(Flags::NUW)),
        })
    }

    /// Steps that all go forwards stay between the base and the result, in whatever order they are
    /// taken.
    fn kept_flags(&self, f: &Editor, gep: InstId, flags: Flags) -> Flags {
        let is_forward = |&index: &Value| self.facts.is_non_negative(f, index, gep);
        let is_unsigned = flags.contains(Flags::NUW)
            || flags.contains(Flags::NUSW) && f.operands(gep)[1..].iter().all(is_forward);
        (flags | Flags::NUW).when(is_unsigned)
    }

    fn is_free(&self, f: &Editor, gep: InstId, offset: Int) -> bool {
        let accessed = f.uses(gep).take(4).find_map(|one| match f.view(one.user) {
            View::Load { .. } => Some(f.op(one.user).ty),
            View::Store { value, .. } if one.index == 1 => Some(f.ty(value)),
            _ => None,
        });
        let size = f
            .module
            .store_size(accessed.unwrap_or(f.op(gep).source_type()));
        let space = f.op(gep).ty.address_space().unwrap_or(0);
        self.lowers || Target::of(f.module).folds_offset(f, space, size, offset.signed() as i64)
    }
}

/// A pointer as a base, a number of bytes and the flags of that step.
fn constant_step(f: &Editor, pointer: Value) -> Option<(Value, i64, Flags)> {
    let gep = f.defined_by(pointer, Opcode::Gep)?;
    Some((f.operand(gep, 0), gep_offset(f, gep)?, f.op(gep).flags))
}

/// How far below zero an index can be without making the GEP poison. `inbounds` alone says nothing
/// of that, since the base may point into the middle of an object of any size.
fn bound(f: &Editor, gep: InstId, index: Value, stride: u64) -> Bound {
    let (op, own) = (f.op(gep), f.ty(index).int_width().unwrap_or(0));
    let width = f.module.index_width(op.ty);
    let is_extended = own < width || own == width && f.defined_by(index, Opcode::SExt).is_some();
    if !is_extended
        || index.is_constant()
        || !op.flags.contains(Flags::INBOUNDS)
        || stride >> (width - 1) != 0
    {
        Bound::default()
    } else if op.flags.contains(Flags::NUW) {
        Bound::NON_NEGATIVE
    } else {
        Bound {
            depth_below_zero: object_size(f, underlying_object(f, f.operand(gep, 0)))
                .map(|size| size / stride),
        }
    }
}

/// Makes explicit the extension that a GEP applies to each index, so that others can share it.
fn widen_indices(rebuilder: &mut Rebuilder) {
    let (gep, width) = (rebuilder.at, rebuilder.width);
    let (module, operands) = (rebuilder.f.module, rebuilder.f.copy_operands(gep));
    for (position, (index, step)) in
        (1..).zip(module.gep_steps(rebuilder.f.op(gep).source_type(), &operands[1..]))
    {
        if matches!(step, GepStep::Stride(_)) && rebuilder.f.ty(index) != Type::int(width) {
            let wide = rebuilder.widened(Some((index, Widening::signed(width))));
            rebuilder.f.replace_operand(gep, position, wide);
        }
    }
}

fn add_offset(rebuilder: &mut Rebuilder, base: Value, offset: Int, flags: Flags) -> Value {
    let (op, bytes) = (
        Op::gep(Type::I8, rebuilder.f.ty(base), flags),
        rebuilder.f.module.int_value(offset),
    );
    if offset.is_zero() {
        base
    } else {
        rebuilder.obtain(op, &[base, bytes])
    }
}

fn build(rebuilder: &mut Rebuilder, plan: &Plan, lowers: bool) -> Value {
    let (op, module) = (
        rebuilder.f.op(rebuilder.at).with_flags(plan.flags),
        rebuilder.f.module,
    );
    let mut operands = rebuilder.f.copy_operands(rebuilder.at);
    operands[0] = plan.base;
    for (operand, split) in operands[1..].iter_mut().zip(&plan.indices) {
        *operand = split.map_or(*operand, |(_, split)| rebuilder.index(split.rest));
    }
    let mut address = plan.base;
    if lowers {
        let strides = plan.indices.iter().map(|split| split.map(|split| split.0));
        for (&index, stride) in operands[1..]
            .iter()
            .zip(strides)
            .filter(|step| !module.is_zero(*step.0))
        {
            let Some(stride) = stride.map(|stride| Int::new(rebuilder.width, stride.into())) else {
                continue;
            };
            let bytes = scaled(rebuilder.f, rebuilder.facts, index, stride, rebuilder.at);
            address = rebuilder.obtain(op.with_source_type(Type::I8), &[address, bytes]);
        }
    } else if !operands[1..].iter().all(|&index| module.is_zero(index)) {
        address = rebuilder.obtain(op, &operands);
    }
    add_offset(rebuilder, address, plan.offset, plan.flags)
}
