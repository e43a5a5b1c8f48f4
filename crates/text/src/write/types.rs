//! Types.

use planish_ir::{StructBody, Type, TypeData};

use super::buffer::{Buffer, Short};
use super::{Printer, separated};

impl Printer<'_> {
    #[inline]
    pub(super) fn ty(&self, out: &mut Vec<u8>, ty: Type) {
        match ty.int_width() {
            _ if ty == Type::PTR && !self.release.has_typed_pointers() => out.put("ptr"),
            Some(width) => out.put_short(Short::number(b'i', width)),
            None => self.other_type(out, ty),
        }
    }

    fn other_type(&self, out: &mut Vec<u8>, ty: Type) {
        if self.allowance.is_exceeded(out.len()) {
            return;
        }
        if let Some((pointee, space)) = self
            .release
            .has_typed_pointers()
            .then(|| self.module.as_typed_pointer(ty))
            .flatten()
        {
            self.ty(out, pointee);
            if space != 0 {
                put_address_space(out, " ", space);
            }
            return out.push(b'*');
        }
        if let Some(index) = ty.index() {
            return self
                .types
                .put(out, index, |out| self.compound_type(out, ty));
        }
        match (ty, ty.float_kind(), ty.address_space()) {
            (Type::VOID, ..) => out.put("void"),
            (_, Some(kind), _) => out.put(kind.name()),
            (_, _, Some(space)) => {
                out.put("ptr");
                put_address_space(out, " ", space);
            }
            (Type::LABEL, ..) => out.put("label"),
            (Type::METADATA, ..) => out.put("metadata"),
            (Type::TOKEN, ..) => out.put("token"),
            _ => out.put("x86_amx"),
        }
    }

    fn compound_type(&self, out: &mut Vec<u8>, ty: Type) {
        let mut sequence = |open: &str, length: u64, element: Type, close: &str| {
            out.put(open);
            out.put_unsigned(length);
            out.put(" x ");
            self.ty(out, element);
            out.put(close);
        };
        match self.module.type_data(ty).expect("an interned type") {
            TypeData::Vector(vector) => sequence(
                if vector.scalable { "<vscale x " } else { "<" },
                vector.lanes.into(),
                vector.element,
                ">",
            ),
            &TypeData::Array { element, length } => sequence("[", length, element, "]"),
            TypeData::Struct(body) => self.struct_body(out, body),
            TypeData::Named(named) => {
                out.push(b'%');
                match (named.name, self.numbering.struct_numbers.get(&ty)) {
                    (Some(name), _) => out.put_name(self.module.text(name)),
                    (None, Some(&number)) => out.put_unsigned(number.into()),
                    (None, None) => out.put("(unnamed)"),
                }
            }
            TypeData::Function(signature) => {
                self.ty(out, signature.result);
                out.put(" (");
                let params = signature
                    .params
                    .iter()
                    .map(Some)
                    .chain(signature.variadic.then_some(None));
                separated(out, ", ", params, |out, param| match param {
                    Some(&param) => self.ty(out, param),
                    None => out.put("..."),
                });
                out.push(b')');
            }
            TypeData::Target(target) => {
                out.put("target(");
                out.put_quoted(self.module.text(target.name));
                for &parameter in &target.types {
                    out.put(", ");
                    self.ty(out, parameter);
                }
                for &parameter in &target.ints {
                    out.put(", ");
                    out.put_unsigned(parameter.into());
                }
                out.push(b')');
            }
        }
    }

    pub(super) fn struct_body(&self, out: &mut Vec<u8>, body: &StructBody) {
        put_braced(out, body.packed, &body.fields, |out, &field| {
            self.ty(out, field)
        });
    }
}

/// The members of a struct type or a struct constant.
pub(super) fn put_braced<T>(
    out: &mut Vec<u8>,
    packed: bool,
    members: &[T],
    print: impl FnMut(&mut Vec<u8>, &T),
) {
    let space = if members.is_empty() { "" } else { " " };
    [if packed { "<{" } else { "{" }, space]
        .into_iter()
        .for_each(|text| out.put(text));
    separated(out, ", ", members, print);
    [space, if packed { "}>" } else { "}" }]
        .into_iter()
        .for_each(|text| out.put(text));
}

pub(super) fn put_address_space(out: &mut Vec<u8>, before: &str, space: u32) {
    out.put(before);
    out.put("addrspace(");
    out.put_unsigned(space.into());
    out.push(b')');
}
