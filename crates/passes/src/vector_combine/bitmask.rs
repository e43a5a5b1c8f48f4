//! Turns a sum of one bit for each lane into the bits of the mask, which one instruction gives.
//!
//! ```text
//! %bits = select <4 x i1> %mask, <1, 2, 4, 8>, zeroinitializer    %n = bitcast <4 x i1> %mask to i4
//! %sum = reduce.or(%bits)                                         %sum = zext i4 %n to i32
//! ```

use planish_builder::Build;
use planish_ir::{Code, Editor, InstId, Intrinsic, Opcode, Type, Value, View};
use planish_transform::supersede;

pub(super) fn run(f: &mut Editor, reduction: InstId) {
    let Some((mask, lanes)) = summed_mask(f, reduction) else {
        return;
    };
    let ty = f.op(reduction).ty;
    f.announce(reduction, "the bits of a mask are taken at once");
    let mut builder = f.before(reduction);
    let bits = builder.cast(Opcode::Bitcast, mask, Type::int(lanes));
    let sum = builder.cast(Opcode::ZExt, bits, ty);
    supersede(f, reduction, sum);
}

/// The mask, and its number of lanes.
fn summed_mask(f: &Editor, reduction: InstId) -> Option<(Value, u32)> {
    use Intrinsic::{ReduceAdd, ReduceOr, ReduceXor};
    let (ReduceAdd | ReduceOr | ReduceXor, &[mut bits]) = f.as_intrinsic(reduction.into())? else {
        return None;
    };
    if let View::Cast {
        opcode: Opcode::ZExt,
        value,
    } = f.def(bits)
    {
        bits = value;
    }
    let View::Select {
        condition,
        if_true,
        if_false,
    } = f.def(bits)
    else {
        return None;
    };
    let lanes = f
        .module
        .fixed_lanes(f.ty(condition))
        .filter(|&lanes| lanes <= u64::BITS)?;
    if !if_true.is_constant() || !f.module.is_zero(if_false) {
        return None;
    }
    let has_own_bit = |lane: u32| {
        // The first lane is the highest bit where the highest byte comes first.
        let bit = if f.module.layout().big_endian {
            lanes - 1 - lane
        } else {
            lane
        };
        f.module
            .member(if_true, lane.into())
            .and_then(|number| f.module.as_u64(number))
            == Some(1 << bit)
    };
    (0..lanes).all(has_own_bit).then_some((condition, lanes))
}
