//! Keeps a stack slot in SSA values, if it is only ever loaded and stored whole and as one type.
//!
//! ```text
//! %slot = alloca i32
//! store i32 %x, ptr %slot
//! %y = load i32, ptr %slot
//! ret i32 %y                      ret i32 %x
//! ```
//!
//! A slot is `undef` at first, and again after each `llvm.lifetime.start`. The cost is that of
//! [`crate::ssa`]: it follows the number of a slot's accesses, not the size of the function.

mod variables;

use planish_ir::{
    BlockId, Code, Editor, InstId, Intrinsic, MdKind, Name, Opcode, Type, Use, Value,
};

use crate::drop_assumption;
use crate::ssa::{Ssa, Variable};
pub use variables::SlotVariables;

/// The new phis of a function may have so many operands for each instruction, and so many more.
/// Many slots that are each set in one of many cases would need a quadratic number.
const PHI_OPERANDS_PER_INST: usize = 16;
const SPARE_PHI_OPERANDS: usize = 1 << 20;

/// A load, a store or the start of a lifetime.
#[derive(Clone, Copy)]
struct Access {
    block: BlockId,
    rank: u64,
    inst: InstId,
}

/// A promoted slot whose new phis need debug records.
struct Described {
    variable: Variable,
    slot: InstId,
}

/// Promotes slots in batches. It keeps its memory from one function to the next.
#[derive(Default)]
pub struct Promoter {
    pub variables: SlotVariables,
    ssa: Ssa,
    /// The [`Ssa::work`] at which promotion stops in this function.
    max_work: usize,

    // About the slot at hand.
    accesses: Vec<Access>,
    /// What the slot holds at the end of each block that writes it.
    definitions: Vec<(BlockId, Value)>,
    /// The loads that no write comes before in their block.
    exposed_loads: Vec<Access>,

    // About the batch.
    promoted: Vec<InstId>,
    /// The users of the promoted slots that are simply erased.
    obsolete: Vec<InstId>,
    assumptions: Vec<Use>,
    /// By rising variable.
    described: Vec<Described>,
}

/// Sets `allocas` to those of the entry block. Only they are sure to run once, so only they can be
/// promoted.
pub fn list_entry_allocas(f: &Editor, allocas: &mut Vec<InstId>) {
    let is_alloca = |&inst: &InstId| f.opcode(inst) == Opcode::Alloca;
    allocas.clear();
    allocas.extend(f.insts(f.entry()).filter(is_alloca));
}

impl Promoter {
    /// Turns to another function.
    pub fn start(&mut self, f: &Editor) {
        self.variables.index(f);
        let budget = PHI_OPERANDS_PER_INST * f.inst_count() + SPARE_PHI_OPERANDS;
        self.max_work = self.ssa.work() + budget;
    }

    /// Whether the function has had its share of phis, so that no more slots are promoted.
    pub fn is_spent(&self) -> bool {
        self.ssa.work() > self.max_work
    }

    /// Promotes those of `slots` that can be, and leaves the others in the list.
    pub fn promote(&mut self, f: &mut Editor, slots: &mut Vec<InstId>) {
        slots.retain(|&slot| self.is_spent() || !self.plan_promotion(f, slot));
        self.finish(f);
    }

    /// Says whether the slot can be promoted.
    fn plan_promotion(&mut self, f: &mut Editor, slot: InstId) -> bool {
        let obsolete_before = self.obsolete.len();
        let assumptions_before = self.assumptions.len();
        let Some(ty) = self.collect_uses(f, slot) else {
            self.obsolete.truncate(obsolete_before);
            self.assumptions.truncate(assumptions_before);
            return false;
        };
        let variable = self.plan_loads(f, ty, f.notes(slot).name);
        if self.variables.has_any_in(slot) {
            self.describe_stores(f, slot, ty);
            if let Some(variable) = variable {
                self.described.push(Described { variable, slot });
            }
        }
        self.promoted.push(slot);
        true
    }

    /// Plans to give the loads among `accesses` what the stores among them wrote, for bytes that
    /// stay in memory. The accesses must include every store to the bytes and every start of their
    /// lifetime. [`Promoter::finish`] carries it out.
    pub fn plan_forwarding(
        &mut self,
        f: &Editor,
        ty: Type,
        name: Name,
        accesses: impl Iterator<Item = InstId>,
    ) {
        if self.is_spent() {
            return;
        }
        self.accesses.clear();
        for inst in accesses {
            self.add_access(f, inst);
        }
        self.plan_loads(f, ty, name);
    }

    /// Makes the changes that were planned.
    pub fn finish(&mut self, f: &mut Editor) {
        for assumption in self.assumptions.drain(..) {
            drop_assumption(f, assumption);
        }
        for inst in self.obsolete.drain(..) {
            // One instruction may name several slots.
            if f.is_placed(inst) {
                f.erase(inst);
            }
        }
        self.ssa.finish(f, |f, variable, phi| {
            let search = self
                .described
                .binary_search_by_key(&variable, |described| described.variable);
            if let Ok(index) = search {
                self.variables
                    .describe_phi(f, self.described[index].slot, phi);
            }
        });
        self.described.clear();
        for slot in self.promoted.drain(..) {
            f.erase(slot);
        }
    }

    #[inline]
    fn add_access(&mut self, f: &Editor, inst: InstId) {
        self.accesses.push(Access {
            block: f.block_of(inst),
            rank: f.rank(inst),
            inst,
        });
    }

    /// Sorts the uses of a slot into accesses, obsolete instructions and assumptions. Gives the
    /// type that the slot is accessed as, or `None` if it cannot be promoted.
    fn collect_uses(&mut self, f: &Editor, slot: InstId) -> Option<Type> {
        self.accesses.clear();
        let mut common_type = None;
        for site in f.uses(slot) {
            let op = f.op(site.user);
            let ty = match op.opcode {
                Opcode::Load => op.ty,
                Opcode::Store if site.index == 1 => {
                    self.obsolete.push(site.user);
                    f.ty(f.operand(site.user, 0))
                }
                _ if self.collect_other_use(f, site) => continue,
                _ => return None,
            };
            let is_volatile = !op.is_simple() && op.access().volatile;
            if is_volatile || *common_type.get_or_insert(ty) != ty {
                return None;
            }
            self.add_access(f, site.user);
        }
        // An access that does not fit is undefined behaviour, so any outcome will do for it.
        Some(common_type.unwrap_or(f.op(slot).source_type()))
    }

    /// Says whether a use that is no load or store can go with the slot.
    fn collect_other_use(&mut self, f: &Editor, site: Use) -> bool {
        let user = site.user;
        match f.intrinsic(user) {
            Some(Intrinsic::LifetimeStart) => {
                self.add_access(f, user);
                self.obsolete.push(user);
            }
            Some(Intrinsic::LifetimeEnd) => self.obsolete.push(user),
            Some(Intrinsic::Assume) => self.assumptions.push(site),
            None if f.opcode(user).is_pure() && f.use_count(user) == 0 => self.obsolete.push(user),
            _ => return false,
        }
        true
    }

    /// Plans which value each load gets. There is a variable only if values cross blocks.
    fn plan_loads(&mut self, f: &Editor, ty: Type, name: Name) -> Option<Variable> {
        self.accesses
            .sort_unstable_by_key(|access| (access.block, access.rank));
        self.definitions.clear();
        self.exposed_loads.clear();
        for in_block in self
            .accesses
            .chunk_by(|first, second| first.block == second.block)
        {
            let mut current = None;
            for &access in in_block {
                match (f.opcode(access.inst), current) {
                    (Opcode::Load, Some(value)) => self.ssa.replace(f, access.inst, value),
                    (Opcode::Load, None) => self.exposed_loads.push(access),
                    (Opcode::Store, _) => current = Some(f.operand(access.inst, 0)),
                    // A lifetime starts.
                    _ => current = Some(Value::undef(ty)),
                }
            }
            if let Some(value) = current {
                self.definitions.push((in_block[0].block, value));
            }
        }
        if self.exposed_loads.is_empty() {
            return None;
        }

        let readers = self.exposed_loads.iter().map(|load| load.block);
        let variable = self
            .ssa
            .add_variable(f, (ty, name), &self.definitions, readers);
        for load in &self.exposed_loads {
            let value = self.ssa.at_top(f, variable, load.block);
            self.ssa.replace(f, load.inst, value);
        }
        Some(variable)
    }

    fn describe_stores(&mut self, f: &mut Editor, slot: InstId, ty: Type) {
        self.variables.prepare_promotion(f, slot, ty);
        for &Access { inst, .. } in &self.accesses {
            // A store with an id has a `#dbg_assign` of its own.
            if f.opcode(inst) == Opcode::Store && f.attachment(inst, MdKind::ASSIGN_ID).is_none() {
                self.variables.describe_store(f, slot, inst);
            }
        }
    }
}
