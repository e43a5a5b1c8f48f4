//! What one stretch of a file's top level holds, and how the stretches become a module.

use planish_ir::metadata::MdLoader;
use planish_ir::{
    Attr, AttrSet, Comdat, ComdatKind, DataLayout, Global, GlobalId, GlobalKind, HashMap, Md,
    Module, Node, Origin, Symbol, Triple, Type, typing,
};
use smallvec::SmallVec;

use super::ReadOptions;
use super::attributes::{Groups, with_groups};
use super::cursor::{Id, Parsed};
use super::parser::{Definitions, Names, fail};

pub(super) enum MdDefinition {
    Complete(Md),
    /// Distinct, or with operands that are pending.
    Open(Node),
}

/// From a body's `{` to just after its `}`.
pub(super) struct BodySpan {
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) param_names: SmallVec<[Origin; 4]>,
}

pub(super) struct GlobalDefinition<'a> {
    /// `None` for a global that takes the next number without saying so.
    pub(super) id: Option<Id<'a>>,
    pub(super) reserved: Option<GlobalId>,
    pub(super) global: Global,
    pub(super) groups: Groups,
    pub(super) comdat: Option<(Symbol, Origin)>,
    pub(super) body: Option<BodySpan>,
}

/// A `blockaddress`.
pub(super) struct BlockUse<'a> {
    pub(super) function: GlobalId,
    pub(super) label: Id<'a>,
    pub(super) slot: u32,
    pub(super) origin: Origin,
}

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub(super) source_filename: Option<Vec<u8>>,
    pub(super) triple: Option<Vec<u8>>,
    pub(super) layout: Option<(Vec<u8>, Origin)>,
    pub(super) inline_asm: Vec<u8>,
    pub(super) types: Vec<Type>,
    pub(super) comdats: Vec<(Symbol, ComdatKind, Origin)>,
    pub(super) globals: Vec<GlobalDefinition<'a>>,
    pub(super) groups: Vec<(u32, AttrSet)>,
    pub(super) metadata: Vec<(u32, Origin, MdDefinition)>,
    pub(super) named_metadata: Vec<(Symbol, Vec<Md>, Origin)>,
    pub(super) used_globals: Vec<(GlobalId, Origin)>,
    pub(super) used_blocks: Vec<BlockUse<'a>>,
    /// Some debug info has a form that cannot be upgraded.
    pub(super) obsolete_debug_info: bool,
    pub(super) typed_pointers: bool,
    pub(super) typed_metadata: bool,
    /// Each `uselistorder` of a global, and how many uses it lists.
    pub(super) use_counts: Vec<(GlobalId, usize, Origin)>,
}

impl Outline<'_> {
    /// Gives the module the target that this stretch names, unless the options name another.
    pub(super) fn apply_target(
        &mut self,
        module: &mut Module,
        options: &ReadOptions,
    ) -> Parsed<()> {
        if let Some(name) = self.source_filename.take() {
            module.source_filename = name;
        }
        if let Some(triple) = self.triple.take().filter(|_| options.triple.is_none()) {
            module.triple = Triple::new(&String::from_utf8_lossy(&triple));
        }
        if let Some((text, origin)) = self.layout.take().filter(|_| options.layout.is_none()) {
            module.set_layout(
                DataLayout::parse(&String::from_utf8_lossy(&text))
                    .or_else(|cause| fail(origin, cause))?,
            );
        }
        Ok(())
    }
}

/// Defines all that the outlines hold. Gives what bodies may refer to, and where the bodies are.
pub(super) fn merge(
    module: &mut Module,
    names: &mut Names,
    outlines: &mut [Outline],
) -> Parsed<(Definitions, Vec<(GlobalId, BodySpan)>)> {
    let undefined = names
        .types
        .iter()
        .filter_map(|(id, named)| Some((named.undefined?, id)));
    if let Some((origin, id)) = undefined.min_by_key(|entry| entry.0) {
        return fail(origin, format!("use of undefined type '%{id}'"));
    }
    typing::check_nesting(
        module,
        outlines
            .iter()
            .flat_map(|outline| outline.types.iter().copied()),
    )?;
    let typed_metadata = outlines.iter().any(|outline| outline.typed_metadata);
    let mut definitions = Definitions {
        metadata: load_metadata(module, outlines)?,
        groups: HashMap::default(),
        typed_metadata,
    };
    let mut comdats = HashMap::default();
    for outline in outlines.iter_mut() {
        module.inline_asm.append(&mut outline.inline_asm);
        for &(number, set) in &outline.groups {
            let group = definitions.groups.entry(number).or_insert(set);
            *group = module.change_attrs(*group, |attrs| attrs.merge(module, module.attrs(set)));
        }
        if let Some(again) = outline
            .comdats
            .iter()
            .find(|&&(name, kind, _)| comdats.insert(name, kind).is_some())
        {
            return fail(again.2, "this comdat is defined twice");
        }
    }
    merge_named_metadata(module, &definitions, outlines)?;
    let (mut bodies, mut next_number) = (Vec::new(), 0);
    for mut definition in outlines
        .iter_mut()
        .flat_map(|outline| std::mem::take(&mut outline.globals))
    {
        let id = identify(module, names, &definition, &mut next_number)?;
        complete(module, &definitions, &comdats, &mut definition)?;
        module.define(id, definition.global);
        bodies.extend(definition.body.map(|span| (id, span)));
    }
    let mut uses = outlines.iter().flat_map(|outline| &outline.used_globals);
    match uses.find(|used| module.global(used.0).kind == GlobalKind::Absent) {
        Some(&(id, origin)) => fail(
            origin,
            format!(
                "use of undefined value '@{}'",
                module.display_name(id).escape_debug()
            ),
        ),
        None => Ok((definitions, bodies)),
    }
}

fn load_metadata(
    module: &mut Module,
    outlines: &mut [Outline],
) -> Parsed<planish_ir::metadata::MdKeys> {
    let mut loader = MdLoader::new(outlines.iter().map(|outline| outline.metadata.len()).sum());
    for (key, origin, definition) in outlines
        .iter_mut()
        .flat_map(|outline| std::mem::take(&mut outline.metadata))
    {
        let is_new = match definition {
            MdDefinition::Complete(md) => loader.define(key, md),
            MdDefinition::Open(node) => loader.define_node(key, node),
        };
        if !is_new {
            return fail(origin, format!("metadata '!{key}' is defined twice"));
        }
    }
    loader.finish(module)
}

fn merge_named_metadata(
    module: &mut Module,
    definitions: &Definitions,
    outlines: &[Outline],
) -> Parsed<()> {
    let (named, mut positions) = (module.all_named_metadata_mut(), HashMap::default());
    for (name, nodes, origin) in outlines.iter().flat_map(|outline| &outline.named_metadata) {
        let position = *positions.entry(name).or_insert_with(|| {
            named.push((*name, Vec::new()));
            named.len() - 1
        });
        for &node in nodes {
            named[position]
                .1
                .push(definitions.metadata.resolve(node, *origin)?);
        }
    }
    Ok(())
}

/// The id that uses of the global were given.
fn identify(
    module: &Module,
    names: &mut Names,
    definition: &GlobalDefinition,
    next_number: &mut u32,
) -> Parsed<GlobalId> {
    let Global {
        origin,
        address_space,
        ..
    } = definition.global;
    let id = definition.reserved.unwrap_or_else(|| {
        *names
            .numbered_globals
            .entry(*next_number)
            .or_insert_with(|| module.reserve_global(None, address_space))
    });
    match definition.id {
        Some(Id::Number(number)) if number < *next_number => {
            return fail(
                origin,
                format!("expected the number '@{next_number}' or a higher one"),
            );
        }
        Some(Id::Number(number)) => *next_number = number + 1,
        None => *next_number += 1,
        Some(Id::Name(_)) => {}
    }
    let reserved = module.global(id);
    if reserved.kind != GlobalKind::Absent {
        return fail(
            origin,
            format!(
                "'@{}' is defined twice",
                module.display_name(id).escape_debug()
            ),
        );
    }
    if reserved.address_space != address_space {
        return fail(
            origin,
            format!(
                "this global is in address space {address_space}, but is used as if in {}",
                reserved.address_space
            ),
        );
    }
    Ok(id)
}

/// Fills in what was defined elsewhere in the file.
fn complete(
    module: &Module,
    definitions: &Definitions,
    comdats: &HashMap<Symbol, ComdatKind>,
    definition: &mut GlobalDefinition,
) -> Parsed<()> {
    let global = &mut definition.global;
    if let Some((name, origin)) = definition.comdat {
        let Some(&kind) = comdats.get(&name) else {
            return fail(origin, "this comdat is never defined");
        };
        global.comdat = Some(Comdat { name, kind });
    }
    for attachment in &mut global.metadata {
        attachment.1 = definitions.metadata.resolve(attachment.1, global.origin)?;
    }
    let set = match &mut global.kind {
        GlobalKind::Function(function) => &mut function.attributes.function,
        GlobalKind::Variable(variable) => &mut variable.attributes,
        _ => return Ok(()),
    };
    *set = with_groups(module, &definitions.groups, *set, &definition.groups);
    if let Some(align) = module.attrs(*set).align() {
        global.align = Some(align);
        *set = module.change_attrs(*set, |attrs| attrs.remove(Attr::Align));
    }
    Ok(())
}
