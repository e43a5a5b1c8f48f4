//! Which defined functions each body names, and an order that puts callees first.
//!
//! Each function gets a *level*, one above those of the functions that it names. A depth-first
//! search ignores the edges that close a cycle, so functions that call each other are on different
//! levels too.

use planish_analysis::named_by_constants;
use planish_ir::{
    EntitySet, FunctionRef, GlobalId, HashMap, Module, Program, SecondaryMap, Threads,
};

/// A defined function.
pub(super) struct Node {
    pub(super) id: GlobalId,
    pub(super) level: u32,
    /// The defined functions that its body names, each once.
    pub(super) named: Vec<GlobalId>,
    pub(super) names_itself: bool,
    /// The function that has the only use of it, if that use is a call.
    pub(super) only_caller: Option<GlobalId>,
    pub(super) has_several_calls: bool,
    /// Whether a function of a lower level names it, and so runs before it is optimised.
    pub(super) is_named_from_below: bool,
    /// Whether it can be deleted as soon as no call of it is left.
    pub(super) is_only_called: bool,
}

/// What one body names.
#[derive(Default)]
struct References {
    /// Once for each call.
    called: Vec<GlobalId>,
    /// Once for each other use.
    taken: Vec<GlobalId>,
}

/// How a function is used in the whole module.
#[derive(Clone, Copy, Default)]
struct Uses {
    calls: u32,
    last_caller: Option<GlobalId>,
    is_address_taken: bool,
}

fn is_defined(module: &Module, id: GlobalId) -> bool {
    module
        .global(id)
        .as_function()
        .is_some_and(|function| function.defined)
}

fn references_in(f: FunctionRef) -> References {
    let mut references = References::default();
    for inst in f.all_insts() {
        for (index, operand) in f.operands(inst).iter().enumerate() {
            let Some(id) = operand.as_global().filter(|&id| is_defined(f.module, id)) else {
                continue;
            };
            if index == 0 && f.opcode(inst).is_call() {
                references.called.push(id);
            } else {
                references.taken.push(id);
            }
        }
    }
    references
}

/// The defined functions that a compact body names, each once.
pub(super) fn named_functions(f: FunctionRef) -> Vec<GlobalId> {
    let globals = f
        .body
        .all_operands()
        .iter()
        .filter_map(|operand| operand.as_global());
    let mut named: Vec<GlobalId> = globals.filter(|&id| is_defined(f.module, id)).collect();
    named.sort_unstable_by_key(|id| id.as_u32());
    named.dedup();
    named
}

/// The defined functions by rising level. Within a level large ones come first, so that they are
/// not the last to finish.
pub(super) fn nodes_in_order(program: &Program, threads: Threads) -> Vec<Node> {
    let module = &program.module;
    let mut uses = SecondaryMap::<GlobalId, Uses>::new();
    let mut named = SecondaryMap::<GlobalId, Vec<GlobalId>>::new();
    for (id, references) in program.map_functions(threads, || (), |(), f| (f.id, references_in(f)))
    {
        for &callee in &references.called {
            uses[callee].calls += 1;
            uses[callee].last_caller = Some(id);
        }
        for &other in &references.taken {
            uses[other].is_address_taken = true;
        }
        named[id] = references.called;
        named[id].extend(references.taken);
    }
    for id in named_by_constants(module) {
        uses[id].is_address_taken = true;
    }

    let levels = levels(program, &named);
    let mut named_from_below = EntitySet::new();
    for f in program.functions() {
        named_from_below.extend(
            named[f.id]
                .iter()
                .copied()
                .filter(|&other| levels[other] > levels[f.id]),
        );
    }
    let comdat_sizes = comdat_sizes(module);
    let mut nodes = Vec::new();
    for f in program.functions() {
        let Uses {
            calls,
            last_caller,
            is_address_taken,
        } = uses[f.id];
        let global = module.global(f.id);
        let is_alone_in_comdat = global
            .comdat
            .is_none_or(|comdat| comdat_sizes[&comdat.name] == 1);
        // A pass may add a call of a C library function, whose name is never mangled.
        let is_never_requested =
            global.linkage.is_local() || module.global_name(f.id).starts_with(b"_Z");
        let mut own = std::mem::take(&mut named[f.id]);
        own.sort_unstable_by_key(|id| id.as_u32());
        own.dedup();
        nodes.push(Node {
            id: f.id,
            level: levels[f.id],
            names_itself: own.contains(&f.id),
            named: own,
            only_caller: last_caller.filter(|_| calls == 1 && !is_address_taken),
            has_several_calls: calls > 1,
            is_named_from_below: named_from_below.contains(f.id),
            is_only_called: global.linkage.is_discardable()
                && !is_address_taken
                && is_alone_in_comdat
                && is_never_requested,
        });
    }
    let size_class = |node: &Node| {
        program
            .function(node.id)
            .map_or(0, |f| f.inst_count() / 1024)
    };
    nodes.sort_by_key(|node| (node.level, std::cmp::Reverse(size_class(node))));
    nodes
}

fn comdat_sizes(module: &Module) -> HashMap<planish_ir::Symbol, u32> {
    let mut sizes = HashMap::default();
    for comdat in module
        .globals()
        .iter()
        .filter_map(|&id| module.global(id).comdat)
    {
        *sizes.entry(comdat.name).or_default() += 1;
    }
    sizes
}

/// Levels start at 1.
fn levels(
    program: &Program,
    named: &SecondaryMap<GlobalId, Vec<GlobalId>>,
) -> SecondaryMap<GlobalId, u32> {
    // A function that the search has not left yet has level 0, so an edge back to it counts for
    // nothing.
    let mut levels = SecondaryMap::new();
    let mut seen = EntitySet::new();
    let mut path = Vec::new();
    for root in program.functions() {
        if seen.insert(root.id) {
            path.push((root.id, named[root.id].iter()));
        }
        while let Some((id, callees)) = path.last_mut() {
            if let Some(&callee) = callees.find(|&&callee| seen.insert(callee)) {
                path.push((callee, named[callee].iter()));
            } else {
                let highest = named[*id].iter().map(|&callee| levels[callee]).max();
                levels[*id] = highest.unwrap_or(0) + 1;
                path.pop();
            }
        }
    }
    levels
}
