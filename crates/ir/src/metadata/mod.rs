//! Metadata: an arena of nodes, each a kind and a list of operands.
//!
//! Debug-info nodes are lists too. Their [`schema`] says what each operand means, and drives the
//! readers and writers. Acyclic nodes are uniqued; distinct and cyclic ones have an identity.

pub mod dwarf;
pub mod expression;
mod loader;
mod location;
mod loop_id;
pub mod schema;

use std::sync::OnceLock;

use smallvec::SmallVec;

pub use loader::*;
pub use loop_id::LoopId;
pub use schema::{Field, NodeKind};

use crate::intern::Interner;
use crate::{Module, Origin, Symbol, Value};

/// An operand of a node, or a reference to one. The default is null.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Md(u32);

/// An [`Md`], unpacked.
#[derive(Clone, Copy, Debug)]
pub enum MdView<'m> {
    Null,
    Node(&'m Node),
    String(Symbol),
    Constant(Value),
    /// A numeric field of a debug-info node. Most such fields hold null for zero.
    Number(u64),
    /// A reader's stand-in for a node that is not defined yet.
    Pending(u32),
}

const PAYLOAD_BITS: u32 = 29;
const NODE: u32 = 1;
const STRING: u32 = 2;
const CONSTANT: u32 = 3;
const SMALL_NUMBER: u32 = 4;
const LARGE_NUMBER: u32 = 5;
const PENDING: u32 = 6;

impl Md {
    pub const NULL: Md = Md(0);
    /// Keys of [`Md::pending`] are below this.
    pub const PENDING_LIMIT: u32 = 1 << PAYLOAD_BITS;

    #[inline]
    const fn pack(tag: u32, payload: u32) -> Md {
        debug_assert!(payload < 1 << PAYLOAD_BITS);
        Md(tag << PAYLOAD_BITS | payload)
    }

    #[inline]
    fn payload_if(self, tag: u32) -> Option<u32> {
        (self.0 >> PAYLOAD_BITS == tag).then_some(self.0 & ((1 << PAYLOAD_BITS) - 1))
    }

    #[inline]
    pub fn string(symbol: Symbol) -> Md {
        Md::pack(STRING, symbol.index())
    }

    #[inline]
    pub fn pending(key: u32) -> Md {
        Md::pack(PENDING, key)
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self == Md::NULL
    }

    #[inline]
    pub fn non_null(self) -> Option<Md> {
        (!self.is_null()).then_some(self)
    }

    /// A dense number below [`Module::node_count`], if this is a node.
    #[inline]
    pub fn node_index(self) -> Option<usize> {
        self.payload_if(NODE).map(|index| index as usize)
    }

    #[inline]
    pub fn as_string(self) -> Option<Symbol> {
        self.payload_if(STRING).map(Symbol::from_index)
    }

    #[inline]
    pub fn as_pending(self) -> Option<u32> {
        self.payload_if(PENDING)
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub distinct: bool,
    pub origin: Origin,
    pub operands: Box<[Md]>,
}

impl Node {
    /// A field of a debug-info node; null if nodes of this kind have no such field.
    #[inline]
    pub fn get(&self, field: Field) -> Md {
        self.kind
            .position(field)
            .map_or(Md::NULL, |position| self.operands[position])
    }

    /// # Panics
    /// If nodes of this kind have no such field.
    pub fn set(&mut self, field: Field, value: Md) {
        self.operands[self
            .kind
            .position(field)
            .expect("a field of this kind of node")] = value;
    }
}

/// How a module flag is merged with that of another module, by its number in the language.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FlagBehaviour {
    Error = 1,
    Warning,
    Require,
    Override,
    Append,
    AppendUnique,
    Max,
    Min,
}

impl FlagBehaviour {
    pub fn from_number(number: u64) -> Option<FlagBehaviour> {
        use FlagBehaviour::*;
        [
            Error,
            Warning,
            Require,
            Override,
            Append,
            AppendUnique,
            Max,
            Min,
        ]
        .into_iter()
        .find(|&known| known as u64 == number)
    }
}

/// The name of an attachment, such as `!tbaa`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct MdKind(u32);

macro_rules! fixed_kinds {
    ($($name:ident $text:literal),* $(,)?) => {
        keywords! {
            #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "named like the constants")]
            enum FixedKind { $($name = $text),* }
        }

        /// The kinds that the language defines, in the order of their numbers.
        impl MdKind { $(pub const $name: MdKind = MdKind(FixedKind::$name as u32);)* }
    };
}

fixed_kinds! {
    DBG "dbg", TBAA "tbaa", PROF "prof", FPMATH "fpmath", RANGE "range", TBAA_STRUCT "tbaa.struct",
    INVARIANT_LOAD "invariant.load", ALIAS_SCOPE "alias.scope", NOALIAS "noalias", NONTEMPORAL "nontemporal",
    PARALLEL_LOOP_ACCESS "llvm.mem.parallel_loop_access", NONNULL "nonnull", DEREFERENCEABLE "dereferenceable",
    DEREFERENCEABLE_OR_NULL "dereferenceable_or_null", MAKE_IMPLICIT "make.implicit", UNPREDICTABLE "unpredictable",
    INVARIANT_GROUP "invariant.group", ALIGN "align", LOOP "llvm.loop", TYPE "type", SECTION_PREFIX "section_prefix",
    ABSOLUTE_SYMBOL "absolute_symbol", ASSOCIATED "associated", CALLEES "callees", IRR_LOOP "irr_loop",
    ACCESS_GROUP "llvm.access.group", CALLBACK "callback", PRESERVE_ACCESS_INDEX "llvm.preserve.access.index",
    VCALL_VISIBILITY "vcall_visibility", NOUNDEF "noundef", ANNOTATION "annotation", NOSANITIZE "nosanitize",
    FUNC_SANITIZE "func_sanitize", EXCLUDE "exclude", MEMPROF "memprof", CALLSITE "callsite", KCFI_TYPE "kcfi_type",
    PCSECTIONS "pcsections", ASSIGN_ID "DIAssignID", CORO_OUTSIDE_FRAME "coro.outside.frame", MMRA "mmra",
    NOALIAS_ADDRSPACE "noalias.addrspace", CALLEE_TYPE "callee_type", NOFREE "nofree", CAPTURES "captures",
    ALLOC_TOKEN "alloc_token", IMPLICIT_REF "implicit.ref",
}

impl MdKind {
    pub const FIXED_COUNT: u32 = FixedKind::COUNT as u32;

    /// The kind that the language gives this number, which must be below [`MdKind::FIXED_COUNT`].
    pub fn fixed(number: u32) -> MdKind {
        MdKind(number.min(MdKind::FIXED_COUNT - 1))
    }

    #[inline]
    pub fn is_fixed(self) -> bool {
        self.0 < MdKind::FIXED_COUNT
    }

    /// Whether the attachment is a list of alias scopes.
    #[inline]
    pub fn is_scope_list(self) -> bool {
        self == MdKind::ALIAS_SCOPE || self == MdKind::NOALIAS
    }

    /// The number of a fixed kind, or [`MdKind::FIXED_COUNT`] for all others. Attachments sort by
    /// it.
    #[inline]
    pub const fn rank(self) -> u32 {
        if self.0 < MdKind::FIXED_COUNT {
            self.0
        } else {
            MdKind::FIXED_COUNT
        }
    }
}

/// The interned attachments of an instruction, apart from its debug location. The default is none.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Attachments(u32);

impl Attachments {
    pub const NONE: Attachments = Attachments(0);

    /// A dense number below [`Module::attachments_count`].
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub(crate) struct MetadataStore {
    nodes: Interner<Node>,
    constants: Interner<Value>,
    numbers: Interner<u64>,
    attachments: Interner<Box<[(MdKind, Md)]>>,
    named: Vec<(Symbol, Vec<Md>)>,
    /// The module flag, once it has been asked for.
    semantic_interposition: OnceLock<bool>,
}

impl MetadataStore {
    pub(crate) fn settle(&mut self) {
        self.nodes.settle();
        self.constants.settle();
        self.attachments.settle();
    }
}

impl Default for MetadataStore {
    fn default() -> MetadataStore {
        let attachments = Interner::<Box<[_]>>::default();
        attachments.intern_slice(&[]);
        let (nodes, constants, numbers, semantic_interposition) = Default::default();
        MetadataStore {
            nodes,
            constants,
            numbers,
            attachments,
            named: Vec::new(),
            semantic_interposition,
        }
    }
}

/// Making metadata.
impl Module {
    /// The uniqued node with these operands.
    #[inline]
    pub fn node(&self, kind: NodeKind, operands: &[Md]) -> Md {
        self.node_from(kind, operands, Origin::UNKNOWN)
    }

    /// Like [`Module::node`], for a node that was read from `origin`.
    #[inline]
    pub fn node_from(&self, kind: NodeKind, operands: &[Md], origin: Origin) -> Md {
        let matches = |node: &Node| node.kind == kind && *node.operands == *operands;
        let make = || Node {
            kind,
            distinct: false,
            origin,
            operands: operands.into(),
        };
        Md::pack(
            NODE,
            self.metadata.nodes.intern((kind, operands), matches, make),
        )
    }

    pub fn tuple(&self, operands: &[Md]) -> Md {
        self.node(NodeKind::Tuple, operands)
    }

    /// A node with an identity. `make` is given a reference to it.
    pub fn add_node(&self, make: impl FnOnce(Md) -> Node) -> Md {
        Md::pack(
            NODE,
            self.metadata
                .nodes
                .add_distinct(|id| make(Md::pack(NODE, id))),
        )
    }

    /// A node like `node`: a new one if it is distinct, and otherwise the uniqued one.
    pub fn copy_node(&self, node: Node) -> Md {
        if node.distinct {
            self.add_node(|_| node)
        } else {
            self.node_from(node.kind, &node.operands, node.origin)
        }
    }

    /// A uniqued debug-info node with the given fields, and defaults for the rest.
    pub fn debug_node(&self, kind: NodeKind, fields: &[(Field, Md)]) -> Md {
        let given = |spec: &schema::FieldSpec| {
            fields
                .iter()
                .find(|entry| entry.0 == spec.field)
                .map(|entry| entry.1)
        };
        let field = |spec| given(spec).unwrap_or_else(|| self.md_number(spec.default.into()));
        self.node(
            kind,
            &kind
                .fields()
                .iter()
                .map(field)
                .collect::<SmallVec<[_; 8]>>(),
        )
    }

    /// Sets `operands` to the defaults of the fields of a debug-info node.
    #[inline]
    pub fn default_fields(&self, kind: NodeKind, operands: &mut SmallVec<[Md; 32]>) {
        *operands = SmallVec::from_buf_and_len([Md::NULL; 32], kind.fields().len());
        for position in schema::positions(kind.field_sets().preset) {
            operands[position] = self.md_number(kind.fields()[position].default.into());
        }
    }

    /// The node, which must have an identity: a uniqued one would no longer be found.
    pub fn node_mut(&mut self, md: Md) -> &mut Node {
        self.metadata
            .nodes
            .get_mut(md.payload_if(NODE).expect("a node"))
    }

    pub fn md_string(&self, text: impl AsRef<[u8]>) -> Md {
        Md::string(self.symbol(text))
    }

    pub fn md_constant(&self, value: Value) -> Md {
        Md::pack(CONSTANT, self.metadata.constants.intern_value(&value))
    }

    /// A numeric field: null for zero.
    #[inline]
    pub fn md_number(&self, number: u64) -> Md {
        if number == 0 {
            Md::NULL
        } else {
            self.md_present_number(number)
        }
    }

    /// A number for a field in which zero differs from absence.
    #[inline]
    pub fn md_present_number(&self, number: u64) -> Md {
        match number >> PAYLOAD_BITS {
            0 => Md::pack(SMALL_NUMBER, number as u32),
            _ => Md::pack(LARGE_NUMBER, self.metadata.numbers.intern_value(&number)),
        }
    }
}

/// Taking metadata apart.
impl Module {
    pub fn node_count(&self) -> usize {
        self.metadata.nodes.count()
    }

    /// The node with this [`Md::node_index`].
    pub fn node_at(&self, index: usize) -> Md {
        Md::pack(NODE, index as u32)
    }

    #[inline]
    pub fn md(&self, md: Md) -> MdView<'_> {
        let payload = md.0 & ((1 << PAYLOAD_BITS) - 1);
        match md.0 >> PAYLOAD_BITS {
            NODE => MdView::Node(self.metadata.nodes.get(payload)),
            STRING => MdView::String(Symbol::from_index(payload)),
            CONSTANT => MdView::Constant(*self.metadata.constants.get(payload)),
            SMALL_NUMBER => MdView::Number(payload.into()),
            LARGE_NUMBER => MdView::Number(*self.metadata.numbers.get(payload)),
            PENDING => MdView::Pending(payload),
            _ => MdView::Null,
        }
    }

    #[inline]
    pub fn as_node(&self, md: Md) -> Option<&Node> {
        md.payload_if(NODE)
            .map(|index| self.metadata.nodes.get(index))
    }

    #[inline]
    pub fn node_kind(&self, md: Md) -> Option<NodeKind> {
        self.as_node(md).map(|node| node.kind)
    }

    /// The operands of a tuple; empty for anything else.
    #[inline]
    pub fn tuple_operands(&self, md: Md) -> &[Md] {
        self.as_node(md)
            .filter(|node| node.kind == NodeKind::Tuple)
            .map_or(&[], |node| &node.operands)
    }

    /// A field of a debug-info node; null if `md` has no such field.
    #[inline]
    pub fn field(&self, md: Md, field: Field) -> Md {
        self.as_node(md).map_or(Md::NULL, |node| node.get(field))
    }

    /// The value of a numeric field; zero for anything else.
    #[inline]
    pub fn number(&self, md: Md) -> u64 {
        match self.md(md) {
            MdView::Number(number) => number,
            _ => 0,
        }
    }

    #[inline]
    pub fn as_md_constant(&self, md: Md) -> Option<Value> {
        md.payload_if(CONSTANT)
            .map(|index| *self.metadata.constants.get(index))
    }

    /// An operand such as `i64 8`.
    pub fn as_md_u64(&self, md: Md) -> Option<u64> {
        self.as_u64(self.as_md_constant(md)?)
    }

    pub fn as_md_text(&self, md: Md) -> Option<&[u8]> {
        md.as_string().map(|symbol| self.text(symbol))
    }
}

/// Attachments and named metadata.
impl Module {
    #[inline]
    pub fn md_kind(&self, name: crate::keyword::Word) -> MdKind {
        let fixed: Option<FixedKind> = crate::keyword::Keyword::from_word(name);
        MdKind(fixed.map_or_else(
            || MdKind::FIXED_COUNT + self.symbol(name.text).index(),
            |kind| kind as u32,
        ))
    }

    /// The kind with this name.
    pub fn md_kind_named(&self, name: impl AsRef<[u8]>) -> MdKind {
        self.md_kind(crate::keyword::Word::new(name.as_ref()))
    }

    #[inline]
    pub fn md_kind_name(&self, kind: MdKind) -> &[u8] {
        match FixedKind::ALL.get(kind.0 as usize) {
            Some(fixed) => fixed.name().as_bytes(),
            None => self.text(Symbol::from_index(kind.0 - MdKind::FIXED_COUNT)),
        }
    }

    /// Interns a list that has each kind at most once. It is sorted first.
    #[inline]
    pub fn intern_attachments(&self, list: &mut [(MdKind, Md)]) -> Attachments {
        if list.is_empty() {
            return Attachments::NONE;
        }
        list.sort_by_key(|entry| entry.0.rank());
        Attachments(self.metadata.attachments.intern_slice(list))
    }

    #[inline]
    pub fn attachments(&self, attachments: Attachments) -> &[(MdKind, Md)] {
        if attachments == Attachments::NONE {
            &[]
        } else {
            self.metadata.attachments.get(attachments.0)
        }
    }

    pub fn attachments_count(&self) -> usize {
        self.metadata.attachments.count()
    }

    /// The entries of every list that was ever interned. The order differs from run to run.
    pub fn all_attachments(&self) -> impl Iterator<Item = (MdKind, Md)> + '_ {
        (0..self.attachments_count() as u32)
            .flat_map(|id| self.attachments(Attachments(id)))
            .copied()
    }

    #[inline]
    pub fn attachment(&self, attachments: Attachments, kind: MdKind) -> Option<Md> {
        self.attachments(attachments)
            .iter()
            .find(|entry| entry.0 == kind)
            .map(|entry| entry.1)
    }

    /// The list with each entry replaced by what `map` gives, or dropped.
    pub fn map_attachments(
        &self,
        attachments: Attachments,
        mut map: impl FnMut(MdKind, Md) -> Option<Md>,
    ) -> Attachments {
        let list = self.attachments(attachments);
        let mut mapped: SmallVec<[_; 4]> = list
            .iter()
            .filter_map(|&(kind, md)| Some((kind, map(kind, md)?)))
            .collect();
        if *mapped == *list {
            attachments
        } else {
            self.intern_attachments(&mut mapped)
        }
    }

    /// The list with one kind set or, with `None`, removed.
    pub fn with_attachment(
        &self,
        attachments: Attachments,
        kind: MdKind,
        md: Option<Md>,
    ) -> Attachments {
        let others = self
            .attachments(attachments)
            .iter()
            .copied()
            .filter(|entry| entry.0 != kind);
        self.intern_attachments(
            &mut others
                .chain(md.map(|md| (kind, md)))
                .collect::<SmallVec<[_; 4]>>(),
        )
    }

    /// Every `!name = !{...}`, in order. Each name occurs once.
    pub fn all_named_metadata(&self) -> &[(Symbol, Vec<Md>)] {
        &self.metadata.named
    }

    pub fn all_named_metadata_mut(&mut self) -> &mut Vec<(Symbol, Vec<Md>)> {
        self.metadata.semantic_interposition.take();
        &mut self.metadata.named
    }

    /// The nodes of `!name`; empty if there is none.
    pub fn named_metadata(&self, name: &str) -> &[Md] {
        let name = self.find_symbol(name);
        self.metadata
            .named
            .iter()
            .find(|entry| Some(entry.0) == name)
            .map_or(&[], |entry| &entry.1)
    }

    /// The nodes of `!name`, which is added if there is none.
    pub fn named_metadata_mut(&mut self, name: impl AsRef<[u8]>) -> &mut Vec<Md> {
        let name = self.symbol(name);
        let named = self.all_named_metadata_mut();
        let position = named
            .iter()
            .position(|entry| entry.0 == name)
            .unwrap_or_else(|| {
                named.push((name, Vec::new()));
                named.len() - 1
            });
        &mut named[position].1
    }

    /// Whether the dynamic linker may replace any definition that is not `dso_local`.
    pub(crate) fn has_semantic_interposition(&self) -> bool {
        *self.metadata.semantic_interposition.get_or_init(|| {
            let flag = self.module_flag("SemanticInterposition");
            flag.and_then(|flag| self.as_md_u64(flag))
                .is_some_and(|flag| flag != 0)
        })
    }

    /// The value of a module flag.
    pub fn module_flag(&self, key: &str) -> Option<Md> {
        self.named_metadata("llvm.module.flags")
            .iter()
            .find_map(|&flag| match *self.tuple_operands(flag) {
                [_, name, value] if self.as_md_text(name) == Some(key.as_bytes()) => Some(value),
                _ => None,
            })
    }
}
