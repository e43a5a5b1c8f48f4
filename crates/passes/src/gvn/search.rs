//! Searches the blocks above a load for its value, following its address through phis, and joins
//! the values that it finds with new phis.
//!
//! A block is searched for one address only. One that neither has the value nor may write to the
//! address hands the question on to its predecessors.

use std::iter::successors;

use planish_analysis::{
    Aliases, Facts, Location, MemorySsa, changes_memory, strip_constant_offset,
};
use planish_ir::{BlockId, Code, Editor, InstId, Name, Op, Opcode, SecondaryMap, Value};
use planish_transform::EdgeQueue;
use smallvec::SmallVec;

use super::available::{Available, Written};

/// How many instructions and edges are looked at for one load.
const MAX_STEPS: u32 = 300;
/// How many operations deep an address is rewritten for an edge.
const MAX_ADDRESS_DEPTH: u32 = 3;
/// Among how many users of an operand each of those operations is sought.
const MAX_USERS: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) source: BlockId,
    pub(super) target: BlockId,
}

/// What the only way up from a load leads to.
pub(super) enum Reached {
    Value(Available),
    /// Nothing writes the location between the start of this block and the load.
    Join(BlockId),
}

/// What a block, from some point up, says about a location.
#[derive(Clone, Copy)]
enum Scan {
    Available(Available),
    Untouched,
}

/// Where the value at the end of a block comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Value(Value),
    /// A new phi in the block of this node.
    Phi(usize),
}

/// A block that has been searched from its end.
struct Node {
    block: BlockId,
    location: Location,
    scan: Scan,
    origin: Option<Origin>,
    /// The phi that the block has been given.
    phi: Option<InstId>,
}

/// The tables of a search. They keep their memory from one load to the next.
#[derive(Default)]
pub(super) struct SearchTables {
    nodes: Vec<Node>,
    /// The index of each block's node, if the node there agrees.
    node_of: SecondaryMap<BlockId, u32>,
}

impl SearchTables {
    fn node(&self, block: BlockId) -> Option<&Node> {
        let node = self.nodes.get(self.node_of[block] as usize)?;
        (node.block == block).then_some(node)
    }
}

/// What the searches for all loads of a function share.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) facts: &'a Facts,
    pub(super) aliases: &'a Aliases,
    /// Edges may have gone since it was built. It is only asked about alias scopes.
    pub(super) memory: &'a MemorySsa,
}

/// The search for one load. It does not change the function.
pub(super) struct Search<'a, 'm> {
    f: &'a Editor<'m>,
    context: Context<'a>,
    /// These do not run where they stand, and so must not be reused.
    queued: &'a EdgeQueue,
    tables: &'a mut SearchTables,
    load: InstId,
    is_constant_memory: bool,
    budget: u32,
}

impl<'a, 'm> Search<'a, 'm> {
    pub(super) fn new(
        f: &'a Editor<'m>,
        context: Context<'a>,
        queued: &'a EdgeQueue,
        tables: &'a mut SearchTables,
        load: InstId,
        location: &Location,
    ) -> Search<'a, 'm> {
        tables.nodes.clear();
        Search {
            f,
            context,
            queued,
            tables,
            load,
            is_constant_memory: context.aliases.is_constant_memory(f, location),
            budget: MAX_STEPS,
        }
    }

    /// Goes up from the load for as long as there is only one way.
    pub(super) fn up_to_join(&mut self, location: &Location) -> Option<Reached> {
        let f = self.f;
        let mut block = f.block_of(self.load);
        let mut last = f.previous_inst(self.load);
        loop {
            if let Scan::Available(available) = self.scan(last, location, self.load)? {
                return Some(Reached::Value(available));
            }
            match *f.dominator_tree().predecessors(block) {
                [] => return None,
                [source] => block = source,
                _ => return Some(Reached::Join(block)),
            }
            last = f.last_inst(block);
        }
    }

    /// Goes up a block from `last`, for a value that is wanted at `wanted_at`. `None` if something
    /// unknown may be written to the location, or the budget is spent.
    fn scan(
        &mut self,
        last: Option<InstId>,
        location: &Location,
        wanted_at: InstId,
    ) -> Option<Scan> {
        let f = self.f;
        let aliases = self.context.aliases;
        let load = f.op(self.load);
        for inst in successors(last, |&inst| f.previous_inst(inst)) {
            self.budget = self.budget.checked_sub(1)?;
            let opcode = f.opcode(inst);
            if location.object == inst.into() && !matches!(opcode, Opcode::Phi | Opcode::Gep) {
                if opcode.is_terminator() {
                    return None;
                }
                return Available::in_new_object(f, inst, load.ty).map(Scan::Available);
            }
            if opcode == Opcode::Load
                && let Some(available) = self.in_earlier_load(inst, location, wanted_at)
            {
                return Some(Scan::Available(available));
            }
            if changes_memory(f, inst) && aliases.effect_on(f, inst, location).writes() {
                match Written::by(f, aliases, inst, location, load) {
                    Some(Written::Available(available)) => return Some(Scan::Available(available)),
                    _ if self.is_constant_memory => {}
                    _ => return None,
                }
            }
        }
        Some(Scan::Untouched)
    }

    fn in_earlier_load(
        &self,
        earlier: InstId,
        location: &Location,
        wanted_at: InstId,
    ) -> Option<Available> {
        let f = self.f;
        let load = f.op(self.load);
        let is_too_weak = !load.is_simple() && !f.op(earlier).access().is_atomic();
        let (base, start, _) = strip_constant_offset(f, f.operand(earlier, 0));
        if base != location.base || is_too_weak || self.queued.contains(earlier) {
            return None;
        }
        let offset = u64::try_from(location.offset.checked_sub(start)?).ok()?;
        let available = Available::in_loaded(f, earlier.into(), offset, load.ty)?;
        let is_usable = !available.may_spread_poison(f, self.context.facts, load.ty, wanted_at);
        is_usable.then_some(available)
    }

    /// The location at the end of an edge's source, if its address exists there.
    pub(super) fn along_edge(&self, location: &Location, edge: Edge) -> Option<Location> {
        let f = self.f;
        let Context {
            aliases, memory, ..
        } = self.context;
        let base = self.translate(location.base, edge, MAX_ADDRESS_DEPTH)?;
        let mut translated = *location;
        if base != location.base {
            translated = location.moved_to(f, base);
        }
        let tree = f.dominator_tree();
        let leads_back = tree.position(edge.source) >= tree.position(edge.target);
        if leads_back {
            translated = memory.without_repeated_scopes(f, aliases, translated);
        }
        Some(translated)
    }

    /// The value at the end of an edge's source that equals what `value` will be once the edge is
    /// taken.
    ///
    /// ```text
    /// a:    %x = getelementptr i32, ptr %p, i64 %j
    /// join: %i = phi i64 [ %j, %a ], ...
    ///       %y = getelementptr i32, ptr %p, i64 %i    ; from %a, this is %x
    /// ```
    fn translate(&self, value: Value, edge: Edge, depth: u32) -> Option<Value> {
        let f = self.f;
        let is_after_edge =
            |&inst: &InstId| f.dominator_tree().dominates(edge.target, f.block_of(inst));
        let Some(inst) = f.as_inst(value).filter(is_after_edge) else {
            return Some(value);
        };
        let op = f.op(inst);
        if op.opcode == Opcode::Phi && f.block_of(inst) == edge.target {
            return f.incoming(inst).value_for(edge.source);
        }
        // Two freezes of one value need not agree.
        if depth == 0 || !op.opcode.is_pure() || op.opcode == Opcode::Freeze {
            return None;
        }
        let mut operands = SmallVec::<[Value; 4]>::new();
        for &operand in f.operands(inst) {
            operands.push(self.translate(operand, edge, depth - 1)?);
        }
        self.existing_result(op, &operands, edge.source)
    }

    /// A constant or an instruction that has the result of an operation at the end of a block.
    fn existing_result(&self, op: Op, operands: &[Value], block: BlockId) -> Option<Value> {
        let f = self.f;
        let tree = f.dominator_tree();
        let locals = operands.iter().filter_map(|operand| operand.as_local());
        let Some(rarest) = locals.min_by_key(|&local| f.use_count(local)) else {
            return planish_fold::fold_in(f, op, operands);
        };
        let has_result = |&user: &InstId| {
            let other = f.op(user);
            // With more flags, it could be poison where the operation is not.
            let is_same = other.with_flags(op.flags) == op && op.flags.contains(other.flags);
            is_same
                && f.operands(user) == operands
                && !self.queued.contains(user)
                && tree.is_reachable(f.block_of(user))
                && tree.dominates(f.block_of(user), block)
        };
        f.users(rarest)
            .take(MAX_USERS)
            .find(has_result)
            .map(Value::from)
    }

    /// Whether the value is available on every path to the end of a block. If so, the nodes that
    /// show it stay.
    pub(super) fn is_available_at_end(&mut self, block: BlockId, location: Location) -> bool {
        let node_count = self.tables.nodes.len();
        let is_available = self.explore(block, location).is_some();
        if !is_available {
            self.tables.nodes.truncate(node_count);
        }
        is_available
    }

    /// Adds nodes from a block upwards, until every path has the value.
    fn explore(&mut self, block: BlockId, location: Location) -> Option<()> {
        let tree = self.f.dominator_tree();
        let mut next = self.tables.nodes.len();
        self.add_node(block, location)?;
        while let Some(node) = self.tables.nodes.get(next) {
            next += 1;
            if let Scan::Available(_) = node.scan {
                continue;
            }
            let target = node.block;
            let location = node.location;
            let sources = tree.predecessors(target);
            if sources.is_empty() {
                return None;
            }
            // Finding the input of a phi takes longer if it has many.
            let cost_of_edge = 1 + sources.len() as u32 / 8;
            for &source in sources {
                self.budget = self.budget.checked_sub(cost_of_edge)?;
                let translated = self.along_edge(&location, Edge { source, target })?;
                self.add_node(source, translated)?;
            }
        }
        Some(())
    }

    /// Fails if the block has been searched for another location, or if its scan fails.
    fn add_node(&mut self, block: BlockId, location: Location) -> Option<()> {
        if let Some(Node { location: old, .. }) = self.tables.node(block) {
            let is_same = old.base == location.base
                && old.offset == location.offset
                && old.tags == location.tags;
            return if is_same { Some(()) } else { None };
        }
        let end = self.f.terminator(block);
        let scan = self.scan(Some(end), &location, end)?;
        self.tables.node_of[block] = self.tables.nodes.len() as u32;
        self.tables.nodes.push(Node {
            block,
            location,
            scan,
            origin: None,
            phi: None,
        });
        Some(())
    }

    pub(super) fn has_found_a_value(&self) -> bool {
        let mut nodes = self.tables.nodes.iter();
        nodes.any(|node| matches!(node.scan, Scan::Available(_)))
    }
}

/// Building the value that a search has found.
impl SearchTables {
    /// Gives the phi that has the value of `load` at the start of `join`. From the block of
    /// `added_load`, it takes that.
    pub(super) fn build_phis(
        &mut self,
        f: &mut Editor,
        load: InstId,
        join: BlockId,
        added_load: Option<InstId>,
    ) -> InstId {
        for node in &mut self.nodes {
            if let Scan::Available(available) = node.scan {
                let value = available.build(f, load, f.terminator(node.block));
                node.origin = Some(Origin::Value(value));
            }
        }
        self.spread_origins(f);

        // The phis name each other, so all are made before any gets its inputs.
        let ty = f.op(load).ty;
        for (index, node) in self.nodes.iter_mut().enumerate() {
            if node.origin == Some(Origin::Phi(index)) {
                node.phi = Some(f.add_phi(node.block, ty, Name::NONE));
            }
        }
        let result = f.add_phi(join, ty, Name::NONE);
        for phi in self.nodes.iter().filter_map(|node| node.phi) {
            self.fill_phi(f, phi, load, None);
        }
        self.fill_phi(f, result, load, added_load);
        result
    }

    fn fill_phi(&self, f: &mut Editor, phi: InstId, load: InstId, added_load: Option<InstId>) {
        f.set_location(phi, f.notes(load).location);
        let sources: SmallVec<[BlockId; 8]> = f.predecessors(f.block_of(phi)).collect();
        for source in sources {
            let value = match added_load {
                Some(added) if f.block_of(added) == source => added.into(),
                // Only a block that cannot be reached has no value.
                _ => self
                    .value_at_end(source)
                    .unwrap_or(Value::poison(f.op(phi).ty)),
            };
            f.add_incoming(phi, value, source);
        }
    }

    fn value_at_end(&self, block: BlockId) -> Option<Value> {
        match self.node(block)?.origin? {
            Origin::Value(value) => Some(value),
            Origin::Phi(index) => self.nodes[index].phi.map(Value::from),
        }
    }

    /// Gives each untouched block the origin that its predecessors agree on, or else a phi of its
    /// own.
    fn spread_origins(&mut self, f: &Editor) {
        let tree = f.dominator_tree();
        let mut untouched: SmallVec<[usize; 32]> = (0..self.nodes.len())
            .filter(|&index| self.nodes[index].origin.is_none())
            .collect();
        untouched.sort_unstable_by_key(|&index| tree.position(self.nodes[index].block));
        let mut has_changed = true;
        while has_changed {
            has_changed = false;
            for &index in &untouched {
                let own_phi = Some(Origin::Phi(index));
                let Node { block, origin, .. } = self.nodes[index];
                if origin == own_phi {
                    continue;
                }
                let sources = tree.predecessors(block).iter();
                let mut inputs = sources.filter_map(|&source| self.node(source)?.origin);
                let first = inputs.next();
                let do_agree = inputs.all(|input| Some(input) == first);
                let new_origin = if do_agree { first } else { own_phi };
                has_changed |= new_origin != origin;
                self.nodes[index].origin = new_origin;
            }
        }
    }
}
