//! Finds the row of the table that an instruction is.
//!
//! The table does not say which registers and sizes a row allows. So each row of the right name is
//! encoded in each size and with each order of operands that its form can have, and the bytes are
//! decoded again. They are taken only if they decode to just what was written.

use std::sync::LazyLock;

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};
use planish_ir::HashMap;

use super::names::{self, RegisterPart};
use super::operands::Operand;
use super::spelling::{self, Reading};
use super::{Anchored, Dialect, Item, fits};
use crate::machine::{Address, Anchor, FIRST, Inst, Reg, Traits};
use crate::x86::encode::encode;
use crate::x86::features::Features;
use crate::x86::registers::{Condition, FS, GS, RBP, RCX, xmm};
use crate::x86::table::{Family, Form, Mnemonic, SPECS, Spec};

/// The REX prefix that says nothing but that bytes 4 to 7 are not the high ones.
const EMPTY_REX: u8 = 0x40;

/// What one name means in one row.
#[derive(Clone, Copy)]
pub(super) struct Variant {
    pub(super) spec: &'static Spec,
    /// For [`Inst::condition`].
    condition: u8,
    pub(super) features: Features,
}

/// By the decoder's name.
pub(super) static VARIANTS: LazyLock<HashMap<String, Vec<Variant>>> = LazyLock::new(|| {
    let mut variants: HashMap<String, Vec<Variant>> = HashMap::default();
    for spec in SPECS.iter().filter(|spec| spec.form != Form::Pseudo) {
        for (name, variant) in variants_of(spec) {
            variants.entry(name).or_default().push(variant);
        }
    }
    variants
});

pub(crate) fn is_known(mnemonic: iced_x86::Mnemonic) -> bool {
    VARIANTS.contains_key(&format!("{mnemonic:?}").to_ascii_lowercase())
}

fn variants_of(spec: &'static Spec) -> Vec<(String, Variant)> {
    let stem = spec.name.split('_').next().unwrap_or(spec.name);
    let variant = |condition| Variant {
        spec,
        condition,
        features: Features::all(),
    };
    if spec.name.ends_with("_repeated") {
        return vec![(format!("rep {stem}"), variant(0))];
    }
    if spec.has_condition {
        let name = |code| format!("{stem}{}", names::name_of_condition(Condition(code)));
        return (0..16).map(|code| (name(code), variant(code))).collect();
    }
    if spec.form == Form::Fused {
        let (operation, lanes) = stem.split_at(stem.len() - 2);
        let named = |(order, code)| (format!("{operation}{order}{lanes}"), variant(code));
        return [(132, 0), (213, 0x10), (231, 0x20)].map(named).into();
    }
    if matches!(spec.family, Family::Float | Family::Packed) && !stem.starts_with('v') {
        let legacy = Variant {
            features: Features::all() - Features::AVX,
            ..variant(0)
        };
        return vec![(stem.into(), legacy), (format!("v{stem}"), variant(0))];
    }
    vec![(stem.into(), variant(0))]
}

/// The field of an [`Inst`] that an operand goes to.
#[derive(Clone, Copy)]
pub(super) enum Role {
    /// Also the first operand, unless another is that.
    Result,
    First,
    Second,
    Third,
}

/// Without an immediate, or an operand that must be in one particular register.
pub(super) fn orders_of(form: Form) -> &'static [&'static [Role]] {
    use Role::*;
    match form {
        Form::Pseudo => &[],
        Form::Bare | Form::Stacked => &[&[]],
        Form::Unary | Form::Derive => &[&[Result, Second]],
        Form::Merging | Form::Binary | Form::Fused => &[
            &[Result, Second],
            &[Second, Result],
            &[Result, First, Second],
            &[Result, Second, First],
        ],
        Form::Update => &[&[Second], &[Result, First]],
        Form::Short => &[&[First]],
        Form::Extract | Form::Funnel => &[&[Second, First]],
        Form::Arithmetic => &[&[Second, First], &[Result, Second], &[Second]],
        Form::Single => &[&[Second]],
        Form::Pair => &[&[Second, First], &[First, Second], &[Second, Third, First]],
        Form::Blend => &[&[Result, First, Second, Third]],
    }
}

/// An encoding that decodes to what was written.
pub(super) struct Match {
    inst: Inst,
    features: Features,
    bytes: Vec<u8>,
    pub(super) memory_size: usize,
}

pub(super) fn find(mnemonic: &str, operands: &[Operand], dialect: Dialect) -> Result<Item, String> {
    let mut is_known = false;
    for reading in spelling::readings(mnemonic, operands, dialect) {
        let Some(variants) = VARIANTS.get(&reading.name) else {
            continue;
        };
        is_known = true;
        let mut matches = variants.iter().flat_map(|it| it.matches(&reading));
        let Some(first) = matches.next() else {
            continue;
        };
        let has_memory = operands.iter().any(|it| matches!(it, Operand::Memory(..)));
        if has_memory && matches.any(|other| other.memory_size != first.memory_size) {
            return Err("the size of the operand is not stated".into());
        }
        return first.into_item();
    }
    Err(if is_known {
        format!("'{mnemonic}' is not supported with these operands")
    } else {
        format!("the instruction '{mnemonic}' is not supported")
    })
}

impl Match {
    fn into_item(self) -> Result<Item, String> {
        use Mnemonic::{Add, CallIndirect, JmpIndirect, Mov};
        let Match { inst, features, .. } = self;
        // The linker rewrites what reads its tables, and knows only a few instructions.
        let is_linkable = match (inst.anchor(), Mnemonic::of(&inst)) {
            (Anchor::None, _) => return Ok(Item::Bytes(self.bytes)),
            (Anchor::TableEntry(_), Mov | CallIndirect | JmpIndirect) => inst.size == 8,
            (Anchor::ThreadOffsetEntry(_), Mov | Add) => inst.size == 8 && inst.result.is_some(),
            (Anchor::TableEntry(_) | Anchor::ThreadOffsetEntry(_), _) => false,
            _ => true,
        };
        if !is_linkable {
            return Err("this instruction cannot read an entry of the linker's table".into());
        }
        Ok(Item::Anchored(Anchored { inst, features }))
    }
}

impl Variant {
    pub(super) fn sizes(&self) -> &'static [u8] {
        match self.spec.family {
            Family::General if self.spec.has_byte_form => &[4, 8, 2, 1],
            Family::General => &[4, 8, 2],
            Family::Bits => &[4, 8],
            Family::Fixed | Family::Pseudo => &[8],
            _ if self.spec.uses_vex(self.features) => &[16, 32],
            _ => &[16],
        }
    }

    fn matches(&self, reading: &Reading) -> Vec<Match> {
        let mut matches = Vec::new();
        for &size in self.sizes() {
            for order in orders_of(self.spec.form) {
                matches.extend(self.attempt(reading, order, size));
            }
        }
        matches
    }

    pub(super) fn attempt(&self, reading: &Reading, order: &[Role], size: u8) -> Option<Match> {
        self.confirm(self.propose(&reading.operands, order, size)?, reading)
    }

    fn propose(&self, mut operands: &[Operand], order: &[Role], size: u8) -> Option<Inst> {
        let mut inst = self.spec.mnemonic.sized(size);
        inst.condition = self.condition;
        if let [rest @ .., Operand::Immediate(number)] = operands {
            inst = inst.immediate(*number as i32);
            operands = rest;
        }
        if self.spec.pinned == RCX {
            operands.split_off_last()?;
        }
        match self.spec.form {
            Form::Bare => return Some(inst),
            Form::Stacked => {
                inst.condition = stack_position(operands)?;
                return Some(inst);
            }
            _ if operands.len() != order.len() => return None,
            // The memory operand of a comparison is on the left only if they are swapped.
            Form::Arithmetic if matches!(order, [Role::Second, _]) => {
                inst.traits |= Traits::SWAPPED
            }
            _ => {}
        }
        for (operand, role) in operands.iter().zip(order) {
            let register = match (*operand, role) {
                (Operand::Memory(address, _), Role::Second) => {
                    inst = inst.memory(address);
                    continue;
                }
                (Operand::Register(part), _) => encoded_as(part),
                _ => return None,
            };
            inst = match role {
                Role::Result if inst.uses[FIRST].is_none() => inst.to(register).first(register),
                Role::Result => inst.to(register),
                Role::First => inst.first(register),
                Role::Second => inst.second(register),
                Role::Third => inst.third(register),
            };
        }
        Some(inst)
    }

    fn confirm(&self, inst: Inst, reading: &Reading) -> Option<Match> {
        let is_anchored = inst.anchor() != Anchor::None;
        let trial = if is_anchored {
            inst.memory(without_anchor(inst.address()))
        } else {
            inst
        };
        let mut bytes = Vec::new();
        encode(&trial, self.features, &mut bytes);
        let is_high = |it: &Operand| matches!(it, Operand::Register(part) if part.is_high);
        if !is_anchored && reading.operands.iter().any(is_high) {
            bytes.remove(bytes.iter().position(|&byte| byte == EMPTY_REX)?);
        }
        let decoded = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
        let is_same = !decoded.is_invalid()
            && decoded.len() == bytes.len()
            && self.has_operands(&decoded, &reading.operands)
            && self.has_size(&inst, &decoded, reading)
            && name_of(&decoded) == reading.name;
        is_same.then(|| Match {
            inst,
            features: self.features,
            bytes,
            memory_size: decoded.memory_size().size(),
        })
    }

    fn has_operands(&self, decoded: &Instruction, operands: &[Operand]) -> bool {
        match (self.spec.form, operands) {
            // The others are implied.
            (Form::Bare, []) => !decoded
                .op_kinds()
                .any(|kind| immediate_size(kind).is_some()),
            (Form::Stacked, [] | [_]) => true,
            _ => {
                // The memory of `maskmovdqu` is not written out.
                let first = u32::from(decoded.op0_kind() == OpKind::MemorySegRDI);
                let positions = first..decoded.op_count();
                positions.len() == operands.len()
                    && positions
                        .zip(operands)
                        .all(|(at, &it)| is_operand(decoded, at, it))
            }
        }
    }

    /// Whether it has the size that a suffix gives.
    fn has_size(&self, inst: &Inst, decoded: &Instruction, reading: &Reading) -> bool {
        let Some(size) = reading.size else {
            return true;
        };
        if matches!(self.spec.family, Family::General | Family::Bits) {
            return inst.size == size;
        }
        let general_size = reading.operands.iter().find_map(|operand| match operand {
            Operand::Register(part) if part.size <= 8 => Some(part.size),
            _ => None,
        });
        match general_size {
            Some(own) => own == size,
            None if inst.has(Traits::MEMORY) => decoded.memory_size().size() == size.into(),
            None => size == inst.size,
        }
    }
}

fn name_of(decoded: &Instruction) -> String {
    let prefix = if decoded.has_rep_prefix() { "rep " } else { "" };
    format!("{prefix}{:?}", decoded.mnemonic()).to_ascii_lowercase()
}

/// The register that an instruction of the x87 names besides the top of the stack.
fn stack_position(operands: &[Operand]) -> Option<u8> {
    match *operands {
        [] => Some(1),
        [Operand::Stacked(only)] => Some(only),
        [Operand::Stacked(first), Operand::Stacked(second)] => Some(first.max(second)),
        _ => None,
    }
}

/// A high byte has the number of another register, in an instruction without a REX prefix.
fn encoded_as(part: RegisterPart) -> Reg {
    if part.is_high {
        Reg::physical(part.register.number() as u32 + 4)
    } else {
        part.register
    }
}

/// An address that the same instructions can have.
fn without_anchor(mut address: Address) -> Address {
    if address.anchor.is_on_stack() {
        address.base = RBP;
    }
    address.anchor = Anchor::None;
    address
}

fn part_of(register: Register) -> Option<RegisterPart> {
    if register.is_xmm() || register.is_ymm() {
        let size = register.size() as u8;
        return Some(RegisterPart::low(xmm(register.number() as u32), size));
    }
    register.is_gpr().then(|| RegisterPart {
        register: Reg::physical(register.full_register().number() as u32),
        size: register.size() as u8,
        is_high: (Register::AH..=Register::BH).contains(&register),
    })
}

/// The bytes that an immediate is extended to.
fn immediate_size(kind: OpKind) -> Option<usize> {
    match kind {
        OpKind::Immediate8 => Some(1),
        OpKind::Immediate16 | OpKind::Immediate8to16 => Some(2),
        OpKind::Immediate32 | OpKind::Immediate8to32 => Some(4),
        OpKind::Immediate8to64 | OpKind::Immediate32to64 => Some(8),
        _ => None,
    }
}

fn is_operand(decoded: &Instruction, position: u32, operand: Operand) -> bool {
    let kind = decoded.op_kind(position);
    let register = decoded.op_register(position);
    match operand {
        Operand::Register(part) => kind == OpKind::Register && part_of(register) == Some(part),
        Operand::Stacked(depth) => register.is_st() && register.number() == depth.into(),
        Operand::Immediate(number) => immediate_size(kind).is_some_and(|size| {
            let own = decoded.immediate(position).to_le_bytes();
            fits(number, size) && own[..size] == number.to_le_bytes()[..size]
        }),
        Operand::Memory(address, stated) => {
            let size = decoded.memory_size().size();
            kind == OpKind::Memory
                && address_of(decoded) == Some(without_anchor(address))
                && stated.is_none_or(|stated| size == stated.into() || size == 0)
        }
    }
}

fn address_of(decoded: &Instruction) -> Option<Address> {
    let whole = |register: Register| match register {
        Register::None => Some(Reg::NONE),
        _ => Some(part_of(register).filter(|part| part.size >= 8)?.register),
    };
    Some(Address {
        anchor: Anchor::None,
        base: whole(decoded.memory_base())?,
        index: whole(decoded.memory_index())?,
        offset: decoded.memory_displacement64() as i32,
        shift: decoded.memory_index_scale().ilog2() as u8,
        segment: match decoded.segment_prefix() {
            Register::FS => FS,
            Register::GS => GS,
            _ => 0,
        },
    })
}
