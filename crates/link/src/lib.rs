//! Links one module into another.
//!
//! [`resolve`] decides which definition of each name wins, and [`select`] which globals are needed.
//! Both only read, so a clash is found before the destination changes. [`import`] then translates
//! what is interned, and bodies are moved. A link takes time in proportion to the source, and one
//! look at each global of the destination.

mod flags;
mod import;
mod merge;
mod metadata;
mod resolve;
mod select;
mod types;

use planish_ir::{GlobalId, HashSet, Module, Program};

use import::Importer;

/// Which definitions are taken from a source.
#[derive(Clone, Copy, Default, Debug)]
pub struct Options {
    /// Only those that the destination declares, and what they need.
    pub only_needed: bool,
    /// They take the place of the destination's, whatever their linkage.
    pub overriding: bool,
}

pub struct Linked {
    /// The definitions that came from the source, by their ids in the destination.
    pub definitions: HashSet<GlobalId>,
    pub warnings: Vec<String>,
}

/// Links sources into one destination, and remembers which types that has.
pub struct Linker<'d> {
    program: &'d mut Program,
    structs: types::Structs,
    composites: metadata::Composites,
    has_changed: bool,
}

impl<'d> Linker<'d> {
    pub fn new(program: &'d mut Program) -> Linker<'d> {
        let (structs, mut composites) = (
            types::Structs::of(&program.module),
            metadata::Composites::default(),
        );
        composites.add(&program.module, 0);
        Linker {
            program,
            structs,
            composites,
            has_changed: false,
        }
    }

    /// The destination, as far as it is linked.
    pub fn program(&mut self) -> &mut Program {
        self.program
    }

    /// Whether the destination may be other than it was, as it can be even after an error.
    pub fn has_changed(&self) -> bool {
        self.has_changed
    }

    /// Both modules must be well formed. After an error, the destination means what it did.
    pub fn link(&mut self, mut source: Program, options: Options) -> Result<Linked, String> {
        let mut plan = resolve::plan(&self.program.module, &source.module, options)?;
        self.has_changed |= types::gains_fields(&self.program.module, &source.module);
        types::keep_sizes_unknown(&mut self.program.module, &source.module);
        types::keep_sizes_unknown(&mut source.module, &self.program.module);
        merge::keep_shadowed(&mut source, &mut plan);
        let chosen = select::needed(&source, &plan);
        let Program {
            module: from,
            mut bodies,
        } = source;
        let (mut warnings, first_node) = (
            target_warnings(&self.program.module, &from),
            self.program.module.node_count(),
        );
        let mut importer = Importer::new(&from, &self.program.module, &plan, &mut self.structs);
        importer.all_nodes(&mut self.program.module, &self.composites);
        let module = &self.program.module;
        let incoming = importer.list(from.named_metadata(flags::LIST));
        let flags = flags::merged(module, &incoming, &mut warnings)?;
        let arrays = merge::appended_arrays(&mut importer, module, &plan)?;

        self.has_changed = true;
        adopt_target(&mut self.program.module, &from);
        let definitions = merge::globals(self.program, &mut importer, &plan, &chosen);
        for &id in &chosen {
            if let Some(mut body) = bodies[id].take().filter(|_| plan.fates[id].is_taken()) {
                importer.body(&self.program.module, &mut body);
                self.program.bodies[importer.global(id)] = Some(body);
            }
        }
        let module = &mut self.program.module;
        arrays
            .into_iter()
            .for_each(|(id, (element, entries))| module.set_entries(id, element, &entries));
        metadata::merge_named(module, &importer, flags);
        if !from.named_metadata("llvm.dbg.cu").is_empty() {
            self.composites.add(module, first_node);
        }
        Ok(Linked {
            definitions,
            warnings,
        })
    }
}

fn target_warnings(module: &Module, source: &Module) -> Vec<String> {
    // NVIDIA's device library serves every variant of its target, and says so with this triple.
    if source.triple.text() == "nvptx64-nvidia-gpulibs"
        && module.triple.arch_name().starts_with("nvptx")
    {
        return Vec::new();
    }
    let facts = [
        (
            "data layout",
            module.layout().text(),
            source.layout().text(),
        ),
        ("target triple", module.triple.text(), source.triple.text()),
    ];
    let differing = facts
        .into_iter()
        .filter(|(_, ours, theirs)| !ours.is_empty() && !theirs.is_empty() && ours != theirs);
    differing
        .map(|(what, ours, theirs)| format!("the {what} '{theirs}' gives way to '{ours}'"))
        .collect()
}

fn adopt_target(module: &mut Module, source: &Module) {
    if module.triple.text().is_empty() {
        module.triple = source.triple.clone();
    }
    // Setting a layout forgets all sizes, which are stale too if an opaque struct has been given
    // fields.
    let owner = if module.layout().text().is_empty() {
        source
    } else {
        &*module
    };
    module.set_layout(owner.layout().clone());
    module.inline_asm.extend_from_slice(&source.inline_asm);
}
