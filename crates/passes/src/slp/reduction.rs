//! Chains of one associative operation, and which of their terms go into vectors.
//!
//! ```text
//! s + a[1] + a[0] + x + a[3] + a[2]       reduce.add(a[0:4]) + x + s
//! ```

use planish_analysis::{LaneOperation, accessed_type};
use planish_ir::{Code, Editor, Flags, InstId, Intrinsic, Opcode, Type, Value, View};

use super::likeness::{SortKey, look_alike, shape};
use super::seeds::Seed;
use super::{Context, Lanes};

const MIN_TERMS: usize = 4;
const MAX_TERMS: usize = 256;
/// Of a matrix of terms.
const ROW_LENGTH: usize = 4;

/// One instruction of a chain.
#[derive(Clone, Copy)]
struct Link {
    operation: LaneOperation,
    operands: [Value; 2],
    /// Whether it is a `select` that stands for `and` or `or`, and so may hide poison.
    is_select: bool,
}

impl Link {
    #[inline]
    fn of(f: &Editor, inst: InstId) -> Option<Link> {
        use Opcode::*;
        match f.opcode(inst) {
            Add | Mul | And | Or | Xor | FAdd | FMul => {}
            Call if f.intrinsic(inst).is_some() => {}
            Select if f.op(inst).ty == Type::I1 => return Link::of_select(f, inst),
            _ => return None,
        }
        let (operation, operands) = LaneOperation::of(f, inst)?;
        operation.reduction()?;
        Some(Link {
            operation,
            operands: [operands[0], operands[1]],
            is_select: false,
        })
    }

    fn of_select(f: &Editor, select: InstId) -> Option<Link> {
        let (opcode, operands) = match *f.operands(select) {
            [condition, other, Value::FALSE] => (Opcode::And, [condition, other]),
            [condition, Value::TRUE, other] => (Opcode::Or, [condition, other]),
            _ => return None,
        };
        Some(Link {
            operation: LaneOperation::plain(opcode, Type::I1),
            operands,
            is_select: true,
        })
    }

    fn is_like(self, other: Link) -> bool {
        self.operation.with_flags(Flags::NONE) == other.operation.with_flags(Flags::NONE)
    }

    /// The link that computes an operand of this one, `user`, and nothing else.
    fn inner(self, f: &Editor, user: InstId, operand: Value) -> Option<(InstId, Link)> {
        let inst = f.as_inst(operand)?;
        if f.use_count(inst) != 1 || f.block_of(inst) != f.block_of(user) {
            return None;
        }
        let link = Link::of(f, inst)?;
        self.is_like(link).then_some((inst, link))
    }
}

/// Whether a chain of more than one link ends here.
#[inline]
pub(super) fn is_chain_root(f: &Editor, inst: InstId) -> bool {
    let Some(link) = Link::of(f, inst) else {
        return false;
    };
    let continues = |user| {
        f.block_of(user) == f.block_of(inst)
            && Link::of(f, user).is_some_and(|outer| outer.is_like(link))
    };
    link.operands
        .iter()
        .any(|&operand| link.inner(f, inst, operand).is_some())
        && !f.only_user(inst).is_some_and(continues)
}

/// A chain, with some of its terms in vectors.
#[derive(Clone)]
pub(super) struct Reduction {
    /// With the flags that hold in any order.
    pub(super) operation: LaneOperation,
    /// The root is the first.
    pub(super) links: Vec<InstId>,
    pub(super) vectors: Vec<Lanes>,
    /// The terms that stay scalars. A phi comes last, so that a loop waits for only one link.
    pub(super) rest: Vec<Value>,
    /// Whether a term may be poison though the result is not.
    pub(super) hides_poison: bool,
}

pub(super) struct Chain {
    operation: LaneOperation,
    links: Vec<InstId>,
    /// In classes that load from the same arrays, each in the order of its addresses.
    classes: Vec<Lanes>,
    hides_poison: bool,
}

impl Chain {
    /// `None` if it has too few terms, or their order is fixed.
    pub(super) fn ending_in(f: &Editor, context: &Context, root: InstId) -> Option<Chain> {
        let last = Link::of(f, root).filter(|_| f.is_placed(root))?;
        let ty = last.operation.result();
        if ty != Type::I1 {
            context.costs.lane(ty)?;
        }
        let mut links = vec![root];
        let mut terms = Vec::new();
        let mut flags = last.operation.flags();
        let mut hides_poison = last.is_select;
        let mut pending = last.operands.to_vec();
        while let Some(operand) = pending.pop() {
            let Some((inst, link)) = last
                .inner(f, root, operand)
                .filter(|_| links.len() < MAX_TERMS)
            else {
                terms.push(operand);
                continue;
            };
            links.push(inst);
            flags &= link.operation.flags();
            hides_poison |= link.is_select;
            pending.extend(link.operands);
        }
        if terms.len() < MIN_TERMS || !context.spend(terms.len()) {
            return None;
        }
        let (may_regroup, kept_flags) = match last.operation.intrinsic() {
            _ if !ty.is_float() => (true, Flags::NONE),
            // With a signalling NaN, the order matters.
            Some(Intrinsic::MinNum | Intrinsic::MaxNum) => (flags.contains(Flags::NNAN), flags),
            Some(_) => (true, flags),
            // Another order has other partial sums, which may overflow.
            None => (flags.contains(Flags::REASSOC), flags - Flags::POISON),
        };
        if !may_regroup {
            return None;
        }
        Some(Chain {
            operation: last.operation.with_flags(kept_flags),
            links,
            classes: sort_terms(f, context, &terms),
            hides_poison,
        })
    }

    /// The ways to put as many terms as possible into vectors of this width. Terms that are sums and
    /// differences of the same values, as after a Hadamard transform, may be the rows or the columns of a matrix.
    pub(super) fn seeds(&self, f: &Editor, context: &Context, width: usize) -> Vec<Seed> {
        if width < MIN_TERMS || self.classes.iter().all(|class| class.len() < width) {
            return Vec::new();
        }
        let mut seeds = Vec::from_iter(self.seed(f, context, &self.classes, width));
        let is_matrix = |class: &Lanes| {
            class.len() >= ROW_LENGTH * ROW_LENGTH && SortKey::leaves(f, class[0]).is_empty()
        };
        if self.classes.iter().any(is_matrix) {
            let by_columns = |class: &Lanes| {
                (0..ROW_LENGTH)
                    .flat_map(|column| class.iter().skip(column).step_by(ROW_LENGTH))
                    .copied()
                    .collect()
            };
            let transposed: Vec<Lanes> = self.classes.iter().map(by_columns).collect();
            seeds.extend(self.seed(f, context, &transposed, width));
        }
        seeds
    }

    fn seed(&self, f: &Editor, context: &Context, classes: &[Lanes], width: usize) -> Option<Seed> {
        let mut vectors = Vec::new();
        let mut rest = Vec::new();
        for terms in classes.iter().flat_map(|class| class.chunks(width)) {
            if terms.len() == width && self.suits_vector(f, context, terms) {
                vectors.push(terms.into());
            } else {
                rest.extend(terms);
            }
        }
        if vectors.is_empty() {
            return None;
        }
        rest.sort_by_key(|&term| f.defined_by(term, Opcode::Phi).is_some());
        Some(Seed::Reduction(Reduction {
            operation: self.operation,
            links: self.links.clone(),
            vectors,
            rest,
            hides_poison: self.hides_poison,
        }))
    }

    /// A vector has as many lanes as a register has of the narrowest type that is loaded for it.
    fn suits_vector(&self, f: &Editor, context: &Context, terms: &[Value]) -> bool {
        let loads = SortKey::leaves(f, terms[0])
            .into_iter()
            .map(|leaf| accessed_type(f, leaf));
        let types = loads.chain([self.operation.result()]);
        let most_lanes = types
            .map(|ty| context.costs.lanes_per_register(ty))
            .max()
            .unwrap_or(0);
        let joins_bytes = matches!(self.operation.opcode(), Opcode::Or | Opcode::Add)
            && terms.iter().all(|&term| is_shifted_load(f, term))
            && terms
                .iter()
                .any(|&term| f.defined_by(term, Opcode::Shl).is_some());
        terms.len() <= MIN_TERMS.max(most_lanes as usize) && look_alike(f, terms) && !joins_bytes
    }
}

fn sort_terms(f: &Editor, context: &Context, terms: &[Value]) -> Vec<Lanes> {
    let keyed = |&term: &Value| {
        let key = SortKey::of(f, context.places, term);
        let class = if key.has_leaves() { 0 } else { shape(f, term) };
        (class, key, term)
    };
    let mut sorted: Vec<(u64, SortKey, Value)> = terms.iter().map(keyed).collect();
    sorted.sort_by(|(class, key, _), (other_class, other_key, _)| {
        (class, key).cmp(&(other_class, other_key))
    });
    sorted
        .chunk_by(|(class, key, _), (other_class, other_key, _)| {
            class == other_class && key.has_sources_of(other_key)
        })
        .map(|class| class.iter().map(|&(_, _, term)| term).collect())
        .collect()
}

/// Whether a term is one part of a number that is read in pieces. Back ends make that one load.
fn is_shifted_load(f: &Editor, term: Value) -> bool {
    let piece = match f.def(term) {
        View::Binary {
            opcode: Opcode::Shl,
            lhs,
            rhs,
        } if f.module.as_u64(rhs).is_some_and(|bits| bits % 8 == 0) => lhs,
        _ => term,
    };
    matches!(f.def(piece), View::Cast { opcode: Opcode::ZExt, value } if f.defined_by(value, Opcode::Load).is_some())
}
