//! Constants.

use std::io::Write;

use planish_fold::float::Float;
use planish_ir::{
    ConstExpr, Constant, EntityRef, Flags, FloatKind, GlobalId, Op, Opcode, Type, Value, ValueKind,
    limits,
};
use rustc_apfloat::Float as _;
use rustc_apfloat::ieee::Double;

use super::buffer::Buffer;
use super::types::put_braced;
use super::{Printer, separated};
use crate::spelling::{self, FlagWord};

impl Printer<'_> {
    pub(super) fn typed_constant(&self, out: &mut Vec<u8>, value: Value) {
        self.ty(out, self.module.constant_type(value));
        out.push(b' ');
        self.constant(out, value);
    }

    #[inline]
    /// The last operand of a shuffle, which LLVM never writes as a `splat`.
    pub(super) fn mask(&self, out: &mut Vec<u8>, mask: Value) {
        out.put(", ");
        let is_splat = matches!(self.module.as_constant(mask), Some(Constant::Splat(_)));
        match is_splat.then(|| self.module.members(mask)).flatten() {
            Some(lanes) => {
                self.ty(out, self.module.constant_type(mask));
                self.constant_list(out, " <", lanes, ">");
            }
            None => self.typed_constant(out, mask),
        }
    }

    pub(super) fn global_name(&self, out: &mut Vec<u8>, id: GlobalId) {
        if self.allowance.is_exceeded(out.len()) {
            return;
        }
        self.globals.put(out, id.index(), |out| {
            out.push(b'@');
            match self.numbering.global_numbers.get(&id) {
                Some(&number) => out.put_unsigned(number.into()),
                None => out.put_name(self.module.global_name(id)),
            }
        });
    }

    pub(super) fn constant(&self, out: &mut Vec<u8>, value: Value) {
        match value.kind() {
            _ if value == Value::TRUE => out.put("true"),
            _ if value == Value::FALSE => out.put("false"),
            ValueKind::SmallInt(_) => {
                out.put_signed(value.as_small_int().unwrap_or_default().into())
            }
            ValueKind::Global(id) => self.global_name(out, id),
            ValueKind::Zero(ty) if self.module.as_typed_pointer(ty).is_some() => out.put("null"),
            ValueKind::Zero(Type::TOKEN) => out.put("none"),
            ValueKind::Zero(_) => out.put("zeroinitializer"),
            ValueKind::Poison(_) if self.release.has_poison() => out.put("poison"),
            ValueKind::Undef(_) | ValueKind::Poison(_) => out.put("undef"),
            _ => self.interned_constant(
                out,
                value,
                self.module.as_constant(value).expect("a constant"),
            ),
        }
    }

    fn interned_constant(&self, out: &mut Vec<u8>, value: Value, constant: &Constant) {
        if self.allowance.is_exceeded(out.len()) {
            return;
        }
        let (module, ty) = (self.module, self.module.constant_type(value));
        let mut prefixed = |prefix: &str, operand: Value| {
            out.put(prefix);
            self.constant(out, operand);
        };
        match constant {
            Constant::Int(_) => out.put(
                itoa::Buffer::new().format(module.as_int(value).map_or(0, |int| int.signed())),
            ),
            Constant::WideInt(wide) => _ = write!(out, "{wide}"),
            &Constant::Float(bits) => put_float(
                out,
                Float {
                    kind: ty.float_kind().expect("a float type"),
                    bits,
                },
            ),
            Constant::Bytes(bytes) => {
                out.push(b'c');
                out.put_quoted(bytes);
            }
            Constant::Aggregate(members) => match module.as_struct(ty) {
                Some(body) => put_braced(out, body.packed, members, |out, &member| {
                    self.typed_constant(out, member)
                }),
                None if ty.is_array() => self.constant_list(out, "[", members.iter().copied(), "]"),
                None => self.constant_list(out, "<", members.iter().copied(), ">"),
            },
            &Constant::Splat(lane) => {
                match module.fixed_lanes(ty).filter(|&lanes| {
                    !module.is_number(lane) && u64::from(lanes) <= limits::EXPANDED_ELEMENTS
                }) {
                    Some(lanes) => self.constant_list(out, "<", (0..lanes).map(|_| lane), ">"),
                    None => self.constant_list(out, "splat (", [lane], ")"),
                }
            }
            Constant::Expr(expr) => self.expression(out, expr),
            &Constant::BlockAddress { function, slot } => {
                self.block_address(out, function, slot, ty)
            }
            &Constant::DsoLocalEquivalent(function) => prefixed("dso_local_equivalent ", function),
            &Constant::NoCfi(function) => prefixed("no_cfi ", function),
            Constant::PtrAuth(parts) => {
                let count = 2 + parts[2..]
                    .iter()
                    .rposition(|&part| !module.is_zero(part))
                    .map_or(0, |last| last + 1);
                self.constant_list(out, "ptrauth (", parts[..count].iter().copied(), ")");
            }
            Constant::InlineAsm(asm) => {
                let words = [
                    (true, "asm"),
                    (asm.side_effects, "sideeffect"),
                    (asm.align_stack, "alignstack"),
                    (asm.intel_dialect, "inteldialect"),
                    (asm.can_unwind, "unwind"),
                ];
                words
                    .iter()
                    .filter(|word| word.0)
                    .for_each(|word| out.put_word(word.1));
                separated(out, ", ", [asm.code, asm.constraints], |out, text| {
                    out.put_quoted(module.text(text))
                });
            }
            &Constant::Metadata(md) => self.metadata(out, md),
        }
    }

    fn constant_list(
        &self,
        out: &mut Vec<u8>,
        open: &str,
        members: impl IntoIterator<Item = Value>,
        close: &str,
    ) {
        out.put(open);
        separated(out, ", ", members, |out, member| {
            self.typed_constant(out, member)
        });
        out.put(close);
    }

    fn block_address(&self, out: &mut Vec<u8>, function: GlobalId, slot: u32, ty: Type) {
        match self
            .addressed_blocks
            .get_or_init(|| super::body::addressed_blocks(self))
            .get(&(function, slot))
        {
            Some(label) => {
                out.put("blockaddress(");
                self.global_name(out, function);
                [b", ", &label[..], b")"]
                    .into_iter()
                    .for_each(|text| out.put(text));
            }
            // The block is gone, so its address is only ever compared with null.
            None => {
                out.put("inttoptr (i32 1 to ");
                self.ty(out, ty);
                out.push(b')');
            }
        }
    }

    fn expression(&self, out: &mut Vec<u8>, expr: &ConstExpr) {
        put_operation(out, expr.op);
        if let Some((start, end)) = expr.in_range {
            _ = write!(out, " inrange({start}, {end})");
        }
        out.put(" (");
        if expr.op.opcode == Opcode::Gep {
            self.ty(out, expr.op.source_type());
            out.put(", ");
        }
        self.constant_list(out, "", expr.operands.iter().copied(), "");
        if expr.op.opcode.is_cast() {
            out.put(" to ");
            self.ty(out, expr.op.ty);
        }
        out.push(b')');
    }
}

/// The opcode, the flags and the predicate.
#[inline]
pub(super) fn put_operation(out: &mut Vec<u8>, op: Op) {
    out.put(op.opcode.name());
    put_flags(out, op.flags);
    if op.opcode.is_compare() {
        out.push(b' ');
        out.put(if op.opcode == Opcode::ICmp {
            op.int_predicate().name()
        } else {
            op.float_predicate().name()
        });
    }
}

/// Each with a space before it.
#[inline]
pub(super) fn put_flags(out: &mut Vec<u8>, mut flags: Flags) {
    let first = if flags.intersects(Flags::FAST) {
        FlagWord::Fast
    } else {
        FlagWord::InBounds
    };
    for word in &FlagWord::ALL[first as usize..] {
        if flags.is_empty() {
            break;
        }
        if flags.contains(word.flags()) {
            flags -= word.flags();
            out.push(b' ');
            out.put(word.name());
        }
    }
}

/// A `float` or a `double` is written in decimal if six digits give it exactly.
fn put_float(out: &mut Vec<u8>, value: Float) {
    let (bits, low, high) = (value.bits, value.bits as u64, (value.bits >> 64) as u64);
    _ = match value.kind {
        FloatKind::Half => write!(out, "0xH{bits:04X}"),
        FloatKind::BFloat => write!(out, "0xR{bits:04X}"),
        FloatKind::X86Fp80 => write!(out, "0xK{bits:020X}"),
        FloatKind::Fp128 => write!(out, "0xL{low:016X}{high:016X}"),
        FloatKind::PpcFp128 => write!(out, "0xM{low:016X}{high:016X}"),
        FloatKind::Float | FloatKind::Double => {
            let double = spelling::convert_exactly(value, FloatKind::Double).unwrap_or(value);
            // The library rounds as LLVM does: 0.999 does not come back, and so is written in hex.
            let decimal = format!("{:#width$.6}", Double::from_bits(double.bits), width = 0);
            match double.to_f64().is_finite() && decimal.parse() == Ok(double.to_f64()) {
                true => write!(out, "{decimal}"),
                false => write!(out, "0x{:X}", double.bits),
            }
        }
    };
}
