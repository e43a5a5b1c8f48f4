//! Intrinsics of MVE, RISC-V and AMDGPU, and the way to those of SVE.
//!
//! The verifier does not know all their signatures, so each rewrite checks the types that it relies
//! on.

use planish_fold::float::Float;
use planish_ir::{Code, FloatKind, InstId, Int, Type, Value};
use planish_transform::promise_range;

use crate::instcombine::{Combiner, Rewrite};

/// The most lanes that a RISC-V vector operation can have.
const RISCV_MAX_LANES: u64 = 1 << 16;

/// Whether a name is one of AMD's intrinsics that give one lane's value to all lanes.
fn is_lane_read(name: &str) -> bool {
    name.starts_with("amdgcn.readfirstlane.") || name.starts_with("amdgcn.readlane.")
}

impl<'m> Combiner<'_, 'm> {
    /// The name of the intrinsic that `value` is a call of, without its `llvm.`.
    fn intrinsic_name(&self, value: Value) -> Option<&'m str> {
        let (id, _) = self.f.callee(value.as_local()?)?;
        let name = str::from_utf8(self.module.global_name(id)).ok()?;
        name.strip_prefix("llvm.")
    }

    /// The first argument of a call of an intrinsic whose name starts so, if it has the visited
    /// call's type. The visited call is that intrinsic's inverse.
    ///
    /// ```text
    /// mve.pred.i2v(mve.pred.v2i(p))       p
    /// ```
    pub(super) fn inverted_argument(&self, value: Value, prefix: &str) -> Option<Value> {
        if !self.intrinsic_name(value)?.starts_with(prefix) {
            return None;
        }
        let &source = self.f.args(value.as_local()?).first()?;
        (self.ty(source) == self.f.op(self.at).ty).then_some(source)
    }

    pub(super) fn target_call(&mut self, call: InstId) -> Rewrite {
        let name = self.intrinsic_name(call.into())?;
        let &first = self.f.args(call).first()?;
        if let Some(operation) = name.strip_prefix("aarch64.sve.") {
            self.sve_call(operation, first)
        } else if name.starts_with("arm.mve.pred.i2v.") {
            self.inverted_argument(first, "arm.mve.pred.v2i.")
        } else if name.starts_with("riscv.vsetvlimax") {
            self.promise_vector_length(1, RISCV_MAX_LANES)
        } else if name.starts_with("riscv.vsetvli") {
            let asked = self.module.as_u64(first).unwrap_or(RISCV_MAX_LANES);
            self.promise_vector_length(0, asked.min(RISCV_MAX_LANES))
        } else if is_lane_read(name) {
            self.read_of_uniform_value(first)
        } else if name == "amdgcn.cvt.off.f32.i4" {
            self.interpolation_offset(first)
        } else {
            None
        }
    }

    /// The low four bits are a signed number of sixteenths.
    ///
    /// ```text
    /// cvt.off.f32.i4(12)                  -0.25
    /// ```
    fn interpolation_offset(&self, bits: Value) -> Rewrite {
        if self.f.op(self.at).ty != Type::FLOAT {
            return None;
        }
        let sixteenths = self.module.as_int(bits)?.zext(4).signed();
        let offset = Float::nearest(FloatKind::Float, sixteenths as f64 / 16.0);
        Some(self.module.float(Type::FLOAT, offset.bits))
    }

    /// ```text
    /// readfirstlane(readlane(x, n))       readlane(x, n)
    /// ```
    fn read_of_uniform_value(&self, value: Value) -> Rewrite {
        if self.ty(value) != self.f.op(self.at).ty {
            return None;
        }
        let Some(inner) = value.as_local() else {
            return Some(value);
        };
        // A value that is the same in all lanes stays so while the same lanes run.
        let is_uniform = is_lane_read(self.intrinsic_name(value)?)
            && self.f.block_of(inner) == self.f.block_of(self.at);
        is_uniform.then_some(value)
    }

    /// Gives the visited call the range of the vector length that it grants.
    ///
    /// ```text
    /// call i64 vsetvli(5, ...)            call range(i64 0, 6) i64 vsetvli(5, ...)
    /// ```
    fn promise_vector_length(&mut self, least: u64, greatest: u64) -> Rewrite {
        let width = match self.f.op(self.at).ty {
            Type::I32 => 32,
            Type::I64 => 64,
            _ => return None,
        };
        let start = Int::new(width, least.into());
        let end = Int::new(width, (greatest + 1).into());
        promise_range(self.f, self.at, start, end).then_some(self.at.into())
    }
}
