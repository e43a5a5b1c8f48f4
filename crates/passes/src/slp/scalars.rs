//! What becomes of the scalars that a graph does in vectors.
//!
//! One that other code needs is extracted. Arithmetic on it that comes before its vector moves down. The scalar stays as it is if that is cheaper, or if a user cannot wait, and then needs its own operands in turn.

use std::cmp::Reverse;

use planish_analysis::{accessed_pointer, can_sink_to_users};
use planish_ir::{Editor, HashMap, HashSet, InstId, Opcode, Use, Value};
use smallvec::SmallVec;

use super::graph::{Ending, Graph, Home, Origin};

/// A scalar with more uses stays, without a look at them.
const MAX_USES: usize = 64;
/// The most users that move down to wait for a vector.
const MAX_DELAYED: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Erased,
    Extracted,
    Kept,
}

pub(super) struct Scalar {
    pub(super) inst: InstId,
    pub(super) home: Home,
    pub(super) fate: Fate,
    /// The users that need it as a scalar.
    pub(super) uses: Vec<Use>,
}

#[derive(Default)]
pub(super) struct Scalars {
    pub(super) all: Vec<Scalar>,
    positions: HashMap<InstId, usize>,
    /// What the graph's ending replaces.
    ending: HashSet<InstId>,
    /// The users that move down.
    delayed: HashSet<InstId>,
    /// The lanes of gathers, which must stay where they are.
    gathered: HashSet<Value>,
}

impl Scalars {
    /// `order` has the nodes that are used.
    pub(super) fn of(f: &Editor, graph: &Graph, order: &[usize]) -> Scalars {
        let mut scalars = Scalars {
            ending: graph.ending.replaced().iter().copied().collect(),
            ..Scalars::default()
        };
        for &node in order {
            for (lane, inst) in graph.nodes[node].scalars() {
                scalars.positions.entry(inst).or_insert_with(|| {
                    let home = Home { node, lane };
                    scalars.all.push(Scalar {
                        inst,
                        home,
                        fate: Fate::Erased,
                        uses: Vec::new(),
                    });
                    scalars.all.len() - 1
                });
            }
        }
        let gathers = order
            .iter()
            .map(|&id| &graph.nodes[id])
            .filter(|node| node.is_gather());
        scalars.gathered = gathers
            .flat_map(|node| &node.lanes)
            .copied()
            .filter(|lane| !lane.is_constant())
            .collect();
        let mut needs = scalars.first_needs(f, graph, order);
        while let Some(need) = needs.pop() {
            let Some(&position) = need
                .value
                .as_local()
                .and_then(|inst| scalars.positions.get(&inst))
            else {
                continue;
            };
            let Scalar {
                inst, home, fate, ..
            } = scalars.all[position];
            if fate == Fate::Kept {
                continue;
            }
            let is_cheap = f.opcode(inst) == Opcode::Load || is_extended_load(f, inst);
            let anchor = graph.nodes[home.node].anchor;
            let served = need
                .site
                .filter(|site| !is_cheap && scalars.delay(f, site.user, anchor));
            let scalar = &mut scalars.all[position];
            if let Some(site) = served {
                scalar.fate = Fate::Extracted;
                scalar.uses.push(site);
            } else {
                scalar.fate = Fate::Kept;
                let operands = f.operands(scalar.inst).iter().enumerate();
                needs.extend(operands.map(|(index, &value)| {
                    Need::by(
                        value,
                        Use {
                            user: scalar.inst,
                            index,
                        },
                    )
                }));
            }
        }
        scalars
    }

    /// The needs of all code but the scalars that are kept.
    fn first_needs(&self, f: &Editor, graph: &Graph, order: &[usize]) -> Vec<Need> {
        let mut needs = Vec::new();
        for &Scalar { inst, .. } in &self.all {
            if f.use_count(inst) > MAX_USES {
                needs.push(Need {
                    value: inst.into(),
                    site: None,
                });
                continue;
            }
            let is_address = |user| {
                matches!(f.opcode(user), Opcode::Load | Opcode::Store)
                    && accessed_pointer(f, user) == inst.into()
            };
            let outside = f
                .uses(inst)
                .filter(|site| !self.is_replaced(site.user) || is_address(site.user));
            needs.extend(outside.map(|site| Need::by(inst.into(), site)));
        }
        for gather in order
            .iter()
            .map(|&id| &graph.nodes[id])
            .filter(|node| node.is_gather())
        {
            let inserted = gather
                .lanes
                .iter()
                .filter(|&&lane| matches!(graph.origin(f, gather, lane), Origin::Scalar));
            needs.extend(inserted.map(|&value| Need { value, site: None }));
        }
        if let Ending::Reduction(reduction) = &graph.ending {
            let site = Use {
                user: reduction.links[0],
                index: 0,
            };
            needs.extend(reduction.rest.iter().map(|&term| Need::by(term, site)));
        }
        needs
    }

    /// Whether a user comes after an anchor, or else can move there, with its own users.
    fn delay(&mut self, f: &Editor, user: InstId, anchor: InstId) -> bool {
        let is_early = |inst| {
            f.opcode(inst) != Opcode::Phi
                && f.block_of(inst) == f.block_of(anchor)
                && !f.comes_before(anchor, inst)
        };
        let mut moved = SmallVec::<[InstId; 8]>::new();
        let mut pending = SmallVec::<[InstId; 8]>::from_slice(&[user]);
        while let Some(inst) = pending.pop() {
            if !is_early(inst) || moved.contains(&inst) {
                continue;
            }
            let is_in_graph = self.is_replaced(inst) || self.gathered.contains(&inst.into());
            let is_too_much = moved.len() == MAX_DELAYED || f.use_count(inst) > MAX_USES;
            if is_in_graph || is_too_much || can_sink_to_users(f, inst).is_none() {
                return false;
            }
            moved.push(inst);
            pending.extend(f.users(inst));
        }
        self.delayed.extend(moved);
        true
    }

    /// The users that move down, each after its own users.
    pub(super) fn delayed(&self, f: &Editor) -> Vec<InstId> {
        let mut delayed: Vec<InstId> = self.delayed.iter().copied().collect();
        delayed.sort_unstable_by_key(|&inst| Reverse((f.block_of(inst), f.rank(inst))));
        delayed
    }

    fn is_replaced(&self, inst: InstId) -> bool {
        self.positions.contains_key(&inst) || self.ending.contains(&inst)
    }

    pub(super) fn home_of(&self, inst: InstId) -> Option<Home> {
        self.positions
            .get(&inst)
            .map(|&position| self.all[position].home)
    }

    /// Whether an instruction of the function will be gone.
    pub(super) fn goes(&self, inst: InstId) -> bool {
        let scalar = self
            .positions
            .get(&inst)
            .map(|&position| &self.all[position]);
        scalar.is_some_and(|scalar| scalar.fate != Fate::Kept) || self.ending.contains(&inst)
    }

    pub(super) fn extracted(&self) -> impl Iterator<Item = (InstId, Home)> {
        let extracted = self
            .all
            .iter()
            .filter(|scalar| scalar.fate == Fate::Extracted);
        extracted.map(|scalar| (scalar.inst, scalar.home))
    }
}

/// A value that is needed as a scalar.
struct Need {
    value: Value,
    /// `None` if it has to stay.
    site: Option<Use>,
}

impl Need {
    fn by(value: Value, site: Use) -> Need {
        Need {
            value,
            site: Some(site),
        }
    }
}

/// Whether a scalar is the extension of a load, which does that for free.
pub(super) fn is_extended_load(f: &Editor, inst: InstId) -> bool {
    matches!(f.opcode(inst), Opcode::ZExt | Opcode::SExt)
        && f.defined_by(f.operand(inst, 0), Opcode::Load).is_some()
}
