//! Intrinsics of Arm's scalable vector extension whose predicate is known.

use planish_ir::{Attr, Code, Op, Opcode, Type, Value};

use crate::instcombine::{Combiner, Rewrite};

/// The pattern that stands for all lanes.
const ALL_LANES: u64 = 31;
/// The pattern that stands for 16 lanes. Patterns 1 to 8 stand for that many.
const SIXTEEN_LANES: u64 = 9;
/// Every vector has at least so many bytes.
const MIN_VECTOR_BYTES: u64 = 16;

/// SVE operations whose inactive lanes are those of their first data operand.
const MERGING: &str = "abs add addp and asr bic cls clz cnot cnt eor fabd fabs fadd faddp famax \
    famin fdiv fdivr flogb fmad fmax fmaxnm fmaxnmp fmaxp fmin fminnm fminnmp fminp fmla fmls \
    fmsb fmul fmulx fneg fnmad fnmla fnmls fnmsb frecpx frinta frinti frintm frintn frintp \
    frintx frintz fsqrt fsub fsubr lsl lsr mad mla mls msb mul neg not orr rbit revb revd revh \
    revw sabd sdiv sdivr shadd shsub shsubr smax smaxp smin sminp smulh sqabs sqadd sqneg \
    sqrshl sqshl sqsub sqsubr srhadd srshl sub subr suqadd sxtb sxth sxtw uabd udiv udivr \
    uhadd uhsub uhsubr umax umaxp umin uminp umulh uqadd uqrshl uqshl uqsub uqsubr urecpe urhadd \
    urshl ursqrte usqadd uxtb uxth uxtw";

/// SVE operations that give zero and do nothing if no lane is active.
const ZEROING: &str = "addqv cntp compact eorqv eorv orqv orv pnext saddv uaddv umaxqv umaxv";
/// The same holds for all operations whose names start so.
const ZEROING_FAMILIES: &str =
    "cmp facg fcmp ld1 ld2 ld3 ld4 ldff1 ldnf1 ldnt1 prf st1 st2 st3 st4 stnt1";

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

/// A name such as `add.u.nxv4i32`, after `llvm.aarch64.sve.`.
#[derive(Clone, Copy)]
struct SveName<'a> {
    operation: &'a str,
    rest: &'a str,
}

impl SveName<'_> {
    fn is_in(self, list: &str) -> bool {
        list.split_whitespace()
            .any(|listed| listed == self.operation)
    }

    fn leaves_inactive_lanes_undefined(self) -> bool {
        self.rest.starts_with("u.")
    }

    /// Whether it is no variant, such as one that works on a lane or with wide elements.
    fn is_plain_form(self) -> bool {
        self.rest.starts_with("nxv") || self.leaves_inactive_lanes_undefined()
    }

    fn is_zeroing(self) -> bool {
        self.is_in(ZEROING)
            || self.rest.split('.').next() == Some("z")
            || ZEROING_FAMILIES
                .split_whitespace()
                .any(|family| self.operation.starts_with(family))
    }
}

impl Combiner<'_, '_> {
    /// `name` is what follows `llvm.aarch64.sve.`, and `first` is the first argument.
    pub(super) fn sve_call(&mut self, name: &str, first: Value) -> Rewrite {
        let (operation, rest) = name.split_once('.').unwrap_or((name, ""));
        if operation == "ptrue" && self.is_predicate(self.at.into()) {
            return (self.module.as_u64(first) == Some(ALL_LANES)).then(|| self.boolean(true));
        }
        match name {
            "cntb" => self.sve_lane_count(1, first),
            "cnth" => self.sve_lane_count(2, first),
            "cntw" => self.sve_lane_count(4, first),
            "cntd" => self.sve_lane_count(8, first),
            _ if name.starts_with("convert.from.svbool.") => {
                self.inverted_argument(first, "aarch64.sve.convert.to.svbool.")
            }
            _ => self.sve_predicated(SveName { operation, rest }),
        }
    }

    fn is_predicate(&self, value: Value) -> bool {
        self.width(value) == 1 && self.ty(value).is_vector()
    }

    /// A pattern that asks for a fixed number of lanes gets them, if the shortest vector has that
    /// many.
    ///
    /// ```text
    /// sve.cntw(VL4)           4
    /// ```
    fn sve_lane_count(&self, lane_bytes: u64, pattern: Value) -> Rewrite {
        let lanes = match self.module.as_u64(pattern)? {
            lanes @ 1..=8 => lanes,
            SIXTEEN_LANES => 16,
            _ => return None,
        };
        let is_granted =
            lanes * lane_bytes <= MIN_VECTOR_BYTES && self.f.op(self.at).ty == Type::I64;
        is_granted.then(|| self.module.int(Type::I64, lanes as i64))
    }

    fn sve_predicated(&mut self, name: SveName) -> Rewrite {
        let args = self.f.args(self.at);
        let position = args.iter().position(|&arg| self.is_predicate(arg))?;
        if self.module.is_zero(args[position]) {
            // Unary operations take the inactive lanes before the predicate.
            let first_data = if position == 0 {
                args.get(1)
            } else {
                args.first()
            };
            return self.without_active_lanes(name, first_data.copied());
        }
        match *args {
            [predicate, lhs, rhs] if position == 0 && name.is_plain_form() => {
                self.sve_as_instruction(name, predicate, lhs, rhs)
            }
            _ => None,
        }
    }

    /// ```text
    /// sve.add(none, a, b)     a
    /// sve.ld1(none, p)        zeroinitializer
    /// ```
    fn without_active_lanes(&mut self, name: SveName, first_data: Option<Value>) -> Rewrite {
        let ty = self.f.op(self.at).ty;
        if name.is_zeroing() && !ty.is_target() {
            return if ty == Type::VOID {
                self.erase()
            } else {
                Some(self.module.zero(ty))
            };
        }
        let data = first_data?;
        let is_merging = name.is_in(MERGING) && name.is_plain_form();
        (is_merging && self.ty(data) == ty).then_some(data)
    }

    /// ```text
    /// sve.add(all, a, b)      a + b
    /// sve.mul(some, a, 1)     a
    /// ```
    fn sve_as_instruction(
        &mut self,
        name: SveName,
        predicate: Value,
        lhs: Value,
        rhs: Value,
    ) -> Rewrite {
        let op = self.f.op(self.at);
        let lane = self.module.scalar_type(op.ty);
        let has_plain_types = op.ty.is_vector()
            && !lane.is_pointer()
            && self.ty(lhs) == op.ty
            && self.ty(rhs) == op.ty;
        if !has_plain_types || self.f.call_has(self.at, Attr::StrictFp) {
            return None;
        }
        let is_meant = |opcode: &Opcode| {
            opcode.name() == name.operation && opcode.is_float_binary() == lane.is_float()
        };
        let plain = Op::new(PLAIN.into_iter().find(is_meant)?, op.ty).with_flags(op.flags);
        if self.module.unsplat(predicate) == Value::TRUE {
            return Some(self.emit(plain, &[lhs, rhs]));
        }
        // The inactive lanes are those of `lhs`, unless they are undefined.
        let result = self.simplify(plain, &[lhs, rhs])?;
        (result == lhs || name.leaves_inactive_lanes_undefined()).then_some(result)
    }
}
