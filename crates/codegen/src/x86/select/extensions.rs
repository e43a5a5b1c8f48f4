//! The intrinsics of x86 that rules cannot describe, since they have an address or need particular
//! registers.

use planish_ir::{Align, Code, InstId, Type, Value};

use super::Selector;
use super::calls::Pins;
use super::emitting::pin;
use crate::machine::{Address, Kind, RegSet};
use crate::x86::features::Features;
use crate::x86::registers::{Condition, RAX, RCX, RDI, RDX, VECTOR, XMM0, xmm};
use crate::x86::shapes::Shape;
use crate::x86::table::Mnemonic::{self, *};

#[derive(Clone, Copy)]
pub(super) enum Extension {
    /// One instruction, whose only operand is in memory.
    OnMemory(Mnemonic),
    /// It clears all vector registers, or their upper halves.
    Clear(Mnemonic),
    Load,
    MaskedLoad(Mnemonic),
    MaskedStore(Mnemonic),
    MaskedByteStore,
    Gather(Mnemonic),
    /// A comparison of strings, and the flag that it gives in place of its result.
    Strings(Mnemonic, Option<Condition>),
}

impl Extension {
    /// For a name without `llvm.x86.`.
    pub(super) fn of(name: &str) -> Option<Extension> {
        if let Some(rest) = name.strip_prefix("sse42.pcmp") {
            return Extension::of_strings(rest.strip_suffix("128")?);
        }
        Some(match name.strip_suffix(".256").unwrap_or(name) {
            "sse.ldmxcsr" => Extension::OnMemory(Ldmxcsr),
            "sse.stmxcsr" => Extension::OnMemory(Stmxcsr),
            "sse2.clflush" => Extension::OnMemory(Clflush),
            "avx.vzeroupper" => Extension::Clear(Vzeroupper),
            "avx.vzeroall" => Extension::Clear(Vzeroall),
            "sse3.ldu.dq" | "avx.ldu.dq" => Extension::Load,
            "avx.maskload.ps" | "avx2.maskload.d" => Extension::MaskedLoad(Vmaskmovps),
            "avx.maskload.pd" | "avx2.maskload.q" => Extension::MaskedLoad(Vmaskmovpd),
            "avx.maskstore.ps" | "avx2.maskstore.d" => Extension::MaskedStore(VmaskmovpsStore),
            "avx.maskstore.pd" | "avx2.maskstore.q" => Extension::MaskedStore(VmaskmovpdStore),
            "sse2.maskmov.dqu" => Extension::MaskedByteStore,
            "avx2.gather.d.d" | "avx2.gather.d.ps" => Extension::Gather(Vpgatherdd),
            "avx2.gather.d.q" | "avx2.gather.d.pd" => Extension::Gather(Vpgatherdq),
            "avx2.gather.q.d" | "avx2.gather.q.ps" => Extension::Gather(Vpgatherqd),
            "avx2.gather.q.q" | "avx2.gather.q.pd" => Extension::Gather(Vpgatherqq),
            _ => return None,
        })
    }

    fn of_strings(name: &str) -> Option<Extension> {
        let (stem, flag) = name.split_at_checked(5)?;
        let mnemonic = match stem {
            "estri" => Pcmpestri,
            "estrm" => Pcmpestrm,
            "istri" => Pcmpistri,
            "istrm" => Pcmpistrm,
            _ => return None,
        };
        let flag = match flag {
            "" => None,
            "a" => Some(Condition::ABOVE),
            "c" => Some(Condition::BELOW),
            "o" => Some(Condition::OVERFLOW),
            "s" => Some(Condition::SIGN),
            "z" => Some(Condition::EQUAL),
            _ => return None,
        };
        Some(Extension::Strings(mnemonic, flag))
    }

    pub(super) fn features(self) -> Features {
        match self {
            Extension::Strings(mnemonic, _) => mnemonic.spec().feature,
            // The start of the name says which the others need.
            _ => Features::empty(),
        }
    }
}

impl Selector<'_> {
    pub(super) fn select_extension(&mut self, call: InstId, extension: Extension, args: &[Value]) {
        let ty = self.f.op(call).ty;
        match (extension, args) {
            (Extension::OnMemory(mnemonic), &[pointer]) => {
                let address = self.access_address(pointer);
                self.push(mnemonic.sized(0).memory(address));
            }
            (Extension::Clear(mnemonic), []) => {
                let size = if mnemonic == Vzeroall { 32 } else { 16 };
                let clear = self.constrained(mnemonic.sized(size), &[], &[], VECTOR);
                self.push(clear);
            }
            (Extension::Load, &[pointer]) => {
                let address = self.access_address(pointer);
                let parts = self.load_value(address, ty, Align::ONE);
                self.define_parts(call, &parts);
            }
            (Extension::MaskedLoad(mnemonic), &[pointer, mask]) => {
                let load = mnemonic
                    .sized(self.size_of_register_for(mask))
                    .first(self.reg(mask));
                let address = self.access_address(pointer);
                let result = self.compute(load.memory(address));
                self.define(call, result);
            }
            (Extension::MaskedStore(mnemonic), &[pointer, mask, values]) => {
                let size = self.size_of_register_for(values);
                let store = mnemonic.sized(size).first(self.reg(values));
                let store = store.third(self.reg(mask));
                let address = self.access_address(pointer);
                self.push(store.memory(address));
            }
            (Extension::MaskedByteStore, &[values, mask, pointer]) => {
                let store = Maskmovdqu.sized(16).first(self.reg(values));
                let store = store.second(self.reg(mask));
                let input = pin(self.reg(pointer), RDI);
                let store = self.constrained(store, &[input], &[], RegSet::EMPTY);
                self.push(store);
            }
            (Extension::Gather(mnemonic), &[others, pointer, indices, mask, scale]) => {
                let Some(scale @ (1 | 2 | 4 | 8)) = self.number(scale) else {
                    return self.refuse("the scale must be 1, 2, 4 or 8");
                };
                let vectors = [others, indices, mask];
                self.select_gather(call, mnemonic, vectors, pointer, scale.ilog2() as u8);
            }
            (Extension::Strings(mnemonic, flag), [operands @ .., mode]) => {
                let Some(mode) = self.number(*mode) else {
                    return self.refuse("an argument must be a constant");
                };
                self.compare_strings(call, mnemonic, flag, operands, mode as i32);
            }
            _ => self.refuse(WRONG_ARGUMENTS),
        }
    }

    /// Whether each argument of an intrinsic, and its result if it has one, is one register. The
    /// verifier does not know their types.
    pub(super) fn has_plain_signature(&self, call: InstId) -> bool {
        let is_register = |value: &Value| match self.shape_of(*value) {
            Shape::Int(_) => true,
            Shape::Vector(shape) => shape.is_plain() && shape.part_count() == 1,
            _ => false,
        };
        self.f.args(call).iter().all(is_register)
            && (self.f.op(call).ty == Type::VOID || is_register(&call.into()))
    }

    fn size_of_register_for(&self, value: Value) -> u8 {
        self.shape_of(value).kind().bytes()
    }

    /// The three vectors must be in different registers, and the mask is cleared.
    fn select_gather(
        &mut self,
        call: InstId,
        mnemonic: Mnemonic,
        vectors: [Value; 3],
        pointer: Value,
        shift: u8,
    ) {
        let registers @ [to, index, mask] = [13, 14, 15].map(xmm);
        let [own_size, index_size, _] = vectors.map(|it| self.size_of_register_for(it));
        let inputs = [0, 1, 2].map(|it| pin(self.reg(vectors[it]), registers[it]));
        let address = Address {
            index,
            shift,
            ..Address::based_on(self.reg(pointer))
        };
        let gather = mnemonic.sized(own_size.max(index_size));
        let gather = gather.to(to).first(mask).memory(address);
        let result = self.new_value(Kind::vector(own_size));
        let gather = self.constrained(gather, &inputs, &[pin(result, to)], RegSet::only(mask));
        self.push(gather);
        self.define(call, result);
    }

    /// The operands are two strings, each with its length unless it ends in a zero.
    fn compare_strings(
        &mut self,
        call: InstId,
        mnemonic: Mnemonic,
        flag: Option<Condition>,
        operands: &[Value],
        mode: i32,
    ) {
        let mut inputs = Pins::new();
        let [first, second] = match (mnemonic, operands) {
            (Pcmpistri | Pcmpistrm, &[first, second]) => [first, second],
            (Pcmpestri | Pcmpestrm, &[first, first_length, second, second_length]) => {
                inputs.push(pin(self.reg(first_length), RAX));
                inputs.push(pin(self.reg(second_length), RDX));
                [first, second]
            }
            _ => return self.refuse(WRONG_ARGUMENTS),
        };
        let output = match mnemonic {
            Pcmpistrm | Pcmpestrm => pin(self.new_value(Kind::Vector16), XMM0),
            _ => pin(self.new_value(Kind::General), RCX),
        };
        let mut compare = mnemonic.sized(16).immediate(mode);
        compare = compare.first(self.reg(first)).second(self.reg(second));
        let compare = self.constrained(compare, &inputs, &[output], RegSet::EMPTY);
        self.push(compare);
        let result = flag.map_or(output.value, |condition| self.boolean(condition));
        self.define(call, result);
    }
}

pub(super) const WRONG_ARGUMENTS: &str = "the intrinsic has other arguments";
