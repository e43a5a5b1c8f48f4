//! Makes each `freeze` hold. SPIR-V has none, and drivers take what it leaves undefined for poison.
//!
//! ```text
//! %s = lshr i32 %x, %n          %m = and i32 %n, 31
//! %f = freeze i32 %s            %s = lshr i32 %x, %m
//! ```
//!
//! Everything that a frozen value is computed from is given a definite value, after which the
//! `freeze` is a plain copy. Where that cannot be seen to, as in another function or in memory, the
//! value goes through a volatile access, which a driver may not look through.
//!
//! It runs on legal code, so it also covers what expansions leave undefined. What it adds may be
//! illegal again. Linear in the size of the function.

use planish_builder::{Build, Builder};
use planish_ir::{
    Access, Attr, BlockId, Code, Editor, EntityRef, Flags, HashMap, HashSet, InstId, Intrinsic,
    MdKind, Op, Opcode, Type, Value, View,
};

use crate::builtins::gives_definite_result;
use crate::is_kernel;
use crate::target::{CONSTANT, GLOBAL, LOCAL, PRIVATE};

/// How many casts and GEPs are followed from an address to its object.
const ADDRESS_STEPS: usize = 16;

/// Why a value is definite, or what has to be done about it.
enum Source {
    Definite,
    /// It is definite once its instruction is total, and the operands are definite.
    Computed,
    Loaded,
    Unknown,
}

#[derive(Default)]
struct Freezer {
    pending: Vec<InstId>,
    seen: HashSet<InstId>,
    /// For each value of an unknown source, its copy that went through a volatile slot.
    copies: HashMap<InstId, Value>,
    cleared_slots: HashSet<InstId>,
    /// For each block, whether a write to global memory may come before it.
    follows_write: Vec<bool>,
    first_writes: HashMap<BlockId, InstId>,
}

/// Says whether the function has any `freeze`.
pub(super) fn make_definite(f: &mut Editor) -> bool {
    let freezes: Vec<InstId> = f
        .all_insts()
        .filter(|&inst| f.opcode(inst) == Opcode::Freeze)
        .collect();
    if freezes.is_empty() {
        return false;
    }
    let mut freezer = Freezer {
        pending: freezes,
        ..Freezer::default()
    };
    freezer.find_writes(f);
    while let Some(inst) = freezer.pending.pop() {
        for position in 0..f.operands(inst).len() {
            let definite = freezer.definite(f, f.operand(inst, position));
            f.replace_operand(inst, position, definite);
        }
        make_total(&mut f.before(inst), inst);
    }
    true
}

fn source_of(f: &Editor, inst: InstId) -> Source {
    let op = f.op(inst);
    let is_promised = f
        .value_attrs(inst.into())
        .iter()
        .any(|attrs| attrs.has(Attr::NoUndef));
    match op.opcode {
        _ if is_promised || op.ty.is_target() => Source::Definite,
        Opcode::Freeze | Opcode::Alloca => Source::Definite,
        Opcode::Param if is_kernel(f.module, f.id) => Source::Definite,
        Opcode::Param => Source::Unknown,
        Opcode::Load if !op.access().is_atomic() => Source::Loaded,
        Opcode::Load | Opcode::CmpXchg | Opcode::AtomicRmw => {
            match f.ty(f.operand(inst, 0)).address_space() {
                Some(GLOBAL | LOCAL) => Source::Definite,
                _ => Source::Unknown,
            }
        }
        Opcode::Call if f.intrinsic(inst).is_some() => Source::Computed,
        Opcode::Call if gives_definite_result(f.module, f.operand(inst, 0)) => Source::Computed,
        // A decoration may give it a rounding mode, which the saturating intrinsic lacks.
        Opcode::FpToSi | Opcode::FpToUi
            if !f.module.attachments(f.notes(inst).attachments).is_empty() =>
        {
            Source::Unknown
        }
        opcode if opcode.is_pure() || opcode == Opcode::Phi => Source::Computed,
        _ => Source::Unknown,
    }
}

/// Gives the instruction a definite result for all definite operands.
fn make_total(b: &mut Builder, inst: InstId) {
    let (module, op) = (b.module, b.f.op(inst));
    b.f.set_flags(inst, Flags::NONE);
    match b.f.view(inst) {
        View::Binary { opcode, rhs, .. } if opcode.is_shift() => {
            let width = planish_expand::width(b, rhs);
            let amount = b.binary_by(Opcode::And, rhs, i64::from(width) - 1);
            b.f.replace_operand(inst, 1, amount);
        }
        View::Cast {
            opcode: opcode @ (Opcode::FpToSi | Opcode::FpToUi),
            value,
        } => {
            let intrinsic = if opcode == Opcode::FpToSi {
                Intrinsic::FpToSiSat
            } else {
                Intrinsic::FpToUiSat
            };
            let saturated = b.intrinsic(intrinsic, &[op.ty, b.f.ty(value)], &[value]);
            b.f.pass_name(inst, saturated);
            b.f.replace(inst, saturated);
        }
        View::ExtractElement { vector, index } | View::InsertElement { vector, index, .. } => {
            let last_lane = b.int_like(index, i64::from(planish_expand::lane_count(b, vector)) - 1);
            let index = b.apply(Intrinsic::UMin, &[index, last_lane]);
            b.f.replace_operand(inst, b.f.operands(inst).len() - 1, index);
        }
        View::Shuffle { mask, .. } => {
            let lanes = module.mask_lanes(mask).unwrap_or_default();
            let lanes: Vec<_> = lanes.into_iter().map(|lane| lane.or(Some(0))).collect();
            b.f.replace_operand(inst, 2, module.shuffle_mask(&lanes));
        }
        _ => {}
    }
}

/// What an address was computed from, as far as casts and GEPs lead.
fn base_of(f: &Editor, mut address: Value) -> Value {
    for _ in 0..ADDRESS_STEPS {
        match f.def(address) {
            View::Gep { base, .. } => address = base,
            View::Cast {
                opcode: Opcode::AddrSpaceCast | Opcode::Bitcast,
                value,
            } => address = value,
            _ => break,
        }
    }
    address
}

fn may_write_global_memory(f: &Editor, inst: InstId) -> bool {
    match f.view(inst) {
        View::Store { address, .. } => {
            !matches!(f.ty(address).address_space(), Some(LOCAL)) && !is_slot(f, address)
        }
        _ => {
            f.effects(inst).writes()
                && !f.intrinsic(inst).is_some_and(Intrinsic::is_lifetime_marker)
        }
    }
}

fn is_slot(f: &Editor, address: Value) -> bool {
    f.defined_by(base_of(f, address), Opcode::Alloca).is_some()
}

impl Freezer {
    /// The value itself, once it is sure to be definite, or one that can stand in for it.
    fn definite(&mut self, f: &mut Editor, value: Value) -> Value {
        if value.is_undef_or_poison() {
            return f.module.zero(f.ty(value));
        }
        // The undefined parts of other constants are written as zero.
        let Some(inst) = value.as_local() else {
            return value;
        };
        match source_of(f, inst) {
            Source::Unknown => {
                return *self
                    .copies
                    .entry(inst)
                    .or_insert_with(|| copy_through_slot(f, inst));
            }
            Source::Computed if self.seen.insert(inst) => self.pending.push(inst),
            Source::Loaded if self.seen.insert(inst) => self.hide_memory(f, inst),
            _ => {}
        }
        value
    }

    /// Keeps the driver from finding that a load reads what is undefined.
    fn hide_memory(&mut self, f: &mut Editor, load: InstId) {
        let base = base_of(f, f.operand(load, 0));
        let is_definite =
            f.op(load).access().volatile || f.attachment(load, MdKind::NOUNDEF).is_some();
        if is_definite || self.reads_initial_data(f, load, base) {
            return;
        }
        if let Some(slot) = f.defined_by(base, Opcode::Alloca)
            && self.cleared_slots.insert(slot)
        {
            clear_slot(f, slot);
        }
        f.replace_op(load, f.op(load).with_access(Access::volatile(true)));
    }

    /// Whether a load reads a constant, or what the host has put into a buffer.
    fn reads_initial_data(&self, f: &Editor, load: InstId, base: Value) -> bool {
        if let Some(variable) = base
            .as_global()
            .and_then(|id| f.module.global(id).as_variable())
        {
            return variable.constant
                && !variable.initializer.is_some_and(Value::is_undef_or_poison);
        }
        let Some(attrs) = f.param_attrs(base).filter(|_| is_kernel(f.module, f.id)) else {
            return false;
        };
        let is_never_written = attrs.has(Attr::NoAlias) && attrs.has(Attr::ReadOnly);
        match f.ty(base).address_space() {
            Some(CONSTANT) => true,
            Some(GLOBAL) => is_never_written || !self.may_follow_write(f, load),
            _ => false,
        }
    }

    fn may_follow_write(&self, f: &Editor, load: InstId) -> bool {
        let block = f.block_of(load);
        self.follows_write[block.index()]
            || self
                .first_writes
                .get(&block)
                .is_some_and(|&write| f.comes_before(write, load))
    }

    fn find_writes(&mut self, f: &Editor) {
        let mut pending = Vec::new();
        for block in f.blocks() {
            if let Some(write) = f
                .insts(block)
                .find(|&inst| may_write_global_memory(f, inst))
            {
                self.first_writes.insert(block, write);
                pending.extend(f.successors(block));
            }
        }
        self.follows_write = vec![false; f.block_count()];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut self.follows_write[block.index()], true) {
                pending.extend(f.successors(block));
            }
        }
    }
}

/// Gives a slot a first value.
fn clear_slot(f: &mut Editor, slot: InstId) {
    let (module, op) = (f.module, f.op(slot));
    let Some(size) = f.alloca_size(slot) else {
        return;
    };
    let mut b = f.at(f.after(slot), f.place_of(slot));
    let held = op.source_type();
    if !held.is_aggregate() && size == module.alloc_size(held) {
        b.store(module.zero(held), slot.into(), op.align());
        return;
    }
    let args = [
        slot.into(),
        module.zero(Type::I8),
        module.int(Type::I64, size as i64),
        Value::FALSE,
    ];
    b.intrinsic(Intrinsic::Memset, &[op.ty, Type::I64], &args);
}

fn copy_through_slot(f: &mut Editor, inst: InstId) -> Value {
    let (module, ty, place) = (f.module, f.op(inst).ty, f.place_of(inst));
    let align = module.abi_align(ty);
    // Only an invoke has no such place, and that is refused later.
    let Some(position) = f.after_definition(inst.into()) else {
        return inst.into();
    };
    let slot = f
        .at(f.start(f.entry()), place)
        .insert(Op::alloca(ty, align, PRIVATE), &[module.int(Type::I32, 1)]);
    let mut b = f.at(position, place);
    let volatile = Access::volatile(true);
    b.insert(
        Op::store(align).with_access(volatile),
        &[inst.into(), slot.into()],
    );
    b.insert(Op::load(ty, align).with_access(volatile), &[slot.into()])
        .into()
}
