//! Kernels that enqueue kernels. Clang passes a block as a kernel and a struct of what it captures.

use planish_ir::{Code, Opcode, Type, Value};
use planish_pointee::Typed;
use spirv::Op;

use super::calls::Operands;
use super::{Key, Word, Writer};
use crate::builtins::{Handle, function_behind};
use crate::target::GENERIC;

impl Writer<'_> {
    /// `args` are the result in memory, then `[offset,] global size [, local size]`.
    pub(super) fn nd_range(&mut self, dimensions: u32, args: &[Value]) -> Word {
        let size = self.context.target.size;
        let ty = if dimensions == 1 {
            size
        } else {
            self.module.array_type(size, dimensions.into())
        };
        let mut given = Operands::new();
        for &arg in &args[1..] {
            let word = if dimensions == 1 {
                self.value(arg)
            } else {
                self.pointer_to(arg, Typed::new(ty))
            };
            given.push(if dimensions == 1 {
                self.resize(word, self.f.ty(arg), size, false)
            } else {
                self.emit(Op::Load, ty, &[word])
            });
        }
        // The instruction has the offset last.
        if given.len() == 3 {
            given.rotate_left(1);
        }
        given.resize(3, self.zero(ty));
        let range = self.argument_type(0).pointee().expect("a result in memory");
        let operands = [
            self.argument(0),
            self.emit_typed(Op::BuildNDRange, range, &given),
        ];
        self.statement(Op::Store, &operands)
    }

    /// The type of the alloca or the variable that a pointer is the start of.
    fn object_type(&mut self, mut pointer: Value) -> Type {
        let f = self.f;
        while let Some(cast) = f
            .defined_by(pointer, Opcode::AddrSpaceCast)
            .or(f.defined_by(pointer, Opcode::Bitcast))
        {
            pointer = f.operand(cast, 0);
        }
        let allocated = f
            .defined_by(pointer, Opcode::Alloca)
            .map(|alloca| f.op(alloca).source_type());
        allocated
            .or(pointer
                .as_global()
                .map(|id| self.module.global(id).value_type))
            .unwrap_or_else(|| {
                self.fail("its range and its block must each be a variable");
                Type::I8
            })
    }

    pub(super) fn on_block(&mut self, op: Op, block: usize, args: &[Value]) -> Word {
        let module = self.module;
        let mut operands: Operands = (0..block).map(|index| self.argument(index)).collect();
        let range = if op == Op::EnqueueKernel {
            Some(2)
        } else {
            block.checked_sub(1)
        };
        if let Some(range) = range {
            let ty = self.object_type(args[range]);
            let pointer = self.pointer_to(args[range], Typed::new(ty));
            operands[range] = self.emit(Op::Load, ty, &[pointer]);
        }
        if op == Op::EnqueueKernel && block == 3 {
            let event = Typed::new(Handle::type_named(module, "clkevent").expect("a handle"));
            let no_events =
                self.value_as(module.zero(Type::pointer(GENERIC)), event.pointer(GENERIC));
            operands.extend([self.word(0), no_events, no_events]);
        }
        let Some(kernel) = function_behind(module, args[block]) else {
            return self.fail("its block is not known");
        };
        let captures = self.object_type(args[block + 1]);
        operands.extend([
            self.shared(Key::Function(kernel)),
            self.pointer_to(args[block + 1], Typed::BYTE),
        ]);
        // Clang packs the struct, so its type does not say how it is aligned.
        let align = module
            .subtypes(captures)
            .map(|field| module.abi_align(field).bytes())
            .max()
            .unwrap_or(1);
        operands
            .extend([module.alloc_size(captures), align].map(|number| self.word(number as u32)));
        if let [count, sizes] = args[block + 2..] {
            let size = Typed::new(self.context.target.size);
            let (first, pointer) = (
                self.pointer_to(sizes, size),
                size.pointer(self.f.ty(sizes).address_space().unwrap_or(0)),
            );
            for index in 0..self.literal(count).min(u8::MAX.into()) {
                let index = self.word(index);
                operands.push(self.emit_typed(
                    Op::InBoundsPtrAccessChain,
                    pointer,
                    &[first, index],
                ));
            }
        }
        self.result(op, &operands)
    }
}
