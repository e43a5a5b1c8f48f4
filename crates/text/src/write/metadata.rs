//! Metadata. Debug-info nodes are written by their schema.

use std::io::Write;

use planish_ir::metadata::dwarf::{self, Vocabulary, op};
use planish_ir::metadata::expression::Expression;
use planish_ir::metadata::schema::{FieldSpec, FieldType, Presence, positions};
use planish_ir::{Field, Md, MdKind, MdView, Node, NodeKind};

use super::attributes::put_bit_names;
use super::buffer::{Buffer, Short};
use super::numbering::UNNUMBERED;
use super::{Printer, separated};

impl Printer<'_> {
    /// A reference to metadata.
    #[inline]
    pub(super) fn metadata(&self, out: &mut Vec<u8>, md: Md) {
        match md
            .node_index()
            .and_then(|index| self.numbering.node_numbers.get(index))
        {
            Some(&number) if number != UNNUMBERED => out.put_short(Short::number(b'!', number)),
            _ => self.inline_metadata(out, md),
        }
    }

    fn inline_metadata(&self, out: &mut Vec<u8>, md: Md) {
        if self.allowance.is_exceeded(out.len()) {
            return;
        }
        match self.module.md(md) {
            MdView::Node(node) if node.kind == NodeKind::Expression => {
                put_expression(out, &Expression::read(self.module, md))
            }
            MdView::String(text) => {
                out.push(b'!');
                out.put_quoted(self.module.text(text));
            }
            MdView::Constant(value) if !self.module.names_removed_global(value) => {
                self.typed_constant(out, value)
            }
            _ => out.put("null"),
        }
    }

    pub(super) fn attachments(
        &self,
        out: &mut Vec<u8>,
        separator: &str,
        attachments: &[(MdKind, Md)],
    ) {
        for &(kind, md) in attachments {
            out.put(separator);
            out.push(b'!');
            out.put_metadata_name(self.module.md_kind_name(kind));
            out.push(b' ');
            self.metadata(out, md);
        }
    }

    pub(super) fn operand_list(&self, out: &mut Vec<u8>, operands: &[Md]) {
        out.push(b'{');
        separated(out, ", ", operands, |out, &operand| {
            self.metadata(out, operand)
        });
        out.push(b'}');
    }

    /// The line `!N = ...`.
    pub(super) fn node_definition(&self, out: &mut Vec<u8>, md: Md) {
        let node = self.module.as_node(md).expect("a node");
        self.metadata(out, md);
        if node.distinct {
            out.put(" = distinct !")
        } else {
            out.put(" = !")
        }
        if node.kind == NodeKind::Tuple {
            self.operand_list(out, &node.operands);
            return out.push(b'\n');
        }
        out.put(node.kind.name());
        out.push(b'(');
        let (specs, rest) = (
            node.kind.fields(),
            &node.operands[node.kind.fields().len()..],
        );
        let sets = node.kind.field_sets();
        let present = node.operands[..specs.len()]
            .iter()
            .rev()
            .fold(0, |bits, value| bits << 1 | u32::from(!value.is_null()));
        // Only these show a field that is null because of another one.
        let is_elaborate = matches!(node.kind, NodeKind::CompileUnit | NodeKind::File)
            || !node.get(Field::PtrAuthKey).is_null()
            || self.module.number(node.get(Field::SpFlags)) & 3 != 0;
        let candidates = if is_elaborate {
            u32::MAX >> (32 - specs.len())
        } else {
            present | sets.shown | sets.preset
        };
        let fields =
            positions(candidates).map(|position| (&specs[position], &node.operands[position]));
        let shown = fields.filter(|&(spec, &value)| self.is_shown(node, spec, value));
        separated(out, ", ", shown, |out, (spec, &value)| {
            if spec.field == Field::SpFlags && self.release.predates(8) {
                return super::older::put_subprogram_fields(out, self.module.number(value));
            }
            out.put(spec.field.name());
            out.put(": ");
            let has_typed_bound =
                node.kind == NodeKind::SubrangeType && matches!(spec.ty, FieldType::Bound);
            self.field_value(
                out,
                if has_typed_bound {
                    FieldType::Reference
                } else {
                    spec.ty
                },
                value,
            );
        });
        if !rest.is_empty() {
            out.put(", operands: ");
            self.operand_list(out, rest);
        }
        out.put(")\n");
    }

    #[inline]
    fn is_shown(&self, node: &Node, spec: &FieldSpec, value: Md) -> bool {
        let number = |field| self.module.number(node.get(field));
        match spec.field {
            Field::VirtualIndex => !value.is_null() || number(Field::SpFlags) & 3 != 0,
            Field::Language => node.get(Field::SourceLanguageName).is_null(),
            Field::Checksum => number(Field::ChecksumKind) != 0,
            Field::Factor => number(Field::Kind) != 2 && !value.is_null(),
            Field::Numerator | Field::Denominator => number(Field::Kind) == 2 && !value.is_null(),
            Field::PtrAuthIsAddressDiscriminated
            | Field::PtrAuthIsaPointer
            | Field::PtrAuthAuthenticatesNullValues => number(Field::PtrAuthKey) != 0,
            _ => {
                spec.presence.contains(Presence::SHOWN)
                    || value != self.module.md_number(spec.default.into())
            }
        }
    }

    #[inline]
    fn field_value(&self, out: &mut Vec<u8>, ty: FieldType, value: Md) {
        let module = self.module;
        let number = || module.number(value);
        match ty {
            FieldType::Reference => self.metadata(out, value),
            FieldType::Unsigned(_) | FieldType::Optional => out.put_unsigned(number()),
            FieldType::Str | FieldType::Text if self.allowance.is_exceeded(out.len()) => {}
            FieldType::Str | FieldType::Text => {
                out.put_quoted(module.as_md_text(value).unwrap_or_default())
            }
            FieldType::Bool => out.put(if value.is_null() { "false" } else { "true" }),
            FieldType::Signed => out.put_signed(number() as i64),
            FieldType::Named(vocabulary) => put_named(out, vocabulary, number()),
            FieldType::EnumKind => put_named(out, &dwarf::ENUM_KINDS, number()),
            FieldType::Bits(vocabulary) => {
                let bits = number() as u32;
                let left = put_bit_names(out, " | ", vocabulary.prefix, &vocabulary.names, bits);
                if left != 0 || bits == 0 {
                    _ = write!(out, "{}{left}", if left == bits { "" } else { " | " });
                }
            }
            FieldType::Size if number() != 0 => out.put_unsigned(number()),
            FieldType::ExpressionBound
                if let [op::CONSTS, bound] = Expression::read(module, value).0[..] =>
            {
                out.put_signed(bound as i64)
            }
            _ => match module
                .as_md_constant(value)
                .and_then(|constant| module.as_big_int(constant))
            {
                Some(integer) => _ = write!(out, "{integer}"),
                None => self.metadata(out, value),
            },
        }
    }
}

fn put_named(out: &mut Vec<u8>, vocabulary: &Vocabulary, number: u64) {
    match vocabulary.names.name(number) {
        Some(name) => [vocabulary.prefix, name]
            .into_iter()
            .for_each(|text| out.put(text)),
        None => out.put_unsigned(number),
    }
}

/// An expression that is not valid is written as bare numbers.
fn put_expression(out: &mut Vec<u8>, expression: &Expression) {
    out.put("!DIExpression(");
    if expression.is_valid() {
        separated(out, ", ", expression.operations(), |out, operation| {
            put_named(out, &dwarf::OPERATORS, operation[0]);
            for (index, &argument) in operation.iter().enumerate().skip(1) {
                out.put(", ");
                if (operation[0], index) == (op::CONVERT, 2) {
                    put_named(out, &dwarf::ENCODINGS, argument)
                } else {
                    out.put_unsigned(argument)
                }
            }
        });
    } else {
        separated(out, ", ", &expression.0, |out, &number| {
            out.put_unsigned(number)
        });
    }
    out.push(b')');
}
