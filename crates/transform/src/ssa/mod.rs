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

mod joins;
mod phis;

use std::ops::Range;

use planish_ir::{BlockId, Editor, EntityRef, InstId, Name, Opcode, Type, Use, Value};

/// A variable of the current batch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Variable(u32);

struct VariableData {
    ty: Type,
    name: Name,
    spans: Range<usize>,
}

/// The value of a variable in the blocks from `start` on, in the preorder of the dominator tree.
#[derive(Clone, Copy)]
struct Span {
    start: u32,
    /// At the top of the block at `start`.
    first: Value,
    /// At its bottom, and in the rest of the span.
    value: Value,
}

/// A planned phi. Its stand-in is [`Value::pending`] of its index.
struct Join {
    block: BlockId,
    variable: Variable,
    /// Where its values and blocks are in `Ssa::incoming`, once a use needs it.
    incoming: Option<Range<usize>>,
    /// The value that it has become.
    outcome: Option<Value>,
}

/// A block that defines a variable, by a phi at its top or otherwise.
struct Site {
    subtree: Range<u32>,
    is_join: bool,
    value: Value,
}

/// Keeps its memory from one batch and one function to the next.
#[derive(Default)]
pub struct Ssa {
    finder: joins::JoinFinder,
    /// How many operands the phis that were planned would have, in all batches so far.
    planned: usize,
    variables: Vec<VariableData>,
    spans: Vec<Span>,
    joins: Vec<Join>,
    /// What each instruction in `replaced` is to become.
    replacements: Vec<Option<Value>>,
    replaced: Vec<InstId>,
    operands: Vec<(Use, Value)>,
    /// The joins that are needed.
    needed: Vec<u32>,
    incoming: Vec<Value>,
    sites: Vec<Site>,
    readers: Vec<BlockId>,
    enclosing: Vec<(u32, Value)>,
}

impl Ssa {
    /// Rises with the size of the phis that are planned, so that a caller can keep to a budget.
    pub fn work(&self) -> usize {
        self.planned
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
        let (variable, first_span) = (Variable(self.variables.len() as u32), self.spans.len());
        let first = Value::undef(ty);
        match *definitions {
            [] => self.spans.push(Span {
                start: 0,
                first,
                value: first,
            }),
            [(block, value)] if block == f.entry() => self.spans.push(Span {
                start: 0,
                first,
                value,
            }),
            _ => {
                self.list_sites(f, variable, definitions, readers);
                self.add_spans(first);
            }
        }
        self.variables.push(VariableData {
            ty,
            name,
            spans: first_span..self.spans.len(),
        });
        variable
    }

    /// Plans the phis, and lists them with the definitions in preorder.
    fn list_sites(
        &mut self,
        f: &Editor,
        variable: Variable,
        definitions: &[(BlockId, Value)],
        readers: impl IntoIterator<Item = BlockId>,
    ) {
        let tree = f.dominator_tree();
        self.readers.clear();
        self.readers.extend(
            readers
                .into_iter()
                .filter(|&block| tree.is_reachable(block)),
        );
        let positions = self.readers.iter().map(|&block| tree.subtree(block).start);
        let (low, high) =
            positions.fold((u32::MAX, 0), |(low, high), at| (low.min(at), high.max(at)));
        let blocks = definitions
            .iter()
            .map(|definition| definition.0)
            .filter(|&block| tree.is_reachable(block));
        // No value from outside a definition that dominates all readers gets to any of them.
        let is_above_all =
            |&block: &BlockId| tree.subtree(block).start < low && high < tree.subtree(block).end;
        let within = blocks
            .clone()
            .filter(is_above_all)
            .max_by_key(|&block| tree.depth(block));
        let within = within.unwrap_or(f.entry());
        self.sites.clear();
        for &(block, value) in definitions {
            if tree.subtree(within).contains(&tree.subtree(block).start) {
                self.sites.push(Site {
                    subtree: tree.subtree(block),
                    is_join: false,
                    value,
                });
            }
        }
        if self
            .sites
            .iter()
            .all(|site| site.subtree == tree.subtree(within))
        {
            return;
        }
        for &block in self.finder.find(f, blocks, within, &self.readers) {
            self.planned += f.predecessor_count(block);
            let value = Value::pending(self.joins.len() as u32);
            self.joins.push(Join {
                block,
                variable,
                incoming: None,
                outcome: None,
            });
            self.sites.push(Site {
                subtree: tree.subtree(block),
                is_join: true,
                value,
            });
        }
        self.sites
            .sort_unstable_by_key(|site| (site.subtree.start, !site.is_join));
    }

    /// Flattens the nested subtrees of the sites. Of spans with the same start, the last counts.
    fn add_spans(&mut self, undefined: Value) {
        self.spans.push(Span {
            start: 0,
            first: undefined,
            value: undefined,
        });
        // The end of each open subtree, and the value that holds again after it.
        let (enclosing, mut current) = (&mut self.enclosing, undefined);
        let mut sites = self
            .sites
            .chunk_by(|first, second| first.subtree == second.subtree);
        loop {
            let next = sites.next();
            let start = next.map_or(u32::MAX, |sites| sites[0].subtree.start);
            while let Some((end, outer)) = enclosing.pop_if(|open| open.0 <= start) {
                self.spans.push(Span {
                    start: end,
                    first: outer,
                    value: outer,
                });
                current = outer;
            }
            let Some(sites @ [top, ..]) = next else { break };
            enclosing.push((top.subtree.end, current));
            let first = if top.is_join { top.value } else { current };
            current = sites[sites.len() - 1].value;
            self.spans.push(Span {
                start,
                first,
                value: current,
            });
        }
    }

    /// The value of a variable at the top of a block.
    #[inline]
    pub fn at_top(&self, f: &Editor, variable: Variable, block: BlockId) -> Value {
        self.value_in(f, variable, block, true)
    }

    fn value_in(&self, f: &Editor, variable: Variable, block: BlockId, at_top: bool) -> Value {
        let data = &self.variables[variable.0 as usize];
        let (span, is_first) = match &self.spans[data.spans.clone()] {
            [only] => (only, block == f.entry()),
            _ if !f.dominator_tree().is_reachable(block) => return Value::poison(data.ty),
            spans => {
                let position = f.dominator_tree().subtree(block).start;
                let span = &spans[spans.partition_point(|span| span.start <= position) - 1];
                (span, span.start == position)
            }
        };
        if at_top && is_first {
            span.first
        } else {
            span.value
        }
    }

    /// Has [`Ssa::finish`] give the uses of `inst` to `value` and erase it. Definitions may name
    /// `inst`.
    #[inline]
    pub fn replace(&mut self, f: &Editor, inst: InstId, value: Value) {
        if self.replacements.len() < f.inst_count() {
            self.replacements.resize(f.inst_count(), None);
        }
        let value = self.resolve(value);
        // Only unreachable code can be its own value.
        let value = if value == inst.into() {
            Value::poison(f.op(inst).ty)
        } else {
            value
        };
        self.replacements[inst.index()] = Some(value);
        self.replaced.push(inst);
    }

    /// Has [`Ssa::finish`] point each use of `original` at whichever of it and its `copies` ran
    /// last. They are in different blocks, and none is a terminator.
    pub fn merge_copies(&mut self, f: &Editor, original: InstId, copies: &[InstId]) {
        let mut definitions: Vec<(BlockId, Value)> = copies
            .iter()
            .chain([&original])
            .map(|&inst| (f.block_of(inst), inst.into()))
            .collect();
        definitions.sort_unstable_by_key(|definition| definition.0);
        let readers = f.uses(original).map(|one| f.block_of_use(one));
        let variable = self.add_variable(
            f,
            (f.op(original).ty, f.notes(original).name),
            &definitions,
            readers,
        );
        for one in f.uses(original) {
            let block = f.block_of_use(one);
            let local = definitions
                .binary_search_by_key(&block, |definition| definition.0)
                .ok();
            let is_earlier = |&inst: &InstId| {
                f.opcode(one.user) == Opcode::Phi || f.comes_before(inst, one.user)
            };
            let earlier = local
                .and_then(|index| definitions[index].1.as_local())
                .filter(is_earlier);
            self.operands.push((
                one,
                earlier.map_or_else(|| self.at_top(f, variable, block), Value::from),
            ));
        }
    }

    #[inline]
    fn successor(&mut self, value: Value) -> Option<&mut Value> {
        match value.as_local() {
            Some(inst) => self.replacements.get_mut(inst.index())?.as_mut(),
            None => self.joins[value.as_pending()? as usize].outcome.as_mut(),
        }
    }

    /// What a value has become so far. It shortens the way for the next time.
    #[inline]
    fn resolve(&mut self, mut value: Value) -> Value {
        let mut end = value;
        while let Some(&mut next) = self.successor(end) {
            end = next;
        }
        while let Some(next) = self.successor(value) {
            value = std::mem::replace(next, end);
        }
        end
    }

    /// Makes the phis and the changes, tells `made` of each phi, and ends the batch.
    pub fn finish(&mut self, f: &mut Editor, made: impl FnMut(&mut Editor, Variable, InstId)) {
        if !self.joins.is_empty() {
            self.find_needed(f);
            self.skip_trivial(f);
            self.make_phis(f, made);
        }
        while let Some((one, value)) = self.operands.pop() {
            f.replace_operand(one.user, one.index, self.resolve(value));
        }
        for index in 0..self.replaced.len() {
            let inst = self.replaced[index];
            let value = self.resolve(inst.into());
            // A phi that only debug records would name is not made.
            f.replace(
                inst,
                if value.as_pending().is_some() {
                    Value::poison(f.op(inst).ty)
                } else {
                    value
                },
            );
        }
        self.replaced
            .drain(..)
            .for_each(|inst| self.replacements[inst.index()] = None);
        self.variables.clear();
        self.spans.clear();
        self.joins.clear();
    }
}
