//! What is accessed through a phi or select of pointers. It only reads.

use planish_analysis::gep_offset;
use planish_ir::{Code, Editor, HashMap, InstId, Opcode, Type, Use, Value, View};

use super::slices::reset;

/// What lies behind a phi or select.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    /// Loads and stores of at most this many bytes; zero if there are none.
    Bytes(u64),
    /// A GEP with a constant offset, and behind that only accesses.
    Gep(InstId),
}

/// The answers for one slot.
#[derive(Default)]
pub(super) struct Reaches {
    /// For each pointer that was passed, the phi or select from which it was first reached.
    roots: HashMap<InstId, InstId>,
    reaches: HashMap<InstId, Reach>,
    pending: Vec<InstId>,
}

impl Reaches {
    pub(super) fn clear(&mut self) {
        reset(&mut self.roots);
        reset(&mut self.reaches);
    }

    /// `Err` names an instruction that does something else with the pointer.
    pub(super) fn of(
        &mut self,
        f: &Editor,
        root: InstId,
        work: &mut usize,
    ) -> Result<Reach, InstId> {
        if let Some(earlier) = self.roots.get(&root) {
            return Ok(self.reaches[earlier]);
        }
        let mut reach = Reach::Bytes(0);
        self.roots.insert(root, root);
        self.pending.clear();
        self.pending.push(root);
        while let Some(pointer) = self.pending.pop() {
            for one @ Use { user, .. } in f.uses(pointer) {
                *work += 1;
                let found = match accessed_bytes(f, one) {
                    Some(bytes) => Reach::Bytes(bytes),
                    None if keeps_address(f, user) => match self.roots.get(&user) {
                        Some(&earlier) if earlier == root => continue,
                        Some(earlier) => self.reaches[earlier],
                        None => {
                            self.roots.insert(user, root);
                            self.pending.push(user);
                            continue;
                        }
                    },
                    None if pointer == root
                        && gep_offset(f, user).is_some()
                        && is_only_accessed(f, user) =>
                    {
                        Reach::Gep(user)
                    }
                    None => return Err(user),
                };
                reach = match (reach, found) {
                    (Reach::Bytes(most), Reach::Bytes(bytes)) => Reach::Bytes(most.max(bytes)),
                    (Reach::Gep(gep), _) | (_, Reach::Gep(gep)) => Reach::Gep(gep),
                };
            }
        }
        self.reaches.insert(root, reach);
        Ok(reach)
    }
}

/// The size of the load or store whose address this is.
fn accessed_bytes(f: &Editor, Use { user, index }: Use) -> Option<u64> {
    match f.view(user) {
        View::Load { .. } => f.module.fixed_store_size(f.op(user).ty),
        View::Store { value, .. } if index == 1 => f.module.fixed_store_size(f.ty(value)),
        _ => None,
    }
}

/// Whether the instruction gives one of its operands, as far as the address goes.
pub(super) fn keeps_address(f: &Editor, inst: InstId) -> bool {
    match f.opcode(inst) {
        Opcode::Phi | Opcode::Select | Opcode::Bitcast | Opcode::AddrSpaceCast => {
            f.op(inst).ty.is_pointer()
        }
        _ => gep_offset(f, inst) == Some(0),
    }
}

/// Whether the pointer is only loaded from and stored to, itself or at a few more constant offsets.
fn is_only_accessed(f: &Editor, pointer: InstId) -> bool {
    fn within(f: &Editor, pointer: InstId, depth: u32) -> bool {
        f.uses(pointer).all(|one| {
            let is_step =
                f.opcode(one.user) == Opcode::Bitcast || gep_offset(f, one.user).is_some();
            accessed_bytes(f, one).is_some()
                || is_step && depth > 0 && within(f, one.user, depth - 1)
        })
    }
    within(f, pointer, 4)
}

/// The phi or select that a GEP's operand is, under at most one extension, and that extension.
pub(super) fn choice(f: &Editor, operand: Value) -> Option<(InstId, Option<InstId>)> {
    let extension = f
        .defined_by(operand, Opcode::ZExt)
        .or(f.defined_by(operand, Opcode::SExt));
    let merge = extension
        .map_or(operand, |extension| f.operand(extension, 0))
        .as_local()?;
    matches!(f.opcode(merge), Opcode::Phi | Opcode::Select).then_some((merge, extension))
}

/// The extension that a value is, if it is one of a boolean, and that boolean.
pub(super) fn extended_bit(f: &Editor, value: Value) -> Option<(InstId, Value)> {
    let extension = f
        .defined_by(value, Opcode::ZExt)
        .or(f.defined_by(value, Opcode::SExt))?;
    Some((extension, f.operand(extension, 0))).filter(|&(_, bit)| f.ty(bit) == Type::I1)
}

/// The only index of a GEP that is no constant, if it chooses among constants.
pub(super) fn choice_among_indices(f: &Editor, gep: InstId) -> Option<Use> {
    let mut variables = f
        .operands(gep)
        .iter()
        .enumerate()
        .skip(1)
        .filter(|index| !index.1.is_constant());
    let (index, &operand) = variables.next().filter(|_| variables.next().is_none())?;
    let is_number = |value: Value| f.module.as_int(value).is_some();
    let is_choice = match choice(f, operand).map_or(View::Other, |(merge, _)| f.view(merge)) {
        _ if extended_bit(f, operand).is_some() => true,
        View::Select {
            if_true, if_false, ..
        } => is_number(if_true) && is_number(if_false),
        // The new GEPs go in the predecessors, so the base must be there.
        View::Phi(incoming) => {
            let base = f.operand(gep, 0).as_local()?;
            f.block_of(base) == f.entry() && incoming.values().all(is_number)
        }
        _ => false,
    };
    (is_choice && is_only_accessed(f, gep)).then_some(Use { user: gep, index })
}
