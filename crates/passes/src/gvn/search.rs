//! Searches the blocks above a join for the value of a load, following its address through phis.
//!
//! A block is searched for one address only. One that neither has the value nor may write to the
//! address hands the question on to its predecessors.

use planish_analysis::{Location, changes_memory, strip_constant_offset};
use planish_ir::{
    BlockId, Code, Editor, EntityRef, Flags, InstId, Name, Op, Opcode, Position, SecondaryMap,
    Value,
};
use smallvec::SmallVec;

use super::Gvn;
use super::known::{Known, Written, initial_contents};

/// How many instructions are looked at for one load.
const STEPS: u32 = 1000;
/// How many operations deep an address is rewritten for an edge, and among how many users each is
/// sought.
const ADDRESS_DEPTH: u32 = 3;
const USERS: usize = 32;

pub(super) enum Found {
    Known(Known),
    /// Nothing touches the location between the start of this block and the load.
    Join(BlockId, Location),
}

/// What a block, from some point up, says about a location.
#[derive(Clone, Copy)]
enum Scan {
    Known(Known),
    Untouched,
}

/// Where the value at the end of a block comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Value(Value),
    /// A phi in the block of this node.
    Phi(usize),
}

struct Node {
    block: BlockId,
    location: Location,
    scan: Scan,
    origin: Option<Origin>,
}

#[derive(Default)]
pub(super) struct Search {
    nodes: Vec<Node>,
    /// The index of each block's node, if the node there agrees.
    node_of: SecondaryMap<BlockId, u32>,
    waiting: SecondaryMap<InstId, bool>,
    load: Option<(InstId, Op)>,
    is_constant: bool,
    budget: u32,
}

impl Search {
    pub(super) fn start(&mut self) {
        self.waiting.clear();
    }

    /// Whether an instruction is only parked in its block, and so must not be reused.
    pub(super) fn is_waiting(&self, inst: InstId) -> bool {
        self.waiting[inst]
    }

    pub(super) fn set_waiting(&mut self, insts: std::ops::Range<usize>) {
        insts.for_each(|inst| self.waiting[InstId::new(inst)] = true);
    }

    fn node(&self, block: BlockId) -> Option<usize> {
        Some(self.node_of[block] as usize).filter(|&index| {
            self.nodes
                .get(index)
                .is_some_and(|node| node.block == block)
        })
    }

    /// Goes up from a load for as long as there is only one way.
    pub(super) fn up_to_join(
        &mut self,
        gvn: &mut Gvn,
        f: &Editor,
        load: InstId,
        location: Location,
    ) -> Option<Found> {
        self.nodes.clear();
        (self.load, self.budget) = (Some((load, f.op(load))), STEPS);
        self.is_constant = gvn.aliases.is_constant_memory(f, &location);
        let (tree, mut block, mut from) =
            (f.dominator_tree(), f.block_of(load), f.previous_inst(load));
        loop {
            if let Scan::Known(known) = self.scan(gvn, f, from, &location)? {
                return Some(Found::Known(known));
            }
            match *tree.predecessors(block) {
                [] => return None,
                [source] => (block, from) = (source, f.last_inst(source)),
                _ => return Some(Found::Join(block, location)),
            }
        }
    }

    fn scan(
        &mut self,
        gvn: &mut Gvn,
        f: &Editor,
        from: Option<InstId>,
        location: &Location,
    ) -> Option<Scan> {
        let (load, op) = self.load?;
        for inst in std::iter::successors(from, |&inst| f.previous_inst(inst)) {
            self.budget = self.budget.checked_sub(1)?;
            let opcode = f.opcode(inst);
            if location.object == inst.into() && opcode != Opcode::Phi && opcode != Opcode::Gep {
                return initial_contents(f, inst, op.ty)
                    .filter(|_| !opcode.is_terminator())
                    .map(Scan::Known);
            }
            if opcode == Opcode::Load
                && !self.is_waiting(inst)
                && (op.is_simple() || f.op(inst).access().is_atomic())
            {
                let (base, offset, _) = strip_constant_offset(f, f.operand(inst, 0));
                let start = u64::try_from(location.offset.wrapping_sub(offset))
                    .ok()
                    .filter(|_| base == location.base);
                let known =
                    start.and_then(|start| Known::within(f, inst.into(), true, start, op.ty));
                if let Some(known) = known.filter(|&known| !gvn.may_spread_poison(f, known, load)) {
                    return Some(Scan::Known(known));
                }
            }
            if changes_memory(f, inst) && gvn.aliases.effect_on(f, inst, location).writes() {
                match gvn.written_by(f, inst, location, op) {
                    Written::Known(known) => return Some(Scan::Known(known)),
                    _ if self.is_constant => {}
                    _ => return None,
                }
            }
        }
        Some(Scan::Untouched)
    }

    /// The location at the end of a predecessor of `block`, if its address exists there.
    pub(super) fn along_edge(
        &self,
        gvn: &mut Gvn,
        f: &Editor,
        location: &Location,
        edge: (BlockId, BlockId),
    ) -> Option<Location> {
        let tree = f.dominator_tree();
        let base = self.translate(f, location.base, edge, ADDRESS_DEPTH)?;
        let mut there = if base == location.base {
            *location
        } else {
            location.moved_to(f, base)
        };
        if tree.position(edge.0) >= tree.position(edge.1) {
            there = gvn.memory.without_repeated_scopes(f, &gvn.aliases, there);
        }
        Some(there)
    }

    /// The value at the end of `source` that equals what `value` will be after the edge is taken.
    fn translate(
        &self,
        f: &Editor,
        value: Value,
        (source, block): (BlockId, BlockId),
        depth: u32,
    ) -> Option<Value> {
        let tree = f.dominator_tree();
        let Some(inst) = f
            .as_inst(value)
            .filter(|&inst| tree.dominates(block, f.block_of(inst)))
        else {
            return Some(value);
        };
        let op = f.op(inst);
        if op.opcode == Opcode::Phi && f.block_of(inst) == block {
            return f.incoming(inst).value_for(source);
        }
        if depth == 0 || !op.opcode.is_pure() || op.opcode == Opcode::Freeze {
            return None;
        }
        let operands = f
            .operands(inst)
            .iter()
            .map(|&operand| self.translate(f, operand, (source, block), depth - 1));
        let operands: SmallVec<[Value; 4]> = operands.collect::<Option<_>>()?;
        let Some(scarcest) = operands
            .iter()
            .filter_map(|operand| operand.as_local())
            .min_by_key(|&local| f.use_count(local))
        else {
            return planish_fold::fold_in(f, op, &operands);
        };
        let is_alike = |&user: &InstId| {
            let other = f.op(user);
            other.with_flags(Flags::NONE) == op.with_flags(Flags::NONE)
                && op.flags.contains(other.flags)
                && f.operands(user) == &operands[..]
                && !self.is_waiting(user)
                && tree.is_reachable(f.block_of(user))
                && tree.dominates(f.block_of(user), source)
        };
        f.users(scarcest)
            .take(USERS)
            .find(is_alike)
            .map(Value::from)
    }

    /// Whether the value is known on every path to the end of a block. If so, the nodes that show
    /// it stay.
    pub(super) fn is_known_at_end(
        &mut self,
        gvn: &mut Gvn,
        f: &Editor,
        block: BlockId,
        location: Location,
    ) -> bool {
        let kept = self.nodes.len();
        let is_known = self.explore(gvn, f, block, location).is_some();
        if !is_known {
            self.nodes.truncate(kept);
        }
        is_known
    }

    fn explore(
        &mut self,
        gvn: &mut Gvn,
        f: &Editor,
        block: BlockId,
        location: Location,
    ) -> Option<()> {
        let (tree, mut next) = (f.dominator_tree(), self.nodes.len());
        self.add_node(gvn, f, block, location)?;
        while let Some(&Node {
            block,
            location,
            scan,
            ..
        }) = self.nodes.get(next)
        {
            next += 1;
            if let Scan::Untouched = scan {
                let sources =
                    Some(tree.predecessors(block)).filter(|sources| !sources.is_empty())?;
                for &source in sources {
                    self.budget = self.budget.checked_sub(1 + sources.len() as u32 / 8)?;
                    let there = self.along_edge(gvn, f, &location, (source, block))?;
                    self.add_node(gvn, f, source, there)?;
                }
            }
        }
        Some(())
    }

    fn add_node(
        &mut self,
        gvn: &mut Gvn,
        f: &Editor,
        block: BlockId,
        location: Location,
    ) -> Option<()> {
        if let Some(known) = self.node(block).map(|index| &self.nodes[index].location) {
            let is_same = (known.base, known.offset, known.tags)
                == (location.base, location.offset, location.tags);
            return is_same.then_some(());
        }
        let scan = self.scan(gvn, f, f.last_inst(block), &location)?;
        self.node_of[block] = self.nodes.len() as u32;
        self.nodes.push(Node {
            block,
            location,
            scan,
            origin: None,
        });
        Some(())
    }

    pub(super) fn has_a_value(&self) -> bool {
        self.nodes
            .iter()
            .any(|node| matches!(node.scan, Scan::Known(_)))
    }

    /// The value of the load at the start of `join`. On one edge it may be that of an `added` load.
    pub(super) fn build_phis(
        &mut self,
        f: &mut Editor,
        load: InstId,
        join: BlockId,
        added: Option<(BlockId, InstId)>,
    ) -> Value {
        let ty = f.op(load).ty;
        for node in &mut self.nodes {
            if let Scan::Known(known) = node.scan {
                let end = Position::Before(f.terminator(node.block));
                node.origin = Some(Origin::Value(known.build(f, load, end)));
            }
        }
        self.spread_origins(f);
        let mut phis = SmallVec::<[(BlockId, InstId); 8]>::new();
        for (index, node) in self.nodes.iter().enumerate() {
            if node.origin == Some(Origin::Phi(index)) {
                phis.push((node.block, f.add_phi(node.block, ty, Name::NONE)));
            }
        }
        let last = f.add_phi(join, ty, Name::NONE);
        let at_end = |block| match self.node(block).and_then(|index| self.nodes[index].origin) {
            Some(Origin::Value(value)) => value,
            Some(Origin::Phi(index)) => phis
                .iter()
                .find(|phi| phi.0 == self.nodes[index].block)
                .map_or(Value::poison(ty), |phi| phi.1.into()),
            None => Value::poison(ty),
        };
        for &(block, phi) in phis.iter().chain([&(join, last)]) {
            f.notes_mut(phi).location = f.notes(load).location;
            for source in f.predecessors(block).collect::<SmallVec<[_; 8]>>() {
                let new = added.filter(|added| phi == last && added.0 == source);
                f.add_incoming(
                    phi,
                    new.map_or_else(|| at_end(source), |added| added.1.into()),
                    source,
                );
            }
        }
        last.into()
    }

    /// Gives each untouched block the origin that its predecessors agree on, or else a phi of its
    /// own.
    fn spread_origins(&mut self, f: &Editor) {
        let tree = f.dominator_tree();
        let mut order: SmallVec<[usize; 32]> = (0..self.nodes.len())
            .filter(|&index| self.nodes[index].origin.is_none())
            .collect();
        order.sort_unstable_by_key(|&index| tree.position(self.nodes[index].block));
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &index in &order {
                let Node { block, origin, .. } = self.nodes[index];
                let mut inputs = tree
                    .predecessors(block)
                    .iter()
                    .filter_map(|&source| self.nodes[self.node(source)?].origin);
                let first = inputs.next();
                let agreed = if inputs.all(|input| Some(input) == first) {
                    first
                } else {
                    Some(Origin::Phi(index))
                };
                if origin != Some(Origin::Phi(index)) && origin != agreed {
                    (self.nodes[index].origin, has_changed) = (agreed, true);
                }
            }
        }
    }
}
