//! What the numbers in records refer to: tables that the whole file shares, and values and
//! metadata, to which each function adds its own.

use planish_ir::{
    GlobalId, HashMap, Md, MdKind, Module, Node, RecordLocation, Symbol, SyncScope, Type, Value,
};

use super::attributes::AttributeTable;
use super::constants::Bulk;
use super::old_debug_info::OldDebugInfo;
use super::stream::{Block, BlockInfo, Decoded, OrInvalid, Span, invalid, text};
use super::types::{TypeTable, Typed, Written};

#[derive(Default)]
pub(super) struct Tables<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) info: BlockInfo,
    /// 0: operands are absolute. 1 (LLVM 3.3): they count back. 2 (LLVM 5): names are in a string
    /// table.
    pub(super) version: u64,
    pub(super) types: TypeTable,
    pub(super) attributes: AttributeTable,
    pub(super) kinds: HashMap<u64, MdKind>,
    pub(super) bundle_tags: Vec<Symbol>,
    pub(super) sync_scopes: Vec<SyncScope>,
}

impl Tables<'_> {
    #[inline]
    pub(super) fn open(&self, span: Span) -> Block<'_> {
        self.info.open(self.bytes, span)
    }

    #[inline]
    pub(super) fn kind(&self, id: u64) -> Decoded<MdKind> {
        self.kinds
            .get(&id)
            .copied()
            .or_invalid("a kind of attachment is not defined")
    }
}

/// A numbered value.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub(super) value: Value,
    pub(super) ty: Type,
    pub(super) written: Written,
    pub(super) bulk: Bulk,
}

impl Operand {
    #[inline]
    pub(super) fn new(value: Value, Typed { ty, written }: Typed) -> Operand {
        Operand {
            value,
            ty,
            written,
            bulk: Bulk::default(),
        }
    }

    #[inline]
    pub(super) fn typed(self) -> Typed {
        Typed {
            ty: self.ty,
            written: self.written,
        }
    }
}

/// Numbered metadata.
#[derive(Clone, Copy)]
pub(super) enum Item {
    /// Pending, with its own number, while it waits for others in its block.
    Md(Md),
    /// A value of the function.
    Local(Value),
    /// A `!DIArgList`, by its index in [`Scope::arg_lists`].
    ArgList(u32),
}

/// What a part of the file asks of the module, which cannot change while functions are read.
#[derive(Default)]
pub(super) struct Findings {
    /// Nodes that have an identity but no operands yet, with what they must become.
    pub(super) unfilled: Vec<(Md, Node)>,
    /// Each function with the number of a block whose address is taken.
    pub(super) addressed_blocks: Vec<(GlobalId, u32)>,
    pub(super) attachments: Vec<(GlobalId, MdKind, Md)>,
    pub(super) named_metadata: Vec<(Symbol, Vec<Md>)>,
    pub(super) kinds: Vec<(u64, MdKind)>,
    pub(super) old: OldDebugInfo,
}

#[derive(Default)]
pub(super) struct Scope {
    pub(super) values: Vec<Operand>,
    pub(super) items: Vec<Item>,
    /// The numbers of the items in each list.
    pub(super) arg_lists: Vec<Box<[u64]>>,
    /// The values that were used before their definitions, with the types that they must have.
    pub(super) promised: Vec<(u32, Type)>,
    pub(super) findings: Findings,
    /// Room for the operands of a record.
    pub(super) record: Vec<u64>,
}

impl Scope {
    #[inline(always)]
    pub(super) fn define(&mut self, value: Value, typed: Typed) {
        self.values.push(Operand::new(value, typed));
    }

    #[inline(always)]
    pub(super) fn operand(&self, id: u64) -> Decoded<Operand> {
        self.values
            .get(id as usize)
            .copied()
            .or_invalid("a value is not defined")
    }

    /// The value with this number, which has type `typed` and may be defined later.
    #[inline(always)]
    pub(super) fn operand_of(&mut self, id: u32, typed: Typed) -> Decoded<Operand> {
        match self.values.get(id as usize) {
            Some(&operand) if operand.ty == typed.ty => Ok(operand),
            Some(_) => invalid("a value has another type than its use says"),
            None => self.promise(id, typed),
        }
    }

    fn promise(&mut self, id: u32, typed: Typed) -> Decoded<Operand> {
        if id >= Md::PENDING_LIMIT {
            return invalid("a value is not defined");
        }
        self.promised.push((id, typed.ty));
        Ok(Operand::new(Value::pending(id), typed))
    }

    #[inline]
    pub(super) fn item(&self, id: u64) -> Decoded<Item> {
        self.items
            .get(id as usize)
            .copied()
            .or_invalid("metadata is not defined")
    }

    #[inline]
    pub(super) fn node(&self, id: u64) -> Decoded<Md> {
        match self.item(id)? {
            Item::Md(md) if md.node_index().is_some() => Ok(md),
            _ => invalid("a metadata node is needed, and something else is given"),
        }
    }

    /// Where a debug record with this metadata finds its variable.
    pub(super) fn location(&self, module: &Module, id: u64) -> Decoded<RecordLocation> {
        let value = |item| match item {
            Item::Local(value) => Some(value),
            // Before LLVM 3.6, a constant was wrapped in a node.
            Item::Md(md) => module.as_md_constant(if let [only] = *module.tuple_operands(md) {
                only
            } else {
                md
            }),
            Item::ArgList(_) => None,
        };
        Ok(match self.item(id)? {
            Item::ArgList(index) => {
                let member = |&id: &u64| {
                    value(self.item(id)?).or_invalid("a list of debug values holds something else")
                };
                RecordLocation::List(
                    self.arg_lists[index as usize]
                        .iter()
                        .map(member)
                        .collect::<Decoded<_>>()?,
                )
            }
            item => value(item).map_or(RecordLocation::Empty, RecordLocation::One),
        })
    }
}

/// Reads the blocks that both a module and a function can hold.
pub(super) struct Loader<'a> {
    pub(super) module: &'a Module,
    pub(super) tables: &'a Tables<'a>,
    pub(super) scope: &'a mut Scope,
}

impl Loader<'_> {
    pub(super) fn symbol(&self, characters: &[u64]) -> Symbol {
        self.module.symbol(text(characters))
    }
}
