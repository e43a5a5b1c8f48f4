//! What one instruction may still promise when it does the work of two, or runs where it did not.

use planish_ir::{
    Attachments, Attr, AttrSet, Attributes, Attrs, Editor, InstId, Md, MdKind, Module, Op, Opcode,
    TailKind,
};
use smallvec::SmallVec;

use planish_analysis::tags;

pub(crate) const POISON_METADATA: [MdKind; 3] = [MdKind::RANGE, MdKind::NONNULL, MdKind::ALIGN];

/// How the instruction that stays comes to stand for both.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Merge {
    /// It stays where it is, above the other. What would be undefined behaviour there still is.
    Dominating,
    /// It runs in the place of either, so it may promise only what both do.
    Moved,
}

/// Whether two calls differ at most in promises, given the same operands. True of other
/// instructions.
pub(crate) fn can_merge(f: &Editor, first: InstId, second: InstId) -> bool {
    let (module, ops) = (f.module, [f.op(first), f.op(second)]);
    if !ops[0].opcode.is_call() || ops[0].call_site() == ops[1].call_site() {
        return true;
    }
    let [first, second] = ops.map(|op| module.call_site(op));
    let agree = |sets: [AttrSet; 2]| {
        let [first, second] = sets.map(|set| module.attrs(set));
        first.strings() == second.strings() && binding(first).eq(binding(second))
    };
    let both = [first.attributes, second.attributes];
    let params = both
        .iter()
        .map(|attributes| module.param_sets(attributes.params).len())
        .max()
        .unwrap_or(0);
    (first.function_type, first.convention, &first.bundles)
        == (second.function_type, second.convention, &second.bundles)
        && agree(both.map(|attributes| attributes.function))
        && agree(both.map(|attributes| attributes.result))
        && (0..params)
            .all(|index| agree(both.map(|attributes| module.param_set(attributes.params, index))))
}

/// The attributes that cannot be dropped. The alignment of a `byval` copy is part of the ABI.
fn binding(attrs: &Attrs) -> impl Iterator<Item = (Attr, u64)> {
    attrs
        .iter()
        .filter(|&(kind, _)| attrs.promise_of(kind).is_none())
}

/// Weakens `kept` so that it can take the uses of `gone`, which computes the same. Calls must be
/// such that they [`can_merge`].
#[inline]
pub(crate) fn merge_into(f: &mut Editor, kept: InstId, gone: InstId, how: Merge) {
    let (own, other) = (f.op(kept), f.op(gone));
    if own != other {
        f.replace_op(kept, merged_op(f.module, own, other, how));
    }
    let (own, other) = (f.notes(kept).attachments, f.notes(gone).attachments);
    if own != other {
        f.set_attachments(kept, merged_attachments(f.module, own, other, how));
    }
    if how == Merge::Moved {
        merge_location(f, kept, gone);
    }
}

/// Gives `kept` a source location that claims neither line, if it now also does the work of `gone`.
pub(crate) fn merge_location(f: &mut Editor, kept: InstId, gone: InstId) {
    let own = f.notes(kept).location;
    let mut merged = f.module.merge_locations(own, f.notes(gone).location);
    // A call needs a location to be inlined at.
    if merged.is_null() && f.opcode(kept).is_call() {
        merged = f.module.without_line(own);
    }
    f.set_location(kept, merged);
}

fn merged_op(module: &Module, own: Op, other: Op, how: Merge) -> Op {
    let op = own.with_flags(own.flags & other.flags);
    match own.opcode {
        _ if own.opcode != other.opcode && !(own.opcode.is_call() && other.opcode.is_call()) => op,
        Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw
            if how == Merge::Moved =>
        {
            op.with_align(own.align().min(other.align()))
        }
        Opcode::Alloca => op.with_align(own.align().max(other.align())),
        Opcode::Call | Opcode::Invoke | Opcode::CallBr => {
            let theirs = module.call_site(other).attributes;
            let op = module.change_call_site(op, |site| {
                site.attributes = common_attributes(module, site.attributes, theirs)
            });
            let is_promise_lost = how == Merge::Moved
                && own.tail() == TailKind::Tail
                && other.tail() != TailKind::Tail;
            if is_promise_lost {
                op.with_tail(other.tail())
            } else {
                op
            }
        }
        _ => op,
    }
}

fn common_attributes(module: &Module, own: Attributes, other: Attributes) -> Attributes {
    let sets = module.param_sets(own.params).iter().enumerate();
    let params: SmallVec<[_; 8]> = sets
        .map(|(index, &set)| common_attrs(module, set, module.param_set(other.params, index)))
        .collect();
    Attributes {
        function: common_attrs(module, own.function, other.function),
        result: common_attrs(module, own.result, other.result),
        params: module.param_attrs(&params),
    }
}

fn common_attrs(module: &Module, own: AttrSet, other: AttrSet) -> AttrSet {
    if own == other {
        return own;
    }
    let theirs = module.attrs(other);
    module.change_attrs(own, |attrs| {
        for (kind, value) in module.attrs(own).iter() {
            let common = theirs
                .has(kind)
                .then(|| theirs.value(kind).unwrap_or(0))
                .and_then(|other| match kind {
                    Attr::Align | Attr::Dereferenceable | Attr::DereferenceableOrNull => {
                        Some(value.min(other))
                    }
                    Attr::Memory | Attr::Captures => Some(value | other),
                    Attr::NoFpClass => Some(value & other).filter(|&classes| classes != 0),
                    _ => (value == other).then_some(value),
                });
            match common {
                Some(common) => attrs.set(kind, common),
                None => attrs.remove(kind),
            }
        }
    })
}

/// The attachments for an instruction that had `own`, and now also stands for one that had `other`.
pub(crate) fn merged_attachments(
    module: &Module,
    own: Attachments,
    other: Attachments,
    how: Merge,
) -> Attachments {
    let stays = how == Merge::Dominating;
    let is_checked = stays && module.attachment(own, MdKind::NOUNDEF).is_some();
    module.map_attachments(own, |kind, md| {
        let is_about_execution = matches!(
            kind,
            MdKind::TBAA
                | MdKind::ALIAS_SCOPE
                | MdKind::NOALIAS
                | MdKind::NOUNDEF
                | MdKind::INVARIANT_LOAD
                | MdKind::INVARIANT_GROUP
                | MdKind::DEREFERENCEABLE
                | MdKind::DEREFERENCEABLE_OR_NULL
                | MdKind::ACCESS_GROUP
                | MdKind::PROF
                | MdKind::ASSIGN_ID
                | MdKind::ANNOTATION
                | MdKind::MMRA
        );
        if (stays && is_about_execution) || (is_checked && POISON_METADATA.contains(&kind)) {
            return Some(md);
        }
        let theirs = module.attachment(other, kind)?;
        let first = |md| module.as_md_constant(*module.tuple_operands(md).first()?);
        match kind {
            _ if theirs == md => Some(md),
            MdKind::TBAA => tags::common_type(module, md, theirs),
            MdKind::ALIAS_SCOPE => tags::common_scopes(module, md, theirs),
            MdKind::NOALIAS => tags::common_entries(module, md, theirs),
            MdKind::RANGE => united_ranges(module, md, theirs),
            MdKind::ALIGN | MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => Some(
                if module.as_u64(first(md)?)? <= module.as_u64(first(theirs)?)? {
                    md
                } else {
                    theirs
                },
            ),
            // The bound is a positive float, and those are ordered like their bits. The tighter one
            // serves both.
            MdKind::FPMATH => Some(
                if module.as_float(first(md)?)? <= module.as_float(first(theirs)?)? {
                    md
                } else {
                    theirs
                },
            ),
            _ => None,
        }
    })
}

/// The `!range` that allows what either of two does, unless that is everything.
fn united_ranges(module: &Module, first: Md, second: Md) -> Option<Md> {
    let mut spans = SmallVec::<[(i128, i128); 4]>::new();
    let ty = module.constant_type(module.as_md_constant(*module.tuple_operands(first).first()?)?);
    let half = 1i128 << (ty.int_width().filter(|&width| width <= 64)? - 1);
    for &pair in [first, second]
        .iter()
        .flat_map(|&list| module.tuple_operands(list).as_chunks::<2>().0)
    {
        let [start, end] =
            pair.map(|bound| module.as_i64(module.as_md_constant(bound)?).map(i128::from));
        let (start, end) = start.zip(end)?;
        if start < end {
            spans.push((start, end))
        } else {
            spans.extend([(start, half), (-half, end)])
        }
    }
    spans.retain(|span| span.0 < span.1);
    spans.sort_unstable();
    spans.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1;
        kept.1 = if touches { kept.1.max(next.1) } else { kept.1 };
        touches
    });
    if spans.first()?.0 == -half && spans.last()?.1 == half {
        let wrapped = spans.remove(0);
        spans.last_mut()?.1 = wrapped.1;
    }
    let bounds = spans.iter().flat_map(|span| [span.0, span.1]);
    Some(
        module.tuple(
            &bounds
                .map(|bound| module.md_constant(module.int(ty, bound as i64)))
                .collect::<Vec<_>>(),
        ),
    )
}
