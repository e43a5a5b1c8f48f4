//! Operations that move or combine the lanes of vectors, and accesses of some lanes.

use super::Writer;
use super::numbers::Type;

pub(super) fn splat(w: &mut Writer, ty: Type, scalar: &str) -> String {
    let (element, mask) = (ty.scalar(), ty.with_width(32));
    let first = w.define(format_args!(
        "insertelement {ty} poison, {element} {scalar}, i32 0"
    ));
    w.define(format_args!(
        "shufflevector {ty} {first}, {ty} poison, {mask} zeroinitializer"
    ))
}

/// The lanes that a shuffle takes from two vectors of `sources` lanes each. Most patterns are those
/// that some instruction has.
fn mask(w: &mut Writer, lanes: u32, sources: Type) -> Vec<u32> {
    let count = sources.lanes;
    // Many instructions do the same in each 16 bytes.
    let group = w
        .choices
        .pick(&[count, (128 / sources.width()).max(1), 4, 2]);
    let (pattern, shift) = (w.choices.below(14), w.choices.below(2 * count));
    let in_group: Vec<u32> = (0..group).map(|_| w.choices.below(group)).collect();
    let lane = |place: u32| {
        let (start, within) = (place - place % group, place % group);
        let chosen = in_group[within as usize];
        let lane = match pattern {
            0 => shift,
            1 => place + shift,
            2 => place + count * w.choices.below(2),
            3 => start + group - 1 - within,
            4 => start + chosen,
            5 => start + chosen + count * (2 * within / group),
            6 => start + within / 2 + shift % 2 * group / 2 + place % 2 * count,
            7 => start + (within + shift) % group + (within + shift % group) / group * count,
            8 => place * (2 + shift % 3) + shift % 2,
            9 if place.is_multiple_of(2) => place / 2,
            9 => count,
            10 if place != shift % lanes => place,
            11 => w.choices.below(count),
            12 => place,
            _ => w.choices.below(2 * count),
        };
        lane % (2 * count)
    };
    (0..lanes).map(lane).collect()
}

pub(super) fn shuffle(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    if ty.lanes == 0 {
        return None;
    }
    let sources = if w.choices.one_in(3) {
        ty.with_random_lanes(w.choices)
    } else {
        ty
    };
    let first = w.operand(sources, depth);
    let second = match w.choices.below(8) {
        7 => "zeroinitializer".into(),
        6 => first.clone(),
        5 => "poison".into(),
        _ => w.operand(sources, depth),
    };
    let has_gaps = w.choices.one_in(4);
    let mut lanes = Vec::new();
    for lane in mask(w, ty.lanes, sources) {
        lanes.push(if has_gaps && w.choices.one_in(4) {
            "i32 poison".into()
        } else {
            format!("i32 {lane}")
        });
    }
    let (mask, lanes) = (ty.with_width(32), lanes.join(", "));
    let text = format!("shufflevector {sources} {first}, {sources} {second}, {mask} <{lanes}>");
    Some(w.define(text))
}

/// With its type.
fn lane_index(w: &mut Writer, vector: Type) -> String {
    let ty = Type::int(w.choices.pick(&[32, 64, 8]));
    let index = if w.choices.one_in(3) {
        w.input_of(ty, |choices| [choices.below(vector.lanes).into(), 0, 0])
    } else {
        w.choices.below(vector.lanes).to_string()
    };
    format!("{ty} {index}")
}

pub(super) fn insertion(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    if ty.lanes == 0 {
        return None;
    }
    let element = ty.scalar();
    let (mut vector, indices) = match w.choices.below(5) {
        4 => {
            let scalar = w.operand(element, depth);
            return Some(splat(w, ty, &scalar));
        }
        3 if ty.lanes <= 8 => {
            let start = w.choices.pick(&["poison", "zeroinitializer"]).into();
            let count = w.choices.pick(&[ty.lanes, ty.lanes, 1]);
            (start, (0..count).map(|it| format!("i32 {it}")).collect())
        }
        _ => (w.operand(ty, depth), vec![lane_index(w, ty)]),
    };
    let depth = if indices.len() == 1 { depth } else { 0 };
    for index in indices {
        let lane = w.operand(element, depth);
        vector = w.define(format_args!(
            "insertelement {ty} {vector}, {element} {lane}, {index}"
        ));
    }
    Some(vector)
}

pub(super) fn extraction(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    if ty.lanes > 0 {
        return None;
    }
    let source = ty.with_random_lanes(w.choices);
    let (vector, index) = (w.operand(source, depth), lane_index(w, source));
    Some(w.define(format_args!("extractelement {source} {vector}, {index}")))
}

pub(super) fn reduction(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    const ON_INTEGERS: [&str; 10] = [
        "add", "add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax",
    ];
    const ON_FLOATS: [&str; 6] = ["fadd", "fmul", "fmin", "fmax", "fminimum", "fmaximum"];
    if ty.lanes > 0 {
        return None;
    }
    let source = ty.with_random_lanes(w.choices);
    let name = w.choices.pick(if ty.is_float() {
        &ON_FLOATS
    } else {
        &ON_INTEGERS
    });
    let start = match name {
        "fadd" | "fmul" => format!("{ty} {}, ", w.leaf(ty)),
        _ => String::new(),
    };
    let vector = w.operand(source, depth);
    Some(w.define(format_args!(
        "call {ty} @llvm.vector.reduce.{name}({start}{source} {vector})"
    )))
}

pub(super) fn permutation(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    if ty.lanes == 0 {
        return None;
    }
    let (half, double) = (ty.with_lanes(ty.lanes / 2), ty.with_lanes(2 * ty.lanes));
    let (has_halves, is_upper) = (ty.lanes.is_multiple_of(2), w.choices.below(2));
    let (kind, shift) = (w.choices.below(5), w.choices.below(ty.lanes));
    let direction = w.choices.pick(&["left", "right"]);
    let mut operand = |ty: Type| format!("{ty} {}", w.operand(ty, depth));
    let call = match kind {
        4 if has_halves => format!("interleave2({}, {})", operand(half), operand(half)),
        3 if has_halves => {
            let start = is_upper * half.lanes;
            format!("insert({}, {}, i64 {start})", operand(ty), operand(half))
        }
        2 => format!("extract({}, i64 {})", operand(double), is_upper * ty.lanes),
        1 => format!(
            "splice.{direction}({}, {}, i32 {shift})",
            operand(ty),
            operand(ty)
        ),
        _ => format!("reverse({})", operand(ty)),
    };
    Some(w.define(format_args!("call {ty} @llvm.vector.{call}")))
}

/// Whether the lanes of a vector are where the elements of an array would be.
fn has_addressable_lanes(ty: Type) -> bool {
    ty.lanes > 0 && ty.width() >= 8 && ty.width().is_power_of_two()
}

/// With its type. It is never poison.
fn access_mask(w: &mut Writer, ty: Type) -> String {
    let truths = ty.with_width(1);
    let mask = match w.choices.below(4) {
        0 => w.constant(truths, |choices| truths.element.random_number(choices)),
        1 => w.input(truths),
        _ => {
            let [a, b] = [(); 2].map(|()| w.input(ty));
            super::arithmetic::compare(w, ty, &a, &b)
        }
    };
    format!("{truths} {mask}")
}

/// With their type. Each is that of some lane of the vector at `start`.
fn lane_addresses(w: &mut Writer, ty: Type, start: &str) -> String {
    let indices = ty.with_width(w.choices.pick(&[32, 64]));
    let chosen = w.input_of(indices, |choices| [choices.below(ty.lanes).into(), 0, 0]);
    let element = ty.scalar();
    let addresses = w.define(format_args!(
        "getelementptr {element}, ptr {start}, {indices} {chosen}"
    ));
    format!("<{} x ptr> align 1 {addresses}", ty.lanes)
}

pub(super) fn masked_load(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    if !has_addressable_lanes(ty) {
        return None;
    }
    let (row, _) = w.table(ty, |choices| ty.element.random_number(choices));
    let (name, source) = match w.choices.pick(&["load", "gather", "expandload"]) {
        "gather" => ("gather", lane_addresses(w, ty, &row)),
        name => (name, format!("ptr align 1 {row}")),
    };
    let (mask, others) = (access_mask(w, ty), w.operand(ty, depth));
    Some(w.define(format_args!(
        "call {ty} @llvm.masked.{name}({source}, {mask}, {ty} {others})"
    )))
}

/// Says whether the type has one.
pub(super) fn masked_store(w: &mut Writer, ty: Type, value: &str, variable: &str) -> bool {
    if !has_addressable_lanes(ty) {
        return false;
    }
    let (name, target) = match w.choices.pick(&["store", "scatter", "compressstore"]) {
        "scatter" => ("scatter", lane_addresses(w, ty, variable)),
        name => (name, format!("ptr align 1 {variable}")),
    };
    let mask = access_mask(w, ty);
    w.line(format_args!(
        "call void @llvm.masked.{name}({ty} {value}, {target}, {mask})"
    ));
    true
}
