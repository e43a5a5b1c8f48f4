//! A block of metadata.
//!
//! LLVM writes a uniqued node after its operands, and a distinct one before them. So a distinct
//! node gets its identity at once and its operands at the end of the block, and nearly every other
//! node can be interned as it is read. The rest go through an [`MdLoader`].

use planish_ir::metadata::MdLoader;
use planish_ir::{Md, Node, NodeKind, Origin, Type};
use smallvec::SmallVec;

use super::old_debug_info::modern_expression;
use super::scope::{Item, Loader};
use super::stream::{Bits, Block, Decoded, Fields, OrInvalid, invalid, require, text};
use crate::format::codes::metadata;

pub(super) type Operands = SmallVec<[Md; 32]>;

/// The nodes of one block that refer ahead.
#[derive(Default)]
struct Waiting {
    /// Distinct ones, with their identities.
    distinct: Vec<(Md, Node)>,
    /// Uniqued ones, with their numbers.
    uniqued: Vec<(usize, Node)>,
    /// Whether every node waits. Before LLVM 3.9 any of them could name a type that comes later.
    all: bool,
}

impl Loader<'_> {
    pub(super) fn metadata(&mut self, mut block: Block) -> Decoded<()> {
        let (mut record, first) = (
            std::mem::take(&mut self.scope.record),
            self.scope.items.len(),
        );
        let (mut waiting, mut name, mut operands) = (Waiting::default(), None, Operands::new());
        while let Some(code) = block.next_record(&mut record)? {
            let mut fields = Fields(&record);
            operands.clear();
            let item = match code {
                metadata::VALUE => self.value_item(fields.take()?, fields.take()?)?,
                metadata::OLD_STRING => {
                    waiting.all = true;
                    Item::Md(Md::string(self.symbol(fields.0)))
                }
                metadata::ARG_LIST => {
                    self.scope.arg_lists.push(fields.0.into());
                    Item::ArgList(self.scope.arg_lists.len() as u32 - 1)
                }
                metadata::OLD_LOCAL_TUPLE => match *fields.0 {
                    [ty, value] if self.tables.types.of_value(ty).is_ok() => {
                        self.value_item(ty, value)?
                    }
                    _ => Item::Md(self.module.tuple(&[])),
                },
                metadata::NAME => {
                    name = Some(self.symbol(fields.0));
                    continue;
                }
                metadata::NAMED => {
                    let nodes = fields
                        .0
                        .iter()
                        .map(|&id| self.reference(id.wrapping_add(1)))
                        .collect::<Decoded<_>>()?;
                    self.scope
                        .findings
                        .named_metadata
                        .push((name.take().or_invalid("named metadata has no name")?, nodes));
                    continue;
                }
                metadata::STRINGS
                | metadata::KIND
                | metadata::GLOBAL_ATTACHMENT
                | metadata::INDEX
                | metadata::INDEX_OFFSET => {
                    self.side_record(code, fields, block.blob)?;
                    continue;
                }
                _ => {
                    let (kind, distinct) = self.node(code, fields, &mut operands)?;
                    Item::Md(self.add_node(kind, distinct, &operands, &mut waiting))
                }
            };
            self.scope.items.push(item);
        }
        self.scope.record = record;
        self.resolve(first, waiting)
    }

    /// A record that defines no single item.
    fn side_record(&mut self, code: u32, mut fields: Fields, blob: &[u8]) -> Decoded<()> {
        match code {
            metadata::STRINGS => {
                let (count, offset) = (fields.take()?, fields.take()?);
                const MALFORMED: &str = "the strings of metadata are malformed";
                let (lengths, mut characters) = blob
                    .split_at_checked(offset as usize)
                    .or_invalid(MALFORMED)?;
                require(count <= 8 * offset / 6, MALFORMED)?;
                let mut lengths = Bits::new(lengths);
                for _ in 0..count {
                    let string = characters
                        .split_off(..lengths.variable::<6>() as usize)
                        .or_invalid(MALFORMED)?;
                    self.scope
                        .items
                        .push(Item::Md(self.module.md_string(string)));
                }
            }
            metadata::KIND => {
                let id = fields.take()?;
                self.scope
                    .findings
                    .kinds
                    .push((id, self.module.md_kind_named(text(fields.0))));
            }
            metadata::GLOBAL_ATTACHMENT => {
                let global = self
                    .scope
                    .operand(fields.take()?)?
                    .value
                    .as_global()
                    .or_invalid("an attachment is on no global")?;
                for &[kind, node] in fields.0.as_chunks().0 {
                    let attachment = (
                        global,
                        self.tables.kind(kind)?,
                        self.reference(node.wrapping_add(1))?,
                    );
                    self.scope.findings.attachments.push(attachment);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn value_item(&mut self, ty: u64, id: u64) -> Decoded<Item> {
        let value = self
            .scope
            .operand_of(id as u32, self.tables.types.of_value(ty)?)?
            .value;
        Ok(if value.is_constant() {
            Item::Md(self.module.md_constant(value))
        } else {
            Item::Local(value)
        })
    }

    /// An operand of a node, from its number plus one. A node cannot hold a local value.
    #[inline]
    pub(super) fn reference(&self, successor: u64) -> Decoded<Md> {
        let Some(id) = successor.checked_sub(1) else {
            return Ok(Md::NULL);
        };
        match self.scope.items.get(id as usize) {
            Some(&Item::Md(md)) => Ok(md),
            None if id < Md::PENDING_LIMIT.into() => Ok(Md::pending(id as u32)),
            _ => invalid("a metadata node refers to something that it cannot hold"),
        }
    }

    /// Fills in the operands of a node. Gives its kind, and whether it is distinct.
    fn node(
        &mut self,
        code: u32,
        mut fields: Fields,
        operands: &mut Operands,
    ) -> Decoded<(NodeKind, bool)> {
        match code {
            metadata::TUPLE | metadata::DISTINCT_TUPLE => {
                for &operand in fields.0 {
                    operands.push(self.reference(operand)?);
                }
                Ok((NodeKind::Tuple, code == metadata::DISTINCT_TUPLE))
            }
            metadata::OLD_TUPLE => {
                for &[ty, id] in fields.0.as_chunks().0 {
                    operands.push(match self.tables.types.get(ty)?.ty {
                        Type::METADATA => self.reference(id.wrapping_add(1))?,
                        Type::VOID => Md::NULL,
                        _ if let Item::Md(constant) = self.value_item(ty, id)? => constant,
                        _ => Md::NULL,
                    });
                }
                Ok((NodeKind::Tuple, false))
            }
            metadata::EXPRESSION => {
                let version = fields.take()? >> 1;
                self.scope.findings.old.declares_through_deref |= version < 2;
                operands.extend(
                    modern_expression(version, fields.0)
                        .iter()
                        .map(|&number| self.module.md_number(number)),
                );
                Ok((NodeKind::Expression, false))
            }
            _ => self.debug_node(code, fields, operands),
        }
    }

    #[inline]
    fn add_node(
        &mut self,
        kind: NodeKind,
        distinct: bool,
        operands: &[Md],
        waiting: &mut Waiting,
    ) -> Md {
        let node = |operands: &[Md]| Node {
            kind,
            distinct,
            origin: Origin::UNKNOWN,
            operands: operands.into(),
        };
        let waits = waiting.all
            || operands
                .iter()
                .any(|operand| operand.as_pending().is_some());
        match (distinct, waits) {
            (false, false) => self.module.node(kind, operands),
            (true, false) => self.module.add_node(|_| node(operands)),
            (false, true) => {
                waiting
                    .uniqued
                    .push((self.scope.items.len(), node(operands)));
                Md::pending(self.scope.items.len() as u32)
            }
            (true, true) => {
                let md = self.module.add_node(|_| node(&[]));
                waiting.distinct.push((md, node(operands)));
                md
            }
        }
    }

    /// Replaces every pending reference of a block whose items start at `first`.
    fn resolve(&mut self, first: usize, mut waiting: Waiting) -> Decoded<()> {
        if waiting.all {
            let distinct = waiting.distinct.iter_mut().map(|(md, node)| (*md, node));
            let uniqued = waiting
                .uniqued
                .iter_mut()
                .map(|(id, node)| (Md::pending(*id as u32), node));
            self.scope
                .findings
                .old
                .resolve_type_names(&self.scope.items, distinct.chain(uniqued).collect());
        }
        if !waiting.uniqued.is_empty() {
            self.load_uniqued(first, waiting.uniqued)?;
        }
        let (items, findings) = (&self.scope.items, &mut self.scope.findings);
        let operands = waiting
            .distinct
            .iter_mut()
            .flat_map(|entry| &mut entry.1.operands);
        let named = findings
            .named_metadata
            .iter_mut()
            .flat_map(|entry| &mut entry.1);
        let attached = findings.attachments.iter_mut().map(|entry| &mut entry.2);
        for md in operands
            .chain(named)
            .chain(attached)
            .chain(findings.old.references())
        {
            if let Some(id) = md.as_pending() {
                let Some(&Item::Md(item)) = items.get(id as usize) else {
                    return invalid("metadata is not defined");
                };
                *md = item;
            }
        }
        findings.unfilled.append(&mut waiting.distinct);
        Ok(())
    }

    /// The loader's keys count from `first`, so that its work does not grow with the module.
    fn load_uniqued(&mut self, first: usize, nodes: Vec<(usize, Node)>) -> Decoded<()> {
        let items = &mut self.scope.items[first..];
        let mut loader = MdLoader::new(items.len());
        for (key, item) in (0..).zip(&*items) {
            if let Item::Md(md) = *item
                && md.as_pending().is_none()
            {
                loader.define(key, md);
            }
        }
        for (id, mut node) in nodes {
            for operand in &mut node.operands {
                *operand = operand
                    .as_pending()
                    .map_or(*operand, |id| Md::pending(id - first as u32));
            }
            loader.define_node((id - first) as u32, node);
        }
        let (keys, mut unfilled) = loader
            .resolve(self.module)
            .or_else(|_| invalid("metadata is not defined"))?;
        for (key, item) in (0..).zip(items) {
            *item = keys.get(key).map_or(*item, Item::Md);
        }
        self.scope.findings.unfilled.append(&mut unfilled);
        Ok(())
    }
}
