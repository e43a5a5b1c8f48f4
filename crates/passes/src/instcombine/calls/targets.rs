//! Intrinsics of SVE, MVE, RISC-V and AMDGPU.
//!
//! The verifier does not know all their signatures, so each rewrite checks the types that it relies on.

use planish_fold::float::Float;
use planish_ir::{Attr, Code, FloatKind, InstId, Op, Opcode, Type, Value};

use crate::instcombine::{Combiner, Rewrite};

/// The SVE pattern that stands for all lanes.
const ALL_LANES: u64 = 31;

/// The most lanes that a RISC-V vector operation can have.
const RISCV_LANES: u64 = 1 << 16;

/// SVE operations whose inactive lanes are those of their first data operand.
const MERGING: &str = "abs add addp and asr bic cls clz cnot cnt eor fabd fabs fadd faddp famax famin fdiv fdivr \
    flogb fmad fmax fmaxnm fmaxnmp fmaxp fmin fminnm fminnmp fminp fmla fmls fmsb fmul fmulx fneg fnmad fnmla \
    fnmls fnmsb frecpx frinta frinti frintm frintn frintp frintx frintz fsqrt fsub fsubr lsl lsr mad mla mls msb \
    mul neg not orr rbit revb revd revh revw sabd sdiv sdivr shadd shsub shsubr smax smaxp smin sminp smulh \
    sqabs sqadd sqneg sqrshl sqshl sqsub sqsubr srhadd srshl sub subr suqadd sxtb sxth sxtw uabd udiv udivr \
    uhadd uhsub uhsubr umax umaxp umin uminp umulh uqadd uqrshl uqshl uqsub uqsubr urecpe urhadd urshl ursqrte \
    usqadd uxtb uxth uxtw";

/// SVE operations that give zero and do nothing without an active lane, and the starts of the names of more.
const ZEROING: &str = "addqv cntp compact eorqv eorv orqv orv pnext saddv uaddv umaxqv umaxv";
const ZEROING_FAMILIES: &str = "cmp facg fcmp ld1 ld2 ld3 ld4 ldff1 ldnf1 ldnt1 prf st1 st2 st3 st4 stnt1";

/// SVE operations that are plain instructions when all lanes are active.
const PLAIN: [Opcode; 8] = [
    Opcode::FAdd,
    Opcode::FSub,
    Opcode::FMul,
    Opcode::FDiv,
    Opcode::Add,
    Opcode::Sub,
    Opcode::Mul,
    Opcode::And,
];

impl<'m> Combiner<'_, 'm> {
    /// The name of the intrinsic that `value` is a call of, without its `llvm.`.
    fn intrinsic_name(&self, value: Value) -> Option<&'m str> {
        let (id, _) = self.f.callee(value.as_local()?)?;
        str::from_utf8(self.module.global_name(id)).ok()?.strip_prefix("llvm.")
    }

    /// The only argument of a call of an intrinsic whose name starts so, if it has the visited call's type.
    fn undone_by(&self, value: Value, name: &str) -> Option<Value> {
        let call = value
            .as_local()
            .filter(|_| self.intrinsic_name(value).is_some_and(|own| own.starts_with(name)))?;
        self.f.args(call).first().copied().filter(|&source| self.ty(source) == self.f.op(self.at).ty)
    }

    pub(super) fn target_call(&mut self, call: InstId) -> Rewrite {
        let (name, ty) = (self.intrinsic_name(call.into())?, self.f.op(call).ty);
        let first = *self.f.args(call).first()?;
        let is = |start: &str| name.starts_with(start);
        match () {
            _ if let Some(operation) = name.strip_prefix("aarch64.sve.") => self.sve(call, operation, first),
            _ if is("arm.mve.pred.i2v.") => self.undone_by(first, "arm.mve.pred.v2i."),
            _ if is("riscv.vsetvli") => self.vector_length(call, is("riscv.vsetvlimax"), first),
            _ if is("amdgcn.readfirstlane.") || is("amdgcn.readlane.") => {
                // A value that is the same in all lanes stays so while the same lanes run.
                let is_uniform = first.is_constant()
                    || ["amdgcn.readfirstlane.", "amdgcn.readlane."]
                        .iter()
                        .any(|name| self.undone_by(first, name).is_some())
                        && first
                            .as_local()
                            .is_some_and(|inner| self.f.block_of(inner) == self.f.block_of(call));
                (is_uniform && self.ty(first) == ty).then_some(first)
            }
            _ if name == "amdgcn.cvt.off.f32.i4" && ty == Type::FLOAT => {
                let sixteenths = self.module.as_int(first)?.zext(4).signed();
                Some(self.module.float(ty, Float::nearest(FloatKind::Float, sixteenths as f64 / 16.0).bits))
            }
            _ => None,
        }
    }

    /// Tells the range of a granted vector length.
    fn vector_length(&mut self, call: InstId, is_greatest: bool, asked: Value) -> Rewrite {
        let (module, op) = (self.module, self.f.op(call));
        if !matches!(op.ty, Type::I32 | Type::I64) || self.f.value_attrs(call.into())[0].has(Attr::Range) {
            return None;
        }
        let most =
            module.as_u64(asked).filter(|_| !is_greatest).map_or(RISCV_LANES, |asked| asked.min(RISCV_LANES));
        let [lower, upper] = [u64::from(is_greatest), most + 1].map(|bound| module.int(op.ty, bound as i64));
        self.set_op(module.change_call_site(op, |site| {
            site.attributes.result =
                module.change_attrs(site.attributes.result, |attrs| attrs.set_range(lower, upper));
        }))
    }

    fn sve(&mut self, call: InstId, name: &str, first: Value) -> Rewrite {
        let (op, (word, rest)) = (self.f.op(call), name.split_once('.').unwrap_or((name, "")));
        let is_predicate = |value: Value| self.width(value) == 1 && self.ty(value).is_vector();
        if word == "ptrue" && is_predicate(call.into()) {
            return (self.module.as_u64(first) == Some(ALL_LANES)).then(|| self.boolean(true));
        } else if name.starts_with("convert.from.svbool.") {
            return self.undone_by(first, "aarch64.sve.convert.to.svbool.");
        } else if let Some(bytes) = ["cntb", "cnth", "cntw", "cntd"]
            .iter()
            .position(|count| *count == name)
            .filter(|_| op.ty == Type::I64)
        {
            // Patterns 1 to 9 ask for 1 to 8, or 16, lanes; every vector has at least 16 bytes.
            let asked = self
                .module
                .as_u64(first)
                .filter(|pattern| (1..=9).contains(pattern))
                .map(|pattern| if pattern == 9 { 16 } else { pattern })?;
            return (asked <= 16 >> bytes).then(|| self.module.int(op.ty, asked as i64));
        }
        let args = self.f.args(call);
        let position = args.iter().position(|&arg| is_predicate(arg))?;
        let (predicate, data) = (
            args[position],
            args.get(usize::from(position == 0)).copied().filter(|&data| self.ty(data) == op.ty),
        );
        let is_listed = |list: &str| list.split_whitespace().any(|listed| listed == word);
        let is_plain_form = rest.starts_with("nxv") || rest.starts_with("u.");
        if self.module.is_zero(predicate) {
            let is_zeroing = is_listed(ZEROING)
                || rest.split('.').next() == Some("z")
                || ZEROING_FAMILIES.split_whitespace().any(|family| word.starts_with(family));
            return match op.ty {
                Type::VOID if is_zeroing => self.erase(),
                ty if is_zeroing && !ty.is_target() => Some(self.module.zero(ty)),
                _ => data.filter(|_| is_listed(MERGING) && is_plain_form),
            };
        }
        let (&[_, lhs, rhs], true) =
            (args, position == 0 && is_plain_form && !self.f.call_has(call, Attr::StrictFp))
        else {
            return None;
        };
        let opcode = PLAIN.into_iter().find(|opcode| {
            opcode.name() == word && opcode.is_float_binary() == self.module.scalar_type(op.ty).is_float()
        })?;
        (data.is_some()
            && self.ty(rhs) == op.ty
            && op.ty.is_vector()
            && !self.module.scalar_type(op.ty).is_pointer())
        .then_some(())?;
        let plain = Op::new(opcode, op.ty).with_flags(op.flags);
        match self.module.unsplat(predicate) {
            Value::TRUE => Some(self.emit(plain, &[lhs, rhs])),
            _ => self.simplify(plain, &[lhs, rhs]).filter(|&result| result == lhs || rest.starts_with("u.")),
        }
    }
}
