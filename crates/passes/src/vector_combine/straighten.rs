//! Computes a shuffle's result in its own order of lanes, if that leaves fewer shuffles.
//!
//! ```text
//! %x = shuffle %v, <0, 2>     %a = mul %x, <3, 3>
//! %y = shuffle %v, <1, 3>     %b = mul %y, <5, 5>
//! %r = shuffle %a, %b, <0, 2, 1, 3>                   %r = mul %v, <3, 5, 3, 5>
//! ```
//!
//! The loop vectoriser sorts the fields of records into vectors, and mixes them again to store them.
//! Where all fields get the same operations, neither is needed.

use planish_analysis::LaneOperation;
use planish_builder::{Build, Builder};
use planish_ir::{Code, Editor, Flags, InstId, Opcode, Value, View};
use planish_transform::{apply_to_lanes, supersede};
use smallvec::SmallVec;

const MAX_LANES: u32 = 256;
/// How many vectors the new tree may have. This also bounds the recursion.
const MAX_TREES: usize = 48;
/// How many shuffles and insertions one lane is followed through.
const MAX_STEPS: usize = 8;

/// Where a lane comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lane {
    Scalar(Value),
    Of(Value, u32),
}

/// One vector of the new computation.
enum Tree {
    /// Constants, or values from before the block, which need gathering only once.
    Scalars(Vec<Value>),
    Shuffle(Value, Vec<Option<u32>>),
    Compute(LaneOperation, SmallVec<[usize; 3]>),
}

struct Planner<'a, 'm> {
    f: &'a Editor<'m>,
    root: InstId,
    /// Each after its operands, and with the lanes that it has.
    trees: Vec<(Vec<Lane>, Tree)>,
    started: usize,
    /// The old operations that the trees replace.
    operations: Vec<InstId>,
    /// The shuffles that lanes were followed through, with their masks.
    shuffles: Vec<(InstId, Vec<Option<u32>>)>,
}

pub(super) fn run(f: &mut Editor, root: InstId) {
    let Some(trees) = plan(f, root) else { return };
    f.announce(root, "the shuffles around these operations are removed");
    let mut builder = f.before(root);
    let mut values = Vec::new();
    for (_, tree) in &trees {
        let value = emit(&mut builder, tree, &values);
        values.push(value);
    }
    supersede(f, root, values[values.len() - 1]);
}

fn plan(f: &Editor, root: InstId) -> Option<Vec<(Vec<Lane>, Tree)>> {
    let count = f
        .module
        .fixed_lanes(f.op(root).ty)
        .filter(|&count| count <= MAX_LANES)?;
    let is_shuffle = |user| f.opcode(user) == Opcode::ShuffleVector;
    if f.only_user(root).is_some_and(is_shuffle)
        || !f.dominator_tree().is_reachable(f.block_of(root))
    {
        return None;
    }
    let mut planner = Planner {
        f,
        root,
        trees: Vec::new(),
        started: 0,
        operations: Vec::new(),
        shuffles: Vec::new(),
    };
    planner.add((0..count).map(|lane| Lane::Of(root.into(), lane)).collect())?;
    // Shuffles of shuffles are for `instcombine`.
    (!planner.operations.is_empty() && planner.pays()).then_some(planner.trees)
}

impl Planner<'_, '_> {
    fn is_local(&self, inst: InstId) -> bool {
        self.f.block_of(inst) == self.f.block_of(self.root)
    }

    /// Follows a lane through shuffles and insertions. `None` if it is poison.
    fn follow(&mut self, mut lane: Lane) -> Option<Lane> {
        let (f, module) = (self.f, self.f.module);
        for _ in 0..MAX_STEPS {
            let Lane::Of(vector, index) = lane else { break };
            lane = match f.def(vector) {
                _ if vector.is_constant() => Lane::Scalar(module.member(vector, index.into())?),
                View::Shuffle { first, second, .. } => {
                    let source = self.mask_of(vector.as_local()?)?[index as usize]?;
                    match source.checked_sub(module.fixed_lanes(f.ty(first))?) {
                        Some(in_second) => Lane::Of(second, in_second),
                        None => Lane::Of(first, source),
                    }
                }
                View::InsertElement {
                    element,
                    index: place,
                    ..
                } if module.as_u64(place) == Some(index.into()) => Lane::Scalar(element),
                _ => break,
            };
        }
        Some(lane)
    }

    fn mask_of(&mut self, shuffle: InstId) -> Option<&[Option<u32>]> {
        let known = self
            .shuffles
            .iter()
            .position(|&(known, _)| known == shuffle);
        if known.is_none() {
            let module = self.f.module;
            module
                .fixed_lanes(self.f.op(shuffle).ty)
                .filter(|&count| count <= MAX_LANES)?;
            if self.shuffles.len() == 2 * MAX_TREES {
                return None;
            }
            self.shuffles
                .push((shuffle, module.mask_lanes(self.f.operand(shuffle, 2))?));
        }
        let (_, mask) = &self.shuffles[known.unwrap_or(self.shuffles.len() - 1)];
        Some(mask)
    }

    /// Gives the number of the tree for these lanes.
    fn add(&mut self, lanes: Vec<Lane>) -> Option<usize> {
        let lanes: Vec<Lane> = lanes
            .into_iter()
            .map(|lane| self.follow(lane))
            .collect::<Option<_>>()?;
        if let Some(known) = self.trees.iter().position(|(known, _)| *known == lanes) {
            return Some(known);
        }
        self.started += 1;
        if self.started > MAX_TREES {
            return None;
        }
        let tree = match self.leaf(&lanes) {
            Some(leaf) => leaf,
            None => self.operation(&lanes)?,
        };
        self.trees.push((lanes, tree));
        Some(self.trees.len() - 1)
    }

    fn leaf(&self, lanes: &[Lane]) -> Option<Tree> {
        let Lane::Of(source, _) = lanes[0] else {
            let is_splat = lanes.iter().all(|&lane| lane == lanes[0]);
            let scalar = |&lane: &Lane| match lane {
                Lane::Scalar(value)
                    if is_splat
                        || self
                            .f
                            .as_inst(value)
                            .is_none_or(|inst| !self.is_local(inst)) =>
                {
                    Some(value)
                }
                _ => None,
            };
            return lanes
                .iter()
                .map(scalar)
                .collect::<Option<_>>()
                .map(Tree::Scalars);
        };
        let index = |&lane: &Lane| match lane {
            Lane::Of(vector, index) if vector == source => Some(Some(index)),
            _ => None,
        };
        Some(Tree::Shuffle(
            source,
            lanes.iter().map(index).collect::<Option<_>>()?,
        ))
    }

    fn operation(&mut self, lanes: &[Lane]) -> Option<Tree> {
        let f = self.f;
        let mut common: Option<LaneOperation> = None;
        let mut operand_lanes = SmallVec::<[Vec<Lane>; 3]>::new();
        for &lane in lanes {
            let Lane::Of(vector, index) = lane else {
                return None;
            };
            let inst = f.as_inst(vector).filter(|&inst| self.is_local(inst))?;
            let (own, operands) = LaneOperation::of_vectors(f, inst)?;
            let so_far = common.unwrap_or(own);
            // A lane may be computed twice, and two freezes need not agree.
            if own.with_flags(Flags::NONE) != so_far.with_flags(Flags::NONE)
                || own.opcode() == Opcode::Freeze
            {
                return None;
            }
            common = Some(so_far.with_flags(so_far.flags() & own.flags()));
            operand_lanes.resize(operands.len(), Vec::new());
            for (lanes, &operand) in operand_lanes.iter_mut().zip(operands) {
                lanes.push(Lane::Of(operand, index));
            }
            if !self.operations.contains(&inst) {
                self.operations.push(inst);
            }
        }
        let lane_type = |lane: &Lane| match *lane {
            Lane::Of(value, _) | Lane::Scalar(value) => f.module.scalar_type(f.ty(value)),
        };
        if operand_lanes[0]
            .iter()
            .any(|lane| lane_type(lane) != lane_type(&operand_lanes[0][0]))
        {
            return None;
        }
        let operands = operand_lanes
            .into_iter()
            .map(|lanes| self.add(lanes))
            .collect::<Option<_>>()?;
        Some(Tree::Compute(common?, operands))
    }

    /// Whether all old operations go, the new ones have no more lanes, and fewer shuffles are left.
    fn pays(&self) -> bool {
        let f = self.f;
        let shuffles = self
            .shuffles
            .iter()
            .map(|&(shuffle, _)| shuffle)
            .filter(|&shuffle| self.is_local(shuffle));
        let mut old: Vec<InstId> = shuffles.chain(self.operations.iter().copied()).collect();
        old.sort_unstable_by_key(|&inst| std::cmp::Reverse(f.rank(inst)));
        let mut gone = vec![self.root];
        for &inst in &old[1..] {
            if f.users(inst).all(|user| gone.contains(&user)) {
                gone.push(inst);
            }
        }
        let lanes_of = |&inst: &InstId| f.module.fixed_lanes(f.op(inst).ty).unwrap_or(0) as usize;
        let computing = self
            .trees
            .iter()
            .filter(|(_, tree)| matches!(tree, Tree::Compute(..)));
        let new_lanes: usize = computing.map(|(lanes, _)| lanes.len()).sum();
        let is_shuffle = |(_, tree): &&(_, Tree)| matches!(tree, Tree::Shuffle(source, mask) if !is_identity(f, *source, mask));
        self.operations
            .iter()
            .all(|operation| gone.contains(operation))
            && new_lanes <= self.operations.iter().map(lanes_of).sum()
            && self.trees.iter().filter(is_shuffle).count() < gone.len() - self.operations.len()
    }
}

fn is_identity(f: &Editor, source: Value, mask: &[Option<u32>]) -> bool {
    f.module.fixed_lanes(f.ty(source)) == Some(mask.len() as u32)
        && (0..).zip(mask).all(|(lane, &index)| index == Some(lane))
}

fn emit(builder: &mut Builder, tree: &Tree, values: &[Value]) -> Value {
    match tree {
        Tree::Scalars(scalars) => gather(builder, scalars),
        Tree::Shuffle(source, mask) if is_identity(builder.f, *source, mask) => *source,
        Tree::Shuffle(source, mask) => builder.shuffle(*source, None, mask),
        Tree::Compute(operation, operands) => {
            let operands: SmallVec<[Value; 3]> =
                operands.iter().map(|&operand| values[operand]).collect();
            apply_to_lanes(builder, *operation, &operands)
        }
    }
}

/// Inserts each value once, and spreads them with a shuffle.
fn gather(builder: &mut Builder, scalars: &[Value]) -> Value {
    let ty = builder
        .module
        .vector_type(builder.f.ty(scalars[0]), scalars.len() as u32);
    let mut vector = Value::poison(ty);
    let mut inserted = Vec::new();
    let mut mask = Vec::new();
    for &scalar in scalars {
        let lane = inserted
            .iter()
            .position(|&known| known == scalar)
            .unwrap_or(inserted.len());
        if lane == inserted.len() {
            vector = builder.insert_element(vector, scalar, lane as u32);
            inserted.push(scalar);
        }
        mask.push(Some(lane as u32));
    }
    builder.shuffle(vector, None, &mask)
}
