//! Which memory can be read without risk, so that a load may run where the program did not ask for
//! it.
//!
//! Each question takes constant time: it follows a bounded number of instructions.

use planish_ir::{
    Align, Attr, Attrs, Code, Editor, Flags, InstId, Int, Linkage, MdKind, Module, Opcode, Type,
    Value, View,
};

/// How many GEPs and casts are followed from a pointer.
const POINTER_STEPS: usize = 16;

/// How many instructions are searched for an earlier access.
const EARLIER_INSTS: usize = 32;

/// What a GEP with constant indices adds to a scalar pointer, wrapped to the width of its offsets.
#[inline]
pub fn gep_offset<'m>(f: &impl Code<'m>, gep: InstId) -> Option<i64> {
    let op = f.op(gep);
    if op.opcode != Opcode::Gep || !op.ty.is_pointer() {
        return None;
    }
    let source = op.source_type();
    let offset = match f.operands(gep)[1..] {
        [index] if !index.is_constant() => return None,
        [index]
            if source == Type::I8
                && let Some(bytes) = index.as_small_int() =>
        {
            bytes.into()
        }
        ref indices => f.module().constant_offset(source, indices)?,
    };
    match f.module().index_width(op.ty) {
        64 => Some(offset),
        width @ ..64 => Int::from_signed(width, offset.into()).to_i64(),
        // A wider offset is known only if nothing wrapped on the way to it.
        _ => Some(offset).filter(|_| source == Type::I8),
    }
}

/// The flags of one GEP that does the work of two. Without `inbounds`, the sum of the offsets may
/// wrap.
pub fn joined_gep_flags(first: Flags, second: Flags) -> Flags {
    let both = first & second;
    both - Flags::NUSW.when(!both.contains(Flags::INBOUNDS))
}

/// A pointer as a base and a number of bytes, with the flags that all GEPs in between have.
pub fn strip_constant_offset<'m>(f: &impl Code<'m>, pointer: Value) -> (Value, i64, Flags) {
    strip_steps(f, pointer, i64::MIN)
}

/// Like [`strip_constant_offset`], but stops at a GEP that adds less than `least`.
#[inline]
fn strip_steps<'m>(f: &impl Code<'m>, mut pointer: Value, least: i64) -> (Value, i64, Flags) {
    let mut offset = 0i64;
    let mut flags = Opcode::Gep.allowed_flags();
    for _ in 0..POINTER_STEPS {
        let (base, step, kept) = match pointer.as_local() {
            Some(gep) if let Some(step) = gep_offset(f, gep) => {
                (f.operand(gep, 0), step, f.op(gep).flags)
            }
            Some(cast) if f.opcode(cast) == Opcode::Bitcast => (f.operand(cast, 0), 0, flags),
            Some(_) => break,
            None => planish_fold::constant_base(f.module(), pointer),
        };
        let Some(mut sum) = offset
            .checked_add(step)
            .filter(|_| base != pointer && step >= least)
        else {
            break;
        };
        if offset != 0 {
            sum = f.module().wrap_offset(f.ty(base), sum);
            if sum != offset + step {
                flags = Flags::NONE;
            }
        }
        pointer = base;
        offset = sum;
        flags &= kept;
    }
    (pointer, offset, flags)
}

/// How many bytes can be read from `base` on, by what defines it, and how it is aligned. That holds
/// only where the definition has run as it stands: a copy of it on other paths may give anything.
pub fn dereferenceable_bytes<'m>(f: &impl Code<'m>, base: Value) -> (u64, Align) {
    let module = f.module();
    if let Some(global) = base.as_global().map(|id| module.global(id)) {
        let is_there = global.as_variable().is_some() && global.linkage != Linkage::ExternWeak;
        let size = module
            .fixed_alloc_size(global.value_type)
            .filter(|_| is_there);
        return size.map_or((0, Align::ONE), |size| {
            (
                size,
                global
                    .align
                    .unwrap_or_else(|| module.abi_align(global.value_type)),
            )
        });
    }
    let Some(inst) = base.as_local() else {
        return (0, Align::ONE);
    };
    match f.opcode(inst) {
        Opcode::Alloca => (f.alloca_size(inst).unwrap_or(0), f.op(inst).align()),
        Opcode::Load | Opcode::IntToPtr if !f.attrs().has(Attr::PresplitCoroutine) => {
            let number =
                |kind| module.as_md_u64(*module.tuple_operands(f.attachment(inst, kind)?).first()?);
            let align =
                number(MdKind::ALIGN).filter(|_| f.attachment(inst, MdKind::NOUNDEF).is_some());
            (
                number(MdKind::DEREFERENCEABLE).unwrap_or(0),
                align.and_then(Align::new).unwrap_or_default(),
            )
        }
        // While a coroutine is suspended, its caller may free what it was given.
        _ if f.attrs().has(Attr::PresplitCoroutine) => (0, Align::ONE),
        _ => {
            let [at_site, at_callee] = f.value_attrs(base);
            let align = at_site.align().max(at_callee.align()).unwrap_or_default();
            (
                stated_bytes(module, at_site).max(stated_bytes(module, at_callee)),
                align,
            )
        }
    }
}

fn stated_bytes(module: &Module, attrs: &Attrs) -> u64 {
    let held = attrs
        .pointee_type()
        .and_then(|ty| module.fixed_store_size(ty));
    let unless_null = attrs
        .value(Attr::DereferenceableOrNull)
        .filter(|_| attrs.has(Attr::NonNull));
    attrs
        .value(Attr::Dereferenceable)
        .max(unless_null)
        .max(held)
        .unwrap_or(0)
}

/// Whether `size` bytes at `pointer` can be read wherever the pointer is defined, and are aligned
/// so.
pub fn is_dereferenceable<'m>(f: &impl Code<'m>, pointer: Value, size: u64, align: Align) -> bool {
    // With a step back, a GEP on the way may have wrapped or left the object, and so be poison.
    let (base, offset, _) = strip_steps(f, pointer, 0);
    let (bytes, base_align) = dereferenceable_bytes(f, base);
    let offset = offset as u64;
    offset.checked_add(size).is_some_and(|end| end <= bytes)
        && base_align.at_offset(offset) >= align
}

/// Whether a load of `ty` from `pointer` can be added right before `at`, where the pointer is
/// defined. The load must carry no metadata that makes a value undefined behaviour.
pub fn is_safe_to_load<'m>(
    f: &impl Code<'m>,
    pointer: Value,
    ty: Type,
    align: Align,
    at: InstId,
) -> bool {
    // A sanitizer would report the added load, though it does no harm.
    const SANITIZERS: [Attr; 3] = [
        Attr::SanitizeAddress,
        Attr::SanitizeHwAddress,
        Attr::SanitizeThread,
    ];
    let Some(size) = f.module().fixed_store_size(ty) else {
        return false;
    };
    let is_sanitized = f.attrs().has_any(&SANITIZERS);
    (!is_sanitized && is_dereferenceable(f, pointer, size, align))
        || was_just_accessed(f, pointer, size, align, at)
}

/// Whether a load can run right before `at`, which dominates it. Its address may be computed after
/// `at`, by instructions that move up with it. Those lose their promises on the way, so they are no
/// evidence.
pub fn is_safe_to_load_earlier(f: &Editor, load: InstId, at: InstId) -> bool {
    let op = f.op(load);
    let address = f.operand(load, 0);
    let (base, _, _) = strip_constant_offset(f, address);
    is_safe_to_load(f, address, op.ty, op.align(), at) && is_defined_before(f, base, at, load)
}

/// Whether `value` dominates `at`, given that both dominate `below`. Where one way leads from `at`
/// to `below`, that needs no dominator tree, which a pass that changes edges would have to build
/// again and again.
fn is_defined_before(f: &Editor, value: Value, at: InstId, below: InstId) -> bool {
    let Some(definition) = f.as_inst(value) else {
        return true;
    };
    let home = f.block_of(definition);
    if home == f.block_of(at) {
        return f.comes_before(definition, at);
    }
    let way_up = std::iter::successors(Some(f.block_of(below)), |&block| f.only_predecessor(block));
    for block in way_up.take(POINTER_STEPS) {
        if block == home || block == f.block_of(at) {
            return block != home;
        }
    }
    f.is_available(value, at)
}

/// Whether the block accesses the bytes shortly before `at`, with nothing in between that may free
/// them. A volatile access shows nothing: it may be to a device, or be meant to trap.
fn was_just_accessed<'m>(
    f: &impl Code<'m>,
    pointer: Value,
    size: u64,
    align: Align,
    at: InstId,
) -> bool {
    let (base, offset, _) = strip_constant_offset(f, pointer);
    let earlier = std::iter::successors(f.previous_inst(at), |&inst| f.previous_inst(inst));
    for inst in earlier.take(EARLIER_INSTS) {
        let op = f.op(inst);
        let (address, ty) = match f.view(inst) {
            View::Load { address } if op.is_unordered() => (address, op.ty),
            View::Store { value, address } if op.is_unordered() => (address, f.ty(value)),
            _ if f.effects(inst).writes()
                && !f
                    .intrinsic(inst)
                    .is_some_and(|id| id.is_copy() || id.is_fill()) =>
            {
                return false;
            }
            _ => continue,
        };
        let (accessed, start, _) = strip_constant_offset(f, address);
        if let Some(inner) = offset
            .checked_sub(start)
            .and_then(|inner| u64::try_from(inner).ok())
            && accessed == base
            && inner.saturating_add(size) <= f.module().store_size(ty)
            && op.align().at_offset(inner) >= align
        {
            return true;
        }
    }
    false
}
