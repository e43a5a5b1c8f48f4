//! Does the work of some calls of the C library in place.

use planish_analysis::library_function;
use planish_builder::{Build, Builder};
use planish_ir::{
    Align, Attr, Code, Editor, Flags, FloatPredicate, InstId, IntPredicate, Intrinsic, Name,
    Opcode, TailKind, Type, Value, View,
};
use planish_target::{LibFunction, Library, MathFunction};
use planish_transform::{BranchWeights, add_phi_of, set_weights};

/// Blocks of up to so many bytes are tested for equality in place.
const MAX_COMPARED_BYTES: u64 = 32;

pub(super) fn expand_calls(f: &mut Editor) {
    let is_candidate = |&inst: &InstId| {
        f.opcode(inst) == Opcode::Call
            && f.callee(inst).is_some_and(|(id, _)| {
                matches!(
                    f.module.global_name(id),
                    b"memcmp" | b"bcmp" | b"sqrt" | b"sqrtf"
                )
            })
    };
    let calls: Vec<InstId> = f.all_insts().filter(is_candidate).collect();
    // Later calls go first, so that splitting a block moves few instructions.
    for call in calls.into_iter().rev() {
        match library_function(f, call) {
            Some(function @ (LibFunction::Memcmp | LibFunction::Bcmp)) => {
                compare_bytes(f, call, function)
            }
            _ if is_square_root(f, call) => square_root(f, call),
            _ => {}
        }
    }
}

fn is_only_tested_for_zero(f: &Editor, call: InstId) -> bool {
    f.users(call).all(|user| matches!(f.view(user), View::ICmp { predicate, rhs, .. } if predicate.is_equality() && f.module.is_zero(rhs)))
}

/// ```text
/// memcmp(a, b, 12) == 0           (a[0..8] ^ b[0..8] | a[4..12] ^ b[4..12]) == 0
/// memcmp(a, b, 4)                 ucmp(bswap(a[0..4]), bswap(b[0..4]))
/// ```
fn compare_bytes(f: &mut Editor, call: InstId, function: LibFunction) {
    let &[first, second, length] = f.args(call) else {
        return;
    };
    let Some(length @ 1..=MAX_COMPARED_BYTES) = f.module.as_u64(length) else {
        return;
    };
    let ty = f.op(call).ty;
    let size = 1 << length.min(8).ilog2();
    let load_both = |b: &mut Builder, offset: u64| {
        [first, second].map(|pointer| {
            let address = b.offset(pointer, offset as i64, Flags::NONE);
            Value::from(b.load(Type::int(8 * size as u32), address, Align::ONE))
        })
    };
    let is_only_tested = is_only_tested_for_zero(f, call);
    let result = if function == LibFunction::Bcmp || is_only_tested {
        let b = &mut f.before(call);
        let mut differences = None;
        for offset in (0..length).step_by(size as usize) {
            let [lhs, rhs] = load_both(b, offset.min(length - size));
            let difference = b.binary(Opcode::Xor, lhs, rhs);
            differences = Some(differences.map_or(difference, |earlier| {
                b.binary(Opcode::Or, earlier, difference)
            }));
        }
        let differences = differences.expect("there is a byte");
        let zero = b.int_like(differences, 0);
        if is_only_tested {
            for test in f.users(call).collect::<Vec<_>>() {
                f.set_flags(test, Flags::NONE);
                f.replace_operands(test, &[differences, zero]);
            }
            return f.erase(call);
        }
        let differs = b.icmp(IntPredicate::Ne, differences, zero);
        b.resize(differs, ty, false)
    } else if length == size && size > 1 {
        let b = &mut f.before(call);
        let numbers = load_both(b, 0).map(|bytes| b.apply(Intrinsic::BSwap, &[bytes]));
        b.intrinsic(Intrinsic::UCmp, &[ty, b.f.ty(numbers[0])], &numbers)
    } else {
        return;
    };
    f.replace(call, result);
}

fn is_square_root(f: &Editor, call: InstId) -> bool {
    matches!(
        Library::math_function_called(f, call),
        Some((MathFunction::Sqrt, _))
    ) && matches!(f.op(call).ty, Type::FLOAT | Type::DOUBLE)
        && f.callee(call).is_some_and(|(_, callee)| !callee.defined)
        && !f.call_has(call, Attr::StrictFp)
        && f.op(call).tail() != TailKind::MustTail
}

/// The library is needed only to set `errno`, for a negative number.
fn square_root(f: &mut Editor, call: InstId) {
    let ty = f.op(call).ty;
    let value = f.args(call)[0];
    let before = f.block_of(call);
    let next = f.next_inst(call).expect("a call is no terminator");
    let after = f.split_block(next, Name::NONE);
    let slow = f.split_block(call, Name::NONE);
    let jump = f.terminator(before);
    let b = &mut f.before(jump);
    let root = b.apply(Intrinsic::Sqrt, &[value]);
    let is_negative = b.fcmp(FloatPredicate::Olt, value, b.module.zero(ty));
    let branch = b.branch_if(is_negative, slow, after);
    f.erase(jump);
    set_weights(f, branch, BranchWeights::counted([Some(0), Some(1)]));
    let result = add_phi_of(f, after, ty, Name::NONE, [(root, before)]);
    f.replace_uses(call, result.into());
    f.add_incoming(result, call.into(), slow);
}
