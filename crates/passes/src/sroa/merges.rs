//! What is accessed through a *merge*: a phi or a select of pointers. It only reads.

use planish_analysis::gep_offset;
use planish_ir::{Code, Editor, HashMap, InstId, Opcode, Type, Use, Value, View};

use super::slices::reset;

/// Through how many more GEPs the accesses behind a GEP may go, for that to be unfolded.
const MAX_GEP_DEPTH: u32 = 4;

/// What is done with the result of a merge.
#[derive(Clone, Copy)]
pub(super) enum Behind {
    /// Loads and stores of at most this many bytes; zero if there are none.
    Accesses(u64),
    /// Also a GEP with a constant offset, and behind that only accesses.
    Gep(InstId),
}

impl Behind {
    fn join(self, other: Behind) -> Behind {
        match (self, other) {
            (Behind::Accesses(own), Behind::Accesses(others)) => Behind::Accesses(own.max(others)),
            (Behind::Gep(gep), _) | (_, Behind::Gep(gep)) => Behind::Gep(gep),
        }
    }
}

/// The answers for the merges of one slot. Each pointer is searched once, however many merges lead
/// to it.
#[derive(Default)]
pub(super) struct MergeUses {
    /// For each pointer that was searched, the merge from which it was first reached.
    roots: HashMap<InstId, InstId>,
    /// By root. An answer also covers every pointer that was reached from its root.
    answers: HashMap<InstId, Behind>,
    pending: Vec<InstId>,
}

impl MergeUses {
    pub(super) fn clear(&mut self) {
        reset(&mut self.roots);
        reset(&mut self.answers);
    }

    /// `Err` names an instruction that does something else with the pointer. Each use adds one to
    /// `work`.
    pub(super) fn behind(
        &mut self,
        f: &Editor,
        merge: InstId,
        work: &mut usize,
    ) -> Result<Behind, InstId> {
        self.pending.clear();
        let mut answer = self.enter(merge, merge);
        while let Some(pointer) = self.pending.pop() {
            for site in f.uses(pointer) {
                *work += 1;
                let user = site.user;
                let found = if let Some(size) = accessed_size(f, site) {
                    Behind::Accesses(size)
                } else if keeps_address(f, user) {
                    self.enter(user, merge)
                } else if pointer == merge && is_unfoldable_step(f, user) {
                    Behind::Gep(user)
                } else {
                    return Err(user);
                };
                answer = answer.join(found);
            }
        }
        self.answers.insert(merge, answer);
        Ok(answer)
    }

    /// Queues a pointer, unless it has been reached before. Gives what an earlier search has found
    /// behind it.
    fn enter(&mut self, pointer: InstId, root: InstId) -> Behind {
        let nothing_yet = Behind::Accesses(0);
        if let Some(earlier_root) = self.roots.get(&pointer) {
            return self
                .answers
                .get(earlier_root)
                .copied()
                .unwrap_or(nothing_yet);
        }
        self.roots.insert(pointer, root);
        self.pending.push(pointer);
        nothing_yet
    }
}

/// The size of the load or the store whose address this operand is.
fn accessed_size(f: &Editor, Use { user, index }: Use) -> Option<u64> {
    match f.view(user) {
        View::Load { .. } => f.module.fixed_store_size(f.op(user).ty),
        View::Store { value, .. } if index == 1 => f.module.fixed_store_size(f.ty(value)),
        _ => None,
    }
}

/// Whether the instruction gives the same address as one of its operands.
pub(super) fn keeps_address(f: &Editor, inst: InstId) -> bool {
    match f.opcode(inst) {
        Opcode::Phi | Opcode::Select | Opcode::Bitcast | Opcode::AddrSpaceCast => {
            f.op(inst).ty.is_pointer()
        }
        _ => gep_offset(f, inst) == Some(0),
    }
}

fn is_unfoldable_step(f: &Editor, inst: InstId) -> bool {
    gep_offset(f, inst).is_some() && is_only_accessed(f, inst, MAX_GEP_DEPTH)
}

/// Whether a pointer is only loaded from and stored to, itself or after up to `depth` more constant
/// steps.
fn is_only_accessed(f: &Editor, pointer: InstId, depth: u32) -> bool {
    f.uses(pointer).all(|site| {
        let user = site.user;
        if f.opcode(user) == Opcode::Bitcast || gep_offset(f, user).is_some() {
            depth > 0 && is_only_accessed(f, user, depth - 1)
        } else {
            accessed_size(f, site).is_some()
        }
    })
}

/// The `zext` or `sext` that gives a value.
fn as_extension(f: &Editor, value: Value) -> Option<InstId> {
    let inst = value.as_local()?;
    matches!(f.opcode(inst), Opcode::ZExt | Opcode::SExt).then_some(inst)
}

/// The extension of a boolean that gives a value. That is a choice between two constants too.
pub(super) fn as_extended_boolean(f: &Editor, value: Value) -> Option<InstId> {
    as_extension(f, value).filter(|&extension| f.ty(f.operand(extension, 0)) == Type::I1)
}

/// A phi or a select, under at most one extension.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub(super) merge: InstId,
    pub(super) extension: Option<InstId>,
}

impl Choice {
    pub(super) fn of(f: &Editor, value: Value) -> Option<Choice> {
        let extension = as_extension(f, value);
        let inner = extension.map_or(value, |extension| f.operand(extension, 0));
        let merge = inner.as_local()?;
        matches!(f.opcode(merge), Opcode::Phi | Opcode::Select)
            .then_some(Choice { merge, extension })
    }
}

/// The only index of a GEP that is no constant, if it chooses among constants and the GEP is only
/// accessed.
pub(super) fn choice_among_indices(f: &Editor, gep: InstId) -> Option<Use> {
    let operands = f.operands(gep);
    let mut variables = (1..operands.len()).filter(|&index| !operands[index].is_constant());
    let index = variables.next()?;
    let is_unfoldable = variables.next().is_none()
        && chooses_among_constants(f, gep, operands[index])
        && is_only_accessed(f, gep, MAX_GEP_DEPTH);
    is_unfoldable.then_some(Use { user: gep, index })
}

fn chooses_among_constants(f: &Editor, gep: InstId, index: Value) -> bool {
    if as_extended_boolean(f, index).is_some() {
        return true;
    }
    let is_number = |value: Value| f.module.as_int(value).is_some();
    match Choice::of(f, index).map(|choice| f.view(choice.merge)) {
        Some(View::Select {
            if_true, if_false, ..
        }) => is_number(if_true) && is_number(if_false),
        Some(View::Phi(incoming)) => {
            // The new GEPs go in the predecessors, so the base must be defined there.
            let base = f.as_inst(f.operand(gep, 0));
            base.is_some_and(|base| f.block_of(base) == f.entry())
                && incoming.values().all(is_number)
        }
        _ => false,
    }
}
