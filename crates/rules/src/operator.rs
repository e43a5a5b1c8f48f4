//! The closed vocabulary of the rule language. The matcher and the prover each give every word a
//! meaning.
//!
//! A signature is the result, then the operands. Equal letters are equal types:
//! `i`, `j` integers; `f`, `g` floats; `c` an integer or a pointer; `a`, `b` anything.
//! `1` is `i1`, `p` a predicate, `m` a set of float classes and `x` a set of flags.

/// Where an operator may stand.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// An instruction or an intrinsic. On constants it is computed.
    Instruction,
    /// An instruction whose first two operands can be exchanged.
    Commutative,
    /// Any of several spellings of one thing.
    View,
    /// A constant: a literal, or what is known about a type or a value.
    Number,
    /// A value that is no operation.
    Leaf,
    /// A part of a result that is found by applying rules to it.
    Search,
}

macro_rules! operators {
    ($($role:ident { $($variant:ident $name:literal $signature:literal,)* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum Operator { $($($variant,)*)* }

        impl Operator {
            pub const ALL: &[Operator] = &[$($(Operator::$variant,)*)*];
        }

        static ROWS: &[(&str, &str, Role)] = &[$($(($name, $signature, Role::$role),)*)*];
    };
}

operators! {
    Commutative {
        Add "add" "iii", Mul "mul" "iii", And "and" "iii", Or "or" "iii", Xor "xor" "iii",
        FAdd "fadd" "fff", FMul "fmul" "fff",
        SMax "smax" "iii", SMin "smin" "iii", UMax "umax" "iii", UMin "umin" "iii",
        SAddSat "sadd_sat" "iii", UAddSat "uadd_sat" "iii",
        MinNum "minnum" "fff", MaxNum "maxnum" "fff", Minimum "minimum" "fff", Maximum "maximum" "fff",
        Fma "fma" "ffff", FMulAdd "fmuladd" "ffff",
        SAddResult "sadd_result" "iii", SAddOverflow "sadd_overflow" "1ii",
        UAddResult "uadd_result" "iii", UAddOverflow "uadd_overflow" "1ii",
        SMulResult "smul_result" "iii", SMulOverflow "smul_overflow" "1ii",
        UMulResult "umul_result" "iii", UMulOverflow "umul_overflow" "1ii",
    }
    Instruction {
        SSubResult "ssub_result" "iii", SSubOverflow "ssub_overflow" "1ii",
        USubResult "usub_result" "iii", USubOverflow "usub_overflow" "1ii",
        Sub "sub" "iii", UDiv "udiv" "iii", SDiv "sdiv" "iii", URem "urem" "iii", SRem "srem" "iii",
        Shl "shl" "iii", LShr "lshr" "iii", AShr "ashr" "iii",
        FSub "fsub" "fff", FDiv "fdiv" "fff", FNeg "fneg" "ff",
        Trunc "trunc" "ij", ZExt "zext" "ij", SExt "sext" "ij", FpTrunc "fptrunc" "fg", FpExt "fpext" "fg",
        FpToUi "fptoui" "if", FpToSi "fptosi" "if", UiToFp "uitofp" "fi", SiToFp "sitofp" "fi",
        AsInt "as_int" "if", AsFloat "as_float" "fi",
        ICmp "icmp" "1pcc", FCmp "fcmp" "1pff", Select "select" "a1aa", Freeze "freeze" "aa",
        Abs "abs" "ii1", Ctlz "ctlz" "ii1", Cttz "cttz" "ii1", CtPop "ctpop" "ii",
        BitReverse "bitreverse" "ii", BSwap "bswap" "ii", FShl "fshl" "iiii", FShr "fshr" "iiii",
        SSubSat "ssub_sat" "iii", USubSat "usub_sat" "iii", SShlSat "sshl_sat" "iii", UShlSat "ushl_sat" "iii",
        SCmp "scmp" "ijj", UCmp "ucmp" "ijj",
        FAbs "fabs" "ff", CopySign "copysign" "fff", Sqrt "sqrt" "ff",
        Floor "floor" "ff", Ceil "ceil" "ff", FTrunc "ftrunc" "ff", Rint "rint" "ff",
        NearbyInt "nearbyint" "ff", Round "round" "ff", RoundEven "roundeven" "ff",
        IsFpClass "is_fpclass" "1fm",
    }
    View {
        LogicalAnd "logical_and" "111", LogicalOr "logical_or" "111", Sum "sum" "iii",
        Inside "inside" "1iii", Outside "outside" "1iii",
        UnsignedRange "urange" "1iii1", SignedRange "srange" "1iii1",
        BitsAre "bits_are" "1iii", BitsDiffer "bits_differ" "1iii", Class "class" "1fm",
        ZeroResize "zresize" "ij", SignResize "sresize" "ij",
    }
    Number {
        Constant "" "a", Integer "" "c", Real "" "f", FlagsOf "" "x",
        OwnWidth "W" "i", Min "MIN" "i", Max "MAX" "i", Width "width" "ia", Precision "precision" "if",
        Identical "identical" "1aa",
        Zeros "zeros" "ii", Ones "ones" "ii", SignBits "sign_bits" "ii",
        ULeast "uleast" "ii", UMost "umost" "ii", SLeast "sleast" "ii", SMost "smost" "ii",
        Decided "decided" "11", NonZero "nonzero" "1c", PowerOfTwo "power_of_two" "1i1",
        Disjoint "disjoint" "1ii", NoWrap "nowrap" "1i", Implied "implied" "1111", Classes "classes" "mf",
        NotPoison "notpoison" "1a", NotUndef "notundef" "1a", Poisons "poisons" "1ab",
        Evaluated "evaluated" "aaii",
        IsConstant "constant" "1a", Suits "suits" "1ij", KeepsSubnormals "keeps_subnormals" "1",
    }
    Leaf { Variable "" "a", Undef "undef" "a", Poison "poison" "a", }
    Search { Simple "simple" "aa", Free "free" "aa", Maybe "maybe" "aa", Given "given" "aaii", }
}

impl Operator {
    /// Instructions come first, and there are this many.
    pub const INSTRUCTIONS: usize = Operator::LogicalAnd as usize;

    pub fn from_name(name: &str) -> Option<Operator> {
        ROWS.iter()
            .position(|row| row.0 == name)
            .map(|index| Operator::ALL[index])
    }

    pub fn name(self) -> &'static str {
        ROWS[self as usize].0
    }

    pub(crate) fn signature(self) -> &'static [u8] {
        ROWS[self as usize].1.as_bytes()
    }

    #[inline]
    pub fn arity(self) -> usize {
        ROWS[self as usize].1.len() - 1
    }

    #[inline]
    pub fn role(self) -> Role {
        ROWS[self as usize].2
    }

    #[inline]
    pub fn is_instruction(self) -> bool {
        (self as usize) < Operator::INSTRUCTIONS
    }

    /// Whether the first operand is a predicate.
    #[inline]
    pub fn is_compare(self) -> bool {
        matches!(self, Operator::ICmp | Operator::FCmp)
    }

    /// Whether the type of the result does not follow from those of the operands.
    pub fn is_conversion(self) -> bool {
        use Operator::*;
        matches!(
            self,
            Trunc | ZExt | SExt | FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp
        ) || matches!(
            self,
            AsInt | AsFloat | ZeroResize | SignResize | SCmp | UCmp
        )
    }

    /// The instructions that a view may be. None for one that only results can have.
    pub fn spellings(self) -> &'static [Operator] {
        use Operator::*;
        match self {
            LogicalAnd => &[And, Select],
            LogicalOr => &[Or, Select],
            Sum => &[Add, Or],
            Inside | Outside | UnsignedRange | SignedRange => &[ICmp],
            BitsAre | BitsDiffer => &[ICmp, Trunc],
            Class => &[FCmp, IsFpClass],
            _ => &[],
        }
    }

    /// Whether matching the view computes its operands after the first, which are then no values of
    /// the IR.
    pub fn derives_operands(self) -> bool {
        use Operator::*;
        matches!(
            self,
            Inside | Outside | UnsignedRange | SignedRange | BitsAre | BitsDiffer | Class
        )
    }
}

/// The flags of instructions, with the numbers that the IR gives them.
pub mod flag {
    pub const NUW: u16 = 1 << 2;
    pub const NSW: u16 = 1 << 3;
    pub const EXACT: u16 = 1 << 4;
    pub const DISJOINT: u16 = 1 << 5;
    pub const NNEG: u16 = 1 << 6;
    pub const SAMESIGN: u16 = 1 << 7;
    pub const REASSOC: u16 = 1 << 8;
    pub const NNAN: u16 = 1 << 9;
    pub const NINF: u16 = 1 << 10;
    pub const NSZ: u16 = 1 << 11;
    pub const ARCP: u16 = 1 << 12;
    pub const CONTRACT: u16 = 1 << 13;
    pub const AFN: u16 = 1 << 14;

    /// From [`NUW`] up.
    pub const NAMES: [&str; 13] = [
        "nuw", "nsw", "exact", "disjoint", "nneg", "samesign", "reassoc", "nnan", "ninf", "nsz",
        "arcp", "contract", "afn",
    ];

    /// The fast-math flags that never make poison. Rules write them as `relaxed`.
    pub const RELAXED: u16 = REASSOC | NSZ | ARCP | CONTRACT | AFN;

    pub fn from_name(name: &str) -> Option<u16> {
        if name == "relaxed" {
            return Some(RELAXED);
        }
        NAMES
            .iter()
            .position(|&known| known == name)
            .map(|index| NUW << index)
    }
}

/// A predicate is a number of four bits, one for each outcome that it accepts.
pub mod predicate {
    pub const EQUAL: u8 = 1;
    pub const GREATER: u8 = 2;
    pub const LESS: u8 = 4;
    /// For `icmp`. For `fcmp` this bit accepts unordered operands.
    pub const SIGNED: u8 = 8;

    /// The predicate that means the same with the operands exchanged.
    #[inline]
    pub fn swapped(predicate: u8) -> u8 {
        predicate & (EQUAL | SIGNED) | (predicate & GREATER) << 1 | (predicate & LESS) >> 1
    }

    /// The predicates of `icmp` that a variable stands for, as a set. Its first letter decides.
    pub fn accepted_by(variable: &str) -> u16 {
        const EQUALITIES: u16 = 1 << EQUAL | 1 << (GREATER | LESS);
        const ORDERS: u16 = 0b11_1100;
        match variable.as_bytes()[0] {
            b'E' => EQUALITIES,
            b'U' => EQUALITIES | ORDERS,
            b'S' => EQUALITIES | ORDERS << SIGNED,
            _ => EQUALITIES | ORDERS | ORDERS << SIGNED,
        }
    }
}
