//! The module's metadata: strings, constants, distinct nodes, and then uniqued nodes, each after
//! its operands. Readers are quickest with that order.

use planish_ir::metadata::schema::{FieldSpec, FieldType};
use planish_ir::{Field, Md, MdView, Module, Node, NodeKind, Symbol, Threads, Type, Value};

use super::constants::push_words;
use super::numbering::{Listing, Numbering};
use super::stream::{PLAIN, Stream};
use crate::format::codes::{block, metadata};
use crate::format::nodes::{EXPRESSION_VERSION, Layout, NAMED_LANGUAGE, PTRAUTH_BITS, Slot};

/// How many nodes a thread takes at a time, and how many are worth one.
const NODES_PER_PIECE: usize = 1024;
const NODES_PER_THREAD: usize = 4096;

const UNSEEN: u32 = u32::MAX;
/// Marks a position among the uniqued nodes.
const UNIQUED: u32 = 1 << 31;

/// A constant that a debug record holds, as metadata.
pub(super) fn record_constant(module: &Module, value: Value) -> Md {
    module.md_constant(if module.names_removed_global(value) {
        Value::poison(module.constant_type(value))
    } else {
        value
    })
}

/// Whether the size and the offset of a node are written as metadata, since one of them is no
/// number.
#[inline]
fn has_metadata_sizes(module: &Module, node: &Node) -> bool {
    let is_number = |field| matches!(module.md(node.get(field)), MdView::Null | MdView::Number(_));
    node.kind.is_type() && !(is_number(Field::Size) && is_number(Field::Offset))
}

/// Whether a node is listed among the distinct ones. Of two types with one identifier LLVM's linker
/// keeps the first, which must be the one that holds the other as its variant part.
#[inline]
fn comes_first(module: &Module, node: &Node) -> bool {
    let shares_identifier =
        |&member: &Md| module.field(member, Field::Identifier) == node.get(Field::Identifier);
    node.distinct
        || !node.get(Field::Identifier).is_null()
            && module
                .tuple_operands(node.get(Field::Elements))
                .iter()
                .any(shares_identifier)
}

fn size_as_metadata(module: &Module, size: Md) -> Md {
    match module.md(size) {
        MdView::Number(bits) => module.md_constant(module.int(Type::I64, bits as i64)),
        _ => size,
    }
}

#[derive(Default)]
pub(super) struct MetadataNumbers {
    strings: Vec<Symbol>,
    /// By [`Symbol::index`].
    string_positions: Vec<u32>,
    pub(super) constants: Listing<Value>,
    distinct: Vec<Md>,
    uniqued: Vec<Md>,
    /// By [`Md::node_index`].
    node_positions: Vec<u32>,
    /// How many of the distinct nodes have had their operands added.
    walked: usize,
    /// The nodes whose operands are being added, each with how many of those are done.
    path: Vec<(Md, usize)>,
}

fn position(positions: &mut Vec<u32>, index: usize) -> &mut u32 {
    if index >= positions.len() {
        positions.resize(2 * index + 64, UNSEEN);
    }
    &mut positions[index]
}

impl MetadataNumbers {
    /// Adds `root` and all that it refers to.
    pub(super) fn add(&mut self, module: &Module, root: Md) {
        self.meet(module, root);
        loop {
            while let Some((md, done)) = self.path.pop() {
                self.walk(module, md, done);
            }
            let Some(&distinct) = self.distinct.get(self.walked) else {
                return;
            };
            self.walked += 1;
            self.path.push((distinct, 0));
        }
    }

    /// Notes a reference, and says whether it is to a node whose operands must be added first.
    #[inline]
    fn meet(&mut self, module: &Module, md: Md) -> bool {
        if let Some(index) = md.node_index() {
            let position = position(&mut self.node_positions, index);
            if *position != UNSEEN {
                return false;
            }
            *position = self.distinct.len() as u32;
            let is_distinct = module
                .as_node(md)
                .is_some_and(|node| comes_first(module, node));
            if is_distinct {
                self.distinct.push(md)
            } else {
                self.path.push((md, 0))
            }
            return !is_distinct;
        }
        if let Some(string) = md.as_string() {
            let position = position(&mut self.string_positions, string.index() as usize);
            if *position == UNSEEN {
                *position = self.strings.len() as u32;
                self.strings.push(string);
            }
        } else if let Some(value) = module
            .as_md_constant(md)
            .filter(|&value| !module.names_removed_global(value))
        {
            self.constants.add(value);
        }
        false
    }

    fn walk(&mut self, module: &Module, md: Md, done: usize) {
        let node = module.as_node(md).expect("a node");
        let specs = node.kind.fields();
        for (index, &operand) in node
            .operands
            .iter()
            .enumerate()
            .skip(done)
            .filter(|entry| !entry.1.is_null())
        {
            let is_inline = specs
                .get(index)
                .is_some_and(|spec| matches!(spec.ty, FieldType::BigInt));
            if !is_inline && self.meet(module, operand) {
                return self.path.insert(self.path.len() - 1, (md, index + 1));
            }
        }
        if has_metadata_sizes(module, node) {
            [Field::Size, Field::Offset]
                .into_iter()
                .for_each(|field| _ = self.meet(module, size_as_metadata(module, node.get(field))));
        }
        if let Some(index) = md.node_index().filter(|_| !comes_first(module, node)) {
            self.node_positions[index] = UNIQUED | self.uniqued.len() as u32;
            self.uniqued.push(md);
        }
    }

    pub(super) fn count(&self) -> u64 {
        (self.strings.len() + self.constants.items.len() + self.distinct.len() + self.uniqued.len())
            as u64
    }

    /// One more than the number of some metadata; zero for null.
    #[inline]
    pub(super) fn successor(&self, module: &Module, md: Md) -> u64 {
        let before = if let Some(index) = md.node_index() {
            let position = self.node_positions[index];
            let distinct = if position & UNIQUED != 0 {
                self.distinct.len()
            } else {
                0
            };
            self.strings.len()
                + self.constants.items.len()
                + distinct
                + (position & !UNIQUED) as usize
        } else if let Some(string) = md.as_string() {
            self.string_positions[string.index() as usize] as usize
        } else if let Some(value) = module
            .as_md_constant(md)
            .filter(|&value| !module.names_removed_global(value))
        {
            self.strings.len() + self.constants.position(value) as usize
        } else {
            return 0;
        };
        before as u64 + 1
    }

    #[inline]
    pub(super) fn id(&self, module: &Module, md: Md) -> u64 {
        self.successor(module, md).wrapping_sub(1)
    }
}

impl Numbering<'_> {
    pub(super) fn write_metadata(&self, stream: &mut Stream, threads: Threads) {
        let (module, numbers) = (self.module, &self.metadata);
        stream.block(block::METADATA_KINDS, |stream| {
            (0..).zip(&self.kinds.items).for_each(|(id, &kind)| {
                stream.text(metadata::KIND, &[id], module.md_kind_name(kind))
            });
        });
        let layouts = Layout::for_release(self.release);
        let piece = |record: &mut Vec<u64>, nodes: &[Md]| {
            let mut piece = Stream::inside(&PLAIN);
            for node in nodes.iter().filter_map(|&md| module.as_node(md)) {
                record.clear();
                let code = self.node_record(record, node, layouts[node.kind as usize]);
                piece.record(code, record);
            }
            piece
        };
        let chunks = numbers
            .distinct
            .chunks(NODES_PER_PIECE)
            .chain(numbers.uniqued.chunks(NODES_PER_PIECE));
        let pieces = threads
            .for_work(
                numbers.distinct.len() + numbers.uniqued.len(),
                NODES_PER_THREAD,
            )
            .map(chunks, Vec::new, piece);
        stream.block(block::METADATA, |stream| {
            self.write_strings(stream);
            for &value in &numbers.constants.items {
                stream.record(
                    metadata::VALUE,
                    &[
                        self.types.id(module.constant_type(value)),
                        self.global_value(value),
                    ],
                );
            }
            stream.reserve(pieces.iter().map(|piece| piece.written().len() + 1).sum());
            pieces.into_iter().for_each(|piece| stream.append(&piece));
            for (name, nodes) in module.all_named_metadata() {
                stream.text(metadata::NAME, &[], module.text(*name));
                stream.record(
                    metadata::NAMED,
                    &nodes
                        .iter()
                        .map(|&node| numbers.id(module, node))
                        .collect::<Vec<_>>(),
                );
            }
            for (number, global) in (0..).zip(self.globals.iter().map(|&id| module.global(id))) {
                if !global.metadata.is_empty()
                    && global
                        .as_function()
                        .is_none_or(|function| !function.defined)
                {
                    let mut record = vec![number];
                    self.push_attachments(&mut record, &global.metadata);
                    stream.record(metadata::GLOBAL_ATTACHMENT, &record);
                }
            }
        });
    }

    /// One blob: the lengths, and then the characters.
    fn write_strings(&self, stream: &mut Stream) {
        let strings = self
            .metadata
            .strings
            .iter()
            .map(|&string| self.module.text(string));
        if strings.len() > 0 {
            let mut blob = Stream::default();
            strings
                .clone()
                .for_each(|text| blob.variable(text.len() as u64, 6));
            blob.align();
            let sizes = [strings.len() as u64, blob.written().len() as u64];
            strings.for_each(|text| blob.raw(text));
            stream.blob(metadata::STRINGS, &sizes, blob.written());
        }
    }

    /// Fills in the operands, and gives the code.
    fn node_record(&self, record: &mut Vec<u64>, node: &Node, layout: Option<&Layout>) -> u32 {
        let module = self.module;
        let references = node.operands[node.kind.fields().len()..]
            .iter()
            .map(|&operand| self.metadata.successor(module, operand));
        let Some(layout) = layout else {
            if node.kind == NodeKind::Expression {
                record.push(EXPRESSION_VERSION << 1);
                record.extend(node.operands.iter().map(|&operand| module.number(operand)));
                return metadata::EXPRESSION;
            }
            record.extend(references);
            return if node.distinct {
                metadata::DISTINCT_TUPLE
            } else {
                metadata::TUPLE
            };
        };
        let metadata_sizes = has_metadata_sizes(module, node);
        let head_field = layout
            .head_field()
            .map_or(0, |field| module.number(node.get(field)) << 1);
        record.push(
            u64::from(node.distinct)
                | layout.marks
                | head_field
                | if metadata_sizes {
                    layout.size_mark()
                } else {
                    0
                },
        );
        // The record ends at the first stop after the last operand that must be there.
        let (mut end, mut is_needed, mut is_optional) = (0, true, false);
        for &slot in layout.slots {
            let default = match slot {
                Slot::Stop => {
                    end = if is_needed { record.len() } else { end };
                    (is_needed, is_optional) = (false, true);
                    continue;
                }
                Slot::Of(field) if let Some(position) = node.kind.position(field) => {
                    let spec = &node.kind.fields()[position];
                    record.push(self.field(spec, node.operands[position], metadata_sizes));
                    spec.default.into()
                }
                _ => self.special_slot(record, node, slot),
            };
            is_needed |= !is_optional || record.last() != Some(&default);
        }
        record.truncate(if is_needed { record.len() } else { end });
        record.extend(references);
        layout.code
    }

    #[inline]
    fn field(&self, spec: &FieldSpec, value: Md, metadata_sizes: bool) -> u64 {
        match spec.ty {
            _ if value.is_null() => 0,
            FieldType::Size if metadata_sizes => self
                .metadata
                .successor(self.module, size_as_metadata(self.module, value)),
            FieldType::Reference
            | FieldType::Str
            | FieldType::Text
            | FieldType::Bound
            | FieldType::ExpressionBound => self.metadata.successor(self.module, value),
            _ => self.module.number(value),
        }
    }

    /// Appends the operands of a slot, and gives what the last of them is by default.
    fn special_slot(&self, record: &mut Vec<u64>, node: &Node, slot: Slot) -> u64 {
        let module = self.module;
        let number = |field| module.number(node.get(field));
        let integer = |field| {
            let value = module
                .as_md_constant(node.get(field))
                .unwrap_or(module.int(Type::I64, 0));
            // An unsigned number is held with a bit to spare, which a record has no need of.
            let narrow = module
                .as_u64(value)
                .filter(|_| number(Field::IsUnsigned) != 0);
            narrow.map_or(value, |bits| module.int(Type::I64, bits as i64))
        };
        let width = |field| module.bit_size(module.constant_type(integer(field)));
        match slot {
            Slot::Id(field) => record.push(self.metadata.id(module, node.get(field))),
            Slot::Successor(field) => {
                record.push(node.get(field).non_null().map_or(0, |_| number(field) + 1))
            }
            Slot::Unless(field, absent) => {
                record.push(node.get(field).non_null().map_or(absent, |_| number(field)));
                return absent;
            }
            Slot::Rotated(field) => {
                let value = module.as_i64(integer(field)).unwrap_or_default();
                record.push((value << 1 ^ value >> 63) as u64)
            }
            Slot::AnyLanguage => record.push(match number(Field::SourceLanguageName) {
                0 => number(Field::Language),
                name => name | NAMED_LANGUAGE,
            }),
            Slot::PtrAuth => record.push(
                PTRAUTH_BITS
                    .into_iter()
                    .map(|(field, shift, mask)| (number(field) & mask) << shift)
                    .sum(),
            ),
            Slot::SubprogramBits(mask) => {
                record.push((number(Field::SpFlags) & mask) >> mask.trailing_zeros())
            }
            Slot::Width => record.push(width(Field::Value)),
            Slot::Words => _ = push_words(module, record, integer(Field::Value)),
            Slot::Counted(field) => {
                let start = record.len();
                let count = push_words(module, record, integer(field));
                record.insert(start, count << 32 | width(field));
            }
            Slot::Of(_) | Slot::Stop | Slot::Blank | Slot::Bare(_) | Slot::Reversed => {
                record.push(0)
            }
        }
        0
    }
}
