//! The few rules that intrinsics of targets have. Their signatures may not have been checked.

use planish_ir::{Attr, Code};

use super::Walk;
use super::intrinsics::IntrinsicCall;
use crate::Check;

impl Walk<'_> {
    pub(super) fn target_intrinsic(&self, call: &IntrinsicCall) -> Check {
        let f = self.f;
        for index in self.module.element_typed_arguments(f.operand(call.inst, 0)) {
            ensure!(
                f.arg_has(call.inst, index, Attr::ElementType),
                "argument {} of this intrinsic needs 'elementtype'",
                index + 1
            );
        }
        if call.name == b"amdgcn.init.exec.from.input" {
            let is_scalar = call
                .args
                .first()
                .and_then(|&arg| f.param_attrs(arg))
                .is_some_and(|attrs| attrs.has(Attr::InReg));
            ensure!(is_scalar, "this intrinsic takes an 'inreg' parameter of its function");
        } else if call.name.starts_with(b"amdgcn.s.prefetch.data") {
            let space = call.types.first().and_then(|ty| ty.address_space());
            ensure!(
                matches!(space, Some(0 | 1 | 4 | 6 | 10..)),
                "only global or constant memory can be prefetched"
            );
        }
        Ok(())
    }
}
