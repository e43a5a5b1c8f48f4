//! What metadata, attributes and the bundles of `llvm.assume` promise about an integer or a
//! pointer.

use planish_ir::{Attachments, Attr, Code, Editor, InstId, Md, MdKind, Value};

use super::int_facts::either;
use super::{Contradiction, Inferred, IntFacts, KnownBits, low_mask};

/// `facts`, with what `!range`, `!nonnull` and `!align` on the instruction add.
#[inline]
pub(super) fn by_metadata(f: &Editor, inst: InstId, mut facts: IntFacts) -> Inferred {
    let attachments = f.notes(inst).attachments;
    if attachments == Attachments::NONE {
        return Ok(facts);
    }
    for &(kind, md) in f.module.attachments(attachments) {
        match kind {
            MdKind::RANGE => facts = facts.intersection(&listed_ranges(f, md, facts.width())?)?,
            MdKind::NONNULL => facts = facts.without_zero()?,
            MdKind::ALIGN => {
                let bytes = f
                    .module
                    .tuple_operands(md)
                    .first()
                    .and_then(|&bytes| f.module.as_md_u64(bytes));
                facts = aligned_to(facts, bytes)?;
            }
            _ => {}
        }
    }
    Ok(facts)
}

/// `facts`, with what the attributes of a parameter or of a call's result add.
pub(super) fn by_attributes(f: &Editor, inst: InstId, mut facts: IntFacts) -> Inferred {
    for attrs in f.value_attrs(inst.into()) {
        if let Some((lower, upper)) = attrs.range() {
            facts = facts.intersection(&half_open_range(f, lower, upper, facts.width())?)?;
        }
        let Some(space) = f.op(inst).ty.address_space() else {
            continue;
        };
        if let Some(align) = attrs.align() {
            facts = aligned_to(facts, Some(align.bytes()))?;
        }
        let is_object = attrs.has_any(&[Attr::Dereferenceable, Attr::ByVal, Attr::InAlloca]);
        if attrs.has(Attr::NonNull) || (is_object && !f.null_is_valid(space)) {
            facts = facts.without_zero()?;
        }
    }
    Ok(facts)
}

/// `facts`, with what the bundles of a call of `llvm.assume` say about `pointer`.
pub(super) fn by_bundles(
    f: &Editor,
    assume: InstId,
    pointer: Value,
    mut facts: IntFacts,
) -> Inferred {
    for (tag, operands) in f.bundles(assume) {
        match (f.module.text(tag), operands) {
            (b"nonnull", &[subject]) if subject == pointer => facts = facts.without_zero()?,
            (b"align", &[subject, bytes]) if subject == pointer => {
                facts = aligned_to(facts, f.module.as_u64(bytes))?;
            }
            _ => {}
        }
    }
    Ok(facts)
}

fn aligned_to(facts: IntFacts, bytes: Option<u64>) -> Inferred {
    match bytes {
        Some(bytes) if bytes.is_power_of_two() => {
            facts.with_bits(KnownBits::low_zeros(bytes.ilog2()))
        }
        _ => Ok(facts),
    }
}

/// The numbers that a `!range` node allows.
fn listed_ranges(f: &Editor, list: Md, width: u32) -> Inferred {
    let mut allowed = Err(Contradiction);
    for pair in f.module.tuple_operands(list).chunks_exact(2) {
        let (Some(lower), Some(upper)) = (
            f.module.as_md_constant(pair[0]),
            f.module.as_md_constant(pair[1]),
        ) else {
            return Ok(IntFacts::any(width));
        };
        allowed = either(allowed, half_open_range(f, lower, upper, width));
    }
    allowed
}

/// The numbers from `lower` up to `upper`, which is excluded.
fn half_open_range(f: &Editor, lower: Value, upper: Value, width: u32) -> Inferred {
    match (f.module.as_u64(lower), f.module.as_u64(upper)) {
        (Some(first), Some(end)) => {
            IntFacts::wrapping_range(width, first, end.wrapping_sub(1) & low_mask(width))
        }
        _ => Ok(IntFacts::any(width)),
    }
}
