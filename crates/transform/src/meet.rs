//! What one instruction may promise when it does the work of two. The table of promises says how
//! each kind combines, and this file does the combining.

use planish_analysis::tags;
use planish_ir::{
    About, Attachments, AttrSet, Attributes, Breach, Md, MdKind, Meet, Module, Op, Opcode, TailKind,
};
use smallvec::SmallVec;

/// How the instruction that stays comes to stand for both.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Standing {
    /// It stays where it is, above the other. What would be undefined behaviour there still is.
    Dominating,
    /// It runs in the place of either, so it may promise only what both do.
    Moved,
}

pub(crate) fn meet_ops(module: &Module, own: Op, other: Op, standing: Standing) -> Op {
    let op = own.with_flags(own.flags & other.flags);
    if own.opcode.is_call() && other.opcode.is_call() {
        let theirs = module.call_site(other).attributes;
        let op = module.change_call_site(op, |site| {
            site.attributes = meet_attributes(module, site.attributes, theirs)
        });
        let loses_tail = standing == Standing::Moved
            && own.tail() == TailKind::Tail
            && other.tail() != TailKind::Tail;
        return if loses_tail {
            op.with_tail(other.tail())
        } else {
            op
        };
    }
    match own.opcode {
        _ if own.opcode != other.opcode => op,
        Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw
            if standing == Standing::Moved =>
        {
            op.with_align(own.align().min(other.align()))
        }
        Opcode::Alloca => op.with_align(own.align().max(other.align())),
        _ => op,
    }
}

fn meet_attributes(module: &Module, own: Attributes, other: Attributes) -> Attributes {
    let mut params = SmallVec::<[AttrSet; 8]>::new();
    for (index, &set) in module.param_sets(own.params).iter().enumerate() {
        params.push(meet_attrs(
            module,
            set,
            module.param_set(other.params, index),
        ));
    }
    Attributes {
        function: meet_attrs(module, own.function, other.function),
        result: meet_attrs(module, own.result, other.result),
        params: module.param_attrs(&params),
    }
}

fn meet_attrs(module: &Module, own: AttrSet, other: AttrSet) -> AttrSet {
    if own == other {
        return own;
    }
    let (ours, theirs) = (module.attrs(own), module.attrs(other));
    module.change_attrs(own, |attrs| {
        for (kind, value) in ours.iter() {
            let Some(promise) = ours.promise_of(kind) else {
                continue;
            };
            let their_value = theirs.has(kind).then(|| theirs.value(kind).unwrap_or(0));
            match their_value.and_then(|their_value| meet_numbers(promise.meet, value, their_value))
            {
                Some(common) if common == value => {}
                Some(common) => attrs.set(kind, common),
                None => attrs.remove(kind),
            }
        }
    })
}

fn meet_numbers(meet: Meet, own: u64, other: u64) -> Option<u64> {
    match meet {
        Meet::Minimum => Some(own.min(other)),
        Meet::UnionOfBits => Some(own | other),
        Meet::CommonBits => Some(own & other).filter(|&bits| bits != 0),
        _ => (own == other).then_some(own),
    }
}

/// The attachments for an instruction that had `own`, and now also stands for one that had `other`.
pub(crate) fn meet_attachments(
    module: &Module,
    own: Attachments,
    other: Attachments,
    standing: Standing,
) -> Attachments {
    let stays = standing == Standing::Dominating;
    // With `!noundef`, a result that would be poison is undefined behaviour already.
    let poison_is_undefined = stays && module.attachment(own, MdKind::NOUNDEF).is_some();
    module.map_attachments(own, |kind, md| {
        let theirs = module.attachment(other, kind);
        let Some(promise) = kind.promise() else {
            // A sanitizer must still check an access that now stands for a checked one.
            let needs_both = !stays || kind == MdKind::NOSANITIZE;
            return (!needs_both || theirs == Some(md)).then_some(md);
        };
        let cannot_affect_result = match promise.breach {
            _ if !kind.is_fixed() => false,
            Breach::UndefinedBehaviour => true,
            Breach::Poison => poison_is_undefined,
            Breach::Harmless => !promise.about.contains(About::TYPE),
        };
        if stays && cannot_affect_result {
            return Some(md);
        }
        meet_nodes(module, promise.meet, md, theirs?)
    })
}

fn meet_nodes(module: &Module, meet: Meet, own: Md, other: Md) -> Option<Md> {
    if own == other {
        return Some(own);
    }
    let number = |node| module.as_md_constant(*module.tuple_operands(node).first()?);
    match meet {
        Meet::Minimum => Some(
            if module.as_u64(number(own)?)? <= module.as_u64(number(other)?)? {
                own
            } else {
                other
            },
        ),
        // The bound is a positive float, and those are ordered like their bits.
        Meet::Accuracy => Some(
            if module.as_float(number(own)?)? <= module.as_float(number(other)?)? {
                own
            } else {
                other
            },
        ),
        Meet::UnionOfRanges => unite_ranges(module, own, other),
        Meet::CommonType => tags::common_type(module, own, other),
        Meet::UnionOfScopes => tags::common_scopes(module, own, other),
        Meet::CommonEntries => tags::common_entries(module, own, other),
        Meet::Equal | Meet::UnionOfBits | Meet::CommonBits => None,
    }
}

/// Signed numbers from `start` up to before `end`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    start: i128,
    end: i128,
}

/// The `!range` that allows what either of two does, unless that is everything.
fn unite_ranges(module: &Module, first: Md, second: Md) -> Option<Md> {
    let ty = module.constant_type(module.as_md_constant(*module.tuple_operands(first).first()?)?);
    let limit = 1i128 << (ty.int_width().filter(|&width| width <= 64)? - 1);
    let bound = |md| module.as_i64(module.as_md_constant(md)?).map(i128::from);
    let mut spans = SmallVec::<[Span; 4]>::new();
    for list in [first, second] {
        for &[start, end] in module.tuple_operands(list).as_chunks().0 {
            let (start, end) = (bound(start)?, bound(end)?);
            if start < end {
                spans.push(Span { start, end });
            } else {
                spans.extend([Span { start, end: limit }, Span { start: -limit, end }]);
            }
        }
    }
    spans.retain(|span| span.start < span.end);
    spans.sort_unstable();

    let mut joined = SmallVec::<[Span; 4]>::new();
    for span in spans {
        match joined.last_mut().filter(|last| span.start <= last.end) {
            Some(last) => last.end = last.end.max(span.end),
            None => joined.push(span),
        }
    }
    // Spans that touch across the ends of the signed numbers are one that wraps.
    if joined.first()?.start == -limit && joined.last()?.end == limit {
        let lowest = joined.remove(0);
        joined.last_mut()?.end = lowest.end;
    }
    let bounds = joined.iter().flat_map(|span| [span.start, span.end]);
    let operands: Vec<Md> = bounds
        .map(|bound| module.md_constant(module.int(ty, bound as i64)))
        .collect();
    Some(module.tuple(&operands))
}
