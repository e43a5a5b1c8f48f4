//! Which defined functions each body names, and an order that puts callees first.
//!
//! A depth-first search cuts every cycle, so functions that call each other are still taken one after
//! the other. Functions in one wave name none of each other, and can be changed at once.

use planish_ir::{EntitySet, FunctionRef, GlobalId, Module, Program, SecondaryMap, Threads, Value};

pub(crate) struct CallGraph {
    /// With repeats.
    named: SecondaryMap<GlobalId, Vec<GlobalId>>,
    /// The operands of live functions that name each function, and more if any constant does.
    references: SecondaryMap<GlobalId, u32>,
    inlined: EntitySet<GlobalId>,
    nesting: SecondaryMap<GlobalId, u32>,
    abandoned: EntitySet<GlobalId>,
}

/// The functions whose turn it is.
pub struct Wave<'a> {
    pub(crate) functions: &'a [GlobalId],
    pub(crate) graph: &'a mut CallGraph,
}

fn named_functions(f: FunctionRef) -> Vec<GlobalId> {
    let globals = f.body.all_operands().iter().filter_map(|operand| operand.as_global());
    globals.filter(|&id| f.module.global(id).as_function().is_some_and(|function| function.defined)).collect()
}

/// The globals that a constant or another global names, whether or not that is used.
pub(crate) fn named_by_constants(module: &Module) -> impl Iterator<Item = GlobalId> {
    let in_constants = module.all_constants().filter_map(|value| module.as_constant(value));
    let in_constants = in_constants.flat_map(|constant| constant.operands().iter().copied());
    let in_globals = module.globals().iter().flat_map(|&id| module.global(id).operands());
    in_constants.chain(in_globals).filter_map(Value::as_global)
}

impl CallGraph {
    pub(crate) fn new(program: &Program, threads: Threads) -> CallGraph {
        let module = &program.module;
        let (named, references, inlined, nesting, abandoned) = Default::default();
        let mut graph = CallGraph { named, references, inlined, nesting, abandoned };
        for (id, named) in program.map_functions(threads, || (), |(), f| (f.id, named_functions(f))) {
            graph.set_named(id, named);
        }
        named_by_constants(module).for_each(|id| graph.references[id] += 2);
        graph
    }

    /// Gives the old list.
    fn set_named(&mut self, id: GlobalId, named: Vec<GlobalId>) -> Vec<GlobalId> {
        named.iter().for_each(|&callee| self.references[callee] += 1);
        self.named[id].iter().for_each(|&callee| self.references[callee] -= 1);
        std::mem::replace(&mut self.named[id], named)
    }

    /// All defined functions, each in the first wave after those that it names.
    pub(crate) fn waves(&self, program: &Program) -> Vec<Vec<GlobalId>> {
        // Zero until a function is done, and then one more than its wave.
        let mut heights = SecondaryMap::<GlobalId, usize>::new();
        let (mut seen, mut path, mut waves) = (EntitySet::new(), Vec::new(), Vec::new());
        for root in program.functions().map(|f| f.id) {
            path.extend(seen.insert(root).then(|| (root, self.named[root].iter())));
            while let Some((id, callees)) = path.last_mut() {
                if let Some(&callee) = callees.find(|&&callee| seen.insert(callee)) {
                    path.push((callee, self.named[callee].iter()));
                    continue;
                }
                let wave = self.named[*id].iter().map(|&callee| heights[callee]).max().unwrap_or(0);
                heights[*id] = wave + 1;
                waves.resize_with(waves.len().max(wave + 1), Vec::new);
                waves[wave].push(*id);
                path.pop();
            }
        }
        waves
    }

    /// Counts again what these functions name, and gives up on those that inlining has left unnamed.
    pub(crate) fn update(&mut self, program: &Program, functions: &[GlobalId]) {
        let mut released = Vec::new();
        for f in functions.iter().filter_map(|&id| program.function(id)) {
            released.extend(self.set_named(f.id, named_functions(f)));
        }
        while let Some(id) = released.pop() {
            let is_spent = self.references[id] == 0 && self.was_inlined(id);
            if is_spent && program.module.global(id).linkage.is_local() && self.abandoned.insert(id) {
                released.extend(self.set_named(id, Vec::new()));
            }
        }
    }

    pub(crate) fn is_named_once(&self, id: GlobalId) -> bool {
        self.references[id] == 1
    }

    pub(crate) fn names_any(&self, id: GlobalId) -> bool {
        !self.named[id].is_empty()
    }

    pub(crate) fn names_itself(&self, id: GlobalId) -> bool {
        self.named[id].contains(&id)
    }

    pub(crate) fn mark_inlined(&mut self, id: GlobalId, caller: GlobalId) {
        self.inlined.insert(id);
        self.nesting[caller] = self.nesting[caller].max(self.nesting[id] + 1);
    }

    /// Through how many functions the most travelled code of this one has been inlined.
    pub(crate) fn nesting(&self, id: GlobalId) -> u32 {
        self.nesting[id]
    }

    pub(crate) fn was_inlined(&self, id: GlobalId) -> bool {
        self.inlined.contains(id)
    }

    /// Whether the function is no longer worth optimising.
    pub(crate) fn is_abandoned(&self, id: GlobalId) -> bool {
        self.abandoned.contains(id)
    }
}
