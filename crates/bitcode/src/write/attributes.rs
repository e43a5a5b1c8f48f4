//! Groups of attributes, and the lists of groups that functions and calls refer to.

use planish_ir::{Attr, AttrSet, Attrs, MemoryEffects, RetiredAttr, Type};

use super::constants::push_range;
use super::numbering::{Listing, Numbering};
use super::stream::Stream;
use crate::format::attributes::{KINDS, ON_FUNCTION, RETIRED_KINDS, encode_memory, form};
use crate::format::codes::{block, minor};
use crate::format::encode_signed;

impl Numbering<'_> {
    /// A zero ends each string of a group.
    pub(super) fn has_zero_in_attribute(&self) -> bool {
        let (module, lists) = (self.module, self.attribute_lists.items.iter());
        let params = lists
            .clone()
            .flat_map(|list| module.param_sets(list.params).iter().copied());
        let sets = lists
            .flat_map(|list| [list.function, list.result])
            .chain(params);
        let strings = sets.flat_map(|set| module.attrs(set).strings());
        strings
            .flat_map(|&(key, value)| [key, value])
            .any(|string| module.text(string).contains(&0))
    }

    pub(super) fn write_attributes(&self, stream: &mut Stream) {
        let (module, mut groups, mut lists) = (
            self.module,
            Listing::default(),
            Stream::inside(&super::stream::PLAIN),
        );
        let mut record = Vec::new();
        for attributes in &self.attribute_lists.items[1..] {
            let params = (1..).zip(module.param_sets(attributes.params).iter().copied());
            record.clear();
            for group in [(ON_FUNCTION, attributes.function), (0, attributes.result)]
                .into_iter()
                .chain(params)
            {
                if group.1 != AttrSet::EMPTY {
                    groups.add(group);
                    record.push(groups.number(Some(group)));
                }
            }
            lists.record(minor::ATTRIBUTE_LIST, &record);
        }
        if groups.items.is_empty() {
            return;
        }
        stream.block(block::ATTRIBUTE_GROUPS, |stream| {
            for (number, &(position, set)) in (1..).zip(&groups.items) {
                record.clear();
                record.extend([number, position.into()]);
                let attrs = module.attrs(set);
                attrs
                    .iter()
                    .for_each(|(kind, value)| self.attribute(&mut record, attrs, kind, value));
                for (key, value) in attrs
                    .strings()
                    .iter()
                    .map(|&(key, value)| (module.text(key), module.text(value)))
                {
                    record.push(if value.is_empty() {
                        form::KEY
                    } else {
                        form::KEY_AND_VALUE
                    });
                    let value = value.iter().chain(value.first().map(|_| &0));
                    record.extend(
                        key.iter()
                            .chain(&[0])
                            .chain(value)
                            .map(|&byte| u64::from(byte)),
                    );
                }
                stream.record(minor::ATTRIBUTE_GROUP, &record);
            }
        });
        stream.block(block::ATTRIBUTE_LISTS, |stream| stream.append(&lists));
    }

    fn attribute(&self, record: &mut Vec<u64>, attrs: &Attrs, kind: Attr, value: u64) {
        if let Some(retired) = RetiredAttr::respell(self.release, kind, value) {
            let codes = retired
                .into_iter()
                .filter_map(|retired| RETIRED_KINDS.code(retired));
            return record.extend(codes.flat_map(|code| [form::PLAIN, code.into()]));
        }
        let (module, code) = (
            self.module,
            KINDS
                .code(kind)
                .expect("every attribute has a number")
                .into(),
        );
        match kind {
            _ if !kind.has_value_in(self.release) => record.extend([form::PLAIN, code]),
            _ if kind.has_type() => record.extend([
                form::TYPE,
                code,
                self.types.id(Type::from_bits(value as u32)),
            ]),
            Attr::Memory => record.extend([
                form::NUMBER,
                code,
                encode_memory(MemoryEffects(value as u16), self.release),
            ]),
            Attr::Range if let Some((lower, upper)) = attrs.range() => {
                record.extend([form::RANGE, code]);
                push_range(module, record, [lower, upper]);
            }
            Attr::Initializes => {
                let ranges = attrs.initializes(module);
                record.extend([form::RANGES, code, ranges.len() as u64, 64]);
                record.extend(
                    ranges
                        .into_iter()
                        .flat_map(|(start, end)| [start, end].map(encode_signed)),
                );
            }
            _ => record.extend([form::NUMBER, code, value]),
        }
    }
}
