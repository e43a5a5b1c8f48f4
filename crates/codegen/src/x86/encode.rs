//! Writes the bytes of one instruction whose operands are physical.
//!
//! The caller has put a tied operand in the register of the result, and has turned an address in the
//! frame into one that is based on a register.

use planish_ir::GlobalId;

use super::features::Features;
use super::registers::{RAX, RBP, RSP};
use super::table::{Family, Form, Immediate, Mnemonic, Spec};
use crate::buffer::Branches;
use crate::code::{Relaxation, RelocationKind};
use crate::machine::{Address, Anchor, FIRST, Inst, Reg, SECOND, THIRD, Traits};

/// The 32 bits of an address that the linker, or the end of the function, must fill in.
#[derive(Clone, Copy)]
pub(crate) struct Hole {
    /// How many bytes of the instruction come after it.
    pub(crate) bytes_after: u32,
    /// Whether it counts from the end of the instruction, and not from zero.
    pub(crate) is_relative: bool,
    pub(crate) has_rex: bool,
}

impl Hole {
    /// From its first byte to the end of the instruction.
    pub(crate) fn distance_to_end(self) -> u32 {
        4 + self.bytes_after
    }

    /// How it is filled with an address.
    pub(crate) fn address_kind(self) -> RelocationKind {
        if self.is_relative {
            RelocationKind::Relative(4)
        } else {
            RelocationKind::AbsoluteSigned32
        }
    }

    /// How it is filled, if the anchor is a global or something about one.
    pub(crate) fn reference_to_global(self, anchor: Anchor) -> Option<(RelocationKind, GlobalId)> {
        let relaxation = if self.has_rex {
            Relaxation::Prefixed
        } else {
            Relaxation::Plain
        };
        match anchor {
            Anchor::Global(id) => Some((self.address_kind(), id)),
            Anchor::TableEntry(id) => Some((RelocationKind::TableEntry(relaxation), id)),
            Anchor::ThreadOffset(id) => Some((RelocationKind::ThreadOffset, id)),
            Anchor::ThreadOffsetEntry(id) => Some((RelocationKind::ThreadOffsetEntry, id)),
            _ => None,
        }
    }

    pub(crate) fn addend(self, inst: &Inst) -> i32 {
        let offset = inst.address().offset;
        if self.is_relative {
            offset - self.distance_to_end() as i32
        } else {
            offset
        }
    }
}

/// The operand of the field that can name memory.
#[derive(Clone, Copy)]
enum Target {
    Register(Reg),
    Memory(Address),
    /// The register is added to the opcode.
    InOpcode(Reg),
    Nothing,
}

struct Fields {
    opcode: u8,
    /// A register's number, or an extension of the opcode.
    register: u8,
    /// Whether `register` names one.
    has_register: bool,
    /// The register that VEX adds.
    extra: Reg,
    target: Target,
    immediate_bytes: u8,
    immediate: i32,
}

#[inline]
fn number(register: Reg) -> u8 {
    if register.is_physical() {
        register.number() as u8 & 15
    } else {
        0
    }
}

#[inline]
fn second_operand(inst: &Inst) -> Target {
    if inst.has(Traits::MEMORY) {
        Target::Memory(inst.address())
    } else {
        Target::Register(inst.uses[SECOND])
    }
}

impl Fields {
    #[inline]
    fn of(inst: &Inst, spec: &Spec) -> Fields {
        let [first, second, _, third] = inst.uses;
        let result = inst.result;
        let result_or_memory = if result.is_some() {
            Target::Register(result)
        } else {
            second_operand(inst)
        };
        let (register, extra, target) = match spec.form {
            Form::Bare | Form::Stacked | Form::Pseudo => (Reg::NONE, Reg::NONE, Target::Nothing),
            Form::Unary => (result, Reg::NONE, second_operand(inst)),
            Form::Merging | Form::Binary | Form::Blend | Form::Fused => {
                (result, first, second_operand(inst))
            }
            Form::Derive => (Reg::NONE, result, second_operand(inst)),
            Form::Update if result.is_none() => (Reg::NONE, Reg::NONE, second_operand(inst)),
            Form::Update => (Reg::NONE, result, Target::Register(first)),
            Form::Short => (Reg::NONE, Reg::NONE, Target::InOpcode(first)),
            Form::Extract => (first, Reg::NONE, result_or_memory),
            Form::Funnel if result.is_none() => (first, Reg::NONE, second_operand(inst)),
            Form::Funnel => (second, Reg::NONE, Target::Register(result)),
            Form::Single => (Reg::NONE, Reg::NONE, second_operand(inst)),
            Form::Pair => (first, third, second_operand(inst)),
            Form::Arithmetic if inst.has(Traits::IMMEDIATE) => {
                (Reg::NONE, Reg::NONE, result_or_memory)
            }
            Form::Arithmetic => (inst.uses[FIRST], Reg::NONE, second_operand(inst)),
        };
        let mut fields = Fields {
            opcode: spec.opcode,
            register: if register.is_some() {
                number(register)
            } else {
                spec.extension
            },
            has_register: register.is_some(),
            extra,
            target,
            immediate_bytes: match spec.immediate {
                Immediate::None => 0,
                Immediate::Byte => 1,
                Immediate::Sized => inst.size.min(4),
            },
            immediate: inst.immediate,
        };
        fields.adjust(inst, spec);
        fields
    }

    /// Chooses among the opcodes that one row of the table stands for.
    #[inline]
    fn adjust(&mut self, inst: &Inst, spec: &Spec) {
        let is_short = i8::try_from(inst.immediate).is_ok() && inst.size > 1;
        // These two have forms for the accumulator, which need no byte to name it.
        let is_on_accumulator = matches!(self.target, Target::Register(RAX));
        match spec.form {
            Form::Single if is_on_accumulator && spec.mnemonic == Mnemonic::TestImm => {
                self.opcode = 0xa9;
                self.target = Target::InOpcode(RAX);
            }
            Form::Arithmetic if is_on_accumulator && !is_short && inst.has(Traits::IMMEDIATE) => {
                self.opcode = 8 * spec.extension + 5;
                self.target = Target::InOpcode(RAX);
                self.immediate_bytes = inst.size.min(4);
            }
            Form::Arithmetic if inst.has(Traits::IMMEDIATE) => {
                self.opcode = if is_short { 0x83 } else { 0x81 };
                self.immediate_bytes = if is_short { 1 } else { inst.size.min(4) };
            }
            Form::Arithmetic => {
                let compares = spec.mnemonic == Mnemonic::Cmp && !inst.has(Traits::SWAPPED);
                let register_is_left = inst.result.is_some() || compares;
                self.opcode = 8 * spec.extension + if register_is_left { 3 } else { 1 };
            }
            Form::Unary if spec.mnemonic == Mnemonic::ImulImm && is_short => {
                self.opcode = 0x6b;
                self.immediate_bytes = 1;
            }
            Form::Update if spec.opcode == 0xc1 && inst.immediate == 1 => {
                self.opcode = 0xd1;
                self.immediate_bytes = 0;
            }
            Form::Blend => {
                self.immediate = i32::from(number(inst.uses[THIRD])) << 4;
                self.immediate_bytes = 1;
            }
            Form::Stacked => self.register += inst.condition,
            // The emitter has put the order of the operands there.
            Form::Fused => self.opcode += inst.condition,
            _ => {}
        }
        if spec.has_condition {
            self.opcode += inst.condition;
        }
        if spec.has_byte_form && inst.size == 1 {
            self.opcode -= 1;
        }
    }

    /// The top bits of the three register numbers: R, X and B.
    #[inline]
    fn high_bits(&self) -> u8 {
        let (index, base) = match self.target {
            Target::Register(register) | Target::InOpcode(register) => (0, number(register)),
            Target::Memory(address) => (number(address.index), number(address.base)),
            Target::Nothing => return 0,
        };
        (self.register >> 3) << 2 | (index >> 3) << 1 | base >> 3
    }

    /// Without a REX prefix, the bytes numbered 4 to 7 are the second bytes of other registers.
    #[inline]
    fn names_new_byte(&self, inst: &Inst, spec: &Spec) -> bool {
        let is_byte_operation = spec.has_byte_form && inst.size == 1;
        let in_target = matches!(self.target, Target::Register(register) if number(register) >= 4);
        (in_target && (is_byte_operation || spec.reads_byte))
            || (is_byte_operation && self.has_register && self.register >= 4)
    }
}

/// Gives the hole, if the address has an anchor.
#[inline]
pub(crate) fn encode(inst: &Inst, features: Features, bytes: &mut Vec<u8>) -> Option<Hole> {
    let spec = Spec::of(inst);
    debug_assert!(spec.form != Form::Pseudo, "{} is no instruction", spec.name);
    debug_assert!(
        features.contains(spec.feature),
        "{} is not there",
        spec.name
    );
    let fields = Fields::of(inst, spec);
    bytes.reserve(16);
    if inst.has(Traits::ATOMIC) {
        bytes.push(0xf0);
    }
    if let Target::Memory(Address {
        segment: segment @ 1..,
        ..
    }) = fields.target
    {
        bytes.push(segment);
    }
    let is_sized = matches!(spec.family, Family::General | Family::Bits);
    let is_wide = spec.is_wide || (is_sized && inst.size == 8);
    let mut has_rex = false;
    if spec.uses_vex(features) {
        write_vex(spec, &fields, is_wide, inst.size == 32, bytes);
    } else {
        if is_sized && inst.size == 2 {
            bytes.push(0x66);
        }
        if spec.prefix != 0 {
            bytes.push(spec.prefix);
        }
        let rex = u8::from(is_wide) << 3 | fields.high_bits();
        has_rex = rex != 0 || fields.names_new_byte(inst, spec);
        if has_rex {
            bytes.push(0x40 | rex);
        }
        match spec.map {
            0 => {}
            1 => bytes.push(0x0f),
            2 => bytes.extend([0x0f, 0x38]),
            _ => bytes.extend([0x0f, 0x3a]),
        }
    }
    let mut is_relative = None;
    match fields.target {
        Target::Nothing if spec.extension != 0 => bytes.extend([fields.opcode, fields.register]),
        Target::Nothing => bytes.push(fields.opcode),
        Target::InOpcode(register) => bytes.push(fields.opcode + (number(register) & 7)),
        Target::Register(register) => {
            bytes.extend([fields.opcode, mod_rm(3, fields.register, number(register))]);
        }
        Target::Memory(address) => {
            bytes.push(fields.opcode);
            is_relative = write_address(fields.register, &address, bytes);
        }
    }
    match fields.immediate_bytes {
        0 => {}
        1 => bytes.push(fields.immediate as u8),
        2 => bytes.extend((fields.immediate as u16).to_le_bytes()),
        _ => bytes.extend(fields.immediate.to_le_bytes()),
    }
    is_relative.map(|is_relative| Hole {
        bytes_after: fields.immediate_bytes.into(),
        is_relative,
        has_rex,
    })
}

fn write_vex(spec: &Spec, fields: &Fields, is_wide: bool, is_long: bool, bytes: &mut Vec<u8>) {
    let prefix = match spec.prefix {
        0x66 => 1,
        0xf3 => 2,
        0xf2 => 3,
        _ => 0,
    };
    let last = (!number(fields.extra) & 15) << 3 | u8::from(is_long) << 2 | prefix;
    let inverted = !fields.high_bits() << 5;
    if spec.map == 1 && !is_wide && fields.high_bits() & 3 == 0 {
        bytes.extend([0xc5, inverted & 0x80 | last]);
    } else {
        bytes.extend([0xc4, inverted | spec.map, u8::from(is_wide) << 7 | last]);
    }
}

/// Also the form of the byte with scale, index and base.
#[inline]
fn mod_rm(mode: u8, register: u8, target: u8) -> u8 {
    mode << 6 | (register & 7) << 3 | target & 7
}

/// If the address has an anchor, its last four bytes are a hole. Gives whether that is relative.
#[inline]
fn write_address(register: u8, address: &Address, bytes: &mut Vec<u8>) -> Option<bool> {
    // In place of a base, these mean that a byte with scale and index follows, and that none is.
    let (indexed, absent) = (number(RSP), number(RBP));
    let has_anchor = address.anchor != Anchor::None;
    let is_absolute = matches!(address.anchor, Anchor::None | Anchor::ThreadOffset(_));
    let offset = if has_anchor { 0 } else { address.offset };
    let index = if address.index.is_some() {
        number(address.index)
    } else {
        indexed
    };
    if address.base.is_none() {
        let is_relative = address.index.is_none() && !is_absolute;
        if is_relative {
            bytes.push(mod_rm(0, register, absent));
        } else {
            bytes.extend([
                mod_rm(0, register, indexed),
                mod_rm(address.shift, index, absent),
            ]);
        }
        bytes.extend(offset.to_le_bytes());
        return has_anchor.then_some(is_relative);
    }
    let base = number(address.base) & 7;
    let mode = match offset {
        _ if has_anchor => 2,
        0 if base != absent => 0,
        -128..128 => 1,
        _ => 2,
    };
    if address.index.is_some() || base == indexed {
        bytes.extend([
            mod_rm(mode, register, indexed),
            mod_rm(address.shift, index, base),
        ]);
    } else {
        bytes.push(mod_rm(mode, register, base));
    }
    match mode {
        0 => {}
        1 => bytes.push(offset as u8),
        _ => bytes.extend(offset.to_le_bytes()),
    }
    has_anchor.then_some(false)
}

/// Sets a general register to a number, in the shortest way that keeps the flags.
pub(crate) fn encode_constant(register: Reg, value: i64, bytes: &mut Vec<u8>) {
    let own = number(register);
    if let Ok(value) = u32::try_from(value) {
        if own >= 8 {
            bytes.push(0x41);
        }
        bytes.push(0xb8 + (own & 7));
        bytes.extend(value.to_le_bytes());
    } else if let Ok(value) = i32::try_from(value) {
        bytes.extend([0x48 | own >> 3, 0xc7, mod_rm(3, 0, own)]);
        bytes.extend(value.to_le_bytes());
    } else {
        bytes.extend([0x48 | own >> 3, 0xb8 + (own & 7)]);
        bytes.extend(value.to_le_bytes());
    }
}

/// Each is followed by four bytes of distance.
pub(crate) const CALL: u8 = 0xe8;
pub(crate) const JUMP: u8 = 0xe9;
pub(crate) const RETURN: u8 = 0xc3;

pub(crate) struct X86Branches;

impl Branches for X86Branches {
    const SHORT_REACH: i64 = 127;

    #[inline]
    fn size(condition: Option<u8>, is_long: bool) -> u32 {
        match condition {
            _ if !is_long => 2,
            None => 5,
            Some(_) => 6,
        }
    }

    #[inline]
    fn write(condition: Option<u8>, is_long: bool, distance: i32, bytes: &mut Vec<u8>) {
        if !is_long {
            return bytes.extend([condition.map_or(0xeb, |code| 0x70 + code), distance as u8]);
        }
        match condition {
            None => bytes.push(JUMP),
            Some(code) => bytes.extend([0x0f, 0x80 + code]),
        }
        bytes.extend(distance.to_le_bytes());
    }

    /// The forms that Intel's manual recommends.
    fn pad(mut count: u32, bytes: &mut Vec<u8>) {
        const NOPS: [&[u8]; 10] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
            &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while count > 0 {
            let length = count.min(NOPS.len() as u32);
            bytes.extend(NOPS[length as usize - 1]);
            count -= length;
        }
    }
}
