//! The numbers of linkages, opcodes, flags and the like.

use planish_ir::{
    Align, Flags, FloatKind, Linkage, Opcode, RecordKind, TlsModel, Type, UnnamedAddr,
};

/// Numbers with what each stands for. Of two for one meaning, the first is written.
pub(crate) struct Codes<T: 'static>(pub(crate) &'static [(u32, T)]);

impl<T: Copy + PartialEq> Codes<T> {
    #[inline]
    pub(crate) fn meaning(&self, code: u64) -> Option<T> {
        self.0
            .iter()
            .find(|entry| u64::from(entry.0) == code)
            .map(|entry| entry.1)
    }

    #[inline]
    pub(crate) fn code(&self, meaning: T) -> Option<u32> {
        self.0
            .iter()
            .find(|entry| entry.1 == meaning)
            .map(|entry| entry.0)
    }
}

/// The types whose records have no operands.
#[rustfmt::skip]
pub(crate) const PLAIN_TYPES: Codes<Type> = Codes(&[
    (2, Type::VOID), (3, Type::FLOAT), (4, Type::DOUBLE), (5, Type::LABEL), (10, Type::HALF),
    (13, Type::float(FloatKind::X86Fp80)), (14, Type::float(FloatKind::Fp128)),
    (15, Type::float(FloatKind::PpcFp128)), (16, Type::METADATA), (22, Type::TOKEN),
    (23, Type::float(FloatKind::BFloat)), (24, Type::X86_AMX),
]);

#[rustfmt::skip]
pub(crate) const LINKAGES: Codes<Linkage> = Codes(&[
    (0, Linkage::External), (3, Linkage::Internal), (9, Linkage::Private), (19, Linkage::LinkOnceOdr),
    (2, Linkage::Appending), (7, Linkage::ExternWeak), (8, Linkage::Common), (12, Linkage::AvailableExternally),
    (16, Linkage::Weak), (17, Linkage::WeakOdr), (18, Linkage::LinkOnce),
    (1, Linkage::Weak), (4, Linkage::LinkOnce), (10, Linkage::WeakOdr), (11, Linkage::LinkOnceOdr),
    (5, Linkage::External), (6, Linkage::External), (13, Linkage::Private), (14, Linkage::Private),
    (15, Linkage::External),
]);

pub(crate) const UNNAMED_ADDRESSES: Codes<UnnamedAddr> =
    Codes(&[(1, UnnamedAddr::Global), (2, UnnamedAddr::Local)]);

/// Any other number but zero is the general model too.
#[rustfmt::skip]
pub(crate) const TLS_MODELS: Codes<TlsModel> = Codes(&[
    (1, TlsModel::General), (2, TlsModel::LocalDynamic), (3, TlsModel::InitialExec), (4, TlsModel::LocalExec),
]);

#[rustfmt::skip]
pub(crate) const RECORD_KINDS: Codes<RecordKind> = Codes(&[
    (61, RecordKind::Value), (62, RecordKind::Declare), (63, RecordKind::Assign), (65, RecordKind::Label),
    (66, RecordKind::DeclareValue),
]);

/// By number.
#[rustfmt::skip]
pub(crate) const CASTS: [Opcode; 14] = {
    use Opcode::*;
    [Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, IntToPtr, Bitcast, AddrSpaceCast, PtrToAddr]
};

/// An operation on floats has the number of the signed one on integers, which are in `Opcode`'s
/// order.
const FLOAT_OPERATIONS: Codes<Opcode> = Codes(&[
    (0, Opcode::FAdd),
    (1, Opcode::FSub),
    (2, Opcode::FMul),
    (4, Opcode::FDiv),
    (6, Opcode::FRem),
]);

/// The number of `icmp eq`. Those of `fcmp` start at zero.
pub(crate) const FIRST_INT_PREDICATE: u64 = 32;

#[inline]
pub(crate) fn binary_opcode(code: u64, on_floats: bool) -> Option<Opcode> {
    if on_floats {
        FLOAT_OPERATIONS.meaning(code)
    } else {
        Opcode::ALL[..=Opcode::Xor as usize]
            .get(code as usize)
            .copied()
    }
}

/// The number of a binary operation or a cast.
#[inline]
pub(crate) fn opcode_number(opcode: Opcode) -> u64 {
    match opcode {
        _ if opcode.is_int_binary() => opcode as u64,
        _ if opcode.is_binary() => FLOAT_OPERATIONS.code(opcode).map_or(0, u64::from),
        _ => CASTS.iter().take_while(|&&cast| cast != opcode).count() as u64,
    }
}

/// Bit 0 of fast-math flags once meant all of them; bits 1 to 6 are ours from `NNAN` up.
const ALL_FAST_MATH: u64 = 1;
const REASSOC: u64 = 1 << 7;

/// The flags that an operation can have are numbered from bit 0, in the order of [`Flags`].
#[inline]
pub(crate) fn decode_flags(opcode: Opcode, bits: u64) -> Flags {
    let allowed = opcode.allowed_flags();
    let flags = match allowed {
        Flags::FAST if bits & ALL_FAST_MATH != 0 => Flags::FAST,
        Flags::FAST => {
            Flags::from_bits_retain((bits as u16 & 0x7e) << 8)
                | Flags::REASSOC.when(bits & REASSOC != 0)
        }
        _ => {
            Flags::from_bits_retain((bits as u16).unbounded_shl(allowed.bits().trailing_zeros()))
                & allowed
        }
    };
    flags | Flags::NUSW.when(flags.contains(Flags::INBOUNDS))
}

#[inline]
pub(crate) fn encode_flags(opcode: Opcode, flags: Flags) -> u64 {
    match opcode.allowed_flags() {
        Flags::FAST => {
            u64::from(flags.bits() >> 8 & 0x7e)
                | if flags.contains(Flags::REASSOC) {
                    REASSOC
                } else {
                    0
                }
        }
        // `inbounds` alone is all that releases before LLVM 19 know, and later ones add `nusw` to
        // it.
        _ if flags == Flags::WITHIN_OBJECT => 1,
        allowed => u64::from(flags.bits()) >> allowed.bits().trailing_zeros(),
    }
}

/// One more than the logarithm, or zero for none.
#[inline]
pub(crate) fn encode_align(align: Option<Align>) -> u64 {
    align.map_or(0, |align| u64::from(align.log2()) + 1)
}
