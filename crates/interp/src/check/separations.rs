//! Holds the accesses of a run to what their metadata promises: `!tbaa`, alias scopes and invariance.
//!
//! Passes rely on those, so an input that breaks one is no counterexample. In doubt, a promise is taken
//! as broken, which only costs a trial.

use planish_ir::{Code, FunctionRef, InstId, Intrinsic, Md, MdKind, Module, Opcode};

use super::unknown::digest;
use crate::memory::Cell;
use crate::stop::{Flow, Stop, stop, undefined};

/// The most accesses that are remembered. Each new one is compared with all of them.
const MOST_ACCESSES: usize = 1000;

const KINDS: [MdKind; 5] =
    [MdKind::TBAA, MdKind::ALIAS_SCOPE, MdKind::NOALIAS, MdKind::INVARIANT_LOAD, MdKind::INVARIANT_GROUP];

#[derive(Clone, Copy, PartialEq)]
struct Access {
    start: u64,
    end: u64,
    writes: bool,
    /// Whether this is an `llvm.invariant.start`, which is taken never to end.
    freezes: bool,
    /// A digest of the bytes, for an access that is in an invariant group or loads.
    contents: u64,
    /// The attachment of each of [`KINDS`].
    notes: [Option<Md>; 5],
}

#[derive(Default)]
pub(crate) struct Separations(Vec<Access>);

impl Separations {
    /// Whether a function makes any such promise.
    pub(crate) fn concern(f: FunctionRef) -> bool {
        f.all_insts().any(|inst| {
            f.module.attachments(f.notes(inst).attachments).iter().any(|entry| KINDS.contains(&entry.0))
                || f.intrinsic(inst) == Some(Intrinsic::InvariantStart)
        })
    }

    /// Whether a function says of some memory that nothing ever changes it.
    pub(super) fn has_invariants(f: FunctionRef) -> bool {
        f.all_insts().any(|inst| {
            f.attachment(inst, MdKind::INVARIANT_LOAD).is_some()
                || f.intrinsic(inst) == Some(Intrinsic::InvariantStart)
        })
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    /// `cells` are the bytes at `start` after the access.
    pub(crate) fn note(&mut self, f: FunctionRef, inst: InstId, start: u64, cells: &[Cell]) -> Flow<()> {
        let (writes, notes) = (f.opcode(inst) == Opcode::Store, KINDS.map(|kind| f.attachment(inst, kind)));
        let (end, freezes) = (start + cells.len() as u64, f.opcode(inst).is_call());
        let access = Access { start, end, writes, freezes, contents: digest(cells), notes };
        let mut is_new = true;
        for earlier in
            self.0.iter().filter(|earlier| earlier.start < access.end && access.start < earlier.end)
        {
            if earlier.freezes && writes
                || earlier.contradicts(f.module, &access)
                || access.contradicts(f.module, earlier)
            {
                return undefined("two accesses overlap although their metadata says otherwise");
            }
            // A second value is enough to show that the place changes.
            is_new &= *earlier != access
                && (*earlier != Access { contents: earlier.contents, ..access } || !writes);
        }
        self.0.extend(is_new.then_some(access));
        if self.0.len() > MOST_ACCESSES { stop(Stop::OutOfSteps) } else { Ok(()) }
    }
}

impl Access {
    fn contradicts(&self, module: &Module, other: &Access) -> bool {
        let ([tag, scopes, _, invariant, group], [other_tag, _, excluded, _, other_group]) =
            (self.notes, other.notes);
        let list = |node: Option<Md>| module.tuple_operands(node.unwrap_or_default());
        let is_constant =
            invariant.is_some() || list(tag).get(3).and_then(|&flag| module.as_md_u64(flag)) == Some(1);
        let are_apart = list(scopes).iter().any(|scope| list(excluded).contains(scope))
            || tag
                .zip(other_tag)
                .is_some_and(|(a, b)| a != b && !covers(module, a, b) && !covers(module, b, a));
        (self.writes || other.writes) && are_apart
            || is_constant && other.writes
            || (is_constant || group.and(other_group).is_some()) && self.contents != other.contents
    }
}

/// Whether `tag` is for a scalar type that is, or is above, the type that `other` accesses.
fn covers(module: &Module, tag: Md, other: Md) -> bool {
    /// Real hierarchies are a few types deep, and a cyclic one must not hang.
    const DEEPEST: usize = 32;
    let second = |node: &Md| module.tuple_operands(*node).get(1).copied();
    match *module.tuple_operands(tag) {
        [base, accessed, ..] if base == accessed => {
            std::iter::successors(second(&other), second).take(DEEPEST).any(|ty| ty == base)
        }
        _ => false,
    }
}
