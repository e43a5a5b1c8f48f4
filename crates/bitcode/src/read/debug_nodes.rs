//! The fields of a debug-info node, by the layout of its record.

use num_bigint::BigInt;
use planish_ir::metadata::dwarf;
use planish_ir::metadata::schema::{FieldSpec, FieldType, Presence};
use planish_ir::{Field, Md, Module, NodeKind, Type};

use super::constants::{integer, wide_integer};
use super::metadata::Operands;
use super::scope::Loader;
use super::stream::{Decoded, Fields, invalid, require};
use super::types::integer_type;
use crate::format::nodes::{Layout, NAMED_LANGUAGE, PTRAUTH_BITS, Slot};

/// Where `flags` said that a subprogram is the main one, before LLVM 9, and where `spFlags` does.
const OLD_MAIN_SUBPROGRAM: u64 = 1 << 21;
const MAIN_SUBPROGRAM: u64 = 1 << 8;

/// A node whose fields are being read.
struct Draft<'a> {
    module: &'a Module,
    kind: NodeKind,
    operands: &'a mut Operands,
}

impl Draft<'_> {
    fn get(&self, field: Field) -> Md {
        self.kind
            .position(field)
            .map_or(Md::NULL, |position| self.operands[position])
    }

    #[inline]
    fn set(&mut self, field: Field, value: Md) {
        if let Some(position) = self.kind.position(field) {
            self.operands[position] = value;
        }
    }

    fn number(&self, field: Field) -> u64 {
        self.module.number(self.get(field))
    }

    fn set_number(&mut self, field: Field, number: u64) {
        self.set(field, self.module.md_number(number));
    }

    /// Sets a field to the low `width` bits of `bits`, which are signed unless the node says
    /// otherwise.
    fn set_integer(&mut self, field: Field, width: u64, bits: &BigInt) -> Decoded<()> {
        let module = self.module;
        let wrapped = module.big_int(integer_type(width)?, bits);
        let value = match self.number(Field::IsUnsigned) {
            0 => module.as_big_int(wrapped),
            _ => module.as_big_uint(wrapped).map(BigInt::from),
        };
        let value = value.unwrap_or_default();
        self.set(
            field,
            module.md_constant(integer(
                module,
                integer_type((value.bits() + 1).max(64))?,
                &value,
            )?),
        );
        Ok(())
    }
}

impl Loader<'_> {
    /// Fills in the operands. Gives the kind of the node, and whether it is distinct.
    pub(super) fn debug_node(
        &mut self,
        code: u32,
        mut fields: Fields,
        operands: &mut Operands,
    ) -> Decoded<(NodeKind, bool)> {
        let (module, head) = (self.module, fields.take()?);
        let Some(layout) = Layout::with_code(code).find(|layout| layout.fits(head, fields.0.len()))
        else {
            return invalid(format!(
                "metadata has a malformed or unknown record, of kind {code}"
            ));
        };
        let (kind, specs) = (layout.kind, layout.kind.fields());
        module.default_fields(kind, operands);
        let mut draft = Draft {
            module,
            kind,
            operands,
        };
        if let Some(field) = layout.head_field() {
            draft.set_number(field, head >> 1 & 1);
        }
        let (sizes_are_metadata, mut width) = (head & layout.size_mark() != 0, 0);
        for &slot in layout.slots.iter().filter(|&&slot| slot != Slot::Stop) {
            match slot {
                _ if fields.is_empty() => break,
                Slot::Of(field) if let Some(position) = kind.position(field) => {
                    draft.operands[position] =
                        self.field(&specs[position], fields.take()?, sizes_are_metadata)?
                }
                Slot::Width => width = fields.take()?,
                Slot::Words => draft.set_integer(Field::Value, width, &wide_integer(fields.0))?,
                _ => self.special_slot(slot, &mut fields, &mut draft)?,
            }
        }
        if kind == NodeKind::Generic {
            fields.0.iter().try_for_each(|&operand| {
                self.reference(operand).map(|md| draft.operands.push(md))
            })?;
        }
        Ok((kind, finish(&mut draft) | (head & 1 != 0)))
    }

    #[inline]
    fn field(&self, spec: &FieldSpec, operand: u64, sizes_are_metadata: bool) -> Decoded<Md> {
        let module = self.module;
        Ok(match spec.ty {
            FieldType::Unsigned(max) => module.md_number(if operand <= max { operand } else { 0 }),
            FieldType::Bool => module.md_number((operand != 0).into()),
            FieldType::Named(vocabulary) | FieldType::Bits(vocabulary) => {
                require(
                    operand <= vocabulary.max.into(),
                    "a field of debug info is out of range",
                )?;
                module.md_number(operand)
            }
            FieldType::Size if sizes_are_metadata => {
                let size = self.reference(operand)?;
                module
                    .as_md_u64(size)
                    .map_or(size, |bits| module.md_number(bits))
            }
            FieldType::Size => module.md_number(operand),
            // Every release writes a string before the nodes that hold it.
            FieldType::Str => match self.reference(operand)? {
                empty if module.as_md_text(empty) == Some(b"") => Md::NULL,
                string if string.is_null() || string.as_string().is_some() => string,
                _ => return invalid("a field of debug info needs a string"),
            },
            // A field that is 32 bits wide may have been written without its sign.
            FieldType::Signed => module.md_number(i64::from(operand as i32) as u64),
            _ => {
                require(
                    operand != 0 || spec.presence != Presence::NON_NULL,
                    "a field of debug info cannot be null",
                )?;
                self.reference(operand)?
            }
        })
    }

    fn special_slot(&mut self, slot: Slot, fields: &mut Fields, draft: &mut Draft) -> Decoded<()> {
        let (module, operand) = (self.module, fields.take()?);
        let unrotated = if operand & 1 == 0 {
            operand >> 1
        } else {
            !(operand >> 1)
        };
        let bound = |bits: u64| module.md_constant(module.int(Type::I64, bits as i64));
        match slot {
            Slot::Id(field) => draft.set(field, self.reference(operand.saturating_add(1))?),
            Slot::Successor(field) if operand != 0 => {
                draft.set(field, module.md_present_number((operand - 1) & 0xffff_ffff))
            }
            Slot::Unless(field, absent) if operand != absent => {
                draft.set(field, module.md_present_number(operand & 0xffff_ffff))
            }
            Slot::Bare(field) => draft.set(field, bound(operand)),
            Slot::Rotated(Field::Value) => {
                draft.set_integer(Field::Value, 64, &unrotated.into())?
            }
            Slot::Rotated(field) => draft.set(field, bound(unrotated)),
            Slot::AnyLanguage if operand & NAMED_LANGUAGE != 0 => {
                draft.set_number(Field::SourceLanguageName, operand & 0xffff)
            }
            Slot::AnyLanguage => draft.set_number(Field::Language, operand & 0xffff),
            Slot::PtrAuth => PTRAUTH_BITS
                .into_iter()
                .for_each(|(field, shift, mask)| draft.set_number(field, operand >> shift & mask)),
            Slot::SubprogramBits(mask) => draft.set_number(
                Field::SpFlags,
                draft.number(Field::SpFlags) | operand << mask.trailing_zeros() & mask,
            ),
            Slot::Counted(field) => draft.set_integer(
                field,
                operand & 0xffff_ffff,
                &wide_integer(fields.several(operand >> 32)?),
            )?,
            Slot::Reversed if operand != 0 || draft.kind == NodeKind::GlobalVariable => {
                let link = [
                    Md::pending(self.scope.items.len() as u32),
                    self.reference(operand)?,
                ];
                self.scope.findings.old.reversed.push(link);
            }
            _ => {}
        }
        Ok(())
    }
}

/// Mends what older releases wrote otherwise, and says whether the node must be distinct.
#[inline]
fn finish(draft: &mut Draft) -> bool {
    match draft.kind {
        NodeKind::Subprogram => {
            let flags = draft.number(Field::Flags);
            if flags & OLD_MAIN_SUBPROGRAM != 0 {
                draft.set_number(Field::Flags, flags & !OLD_MAIN_SUBPROGRAM);
                draft.set_number(
                    Field::SpFlags,
                    draft.number(Field::SpFlags) | MAIN_SUBPROGRAM,
                );
            }
            return draft.number(Field::SpFlags) & dwarf::SUBPROGRAM_DEFINITION != 0;
        }
        NodeKind::File
            if draft.get(Field::Checksum).is_null() || draft.get(Field::ChecksumKind).is_null() =>
        {
            [Field::Checksum, Field::ChecksumKind]
                .into_iter()
                .for_each(|field| draft.set(field, Md::NULL))
        }
        NodeKind::GlobalVariableExpression if draft.get(Field::Expr).is_null() => {
            draft.set(Field::Expr, draft.module.node(NodeKind::Expression, &[]))
        }
        _ => {}
    }
    matches!(draft.kind, NodeKind::CompileUnit | NodeKind::AssignId)
}
