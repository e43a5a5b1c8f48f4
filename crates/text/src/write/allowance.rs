//! Bounds the length of the text. A module shares its constants, types and names, and text repeats
//! them at each use, so a few kilobytes of bitcode can stand for terabytes.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use planish_ir::{Constant, Module, Program, Type, limits};

pub(super) struct Allowance<'p> {
    program: Option<&'p Program>,
    /// Found only once the text has passed the length that every module is allowed.
    bytes: OnceLock<usize>,
    was_exceeded: AtomicBool,
}

impl<'p> Allowance<'p> {
    pub(super) fn new(program: Option<&'p Program>) -> Allowance<'p> {
        Allowance {
            program,
            bytes: OnceLock::new(),
            was_exceeded: AtomicBool::new(false),
        }
    }

    /// Whatever prints something long asks this first, and prints nothing if it holds.
    #[inline]
    pub(super) fn is_exceeded(&self, length: usize) -> bool {
        length > limits::TEXT_BYTES && self.is_exceeded_by_long_text(length)
    }

    #[cold]
    fn is_exceeded_by_long_text(&self, length: usize) -> bool {
        let is_exceeded = length > self.bytes();
        self.was_exceeded.fetch_or(is_exceeded, Ordering::Relaxed);
        is_exceeded
    }

    pub(super) fn was_exceeded(&self) -> bool {
        self.was_exceeded.load(Ordering::Relaxed)
    }

    fn bytes(&self) -> usize {
        *self.bytes.get_or_init(|| {
            let grown = self
                .program
                .map_or(0, shared_size)
                .saturating_mul(limits::TEXT_GROWTH);
            // What is longer could not be read again.
            grown.clamp(limits::TEXT_BYTES, limits::FILE_BYTES)
        })
    }

    pub(super) fn error(&self) -> io::Error {
        let cause = format!(
            "the text of the module would be longer than {} bytes; write it as bitcode",
            self.bytes()
        );
        io::Error::new(io::ErrorKind::FileTooLarge, cause)
    }
}

/// About how many bytes a module takes with each constant, type and name stored once.
fn shared_size(program: &Program) -> usize {
    const WORD: usize = 4;
    let module: &Module = &program.module;
    let constant_size = |value| match module.as_constant(value) {
        Some(Constant::Bytes(bytes)) => bytes.len(),
        Some(Constant::WideInt(number)) => number.bits() as usize / 8,
        constant => WORD * (1 + constant.map_or(0, |constant| constant.operands().len())),
    };
    let type_size = |ty: Type| WORD * (1 + module.subtypes(ty).count());
    let node_size = |index| {
        WORD * (1 + module
            .as_node(module.node_at(index))
            .map_or(0, |node| node.operands.len()))
    };
    let code_size =
        |f: planish_ir::FunctionRef| WORD * (4 * f.inst_count() + f.all_operands().len());

    module.all_constants().map(constant_size).sum::<usize>()
        + module.all_types().map(type_size).sum::<usize>()
        + (0..module.node_count()).map(node_size).sum::<usize>()
        + program.functions().map(code_size).sum::<usize>()
        + module.symbol_bytes()
        + module.inline_asm.len()
}
