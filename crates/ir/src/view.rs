//! Instructions with their operands named.

use crate::{BlockId, FloatPredicate, IntPredicate, Opcode, Type, Value};

/// What [`crate::Code::view`] gives. Flags, alignments and orderings are in the [`crate::Op`].
#[derive(Clone, Copy, Debug)]
pub enum View<'a> {
    Binary {
        opcode: Opcode,
        lhs: Value,
        rhs: Value,
    },
    Cast {
        opcode: Opcode,
        value: Value,
    },
    FNeg(Value),
    Freeze(Value),
    ICmp {
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    },
    FCmp {
        predicate: FloatPredicate,
        lhs: Value,
        rhs: Value,
    },
    Select {
        condition: Value,
        if_true: Value,
        if_false: Value,
    },
    Gep {
        source: Type,
        base: Value,
        indices: &'a [Value],
    },
    ExtractElement {
        vector: Value,
        index: Value,
    },
    InsertElement {
        vector: Value,
        element: Value,
        index: Value,
    },
    Shuffle {
        first: Value,
        second: Value,
        mask: Value,
    },
    ExtractValue {
        aggregate: Value,
        indices: &'a [Value],
    },
    InsertValue {
        aggregate: Value,
        member: Value,
        indices: &'a [Value],
    },
    Phi(Pairs<'a>),
    Alloca {
        allocated: Type,
        count: Value,
    },
    Load {
        address: Value,
    },
    Store {
        value: Value,
        address: Value,
    },
    CmpXchg {
        address: Value,
        expected: Value,
        new: Value,
    },
    AtomicRmw {
        address: Value,
        value: Value,
    },
    /// A call, an invoke or a callbr.
    Call {
        callee: Value,
        args: &'a [Value],
    },
    Ret(Option<Value>),
    Br(BlockId),
    CondBr {
        condition: Value,
        if_true: BlockId,
        if_false: BlockId,
    },
    Switch {
        value: Value,
        default: BlockId,
        cases: Pairs<'a>,
    },
    /// Any other instruction, a parameter or a constant.
    Other,
}

/// The incoming values of a phi, or the cases of a switch.
#[derive(Clone, Copy, Debug)]
pub struct Pairs<'a>(pub(crate) &'a [[Value; 2]]);

impl<'a> Pairs<'a> {
    #[inline]
    pub(crate) fn new(operands: &'a [Value]) -> Pairs<'a> {
        Pairs(operands.as_chunks().0)
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.len()
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn get(self, index: usize) -> (Value, BlockId) {
        (self.0[index][0], self.0[index][1].block())
    }

    #[inline]
    pub fn iter(
        self,
    ) -> impl ExactSizeIterator<Item = (Value, BlockId)> + DoubleEndedIterator + Clone + 'a {
        self.0.iter().map(|pair| (pair[0], pair[1].block()))
    }

    #[inline]
    pub fn values(self) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + Clone + 'a {
        self.0.iter().map(|pair| pair[0])
    }

    #[inline]
    pub fn blocks(
        self,
    ) -> impl ExactSizeIterator<Item = BlockId> + DoubleEndedIterator + Clone + 'a {
        self.0.iter().map(|pair| pair[1].block())
    }

    /// The first value that is paired with `block`.
    #[inline]
    pub fn value_for(self, block: BlockId) -> Option<Value> {
        self.0
            .iter()
            .find(|pair| pair[1] == block.into())
            .map(|pair| pair[0])
    }

    /// The first block that is paired with `value`.
    pub fn block_for(self, value: Value) -> Option<BlockId> {
        self.0
            .iter()
            .find(|pair| pair[0] == value)
            .map(|pair| pair[1].block())
    }
}

impl Value {
    /// # Panics
    /// If the operand is not a block.
    #[inline]
    pub fn block(self) -> BlockId {
        self.as_block().expect("a block operand")
    }
}
