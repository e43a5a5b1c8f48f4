//! The few rules that intrinsics of targets have. Their signatures may not have been checked.

use planish_ir::{Attr, Code, Type};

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
            ensure!(
                is_scalar,
                "this intrinsic takes an 'inreg' parameter of its function"
            );
        } else if call.name.starts_with(b"amdgcn.s.prefetch.data") {
            let space = call.types.first().and_then(|ty| ty.address_space());
            ensure!(
                matches!(space, Some(0 | 1 | 4 | 6 | 10..)),
                "only global or constant memory can be prefetched"
            );
        } else if call.name.starts_with(b"amdgcn.mfma.scale.") {
            self.scaled_matrix(call, 0, 3)?;
            self.scaled_matrix(call, 1, 4)?;
        }
        Ok(())
    }

    /// A factor of a scaled matrix product must have room for the numbers of its format.
    fn scaled_matrix(&self, call: &IntrinsicCall, matrix: usize, format: usize) -> Check {
        // Two formats of 8 bits, two of 6 and one of 4.
        const WORDS: [u32; 5] = [8, 8, 6, 6, 4];
        let module = self.module;
        let format = call
            .args
            .get(format)
            .and_then(|&format| module.as_u64(format));
        let Some(&needed) = format.and_then(|format| WORDS.get(format as usize)) else {
            refuse!("the format of a matrix must be a constant from 0 to 4")
        };
        let ty = call.types[matrix];
        let has_room = module
            .fixed_lanes(ty)
            .is_some_and(|words| WORDS.contains(&words) && words >= needed);
        ensure!(
            has_room && module.scalar_type(ty) == Type::I32,
            "a matrix must be 4, 6 or 8 lanes of i32, and enough for its format"
        );
        Ok(())
    }
}
