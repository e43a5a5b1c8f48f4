//! One walk over a body: the shape of its blocks, and each instruction with its operands.
//!
//! The body is compact, so within a block an earlier instruction has a lower id.

mod attachments;
mod calls;
mod debug_info;
mod edges;
mod exceptions;
mod instructions;
mod intrinsics;
mod target_intrinsics;
mod tokens;

use std::cell::OnceCell;

use planish_ir::{
    Attachments, Attr, BlockId, Code, Dominators, Fault, FunctionRef, HashMap, InstId, Module,
    Opcode, Type, Value,
};

use crate::constants::Usage;
use crate::metadata::tbaa;
use crate::{Check, Context, Invalid};

/// What a thread keeps from one function to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    edges: edges::Edges,
    /// Those of the operands of the current instruction.
    types: Vec<Type>,
    tbaa: tbaa::TbaaTypes,
    passed_nodes: attachments::PassedNodes,
    /// The variable of each parameter, as far as debug records have named them.
    arguments: Vec<planish_ir::Md>,
    /// The intrinsics without an id that have passed, and whether their signatures are known.
    listed_intrinsics: HashMap<planish_ir::GlobalId, bool>,
}

/// Which of the rules that span several instructions apply to the function.
#[derive(Default)]
struct Features {
    exceptions: bool,
    tokens: bool,
    swifterror: bool,
}

struct Walk<'a> {
    context: &'a Context<'a>,
    module: &'a Module,
    f: FunctionRef<'a>,
    scratch: &'a mut Scratch,
    dominators: OnceCell<Dominators>,
    /// For each invoke whose result is used, whether its normal block has no other way in.
    sole_entries: HashMap<InstId, bool>,
    features: Features,
}

/// A fault, and the instruction that has it.
type Located<T = ()> = Result<T, (InstId, Fault)>;

pub(crate) fn check(
    context: &Context,
    scratch: &mut Scratch,
    f: FunctionRef,
) -> Option<Box<Invalid>> {
    let locate = |(inst, fault): (InstId, Fault)| Invalid {
        global: Some(f.id),
        inst: Some(inst),
        ..Invalid::at(f.notes(inst).origin.or(f.module.global(f.id).origin), fault)
    };
    if let Err(fault) = shape(f) {
        return Some(Box::new(Invalid::in_global(f.module, f.id, fault)));
    }
    scratch.edges.forget();
    let mut walk = Walk {
        context,
        module: f.module,
        f,
        scratch,
        dominators: OnceCell::new(),
        sole_entries: HashMap::default(),
        features: Features::default(),
    };
    match walk.code() {
        Ok(()) => walk
            .debug_info()
            .err()
            .map(|fault| Box::new(locate(fault).of_debug_info())),
        Err(fault) => Some(Box::new(locate(fault))),
    }
}

/// What all other checks take for granted.
fn shape(f: FunctionRef) -> Check {
    let ty = f.module.global(f.id).value_type;
    let params = || f.params().map(|param| f.op(param).ty);
    ensure!(
        ty.is_function() && params().eq(f.module.signature(ty).params.iter().copied()),
        "the parameters of the body do not fit the function's type"
    );
    ensure!(f.block_count() > 0, "a body needs at least one block");
    for block in f.blocks() {
        ensure!(
            f.last_inst(block)
                .is_some_and(|last| f.opcode(last).is_terminator()),
            "each block must end in a terminator"
        );
    }
    ensure!(
        f.block(f.entry()).address.is_none(),
        "the address of the entry block cannot be taken"
    );
    let uses_params = || {
        f.all_operands()
            .iter()
            .any(|&operand| f.param_index(operand).is_some())
    };
    ensure!(
        !f.attrs().has(Attr::Naked) || !uses_params(),
        "a 'naked' function cannot use its parameters"
    );
    Ok(())
}

impl Walk<'_> {
    fn code(&mut self) -> Located {
        let (f, module) = (self.f, self.module);
        let params = module.param_sets(f.header().attributes.params);
        self.features.swifterror = params
            .iter()
            .any(|&set| module.attrs(set).has(Attr::SwiftError));
        let mut types = std::mem::take(&mut self.scratch.types);
        for inst in f.all_insts() {
            self.instruction(inst, &mut types)
                .map_err(|fault| (inst, fault))?;
        }
        self.scratch.types = types;
        if self.features.exceptions {
            self.exceptions()?;
        }
        if self.features.tokens {
            self.tokens()?;
        }
        if self.features.swifterror {
            self.each(Self::swifterror_uses)?;
        }
        Ok(())
    }

    fn each(&self, mut check: impl FnMut(&Self, InstId) -> Check) -> Located {
        self.f
            .all_insts()
            .try_for_each(|inst| check(self, inst).map_err(|fault| (inst, fault)))
    }

    #[inline]
    fn instruction(&mut self, inst: InstId, types: &mut Vec<Type>) -> Check {
        let (f, op) = (self.f, self.f.op(inst));
        if op.opcode == Opcode::Phi {
            self.phi(inst)?;
        } else {
            types.clear();
            let block = f.block_of(inst);
            for (index, &operand) in f.operands(inst).iter().enumerate() {
                types.push(match operand.as_local() {
                    Some(local) => {
                        ensure!(
                            self.is_surely_available(local, inst, block)
                                || self.is_available(local, inst, index),
                            "this uses a value that is not defined on every path to it"
                        );
                        f.op(local).ty
                    }
                    None => self.constant(operand, inst, index)?,
                });
            }
            self.operation(inst, op, types)?;
        }
        if !op.flags.is_empty() {
            instructions::flags(self.module, op)?;
        }
        if f.notes(inst).attachments != Attachments::NONE {
            self.attachments(inst)?;
        }
        Ok(())
    }

    /// The type of an operand that is no local.
    #[inline]
    fn constant(&self, operand: Value, user: InstId, index: usize) -> Check<Type> {
        let (ty, usage) = self.context.constants.describe(operand);
        if usage != Usage::Free
            && !(usage == Usage::OnlyCalled && self.may_name_intrinsic(user, index))
        {
            self.context.constants.check(operand)?;
        }
        Ok(ty)
    }

    fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(self.f.body))
    }

    /// The cases that need no dominator tree: earlier in the same block, or in the entry block.
    #[inline]
    fn is_surely_available(&self, value: InstId, user: InstId, block: BlockId) -> bool {
        let home = self.f.block_of(value);
        value < user
            && (home == block || home == self.f.entry() && !self.f.opcode(value).is_terminator())
    }

    /// Whether `value` is defined on every path to operand `index` of `user`. Unreachable code has
    /// no paths.
    fn is_available(&mut self, value: InstId, user: InstId, index: usize) -> bool {
        let (home, block) = (self.f.block_of(value), self.f.block_of(user));
        (home != block && self.reaches_end(value, block))
            || !self.dominators().is_reachable(block)
            || self.is_passed_as_metadata(user, index)
    }

    /// Whether `value` is defined on every path to the terminator of `block`.
    #[inline]
    fn reaches_end(&mut self, value: InstId, block: BlockId) -> bool {
        let home = self.f.block_of(value);
        if !matches!(self.f.opcode(value), Opcode::Invoke) {
            return home == block
                || home == self.f.entry()
                || self.dominators().dominates(home, block);
        }
        let dominators = self.dominators.get_or_init(|| Dominators::new(self.f.body));
        let Some(normal) = self.f.successors(home).next() else {
            return false;
        };
        !dominators.is_reachable(block)
            || dominators.dominates(normal, block)
                && *self
                    .sole_entries
                    .entry(value)
                    .or_insert_with(|| dominators.is_only_entry(home, normal))
    }
}
