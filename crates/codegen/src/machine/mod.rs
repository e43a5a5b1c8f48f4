//! Machine instructions in SSA form, and the function that holds them.
//!
//! Nothing here knows a target. An opcode is a number in the target's table, and [`Traits`] say all
//! that the register allocator must know of it.

mod inst;
mod registers;

use std::ops::{Index, IndexMut, Range};

pub(crate) use inst::*;
use planish_ir::{Align, BlockId, InstId};
pub(crate) use registers::*;

use crate::switches::Switch;
use crate::symbolic::Target;

/// A run of entries in one of a function's lists.
#[derive(Clone, Copy, Default, Debug)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub(crate) const EMPTY: Span = Span { start: 0, end: 0 };

    #[inline]
    pub(crate) fn new(range: Range<usize>) -> Span {
        Span {
            start: range.start as u32,
            end: range.end as u32,
        }
    }

    #[inline]
    pub(crate) fn start(self) -> usize {
        self.start as usize
    }

    #[inline]
    pub(crate) fn end(self) -> usize {
        self.end as usize
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.end() - self.start()
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }
}

impl<Entry> Index<Span> for Vec<Entry> {
    type Output = [Entry];

    #[inline]
    fn index(&self, span: Span) -> &[Entry] {
        &self[span.range()]
    }
}

impl<Entry> IndexMut<Span> for Vec<Entry> {
    #[inline]
    fn index_mut(&mut self, span: Span) -> &mut [Entry] {
        &mut self[span.range()]
    }
}

/// How control leaves a block. The last instruction of the block holds the operands.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Exit {
    /// It returns, or never gets to the end.
    Leave,
    /// By the first edge. A second one is that of an exception.
    Jump,
    /// By the first edge if a condition holds, and otherwise by the second.
    Branch,
    /// As this entry of [`Function::switches`] says.
    Switch(u32),
    /// By the edge whose address is the operand.
    Indirect,
}

/// A block is known by its position. Each comes after its dominators, and the blocks of a loop are
/// together, with the header first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub(crate) source: BlockId,
    /// Never empty.
    pub(crate) insts: Span,
    /// The values that the edges into the block define.
    pub(crate) phis: Span,
    /// One for each block that it leads to.
    pub(crate) edges: Span,
    /// In [`Function::predecessors`].
    pub(crate) predecessors: Span,
    /// How often it runs for each call of the function.
    pub(crate) frequency: f32,
    /// The blocks of the innermost loop that it is in; empty outside loops.
    pub(crate) innermost_loop: Span,
    pub(crate) exit: Exit,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) frequency: f32,
    /// In [`Function::arguments`], one for each phi.
    pub(crate) arguments: Span,
    /// It starts at the block's [`Traits::INVOKE`] call, and not at its end.
    pub(crate) unwinds: bool,
}

/// A virtual register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueData {
    pub(crate) kind: Kind,
    /// The block that defines it. For a constant, the header of the loop during which it may stay
    /// in a register, or [`ValueData::NO_BLOCK`].
    pub(crate) block: u32,
    /// For a constant, which no instruction defines: its entry in [`Function::recipes`].
    pub(crate) recipe: Option<u32>,
}

impl ValueData {
    pub(crate) const NO_BLOCK: u32 = u32::MAX;
}

/// An operand or a result that must be in one particular register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pin {
    pub(crate) value: Reg,
    pub(crate) register: Reg,
}

/// The particular registers that an instruction uses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Constraints {
    /// In [`Function::pins`].
    pub(crate) inputs: Span,
    pub(crate) outputs: Span,
    /// What it overwrites, its outputs too.
    pub(crate) clobbers: RegSet,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct SlotId(pub(crate) u32);

impl SlotId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a stack slot holds. The frame has them in this order, from the return address down.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum SlotRole {
    /// The copy of the stack protector's secret.
    Guard,
    /// An `alloca` that the stack protector watches.
    Buffer,
    Plain,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct StackSlot {
    pub(crate) size: u32,
    pub(crate) align: Align,
    pub(crate) role: SlotRole,
    /// The slot whose memory it uses: itself, unless that is shared.
    pub(crate) owner: SlotId,
    /// The `alloca` that it is for.
    pub(crate) source: Option<InstId>,
}

/// The bytes of a float or a vector that the code loads.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct PoolConstant {
    pub(crate) bytes: [u8; 32],
    /// A power of two, which is its alignment too.
    pub(crate) size: u8,
}

/// One value is used for all functions that a thread compiles, so that its lists are allocated
/// once.
#[derive(Default)]
pub(crate) struct Function {
    pub(crate) blocks: Vec<Block>,
    pub(crate) edges: Vec<Edge>,
    /// Positions in `edges`.
    pub(crate) predecessors: Vec<usize>,
    /// [`Reg::NONE`] where any bits will do.
    pub(crate) arguments: Vec<Reg>,
    pub(crate) insts: Vec<Inst>,
    pub(crate) values: Vec<ValueData>,
    /// Instructions that make a constant from no register.
    pub(crate) recipes: Vec<Inst>,
    pub(crate) constraints: Vec<Constraints>,
    pub(crate) pins: Vec<Pin>,
    pub(crate) switches: Vec<Switch>,
    pub(crate) slots: Vec<StackSlot>,
    pub(crate) pool: Vec<PoolConstant>,
    /// The blocks of other functions whose addresses it takes.
    pub(crate) foreign_blocks: Vec<Target>,
}

impl Function {
    pub(crate) fn clear(&mut self) {
        self.blocks.clear();
        self.edges.clear();
        self.predecessors.clear();
        self.arguments.clear();
        self.insts.clear();
        self.values.clear();
        self.recipes.clear();
        self.constraints.clear();
        self.pins.clear();
        self.switches.clear();
        self.slots.clear();
        self.pool.clear();
        self.foreign_blocks.clear();
    }

    #[inline]
    pub(crate) fn add_value(&mut self, kind: Kind, block: usize) -> Reg {
        self.values.push(ValueData {
            kind,
            block: block as u32,
            recipe: None,
        });
        Reg::virtual_at(self.values.len() - 1)
    }

    pub(crate) fn add_slot(&mut self, size: u32, align: Align) -> SlotId {
        let id = SlotId(self.slots.len() as u32);
        self.slots.push(StackSlot {
            size,
            align,
            role: SlotRole::Plain,
            owner: id,
            source: None,
        });
        id
    }

    #[inline]
    pub(crate) fn value(&self, value: Reg) -> &ValueData {
        &self.values[value.index()]
    }

    #[inline]
    pub(crate) fn kind(&self, value: Reg) -> Kind {
        self.value(value).kind
    }

    #[inline]
    pub(crate) fn recipe(&self, value: Reg) -> Option<&Inst> {
        Some(&self.recipes[self.value(value).recipe? as usize])
    }

    #[inline]
    pub(crate) fn is_constant(&self, value: Reg) -> bool {
        self.value(value).recipe.is_some()
    }

    #[inline]
    pub(crate) fn constraints_of(&self, inst: &Inst) -> Option<Constraints> {
        inst.has(Traits::CONSTRAINED)
            .then(|| self.constraints[inst.constraints as usize])
    }

    #[inline]
    pub(crate) fn pinned_inputs(&self, inst: &Inst) -> &[Pin] {
        self.constraints_of(inst)
            .map_or(&[], |constraints| &self.pins[constraints.inputs])
    }

    #[inline]
    pub(crate) fn pinned_outputs(&self, inst: &Inst) -> &[Pin] {
        self.constraints_of(inst)
            .map_or(&[], |constraints| &self.pins[constraints.outputs])
    }

    /// Calls `visit` on each virtual register that an instruction reads.
    #[inline]
    pub(crate) fn for_each_use(&self, inst: &Inst, mut visit: impl FnMut(Reg)) {
        for value in inst.uses {
            if value.is_virtual() {
                visit(value);
            }
        }
        for pin in self.pinned_inputs(inst) {
            visit(pin.value);
        }
    }

    #[inline]
    pub(crate) fn is_loop_header(&self, block: usize) -> bool {
        let blocks = self.blocks[block].innermost_loop;
        !blocks.is_empty() && blocks.start() == block
    }

    #[inline]
    pub(crate) fn is_phi_of(&self, block: usize, value: Reg) -> bool {
        self.blocks[block].phis.range().contains(&value.index())
    }

    /// What a value of the edge's target is at its source. Only a phi is anything but itself.
    #[inline]
    pub(crate) fn before_edge(&self, edge: &Edge, value: Reg) -> Reg {
        let phis = self.blocks[edge.to].phis;
        let position = value.index().wrapping_sub(phis.start());
        if position < phis.len() {
            self.arguments[edge.arguments.start() + position]
        } else {
            value
        }
    }

    /// The positions of the edges into a block.
    #[inline]
    pub(crate) fn edges_into(&self, block: usize) -> &[usize] {
        &self.predecessors[self.blocks[block].predecessors]
    }

    pub(crate) fn is_landing_pad(&self, block: usize) -> bool {
        let first = self.edges_into(block).first();
        first.is_some_and(|&edge| self.edges[edge].unwinds)
    }
}
