//! Intrinsics of MVE, RISC-V and AMDGPU, and the way to those of SVE.
//!
//! The verifier does not know all their signatures, so each rewrite checks the types that it relies
//! on.

use planish_fold::float::Float;
use planish_ir::{Attr, Code, FloatKind, InstId, Type, Value};

use crate::instcombine::{Combiner, Rewrite};

/// The most lanes that a RISC-V vector operation can have.
const RISCV_MAX_LANES: u64 = 1 << 16;

/// AMD's intrinsics that give one lane's value to all lanes.
const LANE_READS: [&str; 2] = ["amdgcn.readfirstlane.", "amdgcn.readlane."];

impl<'m> Combiner<'_, 'm> {
    /// The name of the intrinsic that `value` is a call of, without its `llvm.`.
    fn intrinsic_name(&self, value: Value) -> Option<&'m str> {
        let (id, _) = self.f.callee(value.as_local()?)?;
        str::from_utf8(self.module.global_name(id))
            .ok()?
            .strip_prefix("llvm.")
    }

    /// The first argument of a call of an intrinsic whose name starts so, if it has the visited
    /// call's type.
    pub(super) fn undone_by(&self, value: Value, prefix: &str) -> Option<Value> {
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
            self.sve(operation, first)
        } else if name.starts_with("arm.mve.pred.i2v.") {
            self.undone_by(first, "arm.mve.pred.v2i.")
        } else if name.starts_with("riscv.vsetvlimax") {
            self.promise_vector_length(1, RISCV_MAX_LANES)
        } else if name.starts_with("riscv.vsetvli") {
            let asked = self.module.as_u64(first).unwrap_or(RISCV_MAX_LANES);
            self.promise_vector_length(0, asked.min(RISCV_MAX_LANES))
        } else if LANE_READS.iter().any(|prefix| name.starts_with(prefix)) {
            self.read_of_uniform_value(first)
        } else if name == "amdgcn.cvt.off.f32.i4" && self.f.op(call).ty == Type::FLOAT {
            let sixteenths = self.module.as_int(first)?.zext(4).signed();
            let offset = Float::nearest(FloatKind::Float, sixteenths as f64 / 16.0);
            Some(self.module.float(Type::FLOAT, offset.bits))
        } else {
            None
        }
    }

    /// ```text
    /// readfirstlane(readlane(x, n))       readlane(x, n)
    /// ```
    fn read_of_uniform_value(&self, value: Value) -> Rewrite {
        // A value that is the same in all lanes stays so while the same lanes run.
        let is_uniform = match value.as_local() {
            None => true,
            Some(inner) => {
                LANE_READS
                    .iter()
                    .any(|prefix| self.undone_by(value, prefix).is_some())
                    && self.f.block_of(inner) == self.f.block_of(self.at)
            }
        };
        (is_uniform && self.ty(value) == self.f.op(self.at).ty).then_some(value)
    }

    /// Gives the visited call the range of the vector length that it grants.
    fn promise_vector_length(&mut self, least: u64, greatest: u64) -> Rewrite {
        let (module, op) = (self.module, self.f.op(self.at));
        let has_range = module
            .attrs(self.f.call_site(self.at).attributes.result)
            .has(Attr::Range);
        if has_range || !matches!(op.ty, Type::I32 | Type::I64) {
            return None;
        }
        let (lower, upper) = (
            module.int(op.ty, least as i64),
            module.int(op.ty, greatest as i64 + 1),
        );
        self.recompute_as(module.change_call_site(op, |site| {
            site.attributes.result = module.change_attrs(site.attributes.result, |attrs| {
                attrs.set_range(lower, upper)
            });
        }))
    }
}
