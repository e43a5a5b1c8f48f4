//! What an instruction does, apart from its operands.
//!
//! The order of operands is documented on [`Opcode`]; passes read them through [`crate::View`].

use crate::{Align, CallSiteId, Type};

keywords! {
    /// Blocks are operands too. Indices of `extractvalue` and `insertvalue` are trailing `i32`s.
    pub enum Opcode {
        Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
        Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
        Trunc = "trunc", ZExt = "zext", SExt = "sext", FpTrunc = "fptrunc", FpExt = "fpext",
        FpToUi = "fptoui", FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp",
        PtrToInt = "ptrtoint", PtrToAddr = "ptrtoaddr", IntToPtr = "inttoptr",
        Bitcast = "bitcast", AddrSpaceCast = "addrspacecast",
        FNeg = "fneg", Freeze = "freeze", ICmp = "icmp", FCmp = "fcmp", Select = "select",
        /// Base, indices.
        Gep = "getelementptr",
        ExtractElement = "extractelement", InsertElement = "insertelement",
        /// Two vectors and a constant mask.
        ShuffleVector = "shufflevector",
        ExtractValue = "extractvalue", InsertValue = "insertvalue",
        /// Value, block, value, block...
        Phi = "phi",
        /// The number of elements.
        Alloca = "alloca",
        Load = "load",
        /// Value, address.
        Store = "store",
        Fence = "fence",
        /// Address, expected value, new value.
        CmpXchg = "cmpxchg",
        /// Address, value.
        AtomicRmw = "atomicrmw",
        VaArg = "va_arg",
        /// Callee, arguments, the operands of bundles.
        Call = "call",
        /// One clause each: an array is a filter, anything else a catch.
        LandingPad = "landingpad",
        /// Parent, arguments.
        CatchPad = "catchpad", CleanupPad = "cleanuppad",
        Ret = "ret", Br = "br",
        /// Condition, then, else.
        CondBr = "br",
        /// Value, default, case, block, case, block...
        Switch = "switch",
        IndirectBr = "indirectbr",
        /// As a call, then the normal and the unwind block.
        Invoke = "invoke",
        /// As a call, then the default block and the indirect ones.
        CallBr = "callbr",
        Resume = "resume",
        /// Parent, handlers, and the unwind block if [`Op::unwinds_to_block`].
        CatchSwitch = "catchswitch",
        /// Pad, block.
        CatchRet = "catchret",
        /// Pad, and the unwind block unless it unwinds to the caller.
        CleanupRet = "cleanupret",
        Unreachable = "unreachable",
        /// A parameter of the function. It is in no block.
        Param = "",
    }
}

impl Opcode {
    #[inline]
    pub fn is_int_binary(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor
        )
    }

    #[inline]
    pub fn is_float_binary(self) -> bool {
        matches!(
            self,
            Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FDiv | Opcode::FRem
        )
    }

    #[inline]
    pub fn is_binary(self) -> bool {
        self.is_int_binary() || self.is_float_binary()
    }

    #[inline]
    pub fn is_cast(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            Trunc | ZExt | SExt | FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp
        ) || matches!(
            self,
            PtrToInt | PtrToAddr | IntToPtr | Bitcast | AddrSpaceCast
        )
    }

    #[inline]
    pub fn is_shift(self) -> bool {
        matches!(self, Opcode::Shl | Opcode::LShr | Opcode::AShr)
    }

    #[inline]
    pub fn is_bitwise(self) -> bool {
        matches!(self, Opcode::And | Opcode::Or | Opcode::Xor)
    }

    /// Integer division or remainder: the only arithmetic that can be undefined behaviour.
    #[inline]
    pub fn is_division(self) -> bool {
        matches!(
            self,
            Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem
        )
    }

    #[inline]
    pub fn is_compare(self) -> bool {
        matches!(self, Opcode::ICmp | Opcode::FCmp)
    }

    /// Whether the result depends on the operands alone, and nothing else happens.
    #[inline]
    pub fn is_pure(self) -> bool {
        use Opcode::*;
        self.is_binary()
            || self.is_cast()
            || matches!(self, FNeg | Freeze | ICmp | FCmp | Select | Gep)
            || matches!(
                self,
                ExtractElement | InsertElement | ShuffleVector | ExtractValue | InsertValue
            )
    }

    /// Whether it touches no memory and always goes on to the next instruction.
    #[inline]
    pub fn has_no_effects(self) -> bool {
        self.is_pure() || matches!(self, Opcode::Phi | Opcode::Alloca)
    }

    /// Whether each lane of the result always depends on that lane of the vector operands alone. A
    /// `bitcast` may change the number of lanes.
    #[inline]
    pub fn is_lanewise(self) -> bool {
        self.propagates_poison() || matches!(self, Opcode::Freeze | Opcode::Select)
    }

    /// Whether poison in a lane of any operand always makes that lane of the result poison.
    #[inline]
    pub fn propagates_poison(self) -> bool {
        self.is_binary()
            || (self.is_cast() && self != Opcode::Bitcast)
            || matches!(
                self,
                Opcode::FNeg | Opcode::ICmp | Opcode::FCmp | Opcode::Gep
            )
    }

    #[inline]
    pub fn is_commutative(self) -> bool {
        matches!(
            self,
            Opcode::Add | Opcode::Mul | Opcode::FAdd | Opcode::FMul
        ) || self.is_bitwise()
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            Ret | Br | CondBr | Switch | IndirectBr | Invoke | CallBr | Unreachable
        ) || matches!(self, Resume | CatchSwitch | CatchRet | CleanupRet)
    }

    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Opcode::Call | Opcode::Invoke | Opcode::CallBr)
    }

    /// Whether the instruction receives exceptions, and so must come first after the phis.
    #[inline]
    pub fn is_pad(self) -> bool {
        matches!(
            self,
            Opcode::LandingPad | Opcode::CatchPad | Opcode::CleanupPad | Opcode::CatchSwitch
        )
    }

    /// The flags that the instruction can have. Fast-math flags also need a floating-point type.
    #[inline]
    pub fn allowed_flags(self) -> Flags {
        use Opcode::*;
        match self {
            Add | Sub | Mul | Shl | Trunc => Flags::NUW | Flags::NSW,
            UDiv | SDiv | LShr | AShr => Flags::EXACT,
            Or => Flags::DISJOINT,
            ZExt | UiToFp => Flags::NNEG,
            ICmp => Flags::SAMESIGN,
            Gep => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
            FAdd | FSub | FMul | FDiv | FRem | FNeg | FCmp | FpTrunc | FpExt | Select | Phi
            | Call => Flags::FAST,
            _ => Flags::empty(),
        }
    }
}

bitflags::bitflags! {
    /// Promises that an instruction makes. Dropping any of them is always sound.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Flags: u16 {
        /// Always comes with `NUSW`.
        const INBOUNDS = 1;
        const NUSW = 1 << 1;
        const NUW = 1 << 2;
        const NSW = 1 << 3;
        const EXACT = 1 << 4;
        const DISJOINT = 1 << 5;
        const NNEG = 1 << 6;
        const SAMESIGN = 1 << 7;
        const REASSOC = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
        const FAST = 0x7f << 8;
    }
}

impl Flags {
    pub const NONE: Flags = Flags::empty();
    pub const NO_WRAP: Flags = Flags::NUW.union(Flags::NSW);
    /// What the keyword `inbounds` means.
    pub const WITHIN_OBJECT: Flags = Flags::INBOUNDS.union(Flags::NUSW);

    /// These flags if `condition` holds, and otherwise none.
    #[inline]
    pub fn when(self, condition: bool) -> Flags {
        if condition { self } else { Flags::NONE }
    }
}

keywords! {
    /// The condition of an `icmp`.
    pub enum IntPredicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

impl IntPredicate {
    /// The predicate that holds exactly when this one does not.
    #[inline]
    pub fn inverse(self) -> IntPredicate {
        use IntPredicate::*;
        match self {
            Eq => Ne,
            Ne => Eq,
            Ugt => Ule,
            Uge => Ult,
            Ult => Uge,
            Ule => Ugt,
            Sgt => Sle,
            Sge => Slt,
            Slt => Sge,
            Sle => Sgt,
        }
    }

    /// The predicate that means the same with the operands exchanged.
    #[inline]
    pub fn swapped(self) -> IntPredicate {
        use IntPredicate::*;
        match self {
            Eq => Eq,
            Ne => Ne,
            Ugt => Ult,
            Uge => Ule,
            Ult => Ugt,
            Ule => Uge,
            Sgt => Slt,
            Sge => Sle,
            Slt => Sgt,
            Sle => Sge,
        }
    }

    /// The same order, on signed or on unsigned numbers.
    #[inline]
    pub fn with_sign(self, signed: bool) -> IntPredicate {
        use IntPredicate::*;
        let (if_unsigned, if_signed) = match self {
            Eq | Ne => return self,
            Ugt | Sgt => (Ugt, Sgt),
            Uge | Sge => (Uge, Sge),
            Ult | Slt => (Ult, Slt),
            Ule | Sle => (Ule, Sle),
        };
        if signed { if_signed } else { if_unsigned }
    }

    #[inline]
    pub fn is_equality(self) -> bool {
        matches!(self, IntPredicate::Eq | IntPredicate::Ne)
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(
            self,
            IntPredicate::Sgt | IntPredicate::Sge | IntPredicate::Slt | IntPredicate::Sle
        )
    }

    #[inline]
    pub fn is_unsigned(self) -> bool {
        !self.is_equality() && !self.is_signed()
    }

    /// Whether the predicate holds of operands that are in this order.
    #[inline]
    pub fn accepts(self, order: std::cmp::Ordering) -> bool {
        use IntPredicate::*;
        match self {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Ugt | Sgt => order.is_gt(),
            Uge | Sge => order.is_ge(),
            Ult | Slt => order.is_lt(),
            Ule | Sle => order.is_le(),
        }
    }

    #[inline]
    pub fn holds(self, lhs: crate::Int, rhs: crate::Int) -> bool {
        self.accepts(if self.is_signed() {
            lhs.signed().cmp(&rhs.signed())
        } else {
            lhs.unsigned().cmp(&rhs.unsigned())
        })
    }
}

keywords! {
    /// The condition of an `fcmp`. The bits of its number accept: equal, greater, less, unordered.
    pub enum FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}

impl FloatPredicate {
    pub fn inverse(self) -> FloatPredicate {
        FloatPredicate::ALL[self as usize ^ 15]
    }

    pub fn swapped(self) -> FloatPredicate {
        let bits = self as usize;
        FloatPredicate::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1]
    }

    /// Whether the predicate holds of operands in this order; `None` if either is a NaN.
    #[inline]
    pub fn accepts(self, order: Option<std::cmp::Ordering>) -> bool {
        self as u8 & order.map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]) != 0
    }
}

keywords! {
    pub enum AtomicOrdering {
        NotAtomic = "", Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire",
        Release = "release", AcqRel = "acq_rel", SeqCst = "seq_cst",
    }
}

impl AtomicOrdering {
    /// Whether it orders the access against any other, even to the same address.
    #[inline]
    pub fn is_ordered(self) -> bool {
        !matches!(self, AtomicOrdering::NotAtomic | AtomicOrdering::Unordered)
    }

    /// Whether it orders accesses to other addresses too.
    #[inline]
    pub fn synchronises(self) -> bool {
        self.is_ordered() && self != AtomicOrdering::Monotonic
    }

    /// How a `cmpxchg` with this ordering and no other failed, before LLVM 3.5.
    pub fn on_failure(self) -> AtomicOrdering {
        match self {
            AtomicOrdering::Release => AtomicOrdering::Monotonic,
            AtomicOrdering::AcqRel => AtomicOrdering::Acquire,
            ordering => ordering,
        }
    }
}

keywords! {
    /// The operation of an `atomicrmw`.
    pub enum RmwOp {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
        Max = "max", Min = "min", UMax = "umax", UMin = "umin", FAdd = "fadd", FSub = "fsub",
        FMax = "fmax", FMin = "fmin", UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap",
        USubCond = "usub_cond", USubSat = "usub_sat", FMaximum = "fmaximum", FMinimum = "fminimum",
    }
}

impl RmwOp {
    pub fn is_float(self) -> bool {
        use RmwOp::*;
        matches!(self, FAdd | FSub | FMax | FMin | FMaximum | FMinimum)
    }
}

keywords! {
    pub enum TailKind { None = "", Tail = "tail", MustTail = "musttail", NoTail = "notail" }
}

/// A `syncscope`, interned by [`crate::Module::sync_scope`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SyncScope(pub(crate) u32);

impl SyncScope {
    pub const SYSTEM: SyncScope = SyncScope(0);
    pub(crate) const LIMIT: u32 = 1 << 19;
}

/// How a load, a store, a fence or an atomic instruction touches memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Access {
    pub volatile: bool,
    pub ordering: AtomicOrdering,
    pub scope: SyncScope,
    /// For `cmpxchg`.
    pub failure_ordering: AtomicOrdering,
    /// For `cmpxchg`.
    pub weak: bool,
    /// For `atomicrmw`.
    pub rmw: RmwOp,
}

impl Access {
    /// Neither volatile nor atomic.
    pub const SIMPLE: Access = Access::unpack(0);

    #[inline]
    pub fn volatile(volatile: bool) -> Access {
        Access {
            volatile,
            ..Access::SIMPLE
        }
    }

    #[inline]
    pub fn is_atomic(self) -> bool {
        self.ordering != AtomicOrdering::NotAtomic
    }

    #[inline]
    fn pack(self) -> u32 {
        u32::from(self.volatile)
            | (self.ordering as u32) << 1
            | (self.failure_ordering as u32) << 4
            | u32::from(self.weak) << 7
            | (self.rmw as u32) << 8
            | self.scope.0 << 13
    }

    #[inline]
    const fn unpack(bits: u32) -> Access {
        Access {
            volatile: bits & 1 != 0,
            ordering: AtomicOrdering::ALL[(bits >> 1 & 7) as usize % AtomicOrdering::COUNT],
            failure_ordering: AtomicOrdering::ALL[(bits >> 4 & 7) as usize % AtomicOrdering::COUNT],
            weak: bits >> 7 & 1 != 0,
            rmw: RmwOp::ALL[(bits >> 8 & 31) as usize % RmwOp::COUNT],
            scope: SyncScope(bits >> 13),
        }
    }
}

/// An instruction without its operands. Two instructions with equal `Op`s and operands do the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Op {
    pub opcode: Opcode,
    /// A predicate, an alignment or a tail kind in the low six bits, and two marks above.
    detail: u8,
    pub flags: Flags,
    /// The type of the result.
    pub ty: Type,
    /// A second type, an [`Access`] or a [`CallSiteId`].
    extra: u32,
}

const FIRST_MARK: u8 = 1 << 6;
const SECOND_MARK: u8 = 1 << 7;

impl Op {
    /// For opcodes that have no constructor of their own.
    #[inline]
    pub const fn new(opcode: Opcode, ty: Type) -> Op {
        Op {
            opcode,
            detail: 0,
            flags: Flags::NONE,
            ty,
            extra: 0,
        }
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Op {
        Op { flags, ..self }
    }

    /// Words that are equal exactly if the operations are.
    #[inline]
    pub fn to_bits(self) -> [u32; 3] {
        let head =
            self.opcode as u32 | u32::from(self.detail) << 8 | u32::from(self.flags.bits()) << 16;
        [head, self.ty.to_bits(), self.extra]
    }

    #[inline]
    pub fn with_type(self, ty: Type) -> Op {
        Op { ty, ..self }
    }

    #[inline]
    fn with_detail(self, detail: u8) -> Op {
        Op {
            detail: self.detail & (FIRST_MARK | SECOND_MARK) | detail,
            ..self
        }
    }

    #[inline]
    fn marked(self, mark: u8, on: bool) -> Op {
        Op {
            detail: self.detail & !mark | if on { mark } else { 0 },
            ..self
        }
    }

    #[inline]
    pub fn icmp(predicate: IntPredicate, ty: Type) -> Op {
        Op::new(Opcode::ICmp, ty).with_detail(predicate as u8)
    }

    #[inline]
    pub fn int_predicate(self) -> IntPredicate {
        IntPredicate::ALL[self.detail as usize % IntPredicate::COUNT]
    }

    #[inline]
    pub fn fcmp(predicate: FloatPredicate, ty: Type) -> Op {
        Op::new(Opcode::FCmp, ty).with_detail(predicate as u8)
    }

    #[inline]
    pub fn float_predicate(self) -> FloatPredicate {
        FloatPredicate::ALL[self.detail as usize % FloatPredicate::COUNT]
    }

    /// The comparison that means the same with its operands exchanged.
    #[inline]
    pub fn swapped_compare(self) -> Op {
        let integer = self.opcode == Opcode::ICmp;
        self.with_detail(if integer {
            self.int_predicate().swapped() as u8
        } else {
            self.float_predicate().swapped() as u8
        })
    }

    /// The comparison with the opposite result.
    #[inline]
    pub fn inverse_compare(self) -> Op {
        let integer = self.opcode == Opcode::ICmp;
        self.with_detail(if integer {
            self.int_predicate().inverse() as u8
        } else {
            self.float_predicate().inverse() as u8
        })
    }

    #[inline]
    pub fn gep(source: Type, ty: Type, flags: Flags) -> Op {
        Op {
            extra: source.to_bits(),
            flags,
            ..Op::new(Opcode::Gep, ty)
        }
    }

    #[inline]
    pub fn alloca(allocated: Type, align: Align, address_space: u32) -> Op {
        Op {
            extra: allocated.to_bits(),
            ..Op::new(Opcode::Alloca, Type::pointer(address_space))
        }
        .with_align(align)
    }

    /// The type that a GEP indexes or an alloca holds.
    #[inline]
    pub fn source_type(self) -> Type {
        debug_assert!(matches!(self.opcode, Opcode::Gep | Opcode::Alloca));
        Type::from_bits(self.extra)
    }

    #[inline]
    pub fn with_source_type(self, source: Type) -> Op {
        Op {
            extra: source.to_bits(),
            ..self
        }
    }

    #[inline]
    pub fn with_alloca_marks(self, inalloca: bool, swifterror: bool) -> Op {
        self.marked(FIRST_MARK, inalloca)
            .marked(SECOND_MARK, swifterror)
    }

    #[inline]
    pub fn is_inalloca(self) -> bool {
        self.detail & FIRST_MARK != 0
    }

    #[inline]
    pub fn is_swifterror(self) -> bool {
        self.detail & SECOND_MARK != 0
    }

    /// A load, store, fence, `cmpxchg` or `atomicrmw`.
    #[inline]
    pub fn memory(opcode: Opcode, ty: Type, align: Align, access: Access) -> Op {
        Op {
            extra: access.pack(),
            ..Op::new(opcode, ty)
        }
        .with_align(align)
    }

    #[inline]
    pub fn load(ty: Type, align: Align) -> Op {
        Op::memory(Opcode::Load, ty, align, Access::SIMPLE)
    }

    #[inline]
    pub fn store(align: Align) -> Op {
        Op::memory(Opcode::Store, Type::VOID, align, Access::SIMPLE)
    }

    #[inline]
    pub fn access(self) -> Access {
        Access::unpack(self.extra)
    }

    #[inline]
    pub fn with_access(self, access: Access) -> Op {
        Op {
            extra: access.pack(),
            ..self
        }
    }

    /// Whether a load or a store is neither volatile nor atomic.
    #[inline]
    pub fn is_simple(self) -> bool {
        self.extra == 0
    }

    /// Whether a load or a store is not volatile, and orders nothing.
    #[inline]
    pub fn is_unordered(self) -> bool {
        self.is_simple() || (!self.access().volatile && !self.access().ordering.is_ordered())
    }

    #[inline]
    pub fn align(self) -> Align {
        Align::from_log2((self.detail & 63).into())
    }

    #[inline]
    pub fn with_align(self, align: Align) -> Op {
        self.with_detail(align.log2())
    }

    /// [`crate::Module::call_op`] is the way in.
    #[inline]
    pub(crate) fn call(opcode: Opcode, ty: Type, site: CallSiteId, has_bundles: bool) -> Op {
        Op {
            extra: site.0,
            ..Op::new(opcode, ty)
        }
        .marked(FIRST_MARK, has_bundles)
    }

    #[inline]
    pub fn call_site(self) -> CallSiteId {
        debug_assert!(self.opcode.is_call());
        CallSiteId(self.extra)
    }

    #[inline]
    pub fn has_bundles(self) -> bool {
        self.detail & FIRST_MARK != 0
    }

    #[inline]
    pub fn tail(self) -> TailKind {
        TailKind::ALL[self.detail as usize & 3]
    }

    #[inline]
    pub fn with_tail(self, tail: TailKind) -> Op {
        self.with_detail(tail as u8)
    }

    pub fn landing_pad(ty: Type, cleanup: bool) -> Op {
        Op::new(Opcode::LandingPad, ty).marked(FIRST_MARK, cleanup)
    }

    pub fn is_cleanup(self) -> bool {
        self.detail & FIRST_MARK != 0
    }

    pub fn catch_switch(unwinds_to_block: bool) -> Op {
        Op::new(Opcode::CatchSwitch, Type::TOKEN).marked(FIRST_MARK, unwinds_to_block)
    }

    /// Whether the last operand of a `catchswitch` is where it unwinds to.
    pub fn unwinds_to_block(self) -> bool {
        self.detail & FIRST_MARK != 0
    }
}
