//! Selects machine instructions for a legal function, in one walk over its blocks.
//!
//! Each value gets virtual registers for its [parts](super::shapes). An address or a comparison that
//! its users can absorb is not computed where it stands. Where a rule covers several instructions,
//! the inner ones are selected all the same, and `combine` removes them.
//!
//! | File | Selects |
//! |---|---|
//! | `rules` | What the rules in `../rules/` cover |
//! | `integers`, `wide`, `x87` | The rest of the arithmetic on scalars |
//! | `conditions`, `control` | Comparisons, selects, branches and phis |
//! | `addresses`, `memory`, `transfers`, `atomics`, `stack` | Access to memory |
//! | `vectors`, `resizing`, `shuffles`, `lanes` | What moves lanes or changes their width |
//! | `freeze` | What gives undefined lanes a value |
//! | `calls`, `boundary`, `passing`, `intrinsics`, `extensions` | Calls, parameters and returns |
//! | `asm` | Inline assembly |
//! | `copies` | Stores that only a debugger needs |

mod addresses;
mod asm;
mod atomics;
mod boundary;
mod calls;
mod conditions;
mod constants;
mod control;
mod copies;
mod emitting;
mod extensions;
mod freeze;
mod integers;
mod intrinsics;
mod lanes;
mod memory;
mod passing;
mod resizing;
pub(crate) mod rules;
mod shuffles;
mod stack;
mod transfers;
mod uses;
mod values;
mod vectors;
mod wide;
mod x87;

use planish_ir::{
    Code, Fault, FunctionRef, GlobalId, HashMap, InstId, Module, Opcode, Type, Value,
};

use super::Context;
use super::asm::inline::Statement;
use super::features::Features;
use super::frame::FrameNeeds;
use super::shapes::Shape;
use crate::code::Exceptions;
use crate::flow::Flow;
use crate::machine::{Address, Function, Inst, Reg, Span};
pub(crate) use calls::intrinsic_name;
pub(crate) use intrinsics::{is_selected_by_name, is_selected_intrinsic};
pub(crate) use resizing::is_selected_conversion;
pub(crate) use transfers::is_plain_transfer;

/// The lists that are kept from one function to the next.
#[derive(Default)]
pub(crate) struct Memory {
    locals: Vec<values::Local>,
    parts: Vec<Reg>,
    addresses: Vec<Address>,
    /// For each virtual register.
    zero_bits: Vec<emitting::ZeroBits>,
    constants: HashMap<constants::Key, Reg>,
    /// For each edge, where its values for the phis start in `incoming`.
    first_incoming: Vec<usize>,
    incoming: Vec<Value>,
    copies: Option<copies::Copies>,
}

/// What selection finds besides the instructions.
#[derive(Default)]
pub(crate) struct Selection {
    pub(crate) frame: FrameNeeds,
    /// Without the invokes.
    pub(crate) exceptions: Exceptions,
    /// For each block that is a landing pad, its entry in the clauses.
    pub(crate) clauses_of_pad: HashMap<usize, usize>,
    type_numbers: HashMap<Option<GlobalId>, u32>,
    pub(crate) calls_setjmp: bool,
    /// Those of inline assembly.
    pub(crate) statements: Vec<Statement>,
    /// One of them that has `rbp` as an operand, or clobbers it.
    takes_frame_pointer: Option<InstId>,
}

pub(crate) struct Selector<'a> {
    f: FunctionRef<'a>,
    module: &'a Module,
    context: &'a Context<'a>,
    features: Features,
    function: &'a mut Function,
    flow: &'a mut Flow,
    memory: &'a mut Memory,
    selection: Selection,
    boundary: boundary::Boundary,
    block: usize,
    /// The instruction that is being selected.
    source: InstId,
    flags: conditions::FlagsHold,
    recent: values::Recent,
    /// The instructions that the block's shuffles have been made of, which others may share.
    shuffles: HashMap<Inst, Reg>,
    is_shuffling: bool,
    /// A tail call has ended the block.
    has_left: bool,
    /// The first refusal. Selection goes on to the end of the instruction, with any registers.
    fault: Option<Fault>,
}

/// `function` has its blocks and edges from `flow`.
pub(crate) fn select<'a>(
    f: FunctionRef<'a>,
    context: &'a Context<'a>,
    flow: &'a mut Flow,
    function: &'a mut Function,
    memory: &'a mut Memory,
) -> Result<Selection, Fault> {
    memory.reset(f);
    let mut selector = Selector {
        f,
        module: f.module,
        context,
        features: context.features,
        function,
        flow,
        memory,
        selection: Selection::default(),
        boundary: Default::default(),
        block: 0,
        source: f.first_inst(f.entry()).expect("a block is not empty"),
        flags: Default::default(),
        recent: Default::default(),
        shuffles: HashMap::default(),
        is_shuffling: false,
        has_left: false,
        fault: None,
    };
    selector.note_uses();
    selector.create_phis();
    for block in 0..selector.function.blocks.len() {
        selector.select_block(block)?;
    }
    if let Some(statement) = selector.selection.takes_frame_pointer
        && selector.selection.frame.has_pointer(context)
    {
        let cause = "the assembly uses rbp, which is this function's frame pointer";
        return Err(planish_legalize::refuse(&f, statement, cause));
    }
    Ok(selector.selection)
}

impl Memory {
    fn reset(&mut self, f: FunctionRef) {
        self.locals.clear();
        self.locals.resize(f.inst_count(), values::Local::UNSEEN);
        self.parts.clear();
        self.addresses.clear();
        self.zero_bits.clear();
        self.first_incoming.clear();
        self.incoming.clear();
        self.copies = None;
        // Clearing takes as long as the table is large.
        if self.constants.capacity() > 8 * f.inst_count() + 128 {
            self.constants = HashMap::default();
        }
        self.constants.clear();
    }
}

impl Selector<'_> {
    fn select_block(&mut self, block: usize) -> Result<(), Fault> {
        let start = self.function.insts.len();
        self.block = block;
        self.flags = Default::default();
        self.recent.forget();
        if !self.shuffles.is_empty() {
            self.shuffles = HashMap::default();
        }
        self.has_left = false;
        let copies_values = self.context.copies_recorded_values();
        if block == 0 {
            self.receive_parameters();
            if copies_values && self.fault.is_none() {
                self.copy_recorded_parameters();
            }
        }
        let f = self.f;
        for inst in f.insts(self.function.blocks[block].source) {
            if self.has_left || self.fault.is_some() {
                break;
            }
            if copies_values {
                self.copy_recorded_values(inst);
            }
            self.source = inst;
            self.select_inst(inst);
        }
        self.function.blocks[block].insts = Span::new(start..self.function.insts.len());
        self.fault.take().map_or(Ok(()), Err)
    }

    #[inline]
    fn select_inst(&mut self, inst: InstId) {
        use Opcode::*;
        let op = self.f.op(inst);
        match op.opcode {
            Phi => {}
            Load => self.select_load(inst),
            Store => self.select_store(inst),
            Gep => self.select_gep(inst),
            Alloca => self.select_alloca(inst),
            Call => self.select_call(inst),
            Invoke => self.select_invoke(inst),
            Ret => self.select_return(inst),
            Br | CondBr | Switch | IndirectBr | Unreachable | Resume => {
                self.select_terminator(inst)
            }
            LandingPad => self.select_landing_pad(inst),
            ICmp | FCmp => self.select_comparison(inst),
            Select => self.select_select(inst),
            ExtractValue => self.select_extract_value(inst),
            InsertValue => self.select_insert_value(inst),
            ExtractElement => self.select_extract_element(inst),
            InsertElement => self.select_insert_element(inst),
            ShuffleVector => {
                self.is_shuffling = true;
                self.select_shuffle(inst);
                self.is_shuffling = false;
            }
            Freeze => self.select_freeze(inst),
            Bitcast => self.select_bitcast(inst),
            Fence => self.select_fence(inst),
            CmpXchg => self.select_compare_exchange(inst),
            AtomicRmw => self.select_read_modify_write(inst),
            Trunc | ZExt | SExt | PtrToInt | PtrToAddr | IntToPtr | AddrSpaceCast => {
                self.select_resize(inst)
            }
            FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp => self.select_conversion(inst),
            opcode if opcode.is_binary() || opcode == FNeg => match self.shape(op.ty) {
                Shape::WideInt(bits) => self.select_wide_binary(inst, bits),
                Shape::X87 => self.select_x87_binary(inst),
                Shape::Int(bits) if opcode.is_division() => self.select_division(inst, bits),
                _ => self.select_by_rules(inst),
            },
            CallBr => self.refuse("'asm goto' is not supported"),
            _ => self.refuse("Windows' exceptions are not supported"),
        }
    }

    #[cold]
    fn refuse(&mut self, cause: &str) {
        if self.fault.is_none() {
            self.fault = Some(planish_legalize::refuse(&self.f, self.source, cause));
        }
    }

    #[inline]
    fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    #[inline]
    fn is_optimizing(&self) -> bool {
        self.context.is_optimizing
    }

    #[inline]
    fn shape(&self, ty: Type) -> Shape {
        Shape::of(self.module, ty, self.features)
    }

    #[inline]
    fn shape_of(&self, value: Value) -> Shape {
        self.shape(self.f.ty(value))
    }
}

/// The size of the operations on an integer of so many bits.
#[inline]
fn operation_size(bits: u32) -> u8 {
    if bits <= 32 { 4 } else { 8 }
}
