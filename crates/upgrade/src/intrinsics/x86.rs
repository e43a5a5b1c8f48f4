//! The common retired intrinsics of SSE, AVX and AVX2. The others stay plain declarations.

use planish_ir::{Align, Code, IntPredicate, Intrinsic, MdKind, Opcode, Type, Value};

use super::rule::Action::Expand;
use super::rule::{OldCall, Rule, rule};

#[rustfmt::skip]
pub(super) static RULES: &[Rule] = &[
    rule("x86.", "sse2.pmaxs sse41.pmaxsb sse41.pmaxsd avx2.pmaxs", "I0 I0 I0", Expand(|call| lanewise(call, Intrinsic::SMax))),
    rule("x86.", "sse2.pmins sse41.pminsb sse41.pminsd avx2.pmins", "I0 I0 I0", Expand(|call| lanewise(call, Intrinsic::SMin))),
    rule("x86.", "sse2.pmaxu sse41.pmaxuw sse41.pmaxud avx2.pmaxu", "I0 I0 I0", Expand(|call| lanewise(call, Intrinsic::UMax))),
    rule("x86.", "sse2.pminu sse41.pminuw sse41.pminud avx2.pminu", "I0 I0 I0", Expand(|call| lanewise(call, Intrinsic::UMin))),
    rule("x86.", "sse2.padds avx2.padds", "I0 I0 I0", Expand(|call| lanewise(call, Intrinsic::SAddSat))),
    rule("x86.", "sse2.psubs avx2.psubs", "I0 I0 I0", Expand(|call| lanewise(call, Intrinsic::SSubSat))),
    rule("x86.", "sse2.paddus avx2.paddus", "I0 I0 I0", Expand(|call| lanewise(call, Intrinsic::UAddSat))),
    rule("x86.", "sse2.psubus avx2.psubus", "I0 I0 I0", Expand(|call| lanewise(call, Intrinsic::USubSat))),
    rule("x86.", "ssse3.pabs.b.128 ssse3.pabs.w.128 ssse3.pabs.d.128 avx2.pabs", "I0 I0", Expand(|call| Some(call.intrinsic(Intrinsic::Abs, &[call.ty], &[call.args[0], Value::FALSE])))),
    rule("x86.", "sse.sqrt.ps sse2.sqrt.pd avx.sqrt.ps avx.sqrt.pd", "F0 F0", Expand(|call| lanewise(call, Intrinsic::Sqrt))),
    rule("x86.fma.vfmadd.", "ps pd", "F0 F0 F0 F0", Expand(|call| lanewise(call, Intrinsic::Fma))),
    rule("x86.", "sse2.pcmpeq sse41.pcmpeqq avx2.pcmpeq", "I0 I0 I0", Expand(|call| compare(call, IntPredicate::Eq))),
    rule("x86.", "sse2.pcmpgt sse42.pcmpgtq avx2.pcmpgt", "I0 I0 I0", Expand(|call| compare(call, IntPredicate::Sgt))),
    rule("x86.", "sse.storeu sse2.storeu avx.storeu", "void ptr V0", Expand(|call| Some(call.b.store(call.args[1], call.args[0], Align::ONE).into()))),
    rule("x86.", "avx.movnt sse.movnt.ps sse2.movnt.dq sse2.movnt.pd", "void ptr V0", Expand(streaming_store)),
    rule("x86.sse41.pmovsx", "bw bd bq wd wq dq", "V0 V1", Expand(|call| convert_low_lanes(call, Opcode::SExt, None))),
    rule("x86.sse41.pmovzx", "bw bd bq wd wq dq", "V0 V1", Expand(|call| convert_low_lanes(call, Opcode::ZExt, None))),
    rule("x86.avx2.pmovsx", "bw bd bq wd wq dq", "V0 V1", Expand(|call| convert_low_lanes(call, Opcode::SExt, None))),
    rule("x86.avx2.pmovzx", "bw bd bq wd wq dq", "V0 V1", Expand(|call| convert_low_lanes(call, Opcode::ZExt, None))),
    rule("x86.", "sse2.cvtdq2pd sse2.cvtdq2ps avx.cvtdq2.pd.256 avx.cvtdq2.ps.256", "V0 V1", Expand(|call| convert_low_lanes(call, Opcode::SiToFp, Some("cvt")))),
    rule("x86.", "sse2.cvtps2pd avx.cvt.ps2.pd.256", "V0 V1", Expand(|call| convert_low_lanes(call, Opcode::FpExt, Some("cvtps2pd")))),
    rule("x86.", "sse2.pmulu.dq avx2.pmulu.dq sse41.pmuldq avx2.pmul.dq", "I0 I1 I1", Expand(widening_multiply)),
    rule("x86.", "sse2.psll.dq sse2.psrl.dq avx2.psll.dq avx2.psrl.dq", "V0 V0 i32", Expand(shift_bytes)),
    rule("x86.", "sse41.pblendw sse41.blendps sse41.blendpd avx.blend.ps avx.blend.pd avx2.pblendw avx2.pblendd", "V0 V0 V0 I1", Expand(blend)),
    rule("x86.", "avx.vextractf128 avx2.vextracti128", "h0 V0 I1", Expand(extract_half)),
    rule("x86.", "avx.vinsertf128 avx2.vinserti128", "V0 V0 h0 I1", Expand(insert_half)),
    rule("x86.avx2.", "pbroadcastb pbroadcastw pbroadcastd pbroadcastq vbroadcast.ss vbroadcast.sd", "V0 V1", Expand(|call| pick(call, None, |_| 0))),
    rule("x86.", "sse2.pshuf.d", "V0 V0 i8", Expand(|call| { let order = call.immediate(1)?; pick(call, Some(call.args[0]), |lane| (order >> (2 * (lane % 4)) & 3) as u32) })),
];

/// No register has more lanes.
const MOST_LANES: u32 = 64;

fn lanes(call: &OldCall, ty: Type) -> Option<u32> {
    call.b
        .module
        .fixed_lanes(ty)
        .filter(|&lanes| lanes <= MOST_LANES)
}

fn lanewise(call: &mut OldCall, intrinsic: Intrinsic) -> Option<Value> {
    Some(call.intrinsic(intrinsic, &[call.ty], &call.args.clone()))
}

fn compare(call: &mut OldCall, predicate: IntPredicate) -> Option<Value> {
    let holds = call.b.icmp(predicate, call.args[0], call.args[1]);
    Some(call.b.cast(Opcode::SExt, holds, call.ty))
}

fn streaming_store(call: &mut OldCall) -> Option<Value> {
    let module = call.b.module;
    let align = Align::new(module.store_size(call.b.f.ty(call.args[1])))?;
    let store = call.b.store(call.args[1], call.args[0], align);
    call.b.f.set_attachment(
        store,
        MdKind::NONTEMPORAL,
        Some(module.tuple(&[module.md_constant(module.int(Type::I32, 1))])),
    );
    Some(store.into())
}

/// Each lane of the result from the first argument, or from `second` behind it.
fn pick(call: &mut OldCall, second: Option<Value>, source: impl Fn(u32) -> u32) -> Option<Value> {
    let mask: Vec<_> = (0..lanes(call, call.ty)?)
        .map(|lane| Some(source(lane)))
        .collect();
    Some(call.b.shuffle(call.args[0], second, &mask))
}

fn convert_low_lanes(
    call: &mut OldCall,
    opcode: Opcode,
    name: Option<&'static str>,
) -> Option<Value> {
    let mut low = call.args[0];
    if name.is_none() || lanes(call, call.ty)? < lanes(call, call.b.f.ty(low))? {
        low = pick(call, name.map(|_| low), |lane| lane)?;
    }
    let result = call.cast(opcode, low, call.ty)?;
    name.map_or(Some(result), |name| call.named(result, name))
}

/// Multiplies the low halves of 64-bit lanes.
fn widening_multiply(call: &mut OldCall) -> Option<Value> {
    let [lhs, rhs] = [0, 1].map(|index| call.cast(Opcode::Bitcast, call.args[index], call.ty));
    let is_unsigned = call.says("pmulu");
    let [lhs, rhs] = [lhs?, rhs?].map(|value| match is_unsigned {
        true => call.b.binary_by(Opcode::And, value, u32::MAX.into()),
        false => {
            let high = call.b.binary_by(Opcode::Shl, value, 32);
            call.b.binary_by(Opcode::AShr, high, 32)
        }
    });
    Some(call.b.binary(Opcode::Mul, lhs, rhs))
}

/// Shifts each 16 bytes apart from the others. Without `.bs`, the amount is in bits.
fn shift_bytes(call: &mut OldCall) -> Option<Value> {
    let module = call.b.module;
    let amount = (call.immediate(1)? / if call.says(".bs") { 1 } else { 8 }).min(16) as u32;
    let count = Some(module.store_size(call.ty)).filter(|count| matches!(count, 16 | 32))? as u32;
    let bytes = call.cast(
        Opcode::Bitcast,
        call.args[0],
        module.vector_type(Type::I8, count),
    )?;
    call.named(bytes, "cast");
    let mut shifted = module.zero(call.b.f.ty(bytes));
    if amount < 16 {
        let (first, second, start) = if call.says("psll") {
            (shifted, bytes, 16 - amount)
        } else {
            (bytes, shifted, amount)
        };
        let source = |lane: u32| match lane % 16 + start {
            within @ ..16 => Some(lane / 16 * 16 + within),
            beyond => Some(count + lane / 16 * 16 + beyond - 16),
        };
        shifted = call.b.shuffle(
            first,
            Some(second),
            &(0..count).map(source).collect::<Vec<_>>(),
        );
    }
    let result = call.b.cast(Opcode::Bitcast, shifted, call.ty);
    call.named(result, "cast")
}

fn blend(call: &mut OldCall) -> Option<Value> {
    let (bits, count) = (call.immediate(2)?, lanes(call, call.ty)?);
    pick(call, Some(call.args[1]), |lane| {
        if bits >> (lane % 8) & 1 != 0 {
            count + lane
        } else {
            lane
        }
    })
}

fn extract_half(call: &mut OldCall) -> Option<Value> {
    let start = (call.immediate(1)? % 2) as u32 * lanes(call, call.ty)?;
    pick(call, Some(call.args[0]), |lane| start + lane)
}

fn insert_half(call: &mut OldCall) -> Option<Value> {
    let (count, upper) = (lanes(call, call.ty)?, call.immediate(2)? % 2 == 1);
    let widened = call.b.shuffle(
        call.args[1],
        None,
        &(0..count)
            .map(|lane| Some(lane.min(count / 2)))
            .collect::<Vec<_>>(),
    );
    pick(call, Some(widened), |lane| {
        if (lane >= count / 2) == upper {
            count + lane % (count / 2)
        } else {
            lane
        }
    })
}
