//! What the definition of a value says about it.

use planish_ir::{
    Attachments, Attr, Code, Constant, Editor, Flags, GepStep, GlobalKind, InstId, IntPredicate, Intrinsic,
    MdKind, Opcode, Pairs, Type, Value, View,
};
use smallvec::SmallVec;

use super::context::Edge;
use super::{Facts, Known, low_mask};

/// Nothing is known of a phi with more entries than this.
const PHI_ENTRIES: usize = 64;

impl Facts {
    #[inline]
    pub(super) fn of_constant(&self, f: &Editor, constant: Value, width: u32) -> Known {
        match constant.as_small_int() {
            Some(small) => Known::exactly(width, i64::from(small) as u64),
            None => self.of_large_constant(f, constant, width),
        }
    }

    fn of_large_constant(&self, f: &Editor, constant: Value, width: u32) -> Known {
        let module = f.module;
        if let Some(int) = module.as_splat_int(constant) {
            return Known::exactly(width, int.unsigned() as u64);
        } else if module.is_zero(constant) {
            return Known::exactly(width, 0);
        } else if let Some(Constant::Aggregate(lanes)) = module.as_constant(constant) {
            let lanes = lanes.iter().filter(|lane| !lane.is_poison());
            let lanes = lanes.map(|&lane| self.of_constant(f, lane, width));
            return lanes.reduce(|all, lane| all.union(&lane)).unwrap_or(Known::any(width));
        }
        if let Some(cast) = module.as_expression(constant).filter(|expr| expr.op.opcode == Opcode::IntToPtr)
            && let Some(address) = module.as_u64(cast.operands[0])
        {
            return Known::exactly(width, address);
        }
        let (base, offset, _) = planish_fold::constant_base(module, constant);
        let variable = base.as_global().map(|id| module.global(id));
        let align =
            variable.filter(|global| matches!(global.kind, GlobalKind::Variable(_))).and_then(|global| {
                global
                    .align
                    .or(module.is_sized(global.value_type).then(|| module.abi_align(global.value_type)))
            });
        let low = align.map_or(0, |align| align.bytes() - 1);
        let known = Known::with_bits(width, !offset as u64 & low, offset as u64 & low);
        non_zero_if(known, planish_fold::is_non_null(module, constant))
    }

    /// The facts of an instruction or a parameter, from those of its operands where it stands.
    pub(super) fn of_local(&self, f: &Editor, inst: InstId, width: u32) -> Known {
        let operand = |value: Value| self.at(f, value, width, inst);
        let other = |value: Value| Some(self.at(f, value, super::tracked_width(f, value)?, inst));
        let (op, any) = (f.op(inst), Known::any(width));
        match f.view(inst) {
            View::Binary { opcode: Opcode::Mul, lhs, rhs }
                if lhs == rhs && op.flags.contains(Flags::NSW) && self.never_undef(f, lhs, inst) =>
            {
                let root = operand(lhs);
                root.binary(Opcode::Mul, op.flags, &root)
                    .satisfying(IntPredicate::Sge, &Known::exactly(width, 0))
            }
            View::Binary { opcode, lhs, rhs } => operand(lhs).binary(opcode, op.flags, &operand(rhs)),
            View::Cast { opcode, value } => other(value).map_or(any, |source| match opcode {
                Opcode::Trunc => source.truncated(width, op.flags),
                Opcode::SExt => source.sext(width),
                Opcode::ZExt if op.flags.contains(Flags::NNEG) => {
                    source.satisfying(IntPredicate::Sge, &Known::exactly(source.width, 0)).zext(width)
                }
                Opcode::ZExt | Opcode::PtrToInt | Opcode::IntToPtr => source.zext(width),
                _ => any,
            }),
            View::Select { condition, if_true, if_false } => {
                let [first, second] = [(if_true, true), (if_false, false)].map(|(arm, truth)| {
                    let plain = operand(arm);
                    let mut narrowed = plain;
                    if !arm.is_constant() {
                        self.narrow(f, arm, &mut narrowed, (condition, truth), false);
                    }
                    // Undefined bits could pass the test, and then be read as something else.
                    if narrowed != plain && self.never_undef(f, arm, inst) { narrowed } else { plain }
                });
                first.union(&second)
            }
            View::Phi(incoming) if incoming.len() <= PHI_ENTRIES => self.of_phi(f, inst, incoming, width),
            View::Freeze(value) if self.never_poison(f, value, inst) => operand(value),
            View::ExtractElement { vector, .. } => operand(vector),
            View::InsertElement { vector: first, element: second, .. }
            | View::Shuffle { first, second, .. } => {
                let parts = [first, second].into_iter().filter(|part| !part.is_poison());
                parts.map(operand).reduce(|all, part| all.union(&part)).unwrap_or(any)
            }
            View::ExtractValue { aggregate, indices: &[index] } if f.module.is_zero(index) => {
                let checked = f.as_intrinsic(aggregate).and_then(|(intrinsic, args)| {
                    let (opcode, _) = planish_fold::int::checked_operation(intrinsic)?;
                    Some(operand(args[0]).binary(opcode, Flags::NONE, &operand(args[1])))
                });
                checked.unwrap_or(any)
            }
            View::Gep { .. } => self.of_address(f, inst, width),
            View::Alloca { .. } => {
                let aligned = Known::with_bits(width, op.align().bytes() - 1, 0);
                non_zero_if(aligned, !f.null_is_valid(op.ty.address_space().unwrap_or(0)))
            }
            View::Load { .. } => by_metadata(f, inst, any),
            View::Call { args, .. } => {
                let computed = f
                    .intrinsic(inst)
                    .and_then(|intrinsic| self.of_intrinsic(f, inst, intrinsic, args, width));
                by_attributes(f, inst, by_metadata(f, inst, computed.unwrap_or(any)))
            }
            _ if op.opcode == Opcode::Param => by_attributes(f, inst, any),
            _ => any,
        }
    }

    fn of_intrinsic(
        &self,
        f: &Editor,
        call: InstId,
        intrinsic: Intrinsic,
        args: &[Value],
        width: u32,
    ) -> Option<Known> {
        let arg =
            |index: usize| Some(self.at(f, *args.get(index)?, super::tracked_width(f, args[index])?, call));
        match intrinsic {
            Intrinsic::SCmp | Intrinsic::UCmp => Some(Known::signed_between(width, -1, 1)),
            Intrinsic::Expect | Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup => arg(0),
            Intrinsic::PtrMask => {
                let mask = arg(1).filter(|mask| mask.width == width)?;
                Some(arg(0)?.binary(Opcode::And, Flags::NONE, &mask))
            }
            Intrinsic::FShl | Intrinsic::FShr => {
                let amount = (f.module.as_splat_int(args[2])?.unsigned() % u128::from(width)) as u32;
                let left = if intrinsic == Intrinsic::FShl { amount } else { width - amount };
                let join = |high: u64, low: u64| high.unbounded_shl(left) | low.unbounded_shr(width - left);
                let (high, low) = (arg(0)?, arg(1)?);
                Some(Known::with_bits(width, join(high.zero, low.zero), join(high.one, low.one)))
            }
            Intrinsic::VScale => {
                let bounds = f.attrs().value(Attr::VscaleRange).unwrap_or(1 << 32);
                let greatest = Some(bounds & low_mask(32)).filter(|&greatest| greatest != 0);
                Some(Known::unsigned_between(width, bounds >> 32, greatest.unwrap_or(u64::MAX)))
            }
            _ if intrinsic < Intrinsic::SAddOverflow => {
                let first = arg(0)?;
                first.intrinsic(intrinsic, &arg(1).unwrap_or(first))
            }
            _ => None,
        }
    }

    /// The low bits of a GEP, and whether it can be null.
    fn of_address(&self, f: &Editor, gep: InstId, width: u32) -> Known {
        let (op, operands) = (f.op(gep), f.operands(gep));
        let base = self.at(f, operands[0], width, gep);
        let moves =
            op.source_type() == Type::I8 && operands.get(1).and_then(|bytes| bytes.as_small_int()) > Some(0);
        let mut count = (base.zero | base.one).trailing_ones().min(f.module.index_width(op.ty));
        let mut low = base.one;
        for (index, step) in f.module.gep_steps(op.source_type(), &operands[1..]) {
            match step {
                _ if count == 0 => break,
                GepStep::Field(offset) => low = low.wrapping_add(offset),
                GepStep::Stride(stride) if let Some(index) = f.module.as_i64(index) => {
                    low = low.wrapping_add(stride.wrapping_mul(index as u64));
                }
                GepStep::Stride(stride) => {
                    let twos = super::tracked_width(f, index)
                        .map_or(0, |width| self.at(f, index, width, gep).trailing_zeros());
                    count = count.min(stride.trailing_zeros() + twos);
                }
                GepStep::Scalable => count = 0,
            }
        }
        let known = Known::with_bits(width, !low & low_mask(count), low & low_mask(count));
        non_zero_if(
            known,
            (base.is_non_zero() || moves && f.ty(operands[1]) == Type::int(width)) && stays_off_null(f, gep),
        )
    }

    /// Values that come around a loop are not followed, so that facts never depend on themselves.
    fn of_phi(&self, f: &Editor, phi: InstId, incoming: Pairs, width: u32) -> Known {
        let (dominators, block) = (f.dominators(), f.block_of(phi));
        let (mut all, mut starts): (Option<Known>, Option<Known>) = (None, None);
        let mut steps = SmallVec::<[(InstId, Known); 2]>::new();
        let mut moves_on = false;
        let join = |set: Option<Known>, more: Known| Some(set.map_or(more, |set| set.union(&more)));
        for (value, from) in incoming.iter() {
            if value == phi.into() || value.is_poison() || !dominators.is_reachable(from) {
                continue;
            }
            let is_forward = dominators.position(from) < dominators.position(block);
            if !is_forward && is_moved_pointer(f, value, phi, 3) {
                moves_on = true;
                continue;
            }
            let edge = Edge { terminator: f.terminator(from), to: block };
            let mut known = match value.as_local() {
                Some(inst) if !is_forward => self.at_a_glance(f, inst, width),
                _ => self.at(f, value, width, edge.terminator),
            };
            if !value.is_constant() {
                self.narrow_by_edge(f, value, &mut known, edge, is_forward);
            }
            all = join(all, known);
            match f.def(value) {
                View::Binary { lhs, rhs, .. }
                    if lhs == phi.into() && f.module.as_splat_int(rhs).is_some() =>
                {
                    steps.extend(value.as_local().map(|step| (step, self.of_constant(f, rhs, width))));
                }
                _ => starts = join(starts, known),
            }
        }
        let Some((all, starts)) = all.zip(starts) else { return Known::any(width) };
        if moves_on {
            return non_zero_if(Known::any(width), all.is_non_zero());
        }
        let iterate = |known: Known, (step, by): &(InstId, Known)| {
            known.iterated(f.opcode(*step), f.op(*step).flags, by)
        };
        // The second round drops what one step kept only thanks to a bound that a later one loses.
        all.intersection(&steps.iter().chain(&steps).fold(starts, iterate))
    }

    /// What an instruction shows without a look at the instructions that it uses.
    fn at_a_glance(&self, f: &Editor, inst: InstId, width: u32) -> Known {
        let side = |value: Value| {
            if value.is_constant() { self.of_constant(f, value, width) } else { Known::any(width) }
        };
        match f.view(inst) {
            View::Binary { opcode, lhs, rhs } => side(lhs).binary(opcode, f.op(inst).flags, &side(rhs)),
            View::Cast { opcode: opcode @ (Opcode::ZExt | Opcode::SExt), value } => {
                let source = Known::any(f.module.scalar_width(f.ty(value)).unwrap_or(width));
                if opcode == Opcode::ZExt { source.zext(width) } else { source.sext(width) }
            }
            View::Select { if_true, if_false, .. } => side(if_true).union(&side(if_false)),
            View::Load { .. } => by_metadata(f, inst, Known::any(width)),
            View::Call { .. } => by_attributes(f, inst, Known::any(width)),
            _ => Known::any(width),
        }
    }
}

/// Whether the GEP cannot make null of another pointer, or from a positive offset.
fn stays_off_null(f: &Editor, gep: InstId) -> bool {
    let op = f.op(gep);
    let space = || f.module.scalar_type(op.ty).address_space().unwrap_or(0);
    op.flags.contains(Flags::NUW) || op.flags.contains(Flags::INBOUNDS) && !f.null_is_valid(space())
}

/// Whether `value` comes from `phi` by steps that cannot make it null.
fn is_moved_pointer(f: &Editor, value: Value, phi: InstId, depth: u32) -> bool {
    let Some(inst) = value.as_local().filter(|&inst| f.op(inst).ty.is_pointer()) else { return false };
    let is_moved = |part: Value| part == value || depth > 0 && is_moved_pointer(f, part, phi, depth - 1);
    match f.view(inst) {
        _ if inst == phi => true,
        View::Gep { base, .. } => is_moved(base) && stays_off_null(f, inst),
        View::Select { if_true, if_false, .. } => is_moved(if_true) && is_moved(if_false),
        View::Phi(incoming) => incoming.len() <= 4 && incoming.values().all(is_moved),
        _ => false,
    }
}

fn non_zero_if(known: Known, condition: bool) -> Known {
    if condition { Known { umin: known.umin.max(1), ..known }.tightened() } else { known }
}

/// The numbers from `lower` up to `upper`, which is excluded.
fn half_open(f: &Editor, lower: Value, upper: Value, width: u32) -> Option<Known> {
    let last = f.module.as_u64(upper)?.wrapping_sub(1) & low_mask(width);
    Some(Known::wrapping_between(width, f.module.as_u64(lower)?, last))
}

#[inline]
fn by_metadata(f: &Editor, inst: InstId, mut known: Known) -> Known {
    let (module, attachments, width) = (f.module, f.notes(inst).attachments, known.width);
    if attachments == Attachments::NONE {
        return known;
    }
    for &(kind, md) in module.attachments(attachments) {
        let promised = match kind {
            MdKind::RANGE => {
                let bounds = module.tuple_operands(md).chunks_exact(2);
                let sets = bounds.map(|pair| {
                    half_open(f, module.as_md_constant(pair[0])?, module.as_md_constant(pair[1])?, width)
                });
                sets.reduce(|all, set| Some(all?.union(&set?))).flatten()
            }
            MdKind::NONNULL => Some(non_zero_if(known, true)),
            MdKind::ALIGN => {
                let bytes = module.tuple_operands(md).first().and_then(|&bytes| module.as_md_u64(bytes));
                bytes
                    .filter(|bytes| bytes.is_power_of_two())
                    .map(|bytes| Known::with_bits(width, bytes - 1, 0))
            }
            _ => None,
        };
        known = promised.map_or(known, |promised| known.intersection(&promised));
    }
    known
}

fn by_attributes(f: &Editor, inst: InstId, mut known: Known) -> Known {
    for attrs in f.value_attrs(inst.into()) {
        if let Some(range) = attrs.range().and_then(|(lower, upper)| half_open(f, lower, upper, known.width))
        {
            known = known.intersection(&range);
        }
        if let Some(space) = f.op(inst).ty.address_space() {
            if let Some(align) = attrs.align() {
                known = known.intersection(&Known::with_bits(known.width, align.bytes() - 1, 0));
            }
            let is_object = attrs.has_any(&[Attr::Dereferenceable, Attr::ByVal, Attr::InAlloca]);
            known = non_zero_if(known, attrs.has(Attr::NonNull) || is_object && !f.null_is_valid(space));
        }
    }
    known
}
