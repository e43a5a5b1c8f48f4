//! Looking at a function, and the handles of its values and blocks.

use std::hash::{BuildHasher, RandomState};

use planish_fold::float::Float;
use planish_ir::{self as inner, BlockId, Body, Code, FunctionRef, GlobalId, InstId};

use super::{Flags, FloatPredicate, IntPredicate, Linkage, Opcode, Signature, Type, text};

/// An instruction, a parameter or a constant. Equal constants are equal values.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Value {
    id: inner::Value,
    owner: u64,
}

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Block {
    id: BlockId,
    owner: u64,
}

pub(super) enum Contents<'m> {
    Shared(Option<&'m Body>),
    Open(Box<inner::Editor<'m>>),
}

/// A function of a module. A declaration has no blocks.
///
/// Lists are copies, so that they can be walked while an [`super::Editor`] changes the function.
pub struct Function<'m> {
    pub(super) module: &'m inner::Module,
    id: GlobalId,
    pub(super) contents: Contents<'m>,
    /// A random number that marks the handles that this gave.
    mark: u64,
}

/// Handles.
impl<'m> Function<'m> {
    pub(super) fn new(
        module: &'m inner::Module,
        id: GlobalId,
        contents: Contents<'m>,
    ) -> Function<'m> {
        Function {
            module,
            id,
            contents,
            mark: RandomState::new().hash_one(()),
        }
    }

    fn body(&self) -> Option<&Body> {
        match &self.contents {
            Contents::Shared(body) => *body,
            Contents::Open(editor) => Some(editor),
        }
    }

    pub(super) fn code(&self) -> FunctionRef<'_> {
        FunctionRef {
            module: self.module,
            id: self.id,
            body: self.body().expect("a value of this function"),
        }
    }

    pub(super) fn value(&self, id: impl Into<inner::Value>) -> Value {
        Value {
            id: id.into(),
            owner: self.mark,
        }
    }

    pub(super) fn block(&self, id: BlockId) -> Block {
        Block {
            id,
            owner: self.mark,
        }
    }

    pub(super) fn operand(&self, value: Value) -> inner::Value {
        assert!(
            value.owner == self.mark,
            "the value belongs to another Function or Editor"
        );
        assert!(!self.is_erased(value), "the instruction was erased");
        value.id
    }

    pub(super) fn block_id(&self, block: Block) -> BlockId {
        assert!(
            block.owner == self.mark,
            "the block belongs to another Function or Editor"
        );
        block.id
    }

    pub(super) fn inst(&self, value: Value) -> Option<InstId> {
        self.code().as_inst(self.operand(value))
    }

    fn op(&self, value: Value) -> Option<inner::Op> {
        Some(self.code().op(self.inst(value)?))
    }

    /// Whether the value is an instruction that an [`super::Editor`] has erased or replaced.
    pub fn is_erased(&self, value: Value) -> bool {
        let code = self.code();
        value.owner == self.mark
            && code
                .as_inst(value.id)
                .is_some_and(|inst| !code.is_placed(inst))
    }
}

/// The function as a whole.
impl Function<'_> {
    /// The name, without its `@`.
    pub fn name(&self) -> String {
        text(self.module.global_name(self.id))
    }

    /// What the function takes and gives.
    pub fn signature(&self) -> Signature {
        let global = self.module.global(self.id);
        Signature::lift(
            self.module,
            global.value_type,
            global.as_function().expect("a function").convention,
        )
    }

    /// Who can see the function.
    pub fn linkage(&self) -> Linkage {
        self.module.global(self.id).linkage
    }

    /// Whether the function is defined elsewhere.
    pub fn is_declaration(&self) -> bool {
        self.body().is_none()
    }

    /// The parameters. A declaration has none: see [`Function::signature`].
    pub fn params(&self) -> Vec<Value> {
        self.body()
            .into_iter()
            .flat_map(Body::params)
            .map(|param| self.value(param))
            .collect()
    }

    /// The blocks in their order. The function starts at the first.
    pub fn blocks(&self) -> Vec<Block> {
        self.body()
            .into_iter()
            .flat_map(Body::blocks)
            .map(|block| self.block(block))
            .collect()
    }

    /// The instructions of all blocks, in their order.
    pub fn all_instructions(&self) -> Vec<Value> {
        self.blocks()
            .into_iter()
            .flat_map(|block| self.instructions(block))
            .collect()
    }
}

/// Blocks.
impl Function<'_> {
    /// The label of a block; empty if it has only a number.
    pub fn block_name(&self, block: Block) -> String {
        text(
            self.code()
                .name_text(self.code().block(self.block_id(block)).name),
        )
    }

    /// The instructions of a block, in their order.
    pub fn instructions(&self, block: Block) -> Vec<Value> {
        self.code()
            .insts(self.block_id(block))
            .map(|inst| self.value(inst))
            .collect()
    }

    /// The instruction that ends a block, unless that is still to be built.
    pub fn terminator(&self, block: Block) -> Option<Value> {
        let code = self.code();
        let last = code.last_inst(self.block_id(block))?;
        code.opcode(last).is_terminator().then(|| self.value(last))
    }

    /// Where each edge out of a block leads, in the order in which its terminator names them.
    pub fn successors(&self, block: Block) -> Vec<Block> {
        match self.terminator(block) {
            Some(_) => self
                .code()
                .successors(block.id)
                .map(|next| self.block(next))
                .collect(),
            None => Vec::new(),
        }
    }
}

/// Values.
impl Function<'_> {
    /// The type of a value.
    pub fn type_of(&self, value: Value) -> Type {
        Type::lift(self.module, self.code().ty(self.operand(value)))
    }

    /// The name of an instruction, a parameter or a global, without its `%` or `@`; otherwise
    /// empty.
    pub fn name_of(&self, value: Value) -> String {
        match self.operand(value).kind() {
            inner::ValueKind::Local(inst) => text(self.code().inst_name(inst)),
            inner::ValueKind::Global(global) => text(self.module.global_name(global)),
            _ => String::new(),
        }
    }

    /// Whether the value is a constant, which the address of a global is too.
    pub fn is_constant(&self, value: Value) -> bool {
        self.operand(value).is_constant()
    }

    /// The signed value of a constant integer of at most 128 bits, or of a vector whose lanes all
    /// have it.
    pub fn as_int(&self, value: Value) -> Option<i128> {
        self.module
            .as_splat_int(self.operand(value))
            .map(inner::Int::signed)
    }

    /// The nearest `f64` to a floating-point constant, or to the lanes of a vector if they are the
    /// same.
    pub fn as_float(&self, value: Value) -> Option<f64> {
        let value = self.operand(value);
        let kind = self
            .module
            .scalar_type(self.code().ty(value))
            .float_kind()?;
        Some(
            Float {
                kind,
                bits: self.module.as_float(self.module.unsplat(value))?,
            }
            .to_f64(),
        )
    }

    /// What an instruction does; `None` for a parameter or a constant.
    pub fn opcode(&self, value: Value) -> Option<Opcode> {
        Some(self.op(value)?.opcode)
    }

    /// The block that an instruction is in.
    pub fn block_of(&self, value: Value) -> Option<Block> {
        Some(self.block(self.code().block_of(self.inst(value)?)))
    }

    /// The operands of an instruction that are not blocks, in the order of the text. A callee is
    /// first.
    pub fn operands(&self, value: Value) -> Vec<Value> {
        let code = self.code();
        let operands = self.inst(value).map_or(&[][..], |inst| code.operands(inst));
        operands
            .iter()
            .filter(|operand| operand.as_block().is_none())
            .map(|&operand| self.value(operand))
            .collect()
    }

    /// The values of a phi, each with the block that it comes from.
    pub fn incoming(&self, phi: Value) -> Vec<(Value, Block)> {
        let code = self.code();
        let pairs = code
            .defined_by(self.operand(phi), Opcode::Phi)
            .map(|phi| code.incoming(phi).iter());
        pairs
            .into_iter()
            .flatten()
            .map(|(value, block)| (self.value(value), self.block(block)))
            .collect()
    }

    /// The name of the function that an instruction calls directly.
    pub fn callee(&self, call: Value) -> Option<String> {
        Some(text(
            self.module
                .global_name(self.code().callee(self.inst(call)?)?.0),
        ))
    }

    /// The promises of an instruction, such as `nsw`.
    pub fn flags(&self, value: Value) -> Flags {
        self.op(value).map_or(Flags::NONE, |op| op.flags)
    }

    /// The condition of an `icmp`.
    pub fn int_predicate(&self, value: Value) -> Option<IntPredicate> {
        self.op(value)
            .filter(|op| op.opcode == Opcode::ICmp)
            .map(inner::Op::int_predicate)
    }

    /// The condition of an `fcmp`.
    pub fn float_predicate(&self, value: Value) -> Option<FloatPredicate> {
        self.op(value)
            .filter(|op| op.opcode == Opcode::FCmp)
            .map(inner::Op::float_predicate)
    }

    /// The type that an `alloca` holds or a `getelementptr` indexes.
    pub fn source_type(&self, value: Value) -> Option<Type> {
        let op = self
            .op(value)
            .filter(|op| matches!(op.opcode, Opcode::Alloca | Opcode::Gep))?;
        Some(Type::lift(self.module, op.source_type()))
    }

    /// The alignment in bytes of an `alloca`, or of an instruction that takes an address.
    pub fn alignment(&self, value: Value) -> Option<u64> {
        use Opcode::*;
        let op = self
            .op(value)
            .filter(|op| matches!(op.opcode, Alloca | Load | Store | CmpXchg | AtomicRmw))?;
        Some(op.align().bytes())
    }

    /// Whether the value is a load or a store that is neither volatile nor atomic.
    pub fn is_simple_access(&self, value: Value) -> bool {
        self.op(value)
            .is_some_and(|op| matches!(op.opcode, Opcode::Load | Opcode::Store) && op.is_simple())
    }

    /// Whether an instruction must stay even if nothing uses its result.
    pub fn has_effects(&self, value: Value) -> bool {
        self.inst(value)
            .is_some_and(|inst| !self.code().is_removable(inst))
    }
}
