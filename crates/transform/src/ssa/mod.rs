//! Gives a variable that has several definitions one value at each place, with the phis that this
//! takes.
//!
//! ```text
//! left:  x = 1
//! right: x = 2
//! join:  use x                    join: %x = phi [1, %left], [2, %right]
//! ```
//!
//! Phis are planned at the iterated dominance frontier of the definitions (Cytron et al., 1991),
//! but one is made only if a use needs it and it chooses between different values. No walk over the
//! function is made for a variable, so its cost is that of its definitions, uses and planned phis,
//! times a logarithm.
//!
//! Work goes in batches: add variables, say what gets their values, then call [`Ssa::finish`].
//! Until then a value may be a stand-in that only this module understands, and the edges must not
//! change.
//!
//! | File | Job |
//! |---|---|
//! | `joins` | Where a variable may need a phi |
//! | `spans` | Which definition or planned phi reaches each block |
//! | `phis` | Which of the planned phis are made |

mod joins;
mod phis;
mod spans;

use std::ops::Range;

use planish_ir::{BlockId, Dominators, Editor, EntityRef, InstId, Name, Opcode, Type, Use, Value};

use joins::JoinFinder;
use spans::Spans;

/// A variable of the current batch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Variable(u32);

impl Variable {
    fn index(self) -> usize {
        self.0 as usize
    }
}

struct VariableData {
    ty: Type,
    name: Name,
    /// Its part of [`Ssa::spans`].
    spans: Range<usize>,
}

/// A phi that a variable may need. Its stand-in is [`Value::pending`] of its index.
struct PlannedPhi {
    block: BlockId,
    variable: Variable,
    is_needed: bool,
    /// Where its values and blocks are in [`Ssa::phi_operands`], if it is needed.
    operands: Range<usize>,
    /// The value that it has become: a real phi, or the only value that it would have.
    outcome: Option<Value>,
}

/// An operand that [`Ssa::finish`] will set.
struct OperandChange {
    site: Use,
    value: Value,
}

/// Keeps its memory from one batch and one function to the next.
#[derive(Default)]
pub struct Ssa {
    join_finder: JoinFinder,
    /// See [`Ssa::work`].
    work: usize,
    variables: Vec<VariableData>,
    spans: Spans,
    planned_phis: Vec<PlannedPhi>,
    /// The indices of those that a use leads to.
    needed_phis: Vec<usize>,
    phi_operands: Vec<Value>,
    /// The instructions to be replaced.
    replaced: Vec<InstId>,
    /// What each of those is to become, by its id.
    replacements: Vec<Option<Value>>,
    operand_changes: Vec<OperandChange>,
    /// The reachable readers of the variable that is being added.
    readers: Vec<BlockId>,
}

impl Ssa {
    /// How many inputs all phis that were ever planned would have. A caller can keep to a budget
    /// with it.
    pub fn work(&self) -> usize {
        self.work
    }

    /// Adds a variable that has each of these values at the bottom of that block, and is `undef` at
    /// first. A block may come once. `readers` are all blocks that [`Ssa::at_top`] will be asked
    /// about.
    pub fn add_variable(
        &mut self,
        f: &Editor,
        (ty, name): (Type, Name),
        definitions: &[(BlockId, Value)],
        readers: impl IntoIterator<Item = BlockId>,
    ) -> Variable {
        let variable = Variable(self.variables.len() as u32);
        let undefined = Value::undef(ty);
        // The two commonest cases need no dominator tree.
        let spans = match *definitions {
            [] => self.spans.add_single(undefined, undefined),
            [(block, value)] if block == f.entry() => self.spans.add_single(undefined, value),
            _ => {
                let tree = f.dominator_tree();
                self.readers.clear();
                self.readers.extend(
                    readers
                        .into_iter()
                        .filter(|&block| tree.is_reachable(block)),
                );
                self.list_definitions(f, variable, definitions);
                self.spans.add_for_listed(undefined)
            }
        };
        self.variables.push(VariableData { ty, name, spans });
        variable
    }

    /// Lists the definitions that matter to the readers, and the phis that those may need.
    fn list_definitions(
        &mut self,
        f: &Editor,
        variable: Variable,
        definitions: &[(BlockId, Value)],
    ) {
        let tree = f.dominator_tree();
        let blocks = definitions.iter().map(|&(block, _)| block);
        let blocks = blocks.filter(|&block| tree.is_reachable(block));
        // No value from outside a definition that dominates all readers gets to any of them.
        let root = lowest_above_all(tree, blocks.clone(), &self.readers).unwrap_or(f.entry());

        let mut has_definition_below_root = false;
        for &(block, value) in definitions {
            if tree.is_reachable(block) && tree.dominates(root, block) {
                self.spans.list_definition(tree, block, value);
                has_definition_below_root |= block != root;
            }
        }
        if !has_definition_below_root {
            return;
        }
        for &block in self.join_finder.find(f, blocks, root, &self.readers) {
            self.work += f.predecessor_count(block);
            let stand_in = Value::pending(self.planned_phis.len() as u32);
            self.spans.list_phi(tree, block, stand_in);
            self.planned_phis.push(PlannedPhi {
                block,
                variable,
                is_needed: false,
                operands: 0..0,
                outcome: None,
            });
        }
    }

    /// The value of a variable at the top of a block.
    #[inline]
    pub fn at_top(&self, f: &Editor, variable: Variable, block: BlockId) -> Value {
        let data = &self.variables[variable.index()];
        match self.spans.values_in(f, data.spans.clone(), block) {
            Some(values) => values.at_top,
            None => Value::poison(data.ty),
        }
    }

    fn at_bottom(&self, f: &Editor, variable: Variable, block: BlockId) -> Value {
        let data = &self.variables[variable.index()];
        match self.spans.values_in(f, data.spans.clone(), block) {
            Some(values) => values.at_bottom,
            None => Value::poison(data.ty),
        }
    }

    /// Has [`Ssa::finish`] give the uses of `inst` to `value` and erase it. Definitions may name
    /// `inst`.
    #[inline]
    pub fn replace(&mut self, f: &Editor, inst: InstId, value: Value) {
        if self.replacements.len() < f.inst_count() {
            self.replacements.resize(f.inst_count(), None);
        }
        let mut value = self.resolve(value);
        // Only unreachable code can be its own value.
        if value == inst.into() {
            value = Value::poison(f.op(inst).ty);
        }
        self.replacements[inst.index()] = Some(value);
        self.replaced.push(inst);
    }

    /// Has [`Ssa::finish`] point each use of `original` at whichever of it and its `copies` ran
    /// last. They are in different blocks, and none is a terminator.
    pub fn merge_copies(&mut self, f: &Editor, original: InstId, copies: &[InstId]) {
        let versions = copies.iter().copied().chain([original]);
        let mut definitions: Vec<(BlockId, Value)> = versions
            .map(|inst| (f.block_of(inst), inst.into()))
            .collect();
        definitions.sort_unstable_by_key(|&(block, _)| block);
        let version_in = |wanted: BlockId| {
            let index = definitions
                .binary_search_by_key(&wanted, |&(block, _)| block)
                .ok()?;
            let (_, version) = definitions[index];
            version.as_local()
        };

        let ty = f.op(original).ty;
        let name = f.notes(original).name;
        let readers = f.uses(original).map(|site| f.block_of_use(site));
        let variable = self.add_variable(f, (ty, name), &definitions, readers);
        for site in f.uses(original) {
            let block = f.block_of_use(site);
            // A phi reads its input at the end of the block that it comes from.
            let is_phi = f.opcode(site.user) == Opcode::Phi;
            let value = match version_in(block) {
                Some(version) if is_phi || f.comes_before(version, site.user) => version.into(),
                _ => self.at_top(f, variable, block),
            };
            self.operand_changes.push(OperandChange { site, value });
        }
    }

    /// What an instruction or a planned phi has become, if anything.
    #[inline]
    fn replacement_mut(&mut self, value: Value) -> Option<&mut Value> {
        match value.as_local() {
            Some(inst) => self.replacements.get_mut(inst.index())?.as_mut(),
            None => self.planned_phis[value.as_pending()? as usize]
                .outcome
                .as_mut(),
        }
    }

    /// What a value has become so far, at the end of a chain of replacements.
    #[inline]
    fn resolve(&mut self, value: Value) -> Value {
        let mut end = value;
        while let Some(&mut next) = self.replacement_mut(end) {
            end = next;
        }
        // Each link now leads straight to the end, so no chain is followed twice.
        let mut link = value;
        while let Some(next) = self.replacement_mut(link) {
            link = std::mem::replace(next, end);
        }
        end
    }

    /// Makes the phis and the changes, tells `made` of each phi, and ends the batch.
    pub fn finish(&mut self, f: &mut Editor, made: impl FnMut(&mut Editor, Variable, InstId)) {
        if !self.planned_phis.is_empty() {
            self.find_needed_phis(f);
            self.skip_trivial_phis(f);
            self.make_phis(f, made);
        }
        while let Some(OperandChange { site, value }) = self.operand_changes.pop() {
            f.replace_operand(site.user, site.index, self.resolve(value));
        }
        for index in 0..self.replaced.len() {
            let inst = self.replaced[index];
            let mut value = self.resolve(inst.into());
            // A phi that only debug records would name is not made.
            if value.as_pending().is_some() {
                value = Value::poison(f.op(inst).ty);
            }
            f.replace(inst, value);
        }

        for inst in self.replaced.drain(..) {
            self.replacements[inst.index()] = None;
        }
        self.variables.clear();
        self.spans.clear();
        self.planned_phis.clear();
    }
}

/// The deepest of some blocks that strictly dominates all readers.
fn lowest_above_all(
    tree: &Dominators,
    blocks: impl Iterator<Item = BlockId>,
    readers: &[BlockId],
) -> Option<BlockId> {
    // A subtree is a range in preorder, so only the first and the last reader count.
    let mut first = u32::MAX;
    let mut last = 0;
    for &reader in readers {
        let position = tree.subtree(reader).start;
        first = first.min(position);
        last = last.max(position);
    }
    blocks
        .filter(|&block| tree.subtree(block).start < first && last < tree.subtree(block).end)
        .max_by_key(|&block| tree.depth(block))
}
