//! Finds what graphs grow from, in one walk over the function.

use planish_analysis::{
    LaneOperation, Places, VectorCosts, accessed_type, is_cycle_head, is_groupable_access,
};
use planish_ir::{BlockId, Code, Editor, InstId, Intrinsic, Opcode, Type, Value, View};
use smallvec::SmallVec;

use super::likeness::{LOOK_AHEAD, SortKey, affinity, are_parts_of_one_number, look_alike, shape};
use super::reduction::{Reduction, is_chain_root};
use super::{Context, Lanes, MAX_LANES};

/// A vector of fewer bits is not worth storing.
const MIN_STORED_BITS: u64 = 32;
/// Fewer integer phis are mostly counters.
const MIN_INTEGER_PHIS: usize = 4;
/// The shortest run of loads whose users are followed.
const MIN_FOLLOWED_LOADS: usize = 4;
/// How many levels of users are followed, and how many users of each value are looked at.
const MAX_FOLLOWED: usize = 8;

/// What one graph grows from.
pub(super) enum Seed {
    /// From the lowest address up.
    Stores(Lanes),
    /// Instructions whose users get extracted lanes, unless the graph reaches those too.
    Values(Lanes),
    /// A vector, and the insertions that build it, from the last back.
    Built {
        lanes: Lanes,
        insertions: Vec<InstId>,
    },
    Reduction(Reduction),
}

impl Seed {
    /// The instruction that remarks are about.
    pub(super) fn site(&self) -> InstId {
        match self {
            Seed::Stores(lanes) | Seed::Values(lanes) => {
                lanes[0].as_local().expect("an instruction")
            }
            Seed::Built { insertions, .. } => insertions[0],
            Seed::Reduction(reduction) => reduction.links[0],
        }
    }

    /// Whether no other graph has taken a part of it.
    pub(super) fn is_intact(&self, f: &Editor) -> bool {
        match self {
            Seed::Stores(lanes) | Seed::Values(lanes) => lanes
                .iter()
                .all(|lane| lane.as_local().is_some_and(|inst| f.is_placed(inst))),
            _ => f.is_placed(self.site()),
        }
    }

    pub(super) fn announcement(&self) -> &'static str {
        match self {
            Seed::Stores(_) => "adjacent stores are vectorised",
            Seed::Values(_) => "like operations are vectorised",
            Seed::Built { .. } => "the lanes of a vector are computed together",
            Seed::Reduction(_) => "a reduction is vectorised",
        }
    }
}

/// Instructions of one block and one type, of which any neighbours may be a seed: a run of stores,
/// or values that look alike.
pub(super) struct Group(pub(super) Vec<InstId>);

impl Group {
    /// The number of lanes that fills a register.
    pub(super) fn full_width(&self, f: &Editor, context: &Context) -> usize {
        context
            .costs
            .lanes_per_register(accessed_type(f, self.0[0])) as usize
    }

    pub(super) fn seeds(&self, f: &Editor, context: &Context, width: usize) -> Vec<Seed> {
        let mut seeds = Vec::new();
        if self.0.len() < width || width > self.full_width(f, context) {
            return seeds;
        }
        let mut rest = &self.0[..];
        while let Some(members) = rest.get(..width) {
            let seed = Group::seed(f, members);
            rest = &rest[if seed.is_some() { width } else { 1 }..];
            seeds.extend(seed);
        }
        seeds
    }

    fn seed(f: &Editor, members: &[InstId]) -> Option<Seed> {
        if !members.iter().all(|&member| f.is_placed(member)) {
            return None;
        }
        let lanes = members.iter().map(|&member| member.into()).collect();
        if f.opcode(members[0]) != Opcode::Store {
            return Some(Seed::Values(lanes));
        }
        let values: Lanes = members.iter().map(|&store| f.operand(store, 0)).collect();
        let is_promising = f.module.bit_size(f.ty(values[0])) * members.len() as u64
            >= MIN_STORED_BITS
            && look_alike(f, &values)
            && !are_parts_of_one_number(f, &values);
        is_promising.then_some(Seed::Stores(lanes))
    }
}

#[derive(Default)]
pub(super) struct Candidates {
    /// Runs of stores, and the phis of loops.
    pub(super) groups: Vec<Group>,
    /// The last insertion into each vector.
    pub(super) insertions: Vec<InstId>,
    pub(super) chain_roots: Vec<InstId>,
    /// The members of aggregates, divisions and square roots.
    pub(super) loose: Vec<Group>,
    /// Runs of loads, from which what is left is found by its uses. Integers cost too much to extract.
    pub(super) float_loads: Vec<Group>,
}

impl Candidates {
    /// The blocks are reachable, and in reverse postorder.
    pub(super) fn find(
        f: &Editor,
        costs: &VectorCosts,
        places: &Places,
        blocks: &[BlockId],
    ) -> Candidates {
        let mut finder = Finder {
            f,
            costs,
            places,
            found: Candidates::default(),
        };
        // A graph that starts after a loop takes in the loop's phis, in the order that suits it.
        for &block in blocks.iter().rev() {
            finder.scan(block);
        }
        finder.found
    }

    pub(super) fn is_empty(&self) -> bool {
        self.groups.is_empty()
            && self.insertions.is_empty()
            && self.chain_roots.is_empty()
            && self.loose.is_empty()
            && self.float_loads.is_empty()
    }
}

struct Finder<'a, 'm> {
    f: &'a Editor<'m>,
    costs: &'a VectorCosts<'m>,
    places: &'a Places,
    found: Candidates,
}

impl Finder<'_, '_> {
    fn scan(&mut self, block: BlockId) {
        let f = self.f;
        let mut stores = SmallVec::<[InstId; 16]>::new();
        let mut float_loads = SmallVec::<[InstId; 16]>::new();
        let mut slow = SmallVec::<[InstId; 4]>::new();
        for inst in f.insts(block) {
            match f.opcode(inst) {
                Opcode::Store if self.is_lane_access(inst) => stores.push(inst),
                Opcode::InsertElement if is_last_insertion(f, inst) => {
                    self.found.insertions.push(inst)
                }
                Opcode::InsertValue if is_last_insertion(f, inst) => self.add_members(inst),
                Opcode::Load if f.op(inst).ty.is_float() && self.is_lane_access(inst) => {
                    float_loads.push(inst)
                }
                Opcode::FDiv => slow.push(inst),
                Opcode::Call if f.intrinsic(inst) == Some(Intrinsic::Sqrt) => slow.push(inst),
                Opcode::Call if !stores.is_empty() && !f.effects(inst).falls_through() => {
                    self.add_runs(&stores);
                    stores.clear();
                }
                _ if is_chain_root(f, inst) => self.found.chain_roots.push(inst),
                _ => {}
            }
        }
        self.add_runs(&stores);
        if float_loads.len() >= MIN_FOLLOWED_LOADS {
            let runs = self.places.runs(f, &float_loads, Type::to_bits).into_iter();
            self.found.float_loads.extend(
                runs.filter(|run| run.len() >= MIN_FOLLOWED_LOADS)
                    .map(Group),
            );
        }
        if slow.len() > 1 {
            let groups = self.groups_by(&slow, |inst| shape(f, inst.into()));
            self.found.loose.extend(groups);
        }
        if is_cycle_head(f.dominator_tree(), block) {
            self.add_phis(block);
        }
    }

    fn is_lane_access(&self, access: InstId) -> bool {
        self.costs.lane(accessed_type(self.f, access)).is_some()
            && is_groupable_access(self.f, access)
    }

    fn add_runs(&mut self, stores: &[InstId]) {
        if stores.len() > 1 {
            let runs = self.places.runs(self.f, stores, Type::to_bits);
            for run in runs {
                let rows = run.chunks(self.row_length(&run));
                self.found.groups.extend(rows.map(|row| Group(row.into())));
            }
        }
    }

    /// If the values of a run are less alike after every third, fifth, sixth or seventh, that number. A vector that reaches into the next row of such a matrix is all shuffles.
    fn row_length(&self, run: &[InstId]) -> usize {
        let f = self.f;
        let value = |index: usize| f.operand(run[index], 0);
        let to_previous =
            |index: usize| affinity(f, self.places, value(index - 1), value(index), LOOK_AHEAD);
        let has_rows_of = |&length: &usize| {
            if run.len() <= length || !run.len().is_multiple_of(length) {
                return false;
            }
            let within = (1..length).map(to_previous).min().unwrap_or(0);
            (length..run.len())
                .step_by(length)
                .all(|start| to_previous(start) < within)
        };
        [3, 5, 6, 7]
            .into_iter()
            .find(has_rows_of)
            .unwrap_or(run.len())
    }

    /// Sorts instructions into groups of one type and class. Each keeps the order that it had.
    fn groups_by(&self, insts: &[InstId], class: impl Fn(InstId) -> u64) -> Vec<Group> {
        let f = self.f;
        let with_lanes = insts
            .iter()
            .filter(|&&inst| self.costs.lane(f.op(inst).ty).is_some());
        let mut keyed: Vec<_> = with_lanes
            .map(|&inst| ((f.op(inst).ty.to_bits(), class(inst)), inst))
            .collect();
        keyed.sort_by_key(|&(key, _)| key);
        keyed
            .chunk_by(|(first, _), (second, _)| first == second)
            .filter(|members| members.len() > 1)
            .map(|members| Group(members.iter().map(|&(_, inst)| inst).collect()))
            .collect()
    }

    /// Groups the phis of a loop's header by how their next values are computed.
    fn add_phis(&mut self, header: BlockId) {
        let f = self.f;
        let &[_, latch] = f.dominator_tree().predecessors(header) else {
            return;
        };
        let next = |phi| {
            f.incoming(phi)
                .value_for(latch)
                .expect("a value for each edge")
        };
        let is_computed = |&phi: &InstId| {
            let step = f
                .as_inst(next(phi))
                .and_then(|step| LaneOperation::of(f, step));
            step.is_some() && !is_counter(f, phi, next(phi))
        };
        let mut phis: SmallVec<[InstId; 8]> = f.phis(header).filter(is_computed).collect();
        let has_floats = phis.iter().any(|&phi| f.op(phi).ty.is_float());
        if phis.len() < if has_floats { 2 } else { MIN_INTEGER_PHIS } {
            return;
        }
        phis.sort_by_cached_key(|&phi| SortKey::of(f, self.places, next(phi)));
        let groups = self.groups_by(&phis, |phi| shape(f, next(phi)));
        self.found.groups.extend(groups);
    }

    /// Groups the values that go into an aggregate.
    fn add_members(&mut self, last: InstId) {
        let f = self.f;
        let mut members = SmallVec::<[InstId; 8]>::new();
        for insertion in insertions(f, last) {
            let member = f.as_inst(f.operand(insertion, 1));
            members.extend(member.filter(|&inst| {
                f.block_of(inst) == f.block_of(last) && LaneOperation::of(f, inst).is_some()
            }));
        }
        if members.len() > 1 {
            members.reverse();
            let groups = self.groups_by(&members, |_| 0);
            self.found.loose.extend(groups);
        }
    }
}

fn is_counter(f: &Editor, phi: InstId, next: Value) -> bool {
    matches!(f.def(next), View::Binary { opcode: Opcode::Add, lhs, rhs } if lhs == phi.into() && rhs.is_constant())
}

fn is_last_insertion(f: &Editor, insertion: InstId) -> bool {
    f.only_user(insertion)
        .is_none_or(|user| f.opcode(user) != f.opcode(insertion))
}

/// The insertions that lead to this one and have no other use, from the last back.
fn insertions<'f>(f: &'f Editor, last: InstId) -> impl Iterator<Item = InstId> + 'f {
    let previous = move |&insertion: &InstId| {
        f.defined_by(f.operand(insertion, 0), f.opcode(last))
            .filter(|&previous| {
                f.use_count(previous) == 1 && f.block_of(previous) == f.block_of(last)
            })
    };
    std::iter::successors(Some(last), previous).take(MAX_LANES)
}

/// The vector that ends in this `insertelement`, if each of its lanes is known.
pub(super) fn built_vector(f: &Editor, context: &Context, last: InstId) -> Option<Seed> {
    if !f.is_placed(last) {
        return None;
    }
    let ty = f.op(last).ty;
    let count = f
        .module
        .fixed_lanes(ty)
        .filter(|&count| count.is_power_of_two())? as usize;
    context.costs.lane(f.module.scalar_type(ty))?;
    let insertions: Vec<InstId> = insertions(f, last).collect();
    if insertions.len() < 2 || count > MAX_LANES {
        return None;
    }
    let mut inserted = vec![None; count];
    for &insertion in &insertions {
        let index = f.module.as_u64(f.operand(insertion, 2))?;
        inserted
            .get_mut(usize::try_from(index).ok()?)?
            .get_or_insert(f.operand(insertion, 1));
    }
    let start = Some(f.operand(*insertions.last()?, 0)).filter(|start| start.is_constant());
    let lane =
        |(index, value): (u64, Option<Value>)| value.or_else(|| f.module.member(start?, index));
    let lanes: Lanes = (0..).zip(inserted).map(lane).collect::<Option<_>>()?;
    Some(Seed::Built { lanes, insertions })
}

/// A seed for the users that are alike in all lanes, one for their users, and so on.
pub(super) fn like_users(f: &Editor, context: &Context, loads: &Lanes) -> Vec<Seed> {
    let next = |lanes: &Lanes| {
        let first = f.users(lanes[0].as_local()?).take(MAX_FOLLOWED);
        let mut computing =
            first.filter(|&user| f.op(user).ty.is_float() && LaneOperation::of(f, user).is_some());
        computing.find_map(|model| users_like(f, context, lanes, model))
    };
    std::iter::successors(next(loads), next)
        .take(MAX_FOLLOWED)
        .map(Seed::Values)
        .collect()
}

/// For each lane, the user that is most like `model`, which uses the first. None may use another.
fn users_like(f: &Editor, context: &Context, lanes: &[Value], model: InstId) -> Option<Lanes> {
    let mut users = Lanes::from_slice(&[model.into()]);
    for &lane in &lanes[1..] {
        let previous = users[users.len() - 1];
        let suits = |&user: &InstId| {
            f.op(user).ty == f.op(model).ty
                && shape(f, user.into()) == shape(f, model.into())
                && !users.contains(&user.into())
                && !f.operands(user).contains(&previous)
        };
        let candidates = f.users(lane.as_local()?).take(MAX_FOLLOWED).filter(suits);
        let best =
            candidates.max_by_key(|&user| affinity(f, context.places, previous, user.into(), 1))?;
        users.push(best.into());
    }
    Some(users)
}
