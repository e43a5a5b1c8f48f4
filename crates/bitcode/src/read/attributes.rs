//! Groups of attributes, and the lists of groups that functions and calls refer to.

use std::sync::OnceLock;

use planish_ir::{
    Align, AllocKind, Attr, AttrSet, AttrUse, Attributes, Attrs, HashMap, Module, ParamAttrs,
    RetiredAttr, Type,
};
use smallvec::SmallVec;

use super::constants::{integer, wide_integer};
use super::stream::{Block, Decoded, Fields, OrInvalid, invalid, require, text};
use super::types::{TypeTable, Written, integer_type};
use crate::format::attributes::{KINDS, OLD_BITS, ON_FUNCTION, RETIRED_KINDS, decode_memory, form};
use crate::format::codes::minor;
use crate::format::decode_signed;

/// The type of an attribute that relies on the pointee of its parameter.
const POINTEE: Type = Type::VOID;

#[derive(Default)]
struct List {
    function: AttrSet,
    result: AttrSet,
    /// By rising index. They are spread out only for a use that has that many parameters.
    params: SmallVec<[(u32, AttrSet); 4]>,
    interned: OnceLock<ParamAttrs>,
}

#[derive(Default)]
pub(super) struct AttributeTable {
    groups: HashMap<u64, (u32, AttrSet)>,
    lists: Vec<List>,
}

impl AttributeTable {
    pub(super) fn read_groups(
        &mut self,
        module: &Module,
        types: &TypeTable,
        mut block: Block,
    ) -> Decoded<()> {
        let mut record = Vec::new();
        while let Some(code) = block.next_record(&mut record)? {
            if code == minor::ATTRIBUTE_GROUP {
                let mut fields = Fields(&record);
                let (id, position) = (fields.take()?, fields.take()? as u32);
                let mut group = Group {
                    module,
                    attrs: Attrs::default(),
                    on_function: position == ON_FUNCTION,
                };
                while !fields.is_empty() {
                    group.attribute(types, &mut fields)?;
                }
                group.respell_strings();
                self.groups
                    .insert(id, (position, module.attr_set(&group.attrs)));
            }
        }
        Ok(())
    }

    pub(super) fn read_lists(&mut self, module: &Module, mut block: Block) -> Decoded<()> {
        let mut record = Vec::new();
        while let Some(code) = block.next_record(&mut record)? {
            let group = |id| {
                self.groups
                    .get(id)
                    .copied()
                    .or_invalid("an attribute group is not defined")
            };
            let old_group = |&[position, bits]: &[u64; 2]| old_group(module, position as u32, bits);
            let mut groups: SmallVec<[(u32, AttrSet); 8]> = match code {
                minor::ATTRIBUTE_LIST => record.iter().map(group).collect::<Decoded<_>>()?,
                minor::OLD_ATTRIBUTE_LIST => record
                    .as_chunks()
                    .0
                    .iter()
                    .map(old_group)
                    .collect::<Decoded<_>>()?,
                _ => continue,
            };
            groups.sort_by_key(|group| group.0);
            let mut list = List::default();
            for same in groups.chunk_by(|first, second| first.0 == second.0) {
                let merge = |all, set| {
                    module.change_attrs(all, |attrs| attrs.merge(module, module.attrs(set)))
                };
                let set = same[1..].iter().map(|group| group.1).fold(same[0].1, merge);
                match same[0].0 {
                    ON_FUNCTION => list.function = set,
                    0 => list.result = set,
                    position => list.params.push((position - 1, set)),
                }
            }
            self.lists.push(list);
        }
        Ok(())
    }

    /// The list with this number, for something with `count` parameters. Zero is the empty list.
    pub(super) fn list(&self, module: &Module, number: u64, count: usize) -> Decoded<Attributes> {
        let Some(index) = number.checked_sub(1) else {
            return Ok(Attributes::default());
        };
        let list = self
            .lists
            .get(index as usize)
            .or_invalid("an attribute list is not defined")?;
        let length = list.params.last().map_or(0, |last| last.0 as usize + 1);
        require(length <= count, "an attribute follows the last parameter")?;
        let params = *list.interned.get_or_init(|| {
            let mut sets = SmallVec::<[AttrSet; 8]>::from_elem(AttrSet::EMPTY, length);
            list.params
                .iter()
                .for_each(|&(index, set)| sets[index as usize] = set);
            module.param_attrs(&sets)
        });
        Ok(Attributes {
            function: list.function,
            result: list.result,
            params,
        })
    }
}

/// Attributes from the time of typed pointers, with the types that they left out, and without those
/// that do not suit their values. `params` gives the type of each parameter.
pub(super) fn modernize(
    module: &Module,
    types: &TypeTable,
    attributes: Attributes,
    result: Type,
    params: impl Iterator<Item = (Type, Written)>,
) -> Decoded<Attributes> {
    let modern = |set: AttrSet, (ty, written): (Type, Written)| {
        let (mut attrs, scalar) = (module.attrs(set).clone(), module.scalar_type(ty));
        attrs.retain(|kind| match kind.usage() {
            usage if usage.contains(AttrUse::POINTER_ONLY) => ty.is_pointer(),
            usage if usage.contains(AttrUse::INTEGER_ONLY) => ty.is_int(),
            _ => ty != Type::VOID && (kind != Attr::Align || scalar.is_pointer()),
        });
        for kind in [Attr::ByVal, Attr::StructRet, Attr::InAlloca] {
            if attrs.type_value(kind) == Some(POINTEE) {
                attrs.set(kind, types.pointee(written)?.ty.to_bits().into());
            }
        }
        Ok(module.attr_set(&attrs))
    };
    let sets = module
        .param_sets(attributes.params)
        .iter()
        .zip(params)
        .map(|(&set, param)| modern(set, param));
    let params = module.param_attrs(&sets.collect::<Decoded<SmallVec<[_; 8]>>>()?);
    Ok(Attributes {
        result: modern(attributes.result, (result, Written::UNKNOWN))?,
        params,
        ..attributes
    })
}

fn old_group(module: &Module, position: u32, bits: u64) -> Decoded<(u32, AttrSet)> {
    let mut group = Group {
        module,
        attrs: Attrs::default(),
        on_function: position == ON_FUNCTION,
    };
    for (_, code) in OLD_BITS
        .into_iter()
        .filter(|entry| bits >> entry.0 & 1 != 0)
    {
        group.plain(code)?;
    }
    for (kind, bytes) in [
        (Attr::Align, bits >> 16 & 0xffff),
        (Attr::AlignStack, 1 << (bits >> 37 & 7) >> 1),
    ] {
        group.number(kind, bytes)?;
    }
    Ok((position, module.attr_set(&group.attrs)))
}

/// The attributes of a group so far.
struct Group<'m> {
    module: &'m Module,
    attrs: Attrs,
    on_function: bool,
}

const WRONG_FORM: &str = "an attribute has the wrong kind of value";

fn kind(code: u64) -> Decoded<Attr> {
    KINDS
        .meaning(code)
        .map_or_else(|| invalid(format!("attribute {code} is unknown")), Ok)
}

impl Group<'_> {
    fn attribute(&mut self, types: &TypeTable, fields: &mut Fields) -> Decoded<()> {
        let module = self.module;
        match fields.take()? {
            form::PLAIN | form::MISSING_TYPE => self.plain(fields.take()?)?,
            form::NUMBER => self.number(kind(fields.take()?)?, fields.take()?)?,
            form @ (form::KEY | form::KEY_AND_VALUE) => {
                let mut string = || -> Decoded<_> {
                    let length = fields
                        .0
                        .iter()
                        .take_while(|&&character| character != 0)
                        .count();
                    Ok(text(&fields.several(length as u64 + 1)?[..length]))
                };
                let (key, value) = (
                    string()?,
                    if form == form::KEY {
                        Vec::new()
                    } else {
                        string()?
                    },
                );
                self.attrs
                    .set_string(module, module.symbol(key), module.symbol(value));
            }
            form::TYPE => {
                let kind = Some(kind(fields.take()?)?)
                    .filter(|kind| kind.has_type())
                    .or_invalid(WRONG_FORM)?;
                self.attrs
                    .set(kind, types.get(fields.take()?)?.ty.to_bits().into());
            }
            form::RANGE => {
                require(kind(fields.take()?)? == Attr::Range, WRONG_FORM)?;
                let ty = integer_type(fields.take()?)?;
                let [lower, upper] = range(module, ty, fields)?;
                require(
                    lower != upper || module.is_zero(lower),
                    "a range has equal bounds",
                )?;
                self.attrs.set_range(lower, upper);
            }
            form::RANGES => {
                require(kind(fields.take()?)? == Attr::Initializes, WRONG_FORM)?;
                let count = fields.take()?;
                require(fields.take()? == 64, WRONG_FORM)?;
                let pairs = fields
                    .several(count.saturating_mul(2))?
                    .as_chunks()
                    .0
                    .iter();
                let ranges: Vec<_> = pairs
                    .map(|&[start, end]| (decode_signed(start), decode_signed(end)))
                    .collect();
                let is_ordered = ranges
                    .iter()
                    .flat_map(|range| [range.0, range.1])
                    .is_sorted_by(|a, b| a < b);
                require(
                    is_ordered && count != 0,
                    "the ranges of 'initializes' are out of order",
                )?;
                self.attrs.set_initializes(module, &ranges);
            }
            _ => return invalid(WRONG_FORM),
        }
        Ok(())
    }

    fn plain(&mut self, code: u64) -> Decoded<()> {
        let retired = RETIRED_KINDS.meaning(code);
        if let Some(retired) =
            retired.filter(|&retired| self.on_function != (retired == RetiredAttr::NoCapture))
        {
            retired.apply(&mut self.attrs);
            return Ok(());
        }
        match kind(code)? {
            Attr::UwTable => self.attrs.set(Attr::UwTable, 2),
            kind @ (Attr::ByVal | Attr::StructRet | Attr::InAlloca) => {
                self.attrs.set(kind, POINTEE.to_bits().into())
            }
            kind if kind.has_value() => return invalid(WRONG_FORM),
            kind => self.attrs.add(kind),
        }
        Ok(())
    }

    fn number(&mut self, kind: Attr, value: u64) -> Decoded<()> {
        let value = match kind {
            Attr::Memory => decode_memory(value).0.into(),
            // In each pair of bits, the higher one implies the lower.
            Attr::Captures => value & 0xff | (value & 0xaa) >> 1,
            Attr::AllocSize => value,
            _ if kind.payload() != planish_ir::Payload::Number => return invalid(WRONG_FORM),
            _ if value == 0 => return Ok(()),
            Attr::Align | Attr::AlignStack => Align::new(value)
                .or_invalid("an alignment is no power of two")?
                .bytes(),
            Attr::UwTable if value > 2 => return invalid(WRONG_FORM),
            Attr::AllocKind if value >> AllocKind::NAMES.len() != 0 => return invalid(WRONG_FORM),
            Attr::NoFpClass if value >= 1 << 10 => return invalid(WRONG_FORM),
            _ => value,
        };
        self.attrs.set(kind, value);
        Ok(())
    }

    /// Replaces the string attributes that code generators no longer look for.
    fn respell_strings(&mut self) {
        let (module, attrs) = (self.module, &mut self.attrs);
        let mut take = |key: &str| {
            let value = attrs.string(module, key)?;
            attrs.remove_string(module, key);
            Some(value == b"true")
        };
        let frame_pointer = match (
            take("no-frame-pointer-elim"),
            take("no-frame-pointer-elim-non-leaf"),
        ) {
            (Some(true), _) => Some("all"),
            (_, Some(_)) => Some("non-leaf"),
            (kept, None) => kept.map(|_| "none"),
        };
        if take("null-pointer-is-valid") == Some(true) {
            attrs.add(Attr::NullPointerIsValid);
        }
        if let Some(kept) = frame_pointer {
            attrs.set_string(module, module.symbol("frame-pointer"), module.symbol(kept));
        }
    }
}

/// The bounds of a range of integers of type `ty`.
pub(super) fn range(
    module: &Module,
    ty: Type,
    fields: &mut Fields,
) -> Decoded<[planish_ir::Value; 2]> {
    if ty.int_width() <= Some(64) {
        return Ok(
            [fields.take()?, fields.take()?].map(|bound| module.int(ty, decode_signed(bound)))
        );
    }
    let counts = fields.take()?;
    let mut bound = |count| integer(module, ty, &wide_integer(fields.several(count)?));
    Ok([bound(counts & 0xffff_ffff)?, bound(counts >> 32)?])
}
