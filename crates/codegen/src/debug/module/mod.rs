//! Writes the sections of a module's debug info.
//!
//! The functions, and what the compile units list, are the roots. Any other node gets its entry when
//! something first refers to it, and waits in a queue for its attributes. So nothing recurses, and
//! the time is linear in what is written.
//!
//! | File | Job |
//! |---|---|
//! | `units` | Compile units, and their macros |
//! | `nesting` | Which entry a node has, and what that is inside of |
//! | `code` | Entries for the code of functions, blocks and inlined calls, and their variables |
//! | `declarations`, `types` | The entries of all other nodes |
//! | `attributes` | What many kinds of entry have in common |
//! | `tree`, `line_table`, `sections` | The encoding |

mod attributes;
mod code;
mod declarations;
mod line_table;
mod nesting;
mod sections;
mod tree;
mod types;
mod units;

use std::collections::VecDeque;

use gimli::constants::{self as dw, DwTag};
use planish_ir::{Field, GlobalId, HashMap, Md, Module, NodeKind};

use self::declarations::Storage;
use self::nesting::NodeState;
pub(crate) use self::sections::{Chunk, SectionKind, Target};
use self::sections::{Section, Sections};
use self::tree::{EntryId, Tree};
use self::units::Unit;
use super::{Detail, FunctionInfo, Version};
use crate::image::Place;

/// Nodes that are shared are written once for each use. There may be so many entries and macros for
/// each node, and in any case.
const ENTRIES_PER_NODE: usize = 100;
const BASE_ENTRIES: usize = 1 << 18;

pub(crate) struct PlacedFunction<'a> {
    pub(crate) start: Place,
    pub(crate) size: u32,
    pub(crate) info: Option<&'a FunctionInfo>,
}

struct Writer<'m> {
    module: &'m Module,
    /// Whether the object has a definition of a global.
    is_defined: &'m dyn Fn(GlobalId) -> bool,
    units: Vec<Unit<'m>>,
    unit_numbers: HashMap<Md, usize>,
    tree: Tree,
    sections: Sections,
    /// By node.
    states: Vec<NodeState>,
    /// Each unit has an entry of its own for a namespace.
    namespaces: HashMap<(usize, Md), EntryId>,
    /// The entries that have no attributes yet.
    pending: VecDeque<(EntryId, Md)>,
    /// By `!DIGlobalVariable`.
    storage: HashMap<Md, smallvec::SmallVec<[Storage; 1]>>,
    /// How many more entries and macros there may be.
    budget: usize,
}

/// `functions` has all that the module defines, in the order in which they were placed.
pub(crate) fn write_sections(
    module: &Module,
    functions: &[PlacedFunction],
    is_defined: &dyn Fn(GlobalId) -> bool,
) -> Result<Vec<Section>, String> {
    let mut units = module.named_metadata("llvm.dbg.cu").to_vec();
    units.retain(|&unit| Detail::of_unit(module, unit) != Detail::Nothing);
    if units.is_empty() {
        return Ok(Vec::new());
    }
    let mut writer = Writer {
        module,
        is_defined,
        units: Vec::new(),
        unit_numbers: HashMap::default(),
        tree: Tree::default(),
        sections: Sections::new(module, Version::of(module)?),
        states: vec![NodeState::default(); module.node_count()],
        namespaces: HashMap::default(),
        pending: VecDeque::new(),
        storage: HashMap::default(),
        budget: BASE_ENTRIES + ENTRIES_PER_NODE * module.node_count(),
    };
    for unit in units {
        writer.add_unit(unit);
    }
    writer.find_storage();
    for info in functions.iter().filter_map(|function| function.info) {
        if writer.unit_of(info).is_some() {
            writer.note_roles(info);
        }
    }
    writer.add_listed_nodes();
    writer.describe_functions(functions);
    while let Some((entry, node)) = writer.pending.pop_front() {
        let count = writer.tree.len();
        writer.describe(entry, node);
        writer.spend(writer.tree.len() - count)?;
    }
    writer.finish()
}

impl Writer<'_> {
    /// None if the module does not list the function's unit.
    fn unit_of(&self, info: &FunctionInfo) -> Option<usize> {
        let unit = self.module.field(info.scopes[0].node, Field::Unit);
        self.unit_numbers.get(&unit).copied()
    }

    fn spend(&mut self, entries: usize) -> Result<(), String> {
        let rest = self.budget.checked_sub(entries);
        self.budget =
            rest.ok_or("its debug info contains itself, or repeats its nodes too often")?;
        Ok(())
    }

    fn describe(&mut self, entry: EntryId, md: Md) {
        use NodeKind::*;
        let node = self.module.as_node(md).expect("a node");
        self.tree.attach(entry);
        let tag = match node.kind {
            Subprogram => return self.describe_subprogram(entry, md),
            GlobalVariable => return self.describe_global(entry, md),
            LocalVariable | Label => {
                self.open_local(entry, node);
                return self.tree.close();
            }
            ImportedEntity => return self.describe_import(entry, node),
            DerivedType => return self.describe_derived(entry, node),
            CompositeType => return self.describe_composite(entry, md),
            SubroutineType => return self.describe_signature(entry, node),
            Subrange | GenericSubrange | SubrangeType => return self.describe_range(entry, node),
            Enumerator => return self.describe_enumerator(entry, node),
            TemplateTypeParameter | TemplateValueParameter => {
                return self.describe_template_parameter(entry, node);
            }
            BasicType | FixedPointType | StringType => return self.describe_basic(entry, node),
            LexicalBlock => {
                self.tree.open(entry, dw::DW_TAG_lexical_block);
                return self.tree.close();
            }
            Namespace => dw::DW_TAG_namespace,
            Module => dw::DW_TAG_module,
            CommonBlock => dw::DW_TAG_common_block,
            other => unreachable!("{} has no entry", other.name()),
        };
        self.describe_container(entry, tag, node);
    }

    /// The `tag` field of a node.
    fn tag_of(&self, node: &planish_ir::Node) -> DwTag {
        DwTag(self.number(node, Field::Tag) as u16)
    }
}
