//! The attributes that many kinds of entry take from their nodes. All go to the open entry.

use gimli::constants::{self as dw, DwAt};
use planish_ir::metadata::expression::Expression;
use planish_ir::{Field, Md, MdView, Node, NodeKind, Value};

use super::Writer;
use crate::debug::expression::{steps_of, write_steps};

/// The bits of the `flags` field.
pub(super) mod flag {
    pub(crate) const ACCESS: u64 = 3;
    pub(crate) const DECLARATION: u64 = planish_ir::metadata::dwarf::FORWARD_DECLARATION;
    pub(crate) const VIRTUAL: u64 = 1 << 5;
    pub(crate) const ARTIFICIAL: u64 = 1 << 6;
    pub(crate) const EXPLICIT: u64 = 1 << 7;
    pub(crate) const PROTOTYPED: u64 = 1 << 8;
    pub(crate) const OBJECT_POINTER: u64 = 1 << 10;
    pub(crate) const VECTOR: u64 = 1 << 11;
    pub(crate) const STATIC_MEMBER: u64 = 1 << 12;
    pub(crate) const LVALUE_REFERENCE: u64 = 1 << 13;
    pub(crate) const RVALUE_REFERENCE: u64 = 1 << 14;
    pub(crate) const EXPORTS_SYMBOLS: u64 = 1 << 15;
    pub(crate) const BIT_FIELD: u64 = 1 << 19;
    pub(crate) const NO_RETURN: u64 = 1 << 20;
    pub(crate) const PASSED_BY_VALUE: u64 = 1 << 22;
    pub(crate) const PASSED_BY_REFERENCE: u64 = 1 << 23;
    pub(crate) const ENUM_CLASS: u64 = 1 << 24;
    pub(crate) const BIG_ENDIAN: u64 = 1 << 27;
    pub(crate) const LITTLE_ENDIAN: u64 = 1 << 28;
}

/// The flags that are attributes as they stand.
const PLAIN_FLAGS: [(u64, DwAt); 9] = [
    (flag::DECLARATION, dw::DW_AT_declaration),
    (flag::ARTIFICIAL, dw::DW_AT_artificial),
    (flag::EXPLICIT, dw::DW_AT_explicit),
    (flag::VECTOR, dw::DW_AT_GNU_vector),
    (flag::LVALUE_REFERENCE, dw::DW_AT_reference),
    (flag::RVALUE_REFERENCE, dw::DW_AT_rvalue_reference),
    (flag::EXPORTS_SYMBOLS, dw::DW_AT_export_symbols),
    (flag::NO_RETURN, dw::DW_AT_noreturn),
    (flag::ENUM_CLASS, dw::DW_AT_enum_class),
];

/// How far a chain of typedefs and qualifiers is followed.
const MAX_ALIASES: usize = 100;

impl Writer<'_> {
    #[inline]
    pub(super) fn number(&self, node: &Node, field: Field) -> u64 {
        self.module.number(node.get(field))
    }

    /// For any metadata.
    pub(super) fn has_flag(&self, md: Md, flag: u64) -> bool {
        self.module.number(self.module.field(md, Field::Flags)) & flag != 0
    }

    #[inline]
    pub(super) fn text(&mut self, name: DwAt, string: Md) {
        if let Some(symbol) = string.as_string() {
            let target = self.sections.string(self.module, symbol);
            self.tree.link(name, target);
        }
    }

    pub(super) fn name(&mut self, node: &Node) {
        self.text(dw::DW_AT_name, node.get(Field::Name));
    }

    /// Nothing for null, which as a type is `void`.
    #[inline]
    pub(super) fn refer(&mut self, name: DwAt, md: Md) {
        if let Some(entry) = self.entry_of(md, self.tree.open_unit()) {
            self.tree.reference(name, entry);
        }
    }

    pub(super) fn file(&mut self, name: DwAt, file: Md) {
        let number = self.units[self.tree.open_unit()].lines.file_number(file);
        self.tree.unsigned(name, number);
    }

    pub(super) fn declared_at(&mut self, node: &Node) {
        let line = self.number(node, Field::Line);
        if line != 0 {
            self.file(dw::DW_AT_decl_file, node.get(Field::File));
            self.tree.unsigned(dw::DW_AT_decl_line, line);
        }
    }

    pub(super) fn alignment(&mut self, node: &Node) {
        let bits = self.number(node, Field::Align);
        self.tree.nonzero(dw::DW_AT_alignment, bits / 8);
    }

    pub(super) fn flags(&mut self, flags: u64) {
        if flags == 0 {
            return;
        }
        for (flag, name) in PLAIN_FLAGS {
            self.tree.flag(name, flags & flag != 0);
        }
        let access = match flags & flag::ACCESS {
            0 => return,
            1 => dw::DW_ACCESS_private,
            2 => dw::DW_ACCESS_protected,
            _ => dw::DW_ACCESS_public,
        };
        self.tree.unsigned(dw::DW_AT_accessibility, access.0.into());
    }

    /// For a field that holds a number, or says where to find one when the program runs.
    pub(super) fn quantity(&mut self, name: DwAt, md: Md) {
        match self.module.md(md) {
            MdView::Number(number) => self.tree.unsigned(name, number),
            MdView::Constant(value) => self.constant(name, value, true),
            MdView::Node(node) if node.kind == NodeKind::Expression => {
                let expression = Expression::read(self.module, md);
                let mut code = Vec::new();
                if write_steps(&steps_of(&expression), false, &mut code).is_some() {
                    self.tree.expression(name, &code);
                }
            }
            // A variable that has no entry by now is not in the code.
            MdView::Node(node) if node.kind == NodeKind::LocalVariable => {
                if let Some(entry) = self.state(md).entry {
                    self.tree.reference(name, entry);
                }
            }
            _ => self.refer(name, md),
        }
    }

    /// Nothing unless it is a number or null.
    pub(super) fn constant(&mut self, name: DwAt, value: Value, is_signed: bool) {
        let module = self.module;
        let ty = module.constant_type(value);
        if let Some(bits) = module.as_float(value) {
            let size = (module.alloc_size(ty) as usize).min(16);
            return self.tree.block(name, &bits.to_le_bytes()[..size]);
        }
        if ty.is_pointer() && module.is_zero(value) {
            return self.tree.unsigned(name, 0);
        }
        let number = match module.as_int(value) {
            Some(int) if is_signed => Some(int.signed()),
            Some(int) => i128::try_from(int.unsigned()).ok(),
            None => None,
        };
        if let Some(number) = number {
            if let Ok(number) = u64::try_from(number) {
                return self.tree.unsigned(name, number);
            }
            if let Ok(number) = i64::try_from(number) {
                return self.tree.signed(name, number);
            }
        }
        if let Some(wide) = module.as_big_uint(value) {
            // An enumerator may have a bit more than its type, for its sign.
            let mut bytes = wide.to_bytes_le();
            bytes.resize((module.bit_size(ty) as usize / 64 * 8).max(16), 0);
            self.tree.block(name, &bytes);
        }
    }

    /// A constant operand, as a value of a type.
    pub(super) fn typed_constant(&mut self, name: DwAt, operand: Md, ty: Md) {
        if let Some(value) = self.module.as_md_constant(operand) {
            self.constant(name, value, self.is_signed(ty));
        }
    }

    pub(super) fn is_signed(&self, ty: Md) -> bool {
        let module = self.module;
        let underlying = |&ty: &Md| {
            let is_pointer =
                module.number(module.field(ty, Field::Tag)) == dw::DW_TAG_pointer_type.0.into();
            module
                .field(ty, Field::BaseType)
                .non_null()
                .filter(|_| !is_pointer)
        };
        let basic = std::iter::successors(Some(ty), underlying)
            .take(MAX_ALIASES)
            .last();
        let encoding = module.number(module.field(basic.unwrap_or(ty), Field::Encoding));
        [
            dw::DW_ATE_signed,
            dw::DW_ATE_signed_char,
            dw::DW_ATE_signed_fixed,
        ]
        .contains(&dw::DwAte(encoding as u8))
    }
}
