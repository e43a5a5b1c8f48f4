//! Has an instruction reach the same memory through pointers of another address space.

use planish_ir::{About, Attr, Code, Editor, InstId, Intrinsic, Opcode, Type, Value};
use smallvec::SmallVec;

/// Gives an access, a comparison or a call of an intrinsic a pointer in another address space for
/// each of the operands with these indices. An intrinsic must be overloaded on them.
///
/// ```text
/// call void @llvm.memset.p0.i64(ptr nonnull %flat, ...)
/// call void @llvm.memset.p3.i64(ptr addrspace(3) %specific, ...)
/// ```
pub fn change_address_spaces(f: &mut Editor, user: InstId, pointers: &[(usize, Value)]) {
    for &(index, pointer) in pointers {
        f.replace_operand(user, index, pointer);
    }
    if f.opcode(user) == Opcode::ICmp {
        f.drop_promises(user, About::VALUE);
    } else if let Some(intrinsic) = f.intrinsic(user) {
        redeclare(f, user, intrinsic, pointers);
    }
}

/// Has a call name the overload of its intrinsic that fits its arguments.
fn redeclare(f: &mut Editor, call: InstId, intrinsic: Intrinsic, pointers: &[(usize, Value)]) {
    let module = f.module;
    let params: SmallVec<[Type; 4]> = f.args(call).iter().map(|&arg| f.ty(arg)).collect();
    let ty = module.function_type(f.op(call).ty, &params, false);
    let overloads = intrinsic
        .overloads(module, ty)
        .expect("the intrinsic takes any address space");
    let op = module.change_call_site(f.op(call), |site| {
        site.function_type = ty;
        // Address zero is an ordinary one in some spaces, and is then not the other space's null.
        for &(index, _) in pointers {
            site.attributes.params =
                module.change_param(site.attributes.params, index - 1, |attrs| {
                    attrs.remove(Attr::NonNull);
                    attrs.remove(Attr::DereferenceableOrNull);
                });
        }
    });
    f.replace_op(call, op);
    f.replace_operand(call, 0, intrinsic.spec().declare(module, &overloads).into());
}
