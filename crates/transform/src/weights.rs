//! Branch weights: how often a branch, a switch or a select goes each way.

use planish_ir::{Code, Editor, InstId, Md, MdKind, Type};
use smallvec::SmallVec;

const NAME: &str = "branch_weights";
const EXPECTED: &str = "expected";

/// A branch that goes the other way less than once in this many times is cheaper than a select.
const PREDICTABLE_RATIO: u64 = 99;

#[derive(Clone, PartialEq, Debug)]
pub struct BranchWeights {
    /// One for each successor or arm, in order.
    pub counts: SmallVec<[u32; 2]>,
    /// Whether the source has stated them, and no profile has counted them.
    pub are_expected: bool,
}

impl BranchWeights {
    pub fn of<'m>(f: &impl Code<'m>, inst: InstId) -> Option<BranchWeights> {
        let module = f.module();
        let (&name, rest) = module
            .tuple_operands(f.attachment(inst, MdKind::PROF)?)
            .split_first()?;
        if module.as_md_text(name) != Some(NAME.as_bytes()) {
            return None;
        }
        let counts = rest
            .iter()
            .filter_map(|&count| Some(module.as_md_u64(count)? as u32))
            .collect();
        let are_expected = rest
            .first()
            .is_some_and(|&word| module.as_md_text(word) == Some(EXPECTED.as_bytes()));
        Some(BranchWeights {
            counts,
            are_expected,
        })
    }

    /// `None` if any count is unknown.
    pub fn counted(counts: impl IntoIterator<Item = Option<u32>>) -> Option<BranchWeights> {
        Some(BranchWeights {
            counts: counts.into_iter().collect::<Option<_>>()?,
            are_expected: false,
        })
    }

    /// Whether a two-way branch nearly always goes one way.
    pub fn is_predictable(&self) -> bool {
        matches!(self.counts[..], [yes, no] if u64::from(yes.min(no)) * PREDICTABLE_RATIO < yes.max(no).into())
    }
}

/// Gives an instruction these weights, or with `None` takes its own away.
pub fn set_weights(f: &mut Editor, inst: InstId, weights: Option<BranchWeights>) {
    let module = f.module;
    let node = weights.map(|weights| {
        let mut operands: Vec<Md> = vec![module.md_string(NAME)];
        if weights.are_expected {
            operands.push(module.md_string(EXPECTED));
        }
        operands.extend(
            weights
                .counts
                .iter()
                .map(|&count| module.md_constant(module.int(Type::I32, count.into()))),
        );
        module.tuple(&operands)
    });
    if node.is_some() || f.attachment(inst, MdKind::PROF).is_some() {
        f.set_attachment(inst, MdKind::PROF, node);
    }
}

/// Gives a new branch or select all that is known of how `model` goes. Both have two ways, in the
/// same order, and the same condition.
pub fn copy_outcome_hints(f: &mut Editor, inst: InstId, model: InstId) {
    for kind in [MdKind::PROF, MdKind::UNPREDICTABLE] {
        if let Some(hint) = f.attachment(model, kind) {
            f.set_attachment(inst, kind, Some(hint));
        }
    }
}
