//! Changing a function: where new instructions go, and all edits but the making of instructions.

use std::ops::Deref;

use planish_ir::{
    self as inner, Body, Code, Crash, EditorMemory, InstId, Name, Notes, Op, Position, typing,
};

use super::constant::find_global;
use super::function::Contents;
use super::{Block, Checked, Constant, Flags, Function, Opcode, Signature, Type, Value};
use crate::Error;

/// A function that is being built or changed. It has the methods of [`Function`] too.
///
/// New instructions go to its position, which at first is the start of the function. Before an
/// instruction, they get that one's place in the source. When the editor closes, every block must
/// end in a terminator. Each edit takes time in proportion to the operands and uses that it
/// touches.
pub struct Editor<'m> {
    function: Function<'m>,
    pub(super) position: Position,
}

impl<'m> Deref for Editor<'m> {
    type Target = Function<'m>;

    fn deref(&self) -> &Function<'m> {
        &self.function
    }
}

impl<'m> Editor<'m> {
    /// Lends an editor to `work`. Whatever that does, each block has a terminator afterwards.
    ///
    /// A panic in `work` is an error of the user's, as from a handle that belongs to another
    /// editor.
    pub(crate) fn lend<Out>(
        editor: &mut inner::Editor<'m>,
        work: impl FnOnce(&mut Editor) -> Result<Out, Error>,
    ) -> Result<Out, Error> {
        let (module, id, position) = (editor.module, editor.id, editor.start(editor.entry()));
        let blank = inner::Editor::open(module, id, Body::default(), EditorMemory::default());
        let contents = Contents::Open(Box::new(std::mem::replace(editor, blank)));
        let mut lent = Editor {
            function: Function::new(module, id, contents),
            position,
        };
        let mut outcome = Crash::catch(|| work(&mut lent))
            .unwrap_or_else(|crash| Err(lent.error(format!("a panic: {}", crash.message))));
        for block in lent.blocks() {
            if lent.terminator(block).is_none() {
                let cause = format!(
                    "the block '{}' does not end in a terminator",
                    lent.block_name(block)
                );
                outcome = outcome.and(Err(lent.error(cause)));
                let end = Position::End(lent.block_id(block));
                lent.edit().insert(
                    end,
                    Op::new(Opcode::Unreachable, inner::Type::VOID),
                    &[],
                    Notes::default(),
                );
            }
        }
        std::mem::swap(editor, lent.edit());
        outcome
    }

    pub(super) fn inner(&self) -> &inner::Editor<'m> {
        let Contents::Open(editor) = &self.function.contents else {
            unreachable!("an editor is open")
        };
        editor
    }

    pub(super) fn edit(&mut self) -> &mut inner::Editor<'m> {
        let Contents::Open(editor) = &mut self.function.contents else {
            unreachable!("an editor is open")
        };
        editor
    }

    pub(super) fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(format!("in '@{}': {cause}", self.name().escape_debug()))
    }

    pub(super) fn located<Out>(&self, outcome: Checked<Out>) -> Result<Out, Error> {
        outcome.map_err(|cause| self.error(cause))
    }

    pub(super) fn require(&self, holds: bool, cause: &str) -> Result<(), Error> {
        if holds {
            Ok(())
        } else {
            Err(self.error(cause))
        }
    }

    fn instruction(&self, value: Value) -> Result<InstId, Error> {
        self.inst(value)
            .ok_or_else(|| self.error("the value is no instruction"))
    }

    fn new_name(&mut self, name: &str) -> Name {
        self.edit().new_name(name.replace('\0', "_").as_bytes())
    }
}

/// Blocks and the position.
impl Editor<'_> {
    /// A new, empty block after all others. A name that is taken gets a number.
    pub fn add_block(&mut self, name: &str) -> Block {
        let (name, last) = (self.new_name(name), self.inner().last_block());
        let block = self.edit().add_block(last, name);
        self.block(block)
    }

    /// Moves an instruction and all that follow it to a new block, and branches there.
    pub fn split_block(&mut self, first: Value, name: &str) -> Result<Block, Error> {
        let first = self.instruction(first)?;
        let (opcode, block) = (
            self.inner().opcode(first),
            self.block(self.inner().block_of(first)),
        );
        self.require(
            opcode != Opcode::Phi && !opcode.is_pad(),
            "a phi or a pad cannot leave its block",
        )?;
        self.require(
            self.terminator(block).is_some(),
            "only a block with a terminator can be split",
        )?;
        let name = self.new_name(name);
        let lower = self.edit().split_block(first, name);
        Ok(self.block(lower))
    }

    /// The source of each edge into a block.
    pub fn predecessors(&self, block: Block) -> Vec<Block> {
        self.inner()
            .predecessors(self.block_id(block))
            .map(|source| self.block(source))
            .collect()
    }

    /// The block that new instructions go to.
    pub fn current_block(&self) -> Block {
        self.block(match self.position {
            Position::Before(inst) => self.inner().block_of(inst),
            Position::End(block) => block,
        })
    }

    /// Makes new instructions go to the end of a block.
    pub fn position_at_end(&mut self, block: Block) {
        self.position = Position::End(self.block_id(block));
    }

    /// Makes new instructions go before this one.
    pub fn position_before(&mut self, inst: Value) -> Result<(), Error> {
        self.position = Position::Before(self.instruction(inst)?);
        Ok(())
    }
}

/// Constants and globals.
impl Editor<'_> {
    /// A constant, such as `f.constant(&Type::I32, 7)`.
    pub fn constant(&self, ty: &Type, constant: impl Into<Constant>) -> Result<Value, Error> {
        let lowered = ty
            .lower(self.module)
            .and_then(|ty| constant.into().lower(self.module, ty));
        Ok(self.value(self.located(lowered)?))
    }

    /// The address of a variable or a function. In a pass, ask for one that the pass itself
    /// declares with [`Editor::declare`] each time, since functions are worked on in any order.
    pub fn global(&self, name: &str) -> Result<Value, Error> {
        Ok(self.value(self.located(find_global(self.module, name))?))
    }

    /// The function of this name, which is declared if the module has none. As with
    /// [`crate::Module::declare`], the name of an intrinsic is completed.
    pub fn declare(&self, name: &str, signature: &Signature) -> Result<Value, Error> {
        Ok(self.value(self.located(super::globals::declare(self.module, name, signature))?))
    }
}

/// Changing instructions.
impl Editor<'_> {
    /// The instructions that use an instruction or a parameter, once for each use.
    pub fn users(&self, value: Value) -> Vec<Value> {
        let users = self
            .operand(value)
            .as_local()
            .map(|inst| self.inner().users(inst));
        users
            .into_iter()
            .flatten()
            .map(|user| self.value(user))
            .collect()
    }

    /// Gives all uses of an instruction to a value of the same type, and erases the instruction.
    pub fn replace(&mut self, inst: Value, value: Value) -> Result<(), Error> {
        let (old, new) = (self.instruction(inst)?, self.operand(value));
        self.require(inst != value, "an instruction cannot replace itself")?;
        self.require_same_type(old.into(), new)?;
        self.edit().pass_name(old, new);
        self.edit().replace_uses(old, new);
        self.erase(inst)
    }

    /// Erases an instruction that nothing uses. The phis behind a terminator keep their entries:
    /// see [`Editor::remove_incoming`].
    pub fn erase(&mut self, inst: Value) -> Result<(), Error> {
        let inst = self.instruction(inst)?;
        self.require(
            self.inner().use_count(inst) == 0,
            "an instruction that is used cannot be erased",
        )?;
        if self.position == Position::Before(inst) {
            self.position = self.inner().after(inst);
        }
        self.edit().erase(inst);
        Ok(())
    }

    fn require_same_type(&self, old: inner::Value, new: inner::Value) -> Result<(), Error> {
        let types = [old, new].map(|value| self.inner().ty(value));
        if types[0] == types[1] {
            return Ok(());
        }
        let [old, new] = types.map(|ty| planish_text::Printer::type_text(self.module, ty));
        Err(self.error(format!(
            "a value of the type '{new}' cannot stand for one of the type '{old}'"
        )))
    }

    /// Replaces one of the [`Function::operands`] by a value of the same type.
    pub fn set_operand(&mut self, inst: Value, index: usize, value: Value) -> Result<(), Error> {
        let (inst, new) = (self.instruction(inst)?, self.operand(value));
        let operands = self.inner().operands(inst).iter().enumerate();
        let found = operands
            .filter(|(_, operand)| operand.as_block().is_none())
            .nth(index);
        let (index, &old) =
            found.ok_or_else(|| self.error(format!("the instruction has no operand {index}")))?;
        self.require_same_type(old, new)?;
        self.edit().replace_operand(inst, index, new);
        Ok(())
    }

    /// Gives a phi its value for one edge from a block.
    pub fn add_incoming(&mut self, phi: Value, value: Value, from: Block) -> Result<(), Error> {
        self.require(
            self.opcode(phi) == Some(Opcode::Phi),
            "only a phi has incoming values",
        )?;
        let (phi, value, from) = (
            self.instruction(phi)?,
            self.operand(value),
            self.block_id(from),
        );
        self.require_same_type(phi.into(), value)?;
        self.edit().add_incoming(phi, value, from);
        Ok(())
    }

    /// Removes what the phis of `block` have for one edge from `from`.
    pub fn remove_incoming(&mut self, block: Block, from: Block) {
        let (block, from) = (self.block_id(block), self.block_id(from));
        self.edit().remove_incoming(block, from);
    }

    /// Replaces the promises of an instruction, such as `nsw`.
    pub fn set_flags(&mut self, inst: Value, flags: Flags) -> Result<(), Error> {
        let inst = self.instruction(inst)?;
        let op = self.inner().op(inst);
        let takes_fast_math =
            op.opcode == Opcode::FCmp || typing::takes_fast_math(self.module, op.ty);
        let allowed = op.opcode.allowed_flags() - Flags::FAST.when(!takes_fast_math);
        self.require(
            allowed.contains(flags),
            &format!("this '{}' cannot have these flags", op.opcode.name()),
        )?;
        self.edit().set_flags(
            inst,
            flags | Flags::NUSW.when(flags.contains(Flags::INBOUNDS)),
        );
        Ok(())
    }

    /// Replaces the [`Function::alignment`] of an instruction.
    pub fn set_alignment(&mut self, inst: Value, bytes: u64) -> Result<(), Error> {
        self.require(
            self.alignment(inst).is_some(),
            "the instruction has no alignment",
        )?;
        let align = inner::Align::new(bytes)
            .ok_or_else(|| self.error(format!("{bytes} is no alignment")))?;
        let inst = self.instruction(inst)?;
        let op = self.inner().op(inst).with_align(align);
        self.edit().replace_op(inst, op);
        Ok(())
    }

    /// Names an instruction or a parameter. A name that is taken gets a number.
    pub fn set_name(&mut self, value: Value, name: &str) -> Result<(), Error> {
        let local = self
            .operand(value)
            .as_local()
            .filter(|&inst| self.inner().op(inst).ty != inner::Type::VOID);
        let local =
            local.ok_or_else(|| self.error("only a result or a parameter can have a name"))?;
        self.edit().notes_mut(local).name = self.new_name(name);
        Ok(())
    }
}
