//! Gives the globals of one or two modules their objects. Those of one name share an address.

use planish_ir::{Align, Global, GlobalId, GlobalKind, HashMap, Module, SecondaryMap};

use crate::lane::Lane;
use crate::memory::{Kind, Memory, ObjectId};

/// The size that a declaration such as `external global [0 x i32]` is taken to have.
const UNKNOWN_SIZE: u64 = 256;

/// What identifies a global across modules.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key<'p> {
    Name(&'p [u8]),
    /// The position among those without a name.
    Number(usize),
}

pub(crate) fn keyed(module: &Module) -> impl Iterator<Item = (Key<'_>, GlobalId)> {
    let mut unnamed = 0;
    module
        .globals()
        .iter()
        .map(move |&id| match module.global_name(id) {
            [] => {
                unnamed += 1;
                (Key::Number(unnamed), id)
            }
            name => (Key::Name(name), id),
        })
}

/// A module's view of memory before anything runs.
#[derive(Clone)]
pub(crate) struct Image {
    pub(crate) memory: Memory,
    /// None for aliases, ifuncs, and variables that do not fit in the address space.
    pub(crate) objects: SecondaryMap<GlobalId, ObjectId>,
}

fn extent(module: &Module, global: &Global) -> Option<(u64, Align)> {
    let size = module
        .fixed_alloc_size(global.value_type)
        .filter(|&size| size > 0 || !global.is_declaration());
    match global.kind {
        GlobalKind::Variable(_) => Some((
            size.unwrap_or(UNKNOWN_SIZE),
            global
                .align
                .unwrap_or_else(|| assumed_align(module, global)),
        )),
        GlobalKind::Function(_) => {
            Some((0, global.align.unwrap_or_default().max(Align::from_log2(6))))
        }
        _ => None,
    }
}

/// Code generators give a variable without `align` the preferred alignment, and a large one 16
/// bytes.
fn assumed_align(module: &Module, global: &Global) -> Align {
    let is_large = module.bit_size(global.value_type) > 128;
    module
        .preferred_align(global.value_type)
        .max(Align::from_log2(if is_large { 4 } else { 0 }))
}

/// One image for each module, in which the same object has the same id.
pub(crate) fn place<const COUNT: usize>(
    modules: [&Module; COUNT],
    mut memory: Memory,
) -> [Image; COUNT] {
    let ids = modules.map(|module| keyed(module).collect::<HashMap<_, _>>());
    let mut placed: HashMap<Key, Lane> = HashMap::default();
    for module in modules {
        for (key, id) in keyed(module) {
            let versions = modules
                .iter()
                .zip(&ids)
                .filter_map(|(module, ids)| extent(module, module.global(*ids.get(&key)?)));
            let Some((size, align)) = versions.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1))) else {
                continue;
            };
            let bits = module
                .layout()
                .pointer(module.global(id).address_space)
                .index_bits;
            placed.entry(key).or_insert_with(|| {
                memory
                    .allocate(Kind::Variable(None), size, align, bits)
                    .unwrap_or_default()
            });
        }
    }
    placed
        .values()
        .for_each(|pointer| memory.expose(pointer.object));
    memory.seal();
    modules.map(|module| {
        let mut image = Image {
            memory: memory.clone(),
            objects: SecondaryMap::new(),
        };
        for (key, id) in keyed(module) {
            let global = module.global(id);
            let Some(pointer) = placed.get(&key).filter(|pointer| pointer.object.is_known()) else {
                continue;
            };
            let object = &mut image.memory[pointer.object];
            (object.kind, object.writable) = match &global.kind {
                GlobalKind::Variable(variable) => (Kind::Variable(Some(id)), !variable.constant),
                GlobalKind::Function(_) => (Kind::Function(Some(id)), false),
                _ => continue,
            };
            image.objects[id] = pointer.object;
        }
        image
    })
}
