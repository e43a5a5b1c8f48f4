//! Attributes and calling conventions.

use std::io::Write;

use planish_ir::keyword::Names;
use planish_ir::{
    AllocKind, Attr, AttrSet, CallingConv, Captured, Captures, FpClass, MemoryEffects,
    MemoryRegion, ModRef, RetiredAttr, Type,
};

use super::buffer::Buffer;
use super::{Printer, separated};

impl Printer<'_> {
    /// The attributes of a parameter, an argument or a result, each with a space before it.
    #[inline]
    pub(super) fn value_attributes(&self, out: &mut Vec<u8>, set: AttrSet) {
        if set != AttrSet::EMPTY && !self.allowance.is_exceeded(out.len()) {
            self.attr_sets.put(out, set.index(), |out| {
                self.keyword_attributes(out, set, false);
                self.string_attributes(out, set);
            });
        }
    }

    /// ` #N`, unless the set is empty.
    #[inline]
    pub(super) fn group_reference(&self, out: &mut Vec<u8>, set: AttrSet) {
        if set != AttrSet::EMPTY {
            out.put(" #");
            out.put_unsigned(self.numbering.group_numbers[set.index()].into());
        }
    }

    pub(super) fn string_attributes(&self, out: &mut Vec<u8>, set: AttrSet) {
        for &(key, value) in self.module.attrs(set).strings() {
            out.push(b' ');
            out.put_quoted(self.module.text(key));
            if !self.module.text(value).is_empty() {
                out.push(b'=');
                out.put_quoted(self.module.text(value));
            }
        }
    }

    pub(super) fn keyword_attributes(&self, out: &mut Vec<u8>, set: AttrSet, in_group: bool) {
        for (kind, value) in self.module.attrs(set).iter() {
            if let Some(retired) = RetiredAttr::respell(self.release, kind, value) {
                retired
                    .iter()
                    .flat_map(|retired| [" ", retired.name()])
                    .for_each(|text| out.put(text));
                continue;
            }
            out.push(b' ');
            out.put(kind.name());
            match kind {
                Attr::Align | Attr::AlignStack if in_group => _ = write!(out, "={value}"),
                Attr::Align => _ = write!(out, " {value}"),
                _ if !kind.has_value_in(self.release) || (kind, value) == (Attr::UwTable, 2) => {}
                _ => {
                    out.push(b'(');
                    self.attribute_arguments(out, set, kind, value);
                    out.push(b')');
                }
            }
        }
    }

    fn attribute_arguments(&self, out: &mut Vec<u8>, set: AttrSet, kind: Attr, value: u64) {
        let (module, high, low) = (self.module, value >> 32, value as u32);
        match kind {
            _ if kind.has_type() => self.ty(out, Type::from_bits(low)),
            Attr::UwTable => out.put("sync"),
            Attr::AllocSize if low == u32::MAX => out.put_unsigned(high),
            Attr::AllocSize | Attr::VscaleRange => _ = write!(out, "{high},{low}"),
            Attr::AllocKind => {
                let names: Vec<_> = AllocKind::NAMES
                    .iter()
                    .enumerate()
                    .filter(|name| value >> name.0 & 1 != 0)
                    .map(|name| *name.1)
                    .collect();
                out.put_quoted(names.join(",").as_bytes());
            }
            Attr::NoFpClass => _ = put_bit_names(out, " ", "", &FpClass::NAMES, low),
            Attr::Captures => put_captures(out, Captures::from_bits(value)),
            Attr::Memory => put_memory(out, MemoryEffects(value as u16)),
            Attr::Range => {
                let (lower, upper) = module.attrs(set).range().expect("a range");
                self.ty(out, module.constant_type(lower));
                let [lower, upper] =
                    [lower, upper].map(|bound| module.as_big_int(bound).unwrap_or_default());
                _ = write!(out, " {lower}, {upper}");
            }
            Attr::Initializes => separated(
                out,
                ", ",
                module.attrs(set).initializes(module),
                |out, (start, end)| _ = write!(out, "({start}, {end})"),
            ),
            _ => out.put_unsigned(value),
        }
    }
}

/// The name of each set of bits in `names` that is wholly in `bits`. Gives the bits that are left.
pub(super) fn put_bit_names(
    out: &mut Vec<u8>,
    separator: &str,
    prefix: &str,
    names: &Names,
    mut bits: u32,
) -> u32 {
    let take = |&&(members, _): &&(u32, &str)| {
        let present = members != 0 && bits & members == members;
        bits &= if present { !members } else { u32::MAX };
        present
    };
    separated(out, separator, names.0.iter().filter(take), |out, name| {
        [prefix, name.1].into_iter().for_each(|text| out.put(text))
    });
    bits
}

fn put_captures(out: &mut Vec<u8>, captures: Captures) {
    let put = |out: &mut Vec<u8>, captured: Captured| match captured.bits() {
        0 => out.put("none"),
        bits => _ = put_bit_names(out, ", ", "", &Captured::NAMES, bits.into()),
    };
    let differ = captures.by_return != captures.otherwise;
    if !differ || !captures.otherwise.is_empty() {
        put(out, captures.otherwise);
        out.put(if differ { ", " } else { "" });
    }
    if differ {
        out.put("ret: ");
        put(out, captures.by_return);
    }
}

fn put_memory(out: &mut Vec<u8>, effects: MemoryEffects) {
    let default = effects.on(MemoryRegion::Other);
    let shown =
        (default != ModRef::None || effects == MemoryEffects::NONE).then_some(MemoryRegion::Other);
    let exceptions = MemoryRegion::ALL
        .into_iter()
        .filter(|&region| effects.on(region) != default);
    separated(
        out,
        ", ",
        shown.into_iter().chain(exceptions),
        |out, region| {
            if region != MemoryRegion::Other {
                out.put(region.name());
                out.put(": ");
            }
            out.put(effects.on(region).name());
        },
    );
}

/// With a space before it, unless it is the default.
#[inline]
pub(super) fn put_convention(out: &mut Vec<u8>, convention: CallingConv) {
    if convention == CallingConv::C {
        return;
    }
    out.push(b' ');
    match (
        CallingConv::NAMES.name(convention.0.into()),
        convention.0.wrapping_sub(CallingConv::RISCV_VLS.0),
    ) {
        (Some(name), _) => out.put(name),
        (None, doublings @ ..12) => _ = write!(out, "riscv_vls_cc({})", 32 << doublings),
        _ => _ = write!(out, "cc{}", convention.0),
    }
}
