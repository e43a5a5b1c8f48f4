//! What NVIDIA's targets said with `!nvvm.annotations` and with other intrinsics.

use planish_builder::Builder;
use planish_ir::{
    Attr, AttrSet, Attributes, CallingConv, Code, Editor, GlobalId, InstId, IntPredicate,
    Intrinsic, Md, Module, Opcode, Release, RmwOp, Type, Value,
};

use crate::declarations::{call_old, declare};

/// The attributes that were annotations before LLVM 21, and whether each has up to three
/// dimensions.
#[rustfmt::skip]
const BOUNDS: [(&str, &str, bool); 6] = [
    ("nvvm.maxntid", "maxntid", true), ("nvvm.reqntid", "reqntid", true), ("nvvm.cluster_dim", "cluster_dim_", true),
    ("nvvm.minctasm", "minctasm", false), ("nvvm.maxnreg", "maxnreg", false),
    ("nvvm.maxclusterrank", "maxclusterrank", false),
];

const ANNOTATIONS: &str = "nvvm.annotations";
const GRID_CONSTANT: &str = "nvvm.grid_constant";

fn number(module: &Module, value: i64) -> Md {
    module.md_constant(module.int(Type::I32, value))
}

fn is_target(module: &Module) -> bool {
    module.triple.arch_name().starts_with("nvptx")
}

/// The intrinsic that an `atomicrmw` once was. It is one instruction, where an expansion is a loop.
pub(crate) fn atomic(b: &mut Builder, inst: InstId) -> Option<Value> {
    let (module, op, operands) = (b.module, b.f.op(inst), b.f.copy_operands(inst));
    let operation = match (op.access().rmw, op.ty) {
        _ if !is_target(module) || op.access().volatile => return None,
        (RmwOp::FAdd, Type::FLOAT) => "add.f32",
        (RmwOp::FAdd, Type::DOUBLE) => "add.f64",
        (RmwOp::UIncWrap, Type::I32) => "inc.32",
        (RmwOp::UDecWrap, Type::I32) => "dec.32",
        _ => return None,
    };
    let pointer = b.f.ty(operands[0]);
    let name = format!(
        "llvm.nvvm.atomic.load.{operation}.p{}",
        pointer.address_space()?
    );
    let ty = module.function_type(op.ty, &[pointer, op.ty], false);
    Some(
        b.call(
            declare(module, name.as_bytes(), ty, Default::default()),
            &operands,
        )
        .into(),
    )
}

/// A module that was read with annotations may leave its target to the code generator's flags.
fn has_annotations(module: &Module) -> bool {
    is_target(module) || module.find_symbol(ANNOTATIONS).is_some()
}

pub(crate) fn annotate(module: &mut Module, release: Release) {
    if !has_annotations(module) {
        return;
    }
    let annotations: Vec<Md> = module
        .globals()
        .to_vec()
        .into_iter()
        .flat_map(|id| annotations(module, release, id))
        .collect();
    if !annotations.is_empty() {
        module.named_metadata_mut(ANNOTATIONS).extend(annotations);
    }
    // libNVVM, which reads the IR of LLVM 7, refuses a module that does not name its version.
    if is_target(module)
        && release.predates(8)
        && module.named_metadata("nvvmir.version").is_empty()
    {
        let version = module.tuple(&[2, 0, 3, 1].map(|part| number(module, part)));
        module.named_metadata_mut("nvvmir.version").push(version);
    }
}

/// Takes from a function what the annotations say in its place.
fn annotations(module: &mut Module, release: Release, id: GlobalId) -> Vec<Md> {
    let Some(mut function) = module.global(id).as_function().cloned() else {
        return Vec::new();
    };
    let mut facts: Vec<(String, Md)> = Vec::new();
    if function.convention == CallingConv::PTX_KERNEL && release.predates(20) {
        function.convention = CallingConv::C;
        facts.push(("kernel".into(), number(module, 1)));
    }
    if release.predates(21) {
        facts.extend(take_bounds(module, release, &mut function.attributes));
        let alignments = take_alignments(module, &mut function.attributes);
        facts.extend(
            alignments
                .into_iter()
                .map(|alignment| ("align".into(), alignment)),
        );
    }
    let positions = take_grid_constants(module, &mut function.attributes);
    if !positions.is_empty() {
        facts.push(("grid_constant".into(), module.tuple(&positions)));
    }
    module.global_mut(id).kind = planish_ir::GlobalKind::Function(function);
    let annotation =
        |(key, value)| module.tuple(&[module.md_constant(id.into()), module.md_string(key), value]);
    facts.into_iter().map(annotation).collect()
}

fn take_bounds(
    module: &Module,
    release: Release,
    attributes: &mut Attributes,
) -> Vec<(String, Md)> {
    let (mut attrs, mut facts) = (module.attrs(attributes.function).clone(), Vec::new());
    for (attribute, key, has_dimensions) in BOUNDS {
        // libNVVM has its own name for this one.
        let key = if key == "maxclusterrank" && release.predates(8) {
            "cluster_max_blocks"
        } else {
            key
        };
        let text = String::from_utf8_lossy(attrs.string(module, attribute).unwrap_or_default());
        let suffixes: &[&str] = if has_dimensions {
            &["x", "y", "z"]
        } else {
            &[""]
        };
        for (suffix, bound) in suffixes.iter().zip(text.split(',')) {
            if let Ok(bound) = bound.trim().parse() {
                facts.push((format!("{key}{suffix}"), number(module, bound)));
            }
        }
        attrs.remove_string(module, attribute);
    }
    attributes.function = module.attr_set(&attrs);
    facts
}

/// Each `alignstack` as a number: its position, with zero for the result, above 16 bits of
/// alignment.
fn take_alignments(module: &Module, attributes: &mut Attributes) -> Vec<Md> {
    let mut sets: Vec<AttrSet> =
        [&[attributes.result], module.param_sets(attributes.params)].concat();
    let mut alignments = Vec::new();
    for (position, set) in (0..).zip(&mut sets) {
        if let Some(bytes) = module
            .attrs(*set)
            .value(Attr::AlignStack)
            .filter(|&bytes| bytes <= 0xffff)
        {
            alignments.push(number(module, position << 16 | bytes as i64));
            *set = module.change_attrs(*set, |attrs| attrs.remove(Attr::AlignStack));
        }
    }
    (attributes.result, attributes.params) = (sets[0], module.param_attrs(&sets[1..]));
    alignments
}

/// The positions of the parameters, counted from 1.
fn take_grid_constants(module: &Module, attributes: &mut Attributes) -> Vec<Md> {
    let mut sets = module.param_sets(attributes.params).to_vec();
    let mut positions = Vec::new();
    for (position, set) in (1..).zip(&mut sets) {
        if module.attrs(*set).string(module, GRID_CONSTANT).is_some() {
            positions.push(number(module, position));
            *set = module.change_attrs(*set, |attrs| attrs.remove_string(module, GRID_CONSTANT));
        }
    }
    attributes.params = module.param_attrs(&sets);
    positions
}

/// Says the alignments of a call in `!callalign`.
pub(crate) fn annotate_call(f: &mut Editor, release: Release, call: InstId) {
    let module = f.module;
    let mut attributes = f.call_site(call).attributes;
    let is_aligned = |&set: &AttrSet| module.attrs(set).has(Attr::AlignStack);
    let has_alignments = is_aligned(&attributes.result)
        || module.param_sets(attributes.params).iter().any(is_aligned);
    if has_alignments && release.predates(21) && has_annotations(module) {
        let alignments = module.tuple(&take_alignments(module, &mut attributes));
        f.replace_op(
            call,
            module.change_call_site(f.op(call), |site| site.attributes = attributes),
        );
        f.set_attachment(call, module.md_kind_named("callalign"), Some(alignments));
    }
}

/// Whether the intrinsic is one that the verifier of libNVVM refuses and [`replace_refused`] can
/// replace.
pub(crate) fn is_refused(module: &Module, release: Release, name: &str) -> bool {
    release.predates(8)
        && is_target(module)
        && matches!(
            name.split_once('.'),
            Some((
                "fabs" | "trunc" | "rint" | "nearbyint" | "copysign",
                "f32" | "f64"
            ))
        )
}

pub(crate) fn replace_refused(b: &mut Builder, call: InstId, name: &str) -> Value {
    let (ty, args) = (b.f.op(call).ty, b.f.args(call).to_vec());
    let operation = match name.split('.').next() {
        Some("copysign") => return copy_sign(b, args[0], args[1]),
        Some(same @ ("fabs" | "trunc")) => same,
        // It rounds a tie to even, whatever its name suggests.
        _ => "round",
    };
    let suffix = if ty == Type::FLOAT { 'f' } else { 'd' };
    call_old(
        b,
        call,
        &format!("llvm.nvvm.{operation}.{suffix}"),
        ty,
        &args,
        |_| None,
    )
}

fn copy_sign(b: &mut Builder, magnitude: Value, sign: Value) -> Value {
    let ty = b.f.ty(magnitude);
    let width = b.module.bit_size(ty) as u32;
    let sign_bit = i64::MIN >> (64 - width);
    let [magnitude, sign] = [(magnitude, !sign_bit), (sign, sign_bit)].map(|(value, mask)| {
        let bits = b.cast(Opcode::Bitcast, value, Type::int(width));
        b.binary_by(Opcode::And, bits, mask)
    });
    let bits = b.binary(Opcode::Or, magnitude, sign);
    b.cast(Opcode::Bitcast, bits, ty)
}

/// What a call of a newer `llvm.nvvm.` intrinsic becomes, by the rest of its name.
pub(crate) fn respell(b: &mut Builder, call: InstId, name: &str) -> Option<Value> {
    let (ty, args) = (b.f.op(call).ty, b.f.args(call).to_vec());
    let is_first_barrier = args
        .first()
        .is_some_and(|&barrier| b.module.is_zero(barrier));
    let (old, args) = match name {
        "barrier.cta.sync.aligned.all" if is_first_barrier => ("barrier0", &args[1..]),
        "barrier.cta.sync.aligned.all" => ("bar.sync", &args[..]),
        "barrier.cta.sync.aligned.count" => ("barrier", &args[..]),
        "barrier.cta.sync.all" => ("barrier.sync", &args[..]),
        "barrier.cta.sync.count" => ("barrier.sync.cnt", &args[..]),
        "ex2.approx.f32" => ("ex2.approx.f", &args[..]),
        "ex2.approx.f64" => ("ex2.approx.d", &args[..]),
        "ex2.approx.v2f16" => ("ex2.approx.f16x2", &args[..]),
        "ex2.approx.ftz.f32" => ("ex2.approx.ftz.f", &args[..]),
        "fabs.ftz.f32" => ("fabs.ftz.f", &args[..]),
        "fabs.f32" | "fabs.f64" if args == [*args.first()?] && b.f.ty(args[0]).is_float() => {
            return Some(b.apply(Intrinsic::FAbs, &args));
        }
        _ => {
            let reduction = name
                .strip_prefix("barrier.cta.red.")?
                .strip_suffix(".aligned.all")
                .filter(|_| is_first_barrier)?;
            let vote = args
                .get(1)
                .copied()
                .filter(|&vote| b.f.ty(vote) == Type::I1)
                .map(|vote| b.cast(Opcode::ZExt, vote, Type::I32))?;
            let result = call_old(
                b,
                call,
                &format!("llvm.nvvm.barrier0.{reduction}"),
                Type::I32,
                &[vote],
                |_| None,
            );
            return Some(if ty == Type::I1 {
                b.icmp(IntPredicate::Ne, result, b.int_like(result, 0))
            } else {
                result
            });
        }
    };
    Some(call_old(
        b,
        call,
        &format!("llvm.nvvm.{old}"),
        ty,
        args,
        |_| None,
    ))
}
