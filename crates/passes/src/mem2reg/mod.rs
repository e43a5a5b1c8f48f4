//! Keeps a stack slot in SSA values, if it is only ever loaded and stored as a whole and as one
//! type.
//!
//! ```text
//! %slot = alloca i32
//! store i32 %x, ptr %slot
//! %y = load i32, ptr %slot
//! ret i32 %y                      ret i32 %x
//! ```
//!
//! A slot is `undef` at first, and again after each `llvm.lifetime.start`. Only slots of the entry
//! block are promoted. The cost is that of [`crate::ssa`]: it follows a slot's accesses, not the
//! function's size.

mod homes;

use planish_ir::{
    BlockId, Code, Editor, InstId, Intrinsic, MdKind, Name, Opcode, Type, Use, Value,
};

use crate::FunctionPass;
pub(crate) use homes::Homes;
use planish_transform::ssa::{Ssa, Variable};

/// Many slots that are each set in one of many cases would need phis of quadratic size.
const PHI_OPERANDS_PER_INST: usize = 16;
const SPARE_PHI_OPERANDS: usize = 1 << 20;

/// A load, or something that gives the slot a value.
#[derive(Clone, Copy)]
struct Access {
    block: BlockId,
    rank: u64,
    inst: InstId,
}

#[derive(Default)]
pub(crate) struct Promoter {
    pub(crate) homes: Homes,
    ssa: Ssa,
    accesses: Vec<Access>,
    /// What goes with the promoted slots, apart from their loads.
    doomed: Vec<InstId>,
    assumptions: Vec<Use>,
    promoted: Vec<InstId>,
    definitions: Vec<(BlockId, Value)>,
    /// The loads that no store comes before in their block.
    exposed: Vec<Access>,
    /// The slots of the variables that debug records describe, in the order of the variables.
    described: Vec<(Variable, InstId)>,
    allocas: Vec<InstId>,
    /// The [`Ssa::work`] at which promotion stops in this function.
    most_work: usize,
}

/// Sets `allocas` to those of the entry block.
pub(crate) fn list_allocas(f: &Editor, allocas: &mut Vec<InstId>) {
    allocas.clear();
    allocas.extend(
        f.insts(f.entry())
            .filter(|&inst| f.opcode(inst) == Opcode::Alloca),
    );
}

/// Turns the bundle of an `llvm.assume` that has this operand into one that says nothing.
pub(crate) fn drop_assumption(f: &mut Editor, Use { user, index }: Use) {
    let module = f.module;
    let op = module.change_call_site(f.op(user), |site| {
        // The callee and the condition come first.
        let mut end = 2;
        let bundle = site.bundles.iter_mut().find(|bundle| {
            end += bundle.operands as usize;
            index < end
        });
        bundle.expect("an operand of a bundle").tag = module.symbol("ignore");
    });
    f.replace_op(user, op);
    f.replace_operand(user, index, Value::poison(f.ty(f.operand(user, index))));
}

impl FunctionPass for Promoter {
    fn run(&mut self, f: &mut Editor) {
        let mut allocas = std::mem::take(&mut self.allocas);
        list_allocas(f, &mut allocas);
        if !allocas.is_empty() {
            self.start(f);
            // A promoted slot may have held the address of another. Each round strips one such
            // level.
            const ROUNDS: usize = 16;
            for _ in 0..ROUNDS {
                let before = allocas.len();
                self.promote(f, &mut allocas);
                if allocas.len() == before {
                    break;
                }
            }
        }
        self.allocas = allocas;
    }
}

impl Promoter {
    /// Turns to another function.
    pub(crate) fn start(&mut self, f: &Editor) {
        self.homes.index(f);
        self.most_work =
            self.ssa.work() + PHI_OPERANDS_PER_INST * f.inst_count() + SPARE_PHI_OPERANDS;
    }

    /// Whether the function has had its share of phis.
    pub(crate) fn is_spent(&self) -> bool {
        self.ssa.work() > self.most_work
    }

    /// Promotes those of `allocas` that can be, and leaves the others in the list.
    pub(crate) fn promote(&mut self, f: &mut Editor, allocas: &mut Vec<InstId>) {
        allocas.retain(|&alloca| {
            let undo = (self.doomed.len(), self.assumptions.len());
            let Some(ty) = self.list_accesses(f, alloca).filter(|_| !self.is_spent()) else {
                self.doomed.truncate(undo.0);
                self.assumptions.truncate(undo.1);
                return true;
            };
            let variable = self.connect(f, ty, f.notes(alloca).name);
            if self.homes.describes(alloca) {
                self.describe_stores(f, alloca, ty);
                self.described
                    .extend(variable.map(|variable| (variable, alloca)));
            }
            self.promoted.push(alloca);
            false
        });
        self.finish(f);
    }

    /// Plans to give the loads among `accesses` what the stores among them wrote. These must be all
    /// that writes the bytes, and they stay. [`Promoter::finish`] carries it out.
    pub(crate) fn forward(
        &mut self,
        f: &Editor,
        ty: Type,
        name: Name,
        accesses: impl Iterator<Item = InstId>,
    ) {
        self.accesses.clear();
        accesses.for_each(|inst| self.add_access(f, inst));
        if !self.is_spent() {
            self.connect(f, ty, name);
        }
    }

    pub(crate) fn finish(&mut self, f: &mut Editor) {
        self.assumptions
            .drain(..)
            .for_each(|assumption| drop_assumption(f, assumption));
        for inst in self.doomed.drain(..) {
            // One instruction may name several slots.
            if f.is_placed(inst) {
                f.erase(inst);
            }
        }
        let (homes, described) = (&self.homes, &self.described);
        self.ssa.finish(f, |f, variable, phi| {
            if let Ok(index) = described.binary_search_by_key(&variable, |entry| entry.0)
                && let Some(position) = f.insertion_point(f.block_of(phi))
            {
                homes.describe(f, described[index].1, phi.into(), position, true);
            }
        });
        self.described.clear();
        self.promoted.drain(..).for_each(|alloca| f.erase(alloca));
    }

    #[inline]
    fn add_access(&mut self, f: &Editor, inst: InstId) {
        self.accesses.push(Access {
            block: f.block_of(inst),
            rank: f.rank(inst),
            inst,
        });
    }

    /// The type that the slot is accessed as, if it can be promoted.
    fn list_accesses(&mut self, f: &Editor, alloca: InstId) -> Option<Type> {
        self.accesses.clear();
        let mut common = None;
        for one @ Use { user, index } in f.uses(alloca) {
            let op = f.op(user);
            let ty = match op.opcode {
                Opcode::Load => op.ty,
                Opcode::Store if index == 1 => f.ty(f.operand(user, 0)),
                Opcode::Call => {
                    match f.intrinsic(user)? {
                        Intrinsic::LifetimeStart => self.add_access(f, user),
                        Intrinsic::LifetimeEnd => {}
                        Intrinsic::Assume => {
                            self.assumptions.push(one);
                            continue;
                        }
                        _ => return None,
                    }
                    self.doomed.push(user);
                    continue;
                }
                opcode if opcode.is_pure() && f.use_count(user) == 0 => {
                    self.doomed.push(user);
                    continue;
                }
                _ => return None,
            };
            if *common.get_or_insert(ty) != ty || !op.is_simple() && op.access().volatile {
                return None;
            }
            self.add_access(f, user);
            if op.opcode == Opcode::Store {
                self.doomed.push(user);
            }
        }
        // An access that does not fit is undefined behaviour, so any outcome will do for it.
        Some(common.unwrap_or(f.op(alloca).source_type()))
    }

    /// Says which value each load gets. There is a variable only if values cross blocks.
    fn connect(&mut self, f: &Editor, ty: Type, name: Name) -> Option<Variable> {
        self.accesses
            .sort_unstable_by_key(|access| (access.block, access.rank));
        self.definitions.clear();
        self.exposed.clear();
        for accesses in self
            .accesses
            .chunk_by(|first, second| first.block == second.block)
        {
            let mut current = None;
            for &access in accesses {
                match (f.opcode(access.inst), current) {
                    (Opcode::Load, Some(value)) => self.ssa.replace(f, access.inst, value),
                    (Opcode::Load, None) => self.exposed.push(access),
                    (Opcode::Store, _) => current = Some(f.operand(access.inst, 0)),
                    _ => current = Some(Value::undef(ty)),
                }
            }
            self.definitions
                .extend(current.map(|value| (accesses[0].block, value)));
        }
        if self.exposed.is_empty() {
            return None;
        }
        let readers = self.exposed.iter().map(|load| load.block);
        let variable = self
            .ssa
            .add_variable(f, (ty, name), &self.definitions, readers);
        for load in &self.exposed {
            self.ssa
                .replace(f, load.inst, self.ssa.at_top(f, variable, load.block));
        }
        Some(variable)
    }

    fn describe_stores(&mut self, f: &mut Editor, alloca: InstId, ty: Type) {
        self.homes.promote(f, alloca, ty);
        for &Access { inst, .. } in &self.accesses {
            // A store with an id has a `#dbg_assign` of its own.
            if f.opcode(inst) == Opcode::Store && f.attachment(inst, MdKind::ASSIGN_ID).is_none() {
                self.homes
                    .describe(f, alloca, f.operand(inst, 0), inst, false);
            }
        }
    }
}
