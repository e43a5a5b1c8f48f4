//! Gives each value a register, in one walk over the blocks.
//!
//! A value keeps its register until another needs it. Then the one whose next use is farthest goes
//! to the stack (Belady's rule), with distances that count the way out of a loop as long (Braun and
//! Hack, 2009). So a value can be in different places in different parts of its life. Moves on the
//! edges reconcile them, and carry out the phis.
//!
//! | File | Job |
//! |---|---|
//! | `liveness` | Which values each block needs, and how soon |
//! | `entries`, `loops` | Which values have registers where paths meet, and where a loop starts |
//! | `walk`, `choice` | The registers of each instruction's operands |
//! | `spills` | Where a value is stored, and which values share a stack slot |
//! | `edges`, `moves` | The moves on each edge, in an order that loses nothing |
//! | `check` | A symbolic run of the result |
//!
//! The time is linear in the instructions, plus the values that are live at each block. Where that
//! sum passes a budget, long-lived values live on the stack, as all do without optimisation.

mod check;
mod choice;
mod edges;
mod entries;
mod liveness;
mod loops;
mod moves;
mod spills;
mod walk;

use liveness::Liveness;

use crate::machine::{Class, Function, Kind, Pin, Reg, RegSet, SlotId, Span};

/// The registers that one function may use.
#[derive(Clone, Copy)]
pub(crate) struct RegisterFile {
    /// By class.
    pub(crate) allocatable: [RegSet; 2],
    /// By class, the kind that fills a register.
    pub(crate) widest: [Kind; 2],
    /// Those that the function must save if it uses them.
    pub(crate) preserved: RegSet,
    /// Those that its calls leave as they are.
    pub(crate) survive_calls: RegSet,
    /// Those in which a landing pad gets the exception.
    pub(crate) exception: RegSet,
}

impl RegisterFile {
    #[inline]
    fn of_class(&self, class: Class) -> RegSet {
        self.allocatable[class as usize]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    /// Whether values may stay in registers from block to block.
    pub(crate) is_global: bool,
    /// Not if a call can return twice: the second time, another value may have used the slot.
    pub(crate) may_share_slots: bool,
    /// Whether to check the result, and panic if it is wrong.
    pub(crate) checks: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Location {
    Register(Reg),
    Slot(SlotId),
    /// The constant is made anew.
    Recipe(Reg),
}

/// In an [`Allocation`], at least one end of each is a register. None changes the flags.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub(crate) from: Location,
    pub(crate) to: Location,
    pub(crate) kind: Kind,
}

/// A move before the instruction at a position.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edit {
    pub(crate) before: usize,
    pub(crate) step: Move,
    /// The value that it stores, if that is needless once the value is stored where it is defined.
    spills: Reg,
}

/// What must be added to the instructions, whose operands are now physical registers.
#[derive(Default)]
pub(crate) struct Allocation {
    /// By position.
    pub(crate) edits: Vec<Edit>,
    pub(crate) edge_moves: Vec<Move>,
    /// For each edge, its moves.
    pub(crate) moves_of_edge: Vec<Span>,
    /// For each block, the registers that hold something when it ends.
    pub(crate) occupied_at_exit: Vec<RegSet>,
    /// Every register that is written.
    pub(crate) written: RegSet,
}

impl Allocation {
    #[inline]
    pub(crate) fn moves_on(&self, edge: usize) -> &[Move] {
        &self.edge_moves[self.moves_of_edge[edge]]
    }

    /// The edits before the instructions of a span.
    pub(crate) fn edits_in(&self, insts: Span) -> &[Edit] {
        let position = |end: usize| self.edits.partition_point(|edit| edit.before < end);
        &self.edits[position(insts.start())..position(insts.end())]
    }
}

/// The position of the next use of a value that has none.
const NEVER: u32 = u32::MAX;

/// What the allocator knows of one value.
#[derive(Clone, Copy)]
struct ValueState {
    /// Where it is now. If it is in no register, it is in its slot or is a constant.
    register: Reg,
    /// The position of its next use. One after the block counts on from the block's end.
    next_use: u32,
    /// The position of its last use in the block, or `NEVER` if it lives on.
    last_use: u32,
    /// The heat of the hottest call after the block that it lives across.
    call_heat: u8,
    /// It is in no register where a block starts or ends, and is stored where it is defined.
    is_homed: bool,
    /// A register that would save a move, or a value whose register would.
    hint: Reg,
    /// The register that it is defined in. For a phi that is not reached yet, a suggestion.
    first_register: Reg,
    /// The position of the first instruction after its definition.
    defined_before: u32,
    slot: Option<SlotId>,
    /// How often it would be stored, if that is done wherever it loses its register.
    store_frequency: f32,
}

impl ValueState {
    const UNSEEN: ValueState = ValueState {
        register: Reg::NONE,
        next_use: NEVER,
        last_use: NEVER,
        call_heat: 0,
        is_homed: false,
        hint: Reg::NONE,
        first_register: Reg::NONE,
        defined_before: 0,
        slot: None,
        store_frequency: 0.0,
    };
}

/// A value in a register, at the start or the end of a block.
#[derive(Clone, Copy)]
struct Holding {
    register: Reg,
    value: Reg,
    /// Its slot does not have it yet.
    is_dirty: bool,
}

/// The lists that are kept from one function to the next.
#[derive(Default)]
pub(crate) struct Memory {
    pub(crate) result: Allocation,
    values: Vec<ValueState>,
    liveness: Liveness,
    holdings: Vec<Holding>,
    /// In `holdings`, for each block.
    at_entry: Vec<Span>,
    /// In `holdings`, for each edge: what the registers hold where it starts.
    at_edge: Vec<Span>,
    /// For each loop header, the registers of its phis.
    phi_registers: Vec<RegSet>,
    /// See [`choice::mark_blocks_before_frame`].
    before_frame: Vec<bool>,
    lookahead: walk::Lookahead,
    /// Those of the current instruction.
    homed_results: Vec<Pin>,
    candidates: Vec<entries::Candidate>,
    /// For each value, its position in `candidates`, if it is there.
    candidate_of: Vec<u32>,
    pressures: Vec<Option<loops::Pressure>>,
    parallel: moves::ParallelMove,
}

struct Allocator<'a> {
    function: &'a mut Function,
    file: RegisterFile,
    memory: &'a mut Memory,
    /// The value in each register that is occupied.
    holders: [Reg; Reg::PHYSICAL_COUNT],
    occupied: RegSet,
    /// The registers whose values are not in their slots.
    dirty: RegSet,
    block: usize,
    position: usize,
    /// The registers of the phis of the innermost loop, which their next values will want.
    loop_phis: RegSet,
}

/// Replaces the virtual registers of the instructions, and leaves the rest in `memory.result`.
pub(crate) fn allocate(
    function: &mut Function,
    file: RegisterFile,
    settings: Settings,
    memory: &mut Memory,
) {
    let original = settings.checks.then(|| function.insts.clone());
    memory.reset(function);
    memory
        .liveness
        .compute(function, &mut memory.values, settings.is_global);
    choice::mark_blocks_before_frame(function, memory);
    let mut allocator = Allocator {
        function,
        file,
        memory,
        holders: [Reg::NONE; Reg::PHYSICAL_COUNT],
        occupied: RegSet::EMPTY,
        dirty: RegSet::EMPTY,
        block: 0,
        position: 0,
        loop_phis: RegSet::EMPTY,
    };
    for block in 0..allocator.function.blocks.len() {
        allocator.allocate_block(block);
    }
    allocator.count_stores_on_edges();
    allocator.place_stores();
    if settings.may_share_slots && !allocator.memory.liveness.is_local {
        allocator.share_slots();
    }
    allocator.resolve_edges();
    if let Some(original) = original {
        allocator.check(&original);
    }
}

impl Memory {
    fn reset(&mut self, function: &Function) {
        refill(&mut self.values, function.values.len(), ValueState::UNSEEN);
        refill(&mut self.at_entry, function.blocks.len(), Span::default());
        refill(&mut self.at_edge, function.edges.len(), Span::default());
        refill(&mut self.pressures, function.blocks.len(), None);
        self.phi_registers
            .resize(function.blocks.len(), RegSet::EMPTY);
        self.candidate_of.resize(function.values.len(), 0);
        self.holdings.clear();
        self.lookahead.last_uses.clear();
        self.parallel.forget_function();
        let result = &mut self.result;
        let no_moves = Span::default();
        refill(&mut result.moves_of_edge, function.edges.len(), no_moves);
        result.occupied_at_exit.clear();
        result.edits.clear();
        result.edge_moves.clear();
        result.written = RegSet::EMPTY;
    }
}

/// Makes a list hold `length` copies of an entry.
pub(crate) fn refill<Entry: Clone>(list: &mut Vec<Entry>, length: usize, entry: Entry) {
    list.clear();
    list.resize(length, entry);
}

/// Keeping track of what is where.
impl Allocator<'_> {
    #[inline]
    fn state(&self, value: Reg) -> &ValueState {
        &self.memory.values[value.index()]
    }

    #[inline]
    fn state_mut(&mut self, value: Reg) -> &mut ValueState {
        &mut self.memory.values[value.index()]
    }

    #[inline]
    fn is_dead(&self, value: Reg) -> bool {
        self.state(value).next_use == NEVER
    }

    #[inline]
    fn registers_for(&self, value: Reg) -> RegSet {
        self.file.of_class(self.function.kind(value).class())
    }

    #[inline]
    fn frequency(&self) -> f32 {
        self.function.blocks[self.block].frequency
    }

    #[inline]
    fn occupy(&mut self, register: Reg, value: Reg, is_dirty: bool) {
        debug_assert!(!self.occupied.contains(register));
        self.holders[register.number()] = value;
        self.state_mut(value).register = register;
        self.occupied.insert(register);
        self.memory.result.written.insert(register);
        if is_dirty {
            self.dirty.insert(register);
        }
    }

    /// Forgets what a register holds.
    #[inline]
    fn vacate(&mut self, register: Reg) {
        let value = self.holders[register.number()];
        self.state_mut(value).register = Reg::NONE;
        self.occupied.remove(register);
        self.dirty.remove(register);
    }

    /// Where a value is when it is in no register.
    #[inline]
    fn home(&mut self, value: Reg) -> Location {
        if self.function.is_constant(value) {
            Location::Recipe(value)
        } else {
            Location::Slot(self.slot(value))
        }
    }

    #[inline]
    fn location(&mut self, value: Reg) -> Location {
        match self.state(value).register {
            Reg::NONE => self.home(value),
            register => Location::Register(register),
        }
    }

    /// A copy of a value from where it is now.
    #[inline]
    fn move_to(&mut self, value: Reg, to: Location) -> Move {
        Move {
            from: self.location(value),
            to,
            kind: self.function.kind(value),
        }
    }

    /// Adds a move before the current instruction.
    #[inline]
    fn add_edit(&mut self, step: Move) {
        self.memory.result.edits.push(Edit {
            before: self.position,
            step,
            spills: Reg::NONE,
        });
    }

    /// Notes what the registers hold, but for values that are homed.
    fn record_holdings(&mut self) -> Span {
        let start = self.memory.holdings.len();
        for register in self.occupied {
            let value = self.holders[register.number()];
            if !self.state(value).is_homed {
                self.memory.holdings.push(Holding {
                    register,
                    value,
                    is_dirty: self.dirty.contains(register),
                });
            }
        }
        Span::new(start..self.memory.holdings.len())
    }
}
