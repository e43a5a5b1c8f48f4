//! The entries of types, and of their members, bounds and template parameters.

use gimli::constants as dw;
use planish_ir::{Field, Md, Node, NodeKind};

use super::Writer;
use super::attributes::flag;
use super::sections::{Chunk, Target};
use super::tree::EntryId;
use crate::debug::Version;
use crate::debug::expression::push_number;
use crate::image::{write_signed, write_unsigned};

impl Writer<'_> {
    /// Nothing for zero, unless the size is `required`.
    fn size(&mut self, node: &Node, is_required: bool) {
        let size = node.get(Field::Size);
        if size.node_index().is_some() {
            self.quantity(dw::DW_AT_bit_size, size);
        } else if is_required || !size.is_null() {
            let bytes = self.module.number(size).div_ceil(8);
            self.tree.unsigned(dw::DW_AT_byte_size, bytes);
        }
    }

    pub(super) fn describe_basic(&mut self, entry: EntryId, node: &Node) {
        let tag = self.tag_of(node);
        self.tree.open(entry, tag);
        self.name(node);
        self.tree
            .nonzero(dw::DW_AT_encoding, self.number(node, Field::Encoding));
        self.size(node, tag == dw::DW_TAG_base_type);
        self.tree
            .nonzero(dw::DW_AT_bit_size, self.number(node, Field::DataSize));
        let flags = self.number(node, Field::Flags);
        if flags & flag::BIG_ENDIAN != 0 {
            self.tree
                .unsigned(dw::DW_AT_endianity, dw::DW_END_big.0.into());
        } else if flags & flag::LITTLE_ENDIAN != 0 {
            self.tree
                .unsigned(dw::DW_AT_endianity, dw::DW_END_little.0.into());
        }
        let length = node.get(Field::StringLength).non_null();
        self.quantity(
            dw::DW_AT_string_length,
            length.unwrap_or(node.get(Field::StringLengthExpression)),
        );
        self.quantity(
            dw::DW_AT_data_location,
            node.get(Field::StringLocationExpression),
        );
        if node.kind != NodeKind::FixedPointType {
            return self.tree.close();
        }
        let factor = self.number(node, Field::Factor) as i64;
        match self.number(node, Field::Kind) {
            0 => self.tree.signed(dw::DW_AT_binary_scale, factor),
            1 => self.tree.signed(dw::DW_AT_decimal_scale, factor),
            _ => {
                let ratio = self
                    .tree
                    .add_last_child(self.units[self.tree.unit(entry)].root);
                self.tree.reference(dw::DW_AT_small, ratio);
                self.tree.close();
                self.tree.open(ratio, dw::DW_TAG_constant);
                self.quantity(dw::DW_AT_GNU_numerator, node.get(Field::Numerator));
                self.quantity(dw::DW_AT_GNU_denominator, node.get(Field::Denominator));
            }
        }
        self.tree.close();
    }

    pub(super) fn describe_derived(&mut self, entry: EntryId, node: &Node) {
        let tag = self.tag_of(node);
        let flags = self.number(node, Field::Flags);
        let (base, extra) = (node.get(Field::BaseType), node.get(Field::ExtraData));
        self.tree.open(entry, tag);
        self.name(node);
        self.refer(
            if tag == dw::DW_TAG_friend {
                dw::DW_AT_friend
            } else {
                dw::DW_AT_type
            },
            base,
        );
        self.declared_at(node);
        // Next to `VIRTUAL`, this bit says that a base is indirect.
        self.flags(flags & !flag::DECLARATION);
        match tag {
            _ if flags & flag::STATIC_MEMBER != 0 => {
                self.tree.flag(dw::DW_AT_external, true);
                self.tree.flag(dw::DW_AT_declaration, true);
                self.typed_constant(dw::DW_AT_const_value, extra, base);
            }
            dw::DW_TAG_inheritance if flags & flag::VIRTUAL != 0 => self.virtual_base(node),
            dw::DW_TAG_member | dw::DW_TAG_inheritance => self.member_position(node, flags),
            dw::DW_TAG_ptr_to_member_type => self.refer(dw::DW_AT_containing_type, extra),
            dw::DW_TAG_pointer_type
            | dw::DW_TAG_reference_type
            | dw::DW_TAG_rvalue_reference_type => {
                let space = self.number(node, Field::DwarfAddressSpace);
                self.tree.nonzero(dw::DW_AT_address_class, space);
            }
            dw::DW_TAG_template_alias => self.add_parts(entry, extra),
            dw::DW_TAG_typedef => self.alignment(node),
            _ => self.size(node, false),
        }
        self.tree.close();
    }

    fn member_position(&mut self, node: &Node, flags: u64) {
        let offset = node.get(Field::Offset);
        let bits = self.module.number(offset);
        if flags & flag::BIT_FIELD != 0 || !bits.is_multiple_of(8) {
            self.quantity(dw::DW_AT_bit_size, node.get(Field::Size));
        } else if offset.node_index().is_none() {
            self.alignment(node);
            return self.tree.unsigned(dw::DW_AT_data_member_location, bits / 8);
        }
        if offset.is_null() {
            self.tree.unsigned(dw::DW_AT_data_bit_offset, 0);
        } else {
            self.quantity(dw::DW_AT_data_bit_offset, offset);
        }
    }

    /// The object's table of virtual functions has the base's offset, so many bytes before its
    /// start.
    fn virtual_base(&mut self, node: &Node) {
        let mut code = vec![dw::DW_OP_dup.0, dw::DW_OP_deref.0];
        push_number(self.number(node, Field::Offset), &mut code);
        code.extend([dw::DW_OP_minus.0, dw::DW_OP_deref.0, dw::DW_OP_plus.0]);
        self.tree.expression(dw::DW_AT_data_member_location, &code);
        self.tree
            .unsigned(dw::DW_AT_virtuality, dw::DW_VIRTUALITY_virtual.0.into());
    }

    pub(super) fn describe_composite(&mut self, entry: EntryId, md: Md) {
        let module = self.module;
        let node = module.as_node(md).expect("a node");
        let tag = self.tag_of(node);
        let flags = self.number(node, Field::Flags);
        self.tree.open(entry, tag);
        if tag == dw::DW_TAG_variant_part {
            return self.describe_variants(entry, node);
        }
        self.name(node);
        self.refer(dw::DW_AT_type, node.get(Field::BaseType));
        self.flags(flags);
        let is_complete = flags & flag::DECLARATION == 0;
        if tag == dw::DW_TAG_array_type {
            self.array_layout(node, flags);
        } else if is_complete || tag == dw::DW_TAG_enumeration_type {
            self.size(node, is_complete);
            self.declared_at(node);
            self.alignment(node);
        }
        if flags & flag::PASSED_BY_VALUE != 0 {
            self.tree.unsigned(
                dw::DW_AT_calling_convention,
                dw::DW_CC_pass_by_value.0.into(),
            );
        } else if flags & flag::PASSED_BY_REFERENCE != 0 {
            self.tree.unsigned(
                dw::DW_AT_calling_convention,
                dw::DW_CC_pass_by_reference.0.into(),
            );
        }
        self.refer(dw::DW_AT_containing_type, node.get(Field::VtableHolder));
        self.refer(dw::DW_AT_specification, node.get(Field::Specification));
        self.tree.close();
        self.add_parts(entry, node.get(Field::TemplateParams));
        for &element in module.tuple_operands(node.get(Field::Elements)) {
            // What others can refer to must have only one entry.
            let has_identity = module.as_node(element).is_some_and(|it| match it.kind {
                NodeKind::Subprogram | NodeKind::GlobalVariable => true,
                NodeKind::CompositeType => self.tag_of(it) != dw::DW_TAG_variant_part,
                _ => it.get(Field::Scope) == md,
            });
            if has_identity {
                self.add_in_order(entry, element);
            } else {
                self.add_part(entry, element);
            }
        }
    }

    fn array_layout(&mut self, node: &Node, flags: u64) {
        if flags & flag::VECTOR != 0 {
            self.size(node, false);
        }
        let computed = [
            (dw::DW_AT_data_location, Field::DataLocation),
            (dw::DW_AT_associated, Field::Associated),
            (dw::DW_AT_allocated, Field::Allocated),
            (dw::DW_AT_rank, Field::Rank),
            (dw::DW_AT_bit_stride, Field::BitStride),
        ];
        for (name, field) in computed {
            self.quantity(name, node.get(field));
        }
    }

    /// The inside of a Rust enum. Each member is a variant, with its value of the discriminator. One
    /// without a value is for all others.
    fn describe_variants(&mut self, part: EntryId, node: &Node) {
        let module = self.module;
        let discriminator = node.get(Field::Discriminator);
        if let Some(entry) = self.add_part(part, discriminator) {
            self.tree.reference(dw::DW_AT_discr, entry);
        }
        self.tree.close();
        let ty = module.field(discriminator, Field::BaseType);
        for &member in module.tuple_operands(node.get(Field::Elements)) {
            let variant = self.tree.add_last_child(part);
            self.tree.open(variant, dw::DW_TAG_variant);
            let value = module.field(member, Field::ExtraData);
            self.typed_constant(dw::DW_AT_discr_value, value, ty);
            self.discriminator_ranges(module.tuple_operands(value), self.is_signed(ty));
            self.tree.close();
            let inner = module.as_node(module.field(member, Field::BaseType));
            match inner.filter(|inner| self.tag_of(inner) == dw::DW_TAG_variant) {
                Some(several) => self.add_parts(variant, several.get(Field::Elements)),
                None => _ = self.add_part(variant, member),
            }
        }
    }

    /// Each pair of bounds is a range.
    fn discriminator_ranges(&mut self, bounds: &[Md], is_signed: bool) {
        let module = self.module;
        let mut bytes = Vec::new();
        for pair in bounds.chunks_exact(2) {
            bytes.push(dw::DW_DSC_range.0);
            for &bound in pair {
                let int = module
                    .as_md_constant(bound)
                    .and_then(|it| module.as_int(it));
                match int {
                    Some(int) if is_signed => write_signed(&mut bytes, int.signed() as i64),
                    Some(int) => write_unsigned(&mut bytes, int.unsigned() as u64),
                    None => return,
                }
            }
        }
        if !bytes.is_empty() {
            self.tree.block(dw::DW_AT_discr_list, &bytes);
        }
    }

    pub(super) fn describe_enumerator(&mut self, entry: EntryId, node: &Node) {
        self.tree.open(entry, dw::DW_TAG_enumerator);
        self.name(node);
        self.quantity(dw::DW_AT_const_value, node.get(Field::Value));
        self.tree.close();
    }

    pub(super) fn describe_range(&mut self, entry: EntryId, node: &Node) {
        let module = self.module;
        let tag = match node.kind {
            NodeKind::GenericSubrange => dw::DW_TAG_generic_subrange,
            _ => dw::DW_TAG_subrange_type,
        };
        self.tree.open(entry, tag);
        self.name(node);
        self.refer(dw::DW_AT_type, node.get(Field::BaseType));
        self.declared_at(node);
        self.size(node, false);
        let count = node.get(Field::Count);
        let is_unbounded = module
            .as_md_constant(count)
            .and_then(|it| module.as_i64(it))
            == Some(-1);
        self.quantity(dw::DW_AT_lower_bound, node.get(Field::LowerBound));
        if !is_unbounded {
            self.quantity(dw::DW_AT_count, count);
        }
        self.quantity(dw::DW_AT_upper_bound, node.get(Field::UpperBound));
        let stride = match node.kind {
            NodeKind::SubrangeType => dw::DW_AT_bit_stride,
            _ => dw::DW_AT_byte_stride,
        };
        self.quantity(stride, node.get(Field::Stride));
        self.quantity(dw::DW_AT_GNU_bias, node.get(Field::Bias));
        self.tree.close();
    }

    pub(super) fn describe_signature(&mut self, entry: EntryId, node: &Node) {
        let types = self.module.tuple_operands(node.get(Field::Types));
        self.tree.open(entry, dw::DW_TAG_subroutine_type);
        self.result_and_convention(node);
        let is_old_style = matches!(types, [_, rest] if rest.is_null());
        self.tree.flag(dw::DW_AT_prototyped, !is_old_style);
        self.flags(self.number(node, Field::Flags));
        self.close_with_parameters(entry, types);
    }

    /// For a `!DISubroutineType`.
    pub(super) fn result_and_convention(&mut self, signature: &Node) {
        if let Some(&result) = self
            .module
            .tuple_operands(signature.get(Field::Types))
            .first()
        {
            self.refer(dw::DW_AT_type, result);
        }
        self.tree.nonzero(
            dw::DW_AT_calling_convention,
            self.number(signature, Field::Cc),
        );
    }

    /// Closes the open entry, and gives it parameters that have no names. The first of `types` is
    /// that of the result, and a null after it stands for any further arguments.
    pub(super) fn close_with_parameters(&mut self, entry: EntryId, types: &[Md]) {
        let mut object = None;
        if types
            .get(1)
            .is_some_and(|&ty| self.has_flag(ty, flag::OBJECT_POINTER))
        {
            let first = *object.insert(self.tree.add_last_child(entry));
            self.tree.reference(dw::DW_AT_object_pointer, first);
        }
        self.tree.close();
        for &ty in types.iter().skip(1) {
            let parameter = object
                .take()
                .unwrap_or_else(|| self.tree.add_last_child(entry));
            if ty.is_null() {
                self.tree.open(parameter, dw::DW_TAG_unspecified_parameters);
            } else {
                self.tree.open(parameter, dw::DW_TAG_formal_parameter);
                self.refer(dw::DW_AT_type, ty);
                self.tree
                    .flag(dw::DW_AT_artificial, self.has_flag(ty, flag::ARTIFICIAL));
            }
            self.tree.close();
        }
    }

    pub(super) fn describe_template_parameter(&mut self, entry: EntryId, node: &Node) {
        let tag = match node.kind {
            NodeKind::TemplateTypeParameter => dw::DW_TAG_template_type_parameter,
            _ => self.tag_of(node),
        };
        let (ty, value) = (node.get(Field::Type), node.get(Field::Value));
        self.tree.open(entry, tag);
        self.name(node);
        self.refer(dw::DW_AT_type, ty);
        let is_default = !node.get(Field::Defaulted).is_null();
        self.tree.flag(
            dw::DW_AT_default_value,
            is_default && self.sections.version == Version::Five,
        );
        // The value is a number, a global, the name of a template, or a pack of parameters.
        self.typed_constant(dw::DW_AT_const_value, value, ty);
        let global = self
            .module
            .as_md_constant(value)
            .and_then(|it| it.as_global());
        if let Some(id) = global.filter(|&id| (self.is_defined)(id))
            && self.module.global(id).thread_local.is_none()
        {
            let mut code = Chunk::default();
            code.push(dw::DW_OP_addr.0);
            code.link(Target::Global(id));
            code.push(dw::DW_OP_stack_value.0);
            self.tree.linked_expression(dw::DW_AT_location, &code);
        }
        self.text(dw::DW_AT_GNU_template_name, value);
        self.tree.close();
        self.add_parts(entry, value);
    }
}
