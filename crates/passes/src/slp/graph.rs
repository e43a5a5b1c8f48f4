//! The graph of vectors, which grows from its seeds up through their operands.
//!
//! Each node has an anchor, and is computed right after that. The anchor of an operation is the last
//! of its scalars, so an operand never comes after its user. Lanes that are no one operation are a
//! gather, which takes each from an earlier node if one has it, and otherwise inserts the scalar.

use std::collections::VecDeque;

use planish_analysis::{AccessGroup, Family, LaneOperation, can_group};
use planish_ir::{BlockId, Code, Editor, Flags, HashMap, InstId, Opcode, Type, Value};
use smallvec::SmallVec;

use super::bundle::{Bundle, LaneSet, Work};
use super::likeness::{as_extracted, as_load, family_of};
use super::reduction::Reduction;
use super::seeds::Seed;
use super::{Context, Lanes, Refusal, because};

/// Past this many, new nodes are gathers.
const MAX_NODES: usize = 1024;
const MAX_PHI_EDGES: usize = 4;

#[derive(Clone)]
pub(super) enum Kind {
    Gather,
    Load(AccessGroup),
    Store(AccessGroup),
    Compute(Work),
    /// Its operands are for these edges.
    Phi(SmallVec<[BlockId; 2]>),
}

#[derive(Clone)]
pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) lanes: Lanes,
    /// The lanes whose instructions it does.
    done: LaneSet,
    pub(super) operands: SmallVec<[usize; 3]>,
    /// A gather for a phi has the terminator of the edge, and is computed before that.
    pub(super) anchor: InstId,
}

impl Node {
    /// The instructions that it does, with their lanes.
    pub(super) fn scalars(&self) -> impl Iterator<Item = (u32, InstId)> {
        let lanes = self
            .lanes
            .iter()
            .enumerate()
            .filter(|&(index, _)| self.done.contains(index));
        lanes.filter_map(|(index, lane)| Some((index as u32, lane.as_local()?)))
    }

    pub(super) fn is_gather(&self) -> bool {
        matches!(self.kind, Kind::Gather)
    }

    /// The type of a lane.
    pub(super) fn ty(&self, f: &Editor) -> Type {
        match self.kind {
            Kind::Store(_) => Type::VOID,
            _ => f.ty(self.lanes[0]),
        }
    }
}

/// One lane of one node.
#[derive(Clone, Copy)]
pub(super) struct Home {
    pub(super) node: usize,
    pub(super) lane: u32,
}

/// Where one lane of a gather comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Constant,
    Node(Home),
    /// A lane of a vector that the function has already.
    Vector(Value, u32),
    Scalar,
}

/// What becomes of the roots, if they are not stores.
#[derive(Clone, Default)]
pub(super) enum Ending {
    #[default]
    None,
    /// The one root replaces these insertions.
    Built(Vec<InstId>),
    Reduction(Reduction),
}

impl Ending {
    /// The instructions that it replaces. Only the first has users besides them.
    pub(super) fn replaced(&self) -> &[InstId] {
        match self {
            Ending::None => &[],
            Ending::Built(insertions) => insertions,
            Ending::Reduction(reduction) => &reduction.links,
        }
    }
}

/// An operand that is still to be made.
#[derive(Clone)]
struct Request {
    user: usize,
    lanes: Lanes,
    anchor: InstId,
}

#[derive(Clone, Default)]
pub(super) struct Graph {
    pub(super) nodes: Vec<Node>,
    pub(super) roots: Vec<usize>,
    pub(super) ending: Ending,
    /// The first node that does each instruction.
    homes: HashMap<InstId, Home>,
    /// A gather serves only the users in one block.
    by_lanes: HashMap<(Lanes, Option<BlockId>), usize>,
    requests: VecDeque<Request>,
}

/// Growing.
impl Graph {
    pub(super) fn of(f: &Editor, context: &Context, seed: &Seed) -> Result<Graph, Refusal> {
        let mut graph = Graph::default();
        graph.add(f, context, seed)?;
        Ok(graph)
    }

    pub(super) fn add(
        &mut self,
        f: &Editor,
        context: &Context,
        seed: &Seed,
    ) -> Result<(), Refusal> {
        if !context.spend(1) {
            return Err(because!("the function's budget is spent"));
        }
        match seed {
            Seed::Stores(stores) => {
                let root = self.add_stores(f, context, stores)?;
                self.roots.push(root);
            }
            Seed::Values(lanes) => {
                let known = self.by_lanes.get(&(lanes.clone(), None)).copied();
                let root = known.or_else(|| self.add_vector(f, context, lanes));
                self.roots
                    .push(root.ok_or(because!("the operations differ"))?);
            }
            Seed::Built { lanes, insertions } => {
                let root = self.node_for(f, context, lanes, seed.site());
                self.roots.push(root);
                self.ending = Ending::Built(insertions.clone());
            }
            Seed::Reduction(reduction) => {
                for lanes in &reduction.vectors {
                    let root = self.node_for(f, context, lanes, seed.site());
                    self.roots.push(root);
                }
                self.ending = Ending::Reduction(reduction.clone());
            }
        }
        while let Some(request) = self.requests.pop_front() {
            let operand = self.node_for(f, context, &request.lanes, request.anchor);
            self.nodes[request.user].operands.push(operand);
        }
        if let Some(&last) = self.ending.replaced().first()
            && self
                .nodes
                .iter()
                .any(|node| node.lanes.contains(&last.into()))
        {
            return Err(because!(
                "the result comes round a loop into one of the lanes"
            ));
        }
        Ok(())
    }

    fn push(&mut self, kind: Kind, lanes: &[Value], done: LaneSet, anchor: InstId) -> usize {
        let id = self.nodes.len();
        let node = Node {
            kind,
            lanes: lanes.into(),
            done,
            operands: SmallVec::new(),
            anchor,
        };
        for (lane, inst) in node.scalars() {
            self.homes.entry(inst).or_insert(Home { node: id, lane });
        }
        if !node.is_gather() {
            self.by_lanes.insert((lanes.into(), None), id);
        }
        self.nodes.push(node);
        id
    }

    fn add_stores(
        &mut self,
        f: &Editor,
        context: &Context,
        stores: &[Value],
    ) -> Result<usize, Refusal> {
        let members: SmallVec<[InstId; 8]> =
            stores.iter().filter_map(|store| store.as_local()).collect();
        let group = can_group(f, context.places, &members).ok_or(because!(
            "code between the stores may touch the same memory"
        ))?;
        let anchor = group.anchor;
        let user = self.push(Kind::Store(group), stores, LaneSet::ALL, anchor);
        let lanes = members.iter().map(|&store| f.operand(store, 0)).collect();
        self.requests.push_back(Request {
            user,
            lanes,
            anchor,
        });
        Ok(user)
    }

    /// The node with exactly these lanes, for a user with this anchor.
    fn node_for(&mut self, f: &Editor, context: &Context, lanes: &Lanes, anchor: InstId) -> usize {
        if let Some(&known) = self.by_lanes.get(&(lanes.clone(), None)) {
            return known;
        }
        let distinct = distinct(lanes);
        if distinct.len() == lanes.len()
            && let Some(node) = self.add_vector(f, context, lanes)
        {
            return node;
        }
        let key = (lanes.clone(), Some(f.block_of(anchor)));
        if let Some(&known) = self.by_lanes.get(&key) {
            if f.comes_before(anchor, self.nodes[known].anchor) {
                self.nodes[known].anchor = anchor;
            }
            return known;
        }
        self.add_parts(f, context, &distinct, lanes.len());
        let gather = self.push(Kind::Gather, lanes, LaneSet::default(), anchor);
        self.by_lanes.insert(key, gather);
        gather
    }

    fn has(&self, value: Value) -> bool {
        value
            .as_local()
            .is_some_and(|inst| self.homes.contains_key(&inst))
    }

    /// Adds a node that is no gather, unless others have most of its lanes.
    fn add_vector(&mut self, f: &Editor, context: &Context, lanes: &[Value]) -> Option<usize> {
        if self.nodes.len() >= MAX_NODES || !context.spend(lanes.len()) {
            return None;
        }
        if lanes.iter().all(|&lane| as_load(f, lane).is_some()) {
            return self.add_loads(f, context, lanes);
        }
        if 2 * lanes.iter().filter(|&&lane| self.has(lane)).count() > lanes.len() {
            return None;
        }
        if lanes
            .iter()
            .all(|&lane| f.defined_by(lane, Opcode::Phi).is_some())
        {
            return self.add_phis(f, context, lanes);
        }
        let bundle = Bundle::of(f, context, lanes)?;
        let user = self.push(
            Kind::Compute(bundle.work),
            lanes,
            bundle.done,
            bundle.anchor,
        );
        if let [first, second] = &bundle.operands[..] {
            self.add_shared_operand(f, context, first, second);
        }
        let request = |lanes| Request {
            user,
            lanes,
            anchor: bundle.anchor,
        };
        self.requests
            .extend(bundle.operands.into_iter().map(request));
        Some(user)
    }

    fn add_loads(&mut self, f: &Editor, context: &Context, lanes: &[Value]) -> Option<usize> {
        let loads: SmallVec<[InstId; 8]> =
            lanes.iter().filter_map(|lane| lane.as_local()).collect();
        let ty = f.ty(lanes[0]);
        context.costs.lane(ty)?;
        let are_adjacent = |pair: &[InstId]| {
            let (low, high) = (context.places.of(f, pair[0]), context.places.of(f, pair[1]));
            f.block_of(pair[0]) == f.block_of(pair[1])
                && low.family == high.family
                && high.offset - low.offset == f.module.store_size(ty) as i64
        };
        if !loads.windows(2).all(are_adjacent) {
            return None;
        }
        let group = can_group(f, context.places, &loads)?;
        let anchor = group.anchor;
        Some(self.push(Kind::Load(group), lanes, LaneSet::ALL, anchor))
    }

    fn add_phis(&mut self, f: &Editor, context: &Context, lanes: &[Value]) -> Option<usize> {
        let phis: SmallVec<[InstId; 8]> = lanes.iter().filter_map(|lane| lane.as_local()).collect();
        let block = f.block_of(phis[0]);
        context.costs.lane(f.ty(lanes[0]))?;
        f.insertion_point(block)?;
        let has_room_at_end = |source| {
            matches!(
                f.opcode(f.terminator(source)),
                Opcode::Br | Opcode::CondBr | Opcode::Switch
            ) && f.dominator_tree().is_reachable(source)
        };
        let edges = f.incoming(phis[0]);
        if edges.len() > MAX_PHI_EDGES
            || !edges.blocks().all(has_room_at_end)
            || phis.iter().any(|&phi| f.block_of(phi) != block)
        {
            return None;
        }
        let user = self.push(
            Kind::Phi(edges.blocks().collect()),
            lanes,
            LaneSet::ALL,
            phis[0],
        );
        for source in edges.blocks() {
            let incoming = |&phi: &InstId| {
                f.incoming(phi)
                    .value_for(source)
                    .expect("a value for each edge")
            };
            let lanes = phis.iter().map(incoming).collect();
            self.requests.push_back(Request {
                user,
                lanes,
                anchor: f.terminator(source),
            });
        }
        Some(user)
    }

    /// If two operands have few values between them, computes those in one vector, in the order in
    /// which they run.
    ///
    /// ```text
    /// {a, a, c, c} and {b, b, d, d}, or {b, a, d, c} and {a, b, c, d}, come from {a, b, c, d}
    /// ```
    fn add_shared_operand(
        &mut self,
        f: &Editor,
        context: &Context,
        first: &[Value],
        second: &[Value],
    ) {
        let mut both = distinct(&[first, second].concat());
        let is_new = |&lane: &Value| f.as_inst(lane).is_some() && !self.has(lane);
        let are_balanced = first != second && distinct(first).len() == distinct(second).len();
        if !are_balanced || both.len() != first.len() || !both.iter().all(is_new) {
            return;
        }
        both.sort_by_key(|lane| lane.as_local().map(|inst| f.rank(inst)));
        // An operand that has them all needs no shuffle.
        let starts_right =
            |lanes: &&[Value]| lanes[0] == both[0] && distinct(lanes).len() == both.len();
        self.add_vector(
            f,
            context,
            [first, second]
                .into_iter()
                .find(starts_right)
                .unwrap_or(&both),
        );
    }

    /// Adds narrower nodes for those lanes of a gather that are alike.
    fn add_parts(&mut self, f: &Editor, context: &Context, distinct: &[Value], width: usize) {
        let class = |lane| {
            let inst = f.as_inst(lane)?;
            let operation = match f.opcode(inst) {
                Opcode::Phi => None,
                opcode if opcode.is_binary() => {
                    Some(LaneOperation::plain(family_of(opcode), f.ty(lane)))
                }
                _ => Some(LaneOperation::of(f, inst)?.0.with_flags(Flags::NONE)),
            };
            Some((f.block_of(inst), operation))
        };
        let mut rest: Lanes = distinct
            .iter()
            .copied()
            .filter(|&lane| !self.has(lane) && class(lane).is_some())
            .collect();
        // Fewer lanes in one operation may still be padded to fit it.
        if rest.len() > 1 && rest.len() < width && self.add_filled(f, context, rest.clone()) {
            return;
        }
        while let Some(&first) = rest.first() {
            let (alike, others): (Lanes, Lanes) = rest
                .iter()
                .copied()
                .partition(|&lane| class(lane) == class(first));
            if alike.len() > 1 && alike.len() < width {
                self.add_filled(f, context, alike);
            }
            rest = others;
        }
    }

    /// Repeats the last lane up to a power of two.
    fn add_filled(&mut self, f: &Editor, context: &Context, mut lanes: Lanes) -> bool {
        lanes.resize(lanes.len().next_power_of_two(), lanes[lanes.len() - 1]);
        self.add_vector(f, context, &lanes).is_some()
    }

    /// The loads that gathers would insert one by one. A load for all lanes costs no more alone.
    fn gathered_loads<'g>(&'g self, f: &'g Editor) -> impl Iterator<Item = InstId> + 'g {
        let is_mixed =
            |node: &&Node| node.is_gather() && node.lanes.iter().any(|&lane| lane != node.lanes[0]);
        let lanes = self
            .nodes
            .iter()
            .filter(is_mixed)
            .flat_map(|node| &node.lanes);
        lanes
            .filter(|&&lane| !self.has(lane))
            .filter_map(|&lane| as_load(f, lane))
    }

    /// Adds vector loads for the runs among the loads of all gathers.
    pub(super) fn add_gathered_loads(&mut self, f: &Editor, context: &Context) {
        let mut loads: Vec<InstId> = self.gathered_loads(f).collect();
        loads.sort_unstable_by_key(|&load| (f.block_of(load), load));
        loads.dedup();
        for in_block in loads.chunk_by(|&first, &second| f.block_of(first) == f.block_of(second)) {
            for run in context.places.runs(f, in_block, Type::to_bits) {
                let lanes: Lanes = run.iter().map(|&load| load.into()).collect();
                let most = context.costs.lanes_per_register(f.ty(lanes[0])) as usize;
                let mut rest = &lanes[..];
                while rest.len() > 1 {
                    let (part, after) = rest.split_at(most.min(1 << rest.len().ilog2()));
                    self.add_loads(f, context, part);
                    rest = after;
                }
            }
        }
    }

    /// Leaves the scalars of a node as they are, and gathers them.
    pub(super) fn prune(&mut self, f: &Editor, id: usize) {
        for (_, inst) in self.nodes[id].scalars() {
            if self.homes.get(&inst).is_some_and(|home| home.node == id) {
                self.homes.remove(&inst);
            }
        }
        let node = &mut self.nodes[id];
        if let Kind::Load(loads) = &node.kind {
            node.anchor = *loads
                .members
                .iter()
                .max_by_key(|&&load| f.rank(load))
                .expect("a load");
        }
        node.kind = Kind::Gather;
        node.done = LaneSet::default();
        node.operands.clear();
    }
}

/// Questions.
impl Graph {
    pub(super) fn origin(&self, f: &Editor, gather: &Node, value: Value) -> Origin {
        if value.is_constant() {
            return Origin::Constant;
        }
        if let Some((vector, lane)) = as_extracted(f, value) {
            return Origin::Vector(vector, lane);
        }
        let home = value.as_local().and_then(|inst| self.homes.get(&inst));
        // A node with the same anchor may be a user of the gather.
        let is_earlier = |home: &&Home| {
            let anchor = self.nodes[home.node].anchor;
            f.block_of(anchor) != f.block_of(gather.anchor) || f.comes_before(anchor, gather.anchor)
        };
        home.filter(is_earlier)
            .map_or(Origin::Scalar, |&home| Origin::Node(home))
    }

    /// The nodes that a node is computed from, each once if it is a gather.
    pub(super) fn inputs(&self, f: &Editor, id: usize) -> SmallVec<[usize; 3]> {
        let node = &self.nodes[id];
        let mut inputs = node.operands.clone();
        for &lane in node.lanes.iter().filter(|_| node.is_gather()) {
            if let Origin::Node(home) = self.origin(f, node, lane)
                && !inputs.contains(&home.node)
            {
                inputs.push(home.node);
            }
        }
        inputs
    }

    /// Whether it has all the values of a seed in vectors.
    pub(super) fn covers(&self, seed: &Seed) -> bool {
        matches!(seed, Seed::Values(lanes) if lanes.iter().all(|&lane| self.has(lane)))
    }

    /// Whether other seeds may share its work: its scalars have other users, or it gathers loads.
    pub(super) fn has_loose_ends(&self, f: &Editor) -> bool {
        let has_other_user = |inst| f.users(inst).any(|user| !self.homes.contains_key(&user));
        self.homes.keys().any(|&inst| has_other_user(inst))
            || self.gathered_loads(f).next().is_some()
    }

    /// The blocks in which it does something.
    pub(super) fn blocks(&self, f: &Editor) -> SmallVec<[BlockId; 4]> {
        let vectors = self.nodes.iter().filter(|node| !node.is_gather());
        let mut blocks: SmallVec<_> = vectors.map(|node| f.block_of(node.anchor)).collect();
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// Whether both need one instruction in a vector, or gather loads from one array.
    pub(super) fn shares_with(&self, f: &Editor, context: &Context, other: &Graph) -> bool {
        let needs_from = |user: &Graph, owner: &Graph| {
            user.nodes
                .iter()
                .flat_map(|node| &node.lanes)
                .any(|&lane| owner.has(lane))
        };
        let family = |load| context.places.of(f, load).family;
        let mut families: Vec<Family> = other.gathered_loads(f).map(family).collect();
        families.sort_unstable();
        needs_from(other, self)
            || needs_from(self, other)
            || self
                .gathered_loads(f)
                .any(|load| families.binary_search(&family(load)).is_ok())
    }
}

/// Each value once, in the order in which they first come.
pub(super) fn distinct(lanes: &[Value]) -> Lanes {
    let mut distinct = Lanes::new();
    for &lane in lanes {
        if !distinct.contains(&lane) {
            distinct.push(lane);
        }
    }
    distinct
}
