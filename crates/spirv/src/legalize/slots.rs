//! Checks that one variable can stand for an `alloca` in a loop.
//!
//! SPIR-V has all variables at the top of a function, while each run of an `alloca` gives new
//! memory. The two agree if the earlier memory is out of use when the `alloca` runs again: because
//! its lifetime has ended, or because its address is no longer anywhere.
//!
//! ```text
//! loop:
//!   %last = phi ptr [ null, %entry ], [ %node, %loop ]
//!   %node = alloca ptr                  ; refused: %last still points to the node before
//!   store ptr %last, ptr %node
//! ```
//!
//! The searches share a budget that is linear in the size of the module.

use planish_ir::{
    Attr, BlockId, Captures, Code, Editor, EditorMemory, EntityRef, Fault, FunctionRef, GlobalId,
    HashMap, HashSet, InstId, Intrinsic, Opcode, Program, Use, Value, View,
};

use crate::builtins::keeps_no_address;
use crate::refuse;

const BASE_STEPS: usize = 1 << 20;
const STEPS_PER_INST: usize = 64;

/// Whether the function has an `alloca` outside its entry block.
pub(super) fn has_late_slot(f: FunctionRef) -> bool {
    f.all_insts()
        .any(|inst| f.opcode(inst) == Opcode::Alloca && f.block_of(inst) != f.entry())
}

pub(super) fn check(program: &Program, functions: &[GlobalId]) -> Result<(), Fault> {
    if functions.is_empty() {
        return Ok(());
    }
    let inst_count: usize = program.functions().map(|f| f.inst_count()).sum();
    let mut search = Search {
        program,
        callees: HashMap::default(),
        harmless: HashSet::default(),
        budget: Budget(BASE_STEPS + STEPS_PER_INST * inst_count),
    };
    for &id in functions {
        let f = open(program, id);
        let cycles = Cycles::new(&f);
        let has_fixed_size =
            |&inst: &InstId| f.opcode(inst) == Opcode::Alloca && f.alloca_size(inst).is_some();
        for slot in f.all_insts().filter(has_fixed_size) {
            let is_shared = !cycles.contains(f.block_of(slot))
                || search.is_forgotten(&f, slot)
                || is_ended(&f, slot, &cycles, &mut search.budget);
            if !is_shared {
                let cause = "it is in a loop, and its address may be kept from one trip to the next. \
                             SPIR-V has one variable for all trips; llvm.lifetime.end says that this will do";
                return Err(refuse(&f, slot, cause));
            }
        }
    }
    Ok(())
}

/// A copy of a function, for the sake of its use lists.
fn open(program: &Program, id: GlobalId) -> Editor<'_> {
    let body = program.function(id).expect("a definition").body.clone();
    Editor::open(&program.module, id, body, EditorMemory::default())
}

struct Budget(usize);

impl Budget {
    /// Takes a step, unless there is none left.
    fn spend(&mut self) -> bool {
        self.0 = self.0.saturating_sub(1);
        self.0 > 0
    }
}

/// The strongly connected components of the blocks, after Kosaraju.
struct Cycles {
    /// For each block on a cycle, the first block of its component.
    leaders: Vec<Option<BlockId>>,
}

impl Cycles {
    fn new(f: &Editor) -> Cycles {
        let dominators = f.dominators();
        let mut leaders = vec![None; f.block_count()];
        let mut is_done = vec![false; f.block_count()];
        for &leader in dominators.order() {
            if is_done[leader.index()] {
                continue;
            }
            // The leader joins its component only if a path leads back to it.
            let mut pending = dominators.predecessors(leader).to_vec();
            while let Some(block) = pending.pop() {
                if dominators.is_reachable(block)
                    && !std::mem::replace(&mut is_done[block.index()], true)
                {
                    leaders[block.index()] = Some(leader);
                    pending.extend(dominators.predecessors(block));
                }
            }
            is_done[leader.index()] = true;
        }
        Cycles { leaders }
    }

    fn contains(&self, block: BlockId) -> bool {
        self.leaders[block.index()].is_some()
    }

    fn share_one(&self, first: BlockId, second: BlockId) -> bool {
        self.leaders[first.index()] == self.leaders[second.index()]
    }
}

/// Whether `first` has run whenever `second` runs.
fn dominates(f: &Editor, first: InstId, second: InstId) -> bool {
    let (above, below) = (f.block_of(first), f.block_of(second));
    if above == below {
        f.comes_before(first, second)
    } else {
        f.dominator_tree().dominates(above, below)
    }
}

/// Whether the memory is given up on every path from the `alloca` back to it.
fn is_ended(f: &Editor, slot: InstId, cycles: &Cycles, budget: &mut Budget) -> bool {
    let home = f.block_of(slot);
    let mut seen = HashSet::default();
    let mut pending: Vec<InstId> = f.next_inst(slot).into_iter().collect();
    // The saves of the stack that follow the `alloca`, and the restores at which paths have
    // stopped.
    let mut later_saves = HashSet::default();
    let mut restores = Vec::new();
    while !pending.is_empty() {
        while let Some(inst) = pending.pop() {
            if inst == slot || !budget.spend() {
                return false;
            }
            match f.intrinsic(inst) {
                Some(Intrinsic::LifetimeEnd) if f.args(inst)[0] == slot.into() => continue,
                Some(Intrinsic::StackRestore) => {
                    restores.push(inst);
                    continue;
                }
                Some(Intrinsic::StackSave) => _ = later_saves.insert(inst),
                _ => {}
            }
            pending.extend(f.next_inst(inst));
            if f.opcode(inst).is_terminator() {
                let successors = f.successors(f.block_of(inst));
                let unseen =
                    successors.filter(|&next| cycles.share_one(next, home) && seen.insert(next));
                pending.extend(unseen.filter_map(|next| f.first_inst(next)));
            }
        }
        let keeps_slot =
            |restore: &mut InstId| may_come_from(f, f.args(*restore)[0], &later_saves, budget);
        pending.extend(
            restores
                .extract_if(.., keeps_slot)
                .filter_map(|restore| f.next_inst(restore)),
        );
    }
    true
}

/// Whether a saved state of the stack may be the result of one of these saves.
fn may_come_from(f: &Editor, state: Value, saves: &HashSet<InstId>, budget: &mut Budget) -> bool {
    let mut seen = HashSet::default();
    let mut pending = vec![state];
    while let Some(state) = pending.pop() {
        let Some(inst) = f.as_inst(state).filter(|&inst| seen.insert(inst)) else {
            continue;
        };
        if saves.contains(&inst) || !budget.spend() {
            return true;
        }
        if f.opcode(inst) == Opcode::Phi {
            pending.extend(f.incoming(inst).values());
        } else if f.intrinsic(inst) != Some(Intrinsic::StackSave) && !saves.is_empty() {
            return true;
        }
    }
    false
}

/// Whether `value` may be used after the `alloca` has run, without having been computed again.
fn is_live_across(f: &Editor, value: InstId, slot: InstId, budget: &mut Budget) -> bool {
    if value == slot || dominates(f, slot, value) {
        return false;
    }
    // A phi uses its operand at the end of the block that it comes from.
    let place_of = |used: Use| match f.opcode(used.user) {
        Opcode::Phi => f.terminator(f.block_of_use(used)),
        _ => used.user,
    };
    let mut pending: Vec<InstId> = f.uses(value).map(place_of).collect();
    let mut seen = HashSet::default();
    while let Some(inst) = pending.pop() {
        if inst == slot || !budget.spend() {
            return true;
        }
        if inst == value {
            continue;
        }
        if let Some(previous) = f.previous_inst(inst) {
            pending.push(previous);
        } else if seen.insert(f.block_of(inst)) {
            pending.extend(
                f.predecessors(f.block_of(inst))
                    .map(|block| f.terminator(block)),
            );
        }
    }
    false
}

/// A parameter of a defined function.
type Parameter = (GlobalId, InstId);

/// Where an address gets to from one of its uses.
enum Flow {
    Nowhere,
    /// Into the user's own result.
    Result,
    /// Into a slot that is only loaded and stored.
    Slot(InstId),
    /// Into a callee, and perhaps back into the call's result.
    Callee(Parameter),
    Anywhere,
}

fn flow(f: &Editor, address: InstId, used: Use, budget: &mut Budget) -> Flow {
    let is_pointer = f.op(address).ty.is_pointer();
    match f.view(used.user) {
        View::ICmp { .. } | View::Load { .. } => Flow::Nowhere,
        View::CondBr { .. } | View::Switch { .. } => Flow::Nowhere,
        View::Store { .. } if used.index == 1 => Flow::Nowhere,
        View::Store {
            address: target, ..
        } => match f.defined_by(target, Opcode::Alloca) {
            Some(holder) if is_only_accessed(f, holder, budget) => Flow::Slot(holder),
            _ => Flow::Anywhere,
        },
        View::AtomicRmw { .. } | View::CmpXchg { .. } if used.index == 0 => Flow::Nowhere,
        View::Ret(_) if is_pointer => Flow::Nowhere,
        View::Call { callee, args } if (1..=args.len()).contains(&used.index) => {
            flow_into_call(f, used.user, callee, used.index - 1)
        }
        View::Phi(_) => Flow::Result,
        _ if f.opcode(used.user).is_pure() => Flow::Result,
        _ => Flow::Anywhere,
    }
}

fn flow_into_call(f: &Editor, call: InstId, callee: Value, index: usize) -> Flow {
    let attrs = f.arg_attrs(call, index);
    if attrs
        .iter()
        .any(|attrs| attrs.captures() == Captures::NONE || attrs.has(Attr::ByVal))
    {
        return Flow::Nowhere;
    }
    if f.ty(f.args(call)[index]).is_pointer() && keeps_no_address(f.module, callee) {
        return if f.op(call).ty.is_pointer() {
            Flow::Result
        } else {
            Flow::Nowhere
        };
    }
    match f.callee(call) {
        Some((id, header))
            if header.defined
                && index
                    < f.module
                        .signature(f.module.global(id).value_type)
                        .params
                        .len() =>
        {
            Flow::Callee((id, InstId::new(index)))
        }
        _ if f.intrinsic(call).is_some_and(is_mere_note) || !f.effects(call).writes() => {
            Flow::Result
        }
        _ => Flow::Anywhere,
    }
}

/// Whether an intrinsic is said to write memory only so that it stays in its place.
fn is_mere_note(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        VarAnnotation | PtrAnnotation | LaunderInvariantGroup | FakeUse | Prefetch
    )
}

/// Whether a slot's address is used only to load and to store, so that all its readers are known.
fn is_only_accessed(f: &Editor, slot: InstId, budget: &mut Budget) -> bool {
    f.uses(slot).all(|used| {
        let is_access = match f.opcode(used.user) {
            Opcode::Load => true,
            Opcode::Store => used.index == 1,
            _ => f
                .intrinsic(used.user)
                .is_some_and(Intrinsic::is_lifetime_marker),
        };
        is_access && budget.spend()
    })
}

/// Where an address gets to within one function.
#[derive(Default)]
struct Spread {
    values: Vec<InstId>,
    holders: Vec<InstId>,
    parameters: Vec<Parameter>,
}

/// `None` if the address may get anywhere.
fn spread(f: &Editor, address: InstId, budget: &mut Budget) -> Option<Spread> {
    let mut spread = Spread::default();
    let mut seen = HashSet::default();
    let mut pending = vec![address];
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        spread.values.push(value);
        for used in f.uses(value) {
            if !budget.spend() {
                return None;
            }
            match flow(f, value, used, budget) {
                Flow::Nowhere => {}
                Flow::Result => pending.push(used.user),
                Flow::Slot(holder) => {
                    spread.holders.push(holder);
                    pending.extend(
                        f.users(holder)
                            .filter(|&user| f.opcode(user) == Opcode::Load),
                    );
                }
                Flow::Callee(parameter) => {
                    spread.parameters.push(parameter);
                    if f.op(used.user).ty.is_pointer() {
                        pending.push(used.user);
                    }
                }
                Flow::Anywhere => return None,
            }
        }
    }
    Some(spread)
}

/// Whether each load of `holder` reads what was stored since the `alloca` last ran.
fn is_refilled(f: &Editor, holder: InstId, slot: InstId, budget: &mut Budget) -> bool {
    let is_refill = |&user: &InstId| f.opcode(user) == Opcode::Store && dominates(f, slot, user);
    let refills: Vec<InstId> = f.users(holder).filter(is_refill).collect();
    let mut loads = f
        .users(holder)
        .filter(|&user| f.opcode(user) == Opcode::Load);
    loads.all(|load| {
        refills
            .iter()
            .take_while(|_| budget.spend())
            .any(|&store| dominates(f, store, load))
    })
}

struct Search<'p> {
    program: &'p Program,
    callees: HashMap<GlobalId, Editor<'p>>,
    /// The parameters whose functions keep nothing of them once they return.
    harmless: HashSet<Parameter>,
    budget: Budget,
}

impl Search<'_> {
    /// Whether nothing holds the address when the `alloca` runs again.
    fn is_forgotten(&mut self, f: &Editor, slot: InstId) -> bool {
        let budget = &mut self.budget;
        let Some(spread) = spread(f, slot, budget) else {
            return false;
        };
        !spread
            .values
            .iter()
            .any(|&value| is_live_across(f, value, slot, budget))
            && spread
                .holders
                .iter()
                .all(|&holder| is_refilled(f, holder, slot, budget))
            && self.are_harmless(spread.parameters)
    }

    fn are_harmless(&mut self, mut pending: Vec<Parameter>) -> bool {
        let mut seen = HashSet::default();
        while let Some(parameter @ (id, value)) = pending.pop() {
            if self.harmless.contains(&parameter) || !seen.insert(parameter) {
                continue;
            }
            let callee = self
                .callees
                .entry(id)
                .or_insert_with(|| open(self.program, id));
            match spread(callee, value, &mut self.budget) {
                Some(spread) => pending.extend(spread.parameters),
                None => return false,
            }
        }
        self.harmless.extend(seen);
        true
    }
}
