//! One machine instruction.

use planish_ir::{GlobalId, InstId};

use super::{Reg, SlotId};

bitflags::bitflags! {
    /// What passes must know of an instruction, whatever its target.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
    pub(crate) struct Traits: u32 {
        /// It overwrites its first operand. If the result gets another register, a copy is made
        /// there first, so that register must not be one of the other operands.
        const TIED = 1;
        /// It has a form that is not tied, which is as quick.
        const HAS_UNTIED_FORM = 1 << 1;
        /// It can overwrite any one of its operands.
        const TIED_TO_ANY = 1 << 2;
        /// It writes its result, or what it clobbers, before it has read all operands.
        const WRITES_EARLY = 1 << 3;
        /// The first two operands may change places, if `SWAPPED` is toggled.
        const SWAPPABLE = 1 << 4;
        const SWAPPED = 1 << 5;
        /// The second operand is in memory.
        const MEMORY = 1 << 6;
        /// A second operand in memory must be aligned to its size.
        const ALIGNED_MEMORY = 1 << 7;
        const IMMEDIATE = 1 << 8;
        const READS_FLAGS = 1 << 9;
        const WRITES_FLAGS = 1 << 10;
        /// It stays even if its result is not used, and no load moves across it.
        const EFFECT = 1 << 11;
        /// It only loads, so a user could have its address instead. The immediate is the logarithm
        /// of the alignment.
        const PLAIN_LOAD = 1 << 12;
        /// It has [`super::Constraints`].
        const CONSTRAINED = 1 << 13;
        const CALL = 1 << 14;
        /// A call whose exceptions take the block's second edge.
        const INVOKE = 1 << 15;
        const ATOMIC = 1 << 16;
        /// Nothing is left of it.
        const ERASED = 1 << 17;
        /// The flags hold something after it. This is known only while instructions are combined.
        const KEEPS_FLAGS = 1 << 18;
    }
}

/// The part of an address that is known only when the frame is laid out, or the program is linked.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Anchor {
    None,
    Slot(SlotId),
    /// The first argument that the function got on the stack.
    Incoming,
    /// The lowest byte of the stack that is not for the arguments of calls.
    AboveOutgoing,
    Global(GlobalId),
    /// Where the dynamic linker puts the address of the global.
    TableEntry(GlobalId),
    /// How far a thread-local variable is from the thread pointer.
    ThreadOffset(GlobalId),
    /// Where the dynamic linker puts that distance.
    ThreadOffsetEntry(GlobalId),
    /// An entry of [`super::Function::pool`].
    Constant(u32),
    /// The block of this function that has this [`planish_ir::Block::address`].
    Block(u32),
    /// An entry of [`super::Function::foreign_blocks`].
    ForeignBlock(u32),
}

impl Anchor {
    /// Whether it is in the frame, so that it takes the place of the base register.
    pub(crate) fn is_on_stack(self) -> bool {
        matches!(
            self,
            Anchor::Slot(_) | Anchor::Incoming | Anchor::AboveOutgoing
        )
    }
}

/// `anchor + base + (index << shift) + offset`, in a segment.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Address {
    pub(crate) anchor: Anchor,
    pub(crate) base: Reg,
    pub(crate) index: Reg,
    pub(crate) offset: i32,
    pub(crate) shift: u8,
    /// Zero, or a number of the target's.
    pub(crate) segment: u8,
}

impl Address {
    pub(crate) const ZERO: Address = Address::at(Anchor::None);

    pub(crate) const fn at(anchor: Anchor) -> Address {
        Address {
            anchor,
            base: Reg::NONE,
            index: Reg::NONE,
            offset: 0,
            shift: 0,
            segment: 0,
        }
    }

    #[inline]
    pub(crate) const fn based_on(base: Reg) -> Address {
        Address {
            base,
            ..Address::ZERO
        }
    }

    /// Offsets are kept well within 32 bits, so that the size of a value can be added.
    #[inline]
    pub(crate) fn plus(self, bytes: i32) -> Address {
        Address {
            offset: self.offset + bytes,
            ..self
        }
    }

    #[inline]
    pub(crate) fn has_registers(&self) -> bool {
        self.base.is_some() || self.index.is_some()
    }
}

/// The positions in [`Inst::uses`].
pub(crate) const FIRST: usize = 0;
/// With [`Traits::MEMORY`], the base of the address.
pub(crate) const SECOND: usize = 1;
pub(crate) const INDEX: usize = 2;
pub(crate) const THIRD: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Inst {
    pub(crate) opcode: u16,
    /// The bytes of the registers that it works on.
    pub(crate) size: u8,
    /// How many bytes it reads if its second operand is in memory. Zero if that cannot be.
    pub(crate) memory_size: u8,
    pub(crate) traits: Traits,
    pub(crate) result: Reg,
    pub(crate) uses: [Reg; 4],
    anchor: Anchor,
    offset: i32,
    shift: u8,
    segment: u8,
    /// For instructions that test the flags.
    pub(crate) condition: u8,
    pub(crate) immediate: i32,
    /// With [`Traits::CONSTRAINED`], its entry in [`super::Function::constraints`].
    pub(crate) constraints: u32,
    /// What it was selected for.
    pub(crate) source: InstId,
}

const _: () = assert!(size_of::<Inst>() <= 60);

impl Inst {
    #[inline]
    pub(crate) fn new(opcode: u16, size: u8, traits: Traits) -> Inst {
        Inst {
            opcode,
            size,
            memory_size: 0,
            traits,
            result: Reg::NONE,
            uses: [Reg::NONE; 4],
            anchor: Anchor::None,
            offset: 0,
            shift: 0,
            segment: 0,
            condition: 0,
            immediate: 0,
            constraints: 0,
            source: InstId::from_u32(0),
        }
    }

    /// Whether it has any of these traits.
    #[inline]
    pub(crate) fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    /// Whether the flags hold something before it.
    #[inline]
    pub(crate) fn needs_flags(&self, are_needed_after: bool) -> bool {
        self.has(Traits::READS_FLAGS) || (are_needed_after && !self.has(Traits::WRITES_FLAGS))
    }

    #[inline]
    pub(crate) fn with(mut self, traits: Traits) -> Inst {
        self.traits |= traits;
        self
    }

    #[inline]
    pub(crate) fn to(self, result: Reg) -> Inst {
        Inst { result, ..self }
    }

    #[inline]
    pub(crate) fn first(mut self, operand: Reg) -> Inst {
        self.uses[FIRST] = operand;
        self
    }

    #[inline]
    pub(crate) fn second(mut self, operand: Reg) -> Inst {
        self.uses[SECOND] = operand;
        self
    }

    #[inline]
    pub(crate) fn third(mut self, operand: Reg) -> Inst {
        self.uses[THIRD] = operand;
        self
    }

    #[inline]
    pub(crate) fn immediate(self, immediate: i32) -> Inst {
        Inst { immediate, ..self }.with(Traits::IMMEDIATE)
    }

    /// For the one instruction that takes 64 bits. It has no address, so they share its room.
    #[inline]
    pub(crate) fn long_immediate(self, bits: i64) -> Inst {
        let offset = (bits >> 32) as i32;
        Inst { offset, ..self }.immediate(bits as i32)
    }

    #[inline]
    pub(crate) fn long_immediate_value(&self) -> i64 {
        i64::from(self.offset) << 32 | i64::from(self.immediate as u32)
    }

    /// With its second operand at this address.
    #[inline]
    pub(crate) fn memory(mut self, address: Address) -> Inst {
        self.uses[SECOND] = address.base;
        self.uses[INDEX] = address.index;
        self.anchor = address.anchor;
        self.offset = address.offset;
        self.shift = address.shift;
        self.segment = address.segment;
        self.traits -= Traits::HAS_UNTIED_FORM;
        self.with(Traits::MEMORY)
    }

    #[inline]
    pub(crate) fn anchor(&self) -> Anchor {
        self.anchor
    }

    /// Meaningful with [`Traits::MEMORY`].
    #[inline]
    pub(crate) fn address(&self) -> Address {
        Address {
            anchor: self.anchor,
            base: self.uses[SECOND],
            index: self.uses[INDEX],
            offset: self.offset,
            shift: self.shift,
            segment: self.segment,
        }
    }

    #[inline]
    pub(crate) fn swap_operands(&mut self) {
        self.uses.swap(FIRST, SECOND);
        self.traits.toggle(Traits::SWAPPED);
    }

    /// Whether the first two operands are virtual registers that may change places.
    #[inline]
    pub(crate) fn can_swap(&self) -> bool {
        self.has(Traits::SWAPPABLE)
            && !self.has(Traits::MEMORY)
            && self.uses[FIRST].is_virtual()
            && self.uses[SECOND].is_virtual()
    }

    /// Whether its second operand could be read from memory that has this size and alignment.
    #[inline]
    pub(crate) fn can_read(&self, bytes: u8, align_log2: i32) -> bool {
        let is_aligned = !self.has(Traits::ALIGNED_MEMORY) || align_log2 >= 4;
        !self.has(Traits::MEMORY) && (1..=bytes).contains(&self.memory_size) && is_aligned
    }

    /// Whether its second operand could be what this load loads.
    #[inline]
    pub(crate) fn can_absorb(&self, load: &Inst) -> bool {
        load.has(Traits::PLAIN_LOAD) && self.can_read(load.memory_size, load.immediate)
    }
}
