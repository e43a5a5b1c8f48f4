//! Calls: of functions, of the intrinsics that SPIR-V has, and of builtins that are one
//! instruction.

use planish_ir::{Align, Attr, Code, Intrinsic, Type, Value};
use planish_pointee::{Hints, Typed};
use smallvec::SmallVec;
use spirv::{Capability, GroupOperation, Op, StorageClass};

use super::Word::Literal;
use super::image_checks::SampledImage;
use super::{Key, NO_VALUE, Word, Writer};
use crate::builtins::{Builtin, Handle, Known, Prefix, function_behind, is_atomic};
use crate::grammar::describe;
use crate::legalize::{UNKNOWN_INTRINSIC, library_equivalent};
use crate::{Version, signatures};

pub(super) type Operands = SmallVec<[Word; 8]>;

impl Writer<'_> {
    pub(super) fn call(&mut self, args: &[Value]) -> Word {
        let (f, module) = (self.f, self.module);
        if let Some(known) = self.context.builtins.called(f, self.inst) {
            self.is_in_builtin = true;
            let word = self.builtin(known, args);
            self.is_in_builtin = false;
            return self.checked_result(word);
        }
        let Some((callee, header)) = f.callee(self.inst) else {
            return self.fail(match f.operand(self.inst, 0) {
                callee if callee.as_global().is_some() => {
                    "the callee is declared with another type"
                }
                callee if module.as_inline_asm(callee).is_some() => "SPIR-V has no inline assembly",
                _ => "OpenCL has no function pointers",
            });
        };
        if let Some(intrinsic) = header.intrinsic {
            self.intrinsic(intrinsic, args)
        } else if module.global_name(callee).starts_with(b"llvm.") {
            self.fail(UNKNOWN_INTRINSIC)
        } else if args.len()
            > module
                .signature(module.global(callee).value_type)
                .params
                .len()
        {
            self.fail("SPIR-V has no variable arguments")
        } else {
            let mut operands = Operands::from_slice(&[self.shared(Key::Function(callee))]);
            operands.extend((1..=args.len()).map(|position| self.operand(position)));
            self.result(Op::FunctionCall, &operands)
        }
    }

    /// What a builtin gives, which must be what it is declared to return.
    fn checked_result(&mut self, word: Word) -> Word {
        if self.result_type() == Type::VOID {
            return NO_VALUE;
        }
        if word == NO_VALUE {
            return self.fail("the builtin has no result");
        }
        let (given, declared) = (
            self.operand_of(word).typed(),
            self.type_of(self.inst.into()),
        );
        let is_handle = |typed| Handle::of(self.module, typed).is_some();
        // A handle has two spellings, and the builtin has seen to its kind.
        if given != declared && !(is_handle(given) && is_handle(declared)) {
            return self.fail("the builtin has a result of another type");
        }
        word
    }

    /// Legalisation leaves only these.
    fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Word {
        if intrinsic.is_lifetime_marker() || (intrinsic.is_copy() && self.module.is_zero(args[2])) {
            return NO_VALUE;
        }
        if intrinsic.is_copy() {
            self.check_writable(args[0]);
            let [to, from] = [0, 1].map(|index| {
                self.f.arg_attrs(self.inst, index)[0]
                    .align()
                    .unwrap_or(Align::ONE)
            });
            let [mask, align] = self.memory_operands(args[3] == Value::TRUE, to.min(from));
            let operands = [
                self.value(args[0]),
                self.value(args[1]),
                self.value(args[2]),
                mask,
                align,
            ];
            return self.statement(Op::CopyMemorySized, &operands);
        }
        let (op, arity) = library_equivalent(intrinsic, args).expect("a legal intrinsic");
        // A rotation is a funnel shift of one value.
        self.library_call(
            op,
            None,
            if intrinsic == Intrinsic::FShl {
                &args[1..]
            } else {
                &args[..arity]
            },
        )
    }

    fn builtin(&mut self, known: &Known, args: &[Value]) -> Word {
        let returned = self.f.arg_attrs(self.inst, 0)[1].type_value(Attr::StructRet);
        match known.builtin {
            Builtin::Instruction(op, prefix) => self.plain_builtin(op, prefix, returned, args),
            Builtin::NdRange(dimensions) if returned.is_some() => self.nd_range(dimensions, args),
            _ if returned.is_some() => self.fail("the builtin must return its result"),
            Builtin::NdRange(_) => self.fail("the builtin must return its result in memory"),
            Builtin::Library(op, rounding) => self.library_call(op, rounding, args),
            Builtin::Variable(variable) => self.read_variable(variable, args.first().copied()),
            Builtin::Convert {
                to_unsigned,
                modifiers,
            } => self.convert(
                args[0],
                [known.parameter(0).unsigned, to_unsigned],
                modifiers,
            ),
            Builtin::TopBits(op) => self.test_top_bits(op, args[0]),
            Builtin::IntegerDot => {
                self.integer_dot([0, 1].map(|index| known.parameter(index).unsigned), args)
            }
            Builtin::Atomic { op, is_c11 } => self.atomic_builtin(op, is_c11, args),
            Builtin::AtomicInit => {
                let operands = [self.argument(0), self.value(args[1])];
                self.statement(Op::Store, &operands)
            }
            Builtin::Barrier(scope) => self.barrier(scope, args),
            Builtin::Fence(order) => self.fence(order, args),
            Builtin::GetFence => self.fence_flags(args[0]),
            Builtin::Downcast => self.downcast(args[0]),
            Builtin::AsyncCopy => self.async_copy(args),
            Builtin::ReadImage(extension) => {
                self.read_image(extension, known.parameter(1).name == "ocl_sampler", args)
            }
            Builtin::WriteImage(extension) => self.write_image(extension, args),
            Builtin::QueryImage(query) => self.query_image(query),
            Builtin::Sampler => self.sampler(args[0], self.type_of(self.inst.into())),
            Builtin::OnBlock(op, block) => self.on_block(op, block, args),
            Builtin::SpecConstant if self.f.ty(args[1]) != self.result_type() => {
                self.fail("its default has another type")
            }
            Builtin::SpecConstant => {
                let number = self.literal(args[0]);
                self.shared(Key::Specialized(number, args[1]))
            }
        }
    }

    /// The type that an argument of the current call of a builtin must have.
    pub(super) fn argument_type(&self, index: usize) -> Typed {
        let arg = self.f.args(self.inst)[index];
        let wanted = |space| {
            Some(
                self.context
                    .builtins
                    .builtin_argument(self.f, self.inst, index)?
                    .pointer(space),
            )
        };
        // Old manglings of an image do not say how it is accessed.
        let own = self.type_of(arg);
        let is_image = |typed| matches!(Handle::of(self.module, typed), Some(Handle::Image(_)));
        own.address_space()
            .and_then(wanted)
            .filter(|&wanted| !(is_image(own) && is_image(wanted)))
            .unwrap_or(own)
    }

    pub(super) fn argument(&mut self, index: usize) -> Word {
        let word = self.value_as(self.f.args(self.inst)[index], self.argument_type(index));
        self.in_this_block(word)
    }

    /// OpenCL passes truth as an integer.
    fn truth(&mut self, value: Value) -> Word {
        let (ty, word) = (self.f.ty(value), self.value(value));
        if self.module.scalar_type(ty) == Type::I1 {
            return word;
        }
        let zero = self.zero(ty);
        self.emit(Op::INotEqual, self.bool_like(ty), &[word, zero])
    }

    /// A boolean as the result of the current call: 1, or all ones in a vector.
    pub(super) fn truth_result(&mut self, truth: Word) -> Word {
        let ty = self.result_type();
        if self.module.scalar_type(ty) == Type::I1 {
            truth
        } else {
            self.bool_to_int(truth, ty, ty.is_vector())
        }
    }

    /// SYCL wraps a `half` in a struct, and passes that in memory.
    fn unwrapped(&self, ty: Type) -> Type {
        match self.module.as_struct(ty).map(|body| &body.fields[..]) {
            Some(&[only]) => self.unwrapped(only),
            _ => ty,
        }
    }

    /// The grammar says which arguments are literals or booleans.
    fn builtin_operands(
        &mut self,
        op: Op,
        prefix: Prefix,
        first: usize,
        args: &[Value],
    ) -> Operands {
        let letters = describe(op).expect("a known instruction").0;
        let letters = &letters[letters
            .iter()
            .take_while(|letter| b"TBR".contains(letter))
            .count()..];
        let mut operands: Operands = prefix
            .scope
            .iter()
            .map(|&scope| self.word(scope as u32))
            .collect();
        operands.extend(prefix.operation.map(|operation| Literal(operation as u32)));
        for (index, &arg) in args.iter().enumerate().skip(first) {
            let by_value = self.f.arg_attrs(self.inst, index)[1].type_value(Attr::ByVal);
            let word = match (letters.get(operands.len()).or(letters.last()), by_value) {
                (None, _) => self.fail("it has too many arguments"),
                (Some(b'i'), Some(ty)) => {
                    let pointer = self.pointer_to(arg, Typed::new(self.unwrapped(ty)));
                    self.emit(Op::Load, self.unwrapped(ty), &[pointer])
                }
                (Some(b'i'), None) => match function_behind(self.module, arg) {
                    Some(function) => self.shared(Key::Function(function)),
                    None => self.argument(index),
                },
                (Some(b'b'), _) => self.truth(arg),
                _ => Literal(self.literal(arg)),
            };
            operands.push(word);
        }
        operands
    }

    fn plain_builtin(
        &mut self,
        mut op: Op,
        prefix: Prefix,
        returned: Option<Type>,
        args: &[Value],
    ) -> Word {
        // Before SPIR-V 1.5 a broadcast takes only a constant lane.
        if op == Op::GroupNonUniformBroadcast
            && self.context.target.version < Version(5)
            && args.last().is_some_and(|lane| !lane.is_constant())
        {
            op = Op::GroupNonUniformShuffle;
        }
        let is_modified = prefix.modifiers.saturates || prefix.modifiers.rounding.is_some();
        if is_modified && !(Op::ConvertFToU..=Op::SatConvertUToS).contains(&op) {
            return self.fail("only a conversion can round or saturate");
        }
        let ty = returned.map_or(self.result_type(), |ty| self.unwrapped(ty));
        let mut operands = self.builtin_operands(op, prefix, returned.is_some().into(), args);
        // The adaptations below rely on this.
        if signatures::of_instruction(op)
            .is_some_and(|signature| operands.len() + 1 < signature.kinds.len())
        {
            return self.fail("it has too few arguments");
        }
        if op == Op::GroupAsyncCopy && returned.is_some() {
            return self.fail("the builtin must return its result");
        }
        self.adapt_operands(op, prefix, args, &mut operands);
        let result = match (op, describe(op).and_then(|row| row.0.first())) {
            (Op::UMulExtended | Op::SMulExtended, _) => {
                self.full_product(op == Op::SMulExtended, ty, &operands)
            }
            (_, Some(b'B')) => {
                let truth = self.emit(op, self.bool_like(ty), &operands);
                return self.truth_result(truth);
            }
            (_, Some(b'T')) if ty == Type::VOID => {
                return self.fail("the builtin must have a result");
            }
            (_, Some(b'T')) if returned.is_some() => self.emit(op, ty, &operands),
            (_, Some(b'T')) => self.result(op, &operands),
            _ => return self.statement(op, &operands),
        };
        if let (Op::SampledImage, &[image, sampler]) = (op, &operands[..]) {
            let ty = self.type_id(self.operand_of(result).typed());
            self.sampled_images.insert(
                result,
                SampledImage {
                    label: self.label,
                    ty,
                    parts: [image, sampler],
                },
            );
        }
        self.apply_modifiers(result, prefix.modifiers);
        if returned.is_none() {
            return result;
        }
        let pointer = self.pointer_to(args[0], Typed::new(ty));
        self.statement(Op::Store, &[pointer, result])
    }

    /// Where the operands or the capabilities of an instruction do not follow from the grammar.
    fn adapt_operands(&mut self, op: Op, prefix: Prefix, args: &[Value], operands: &mut Operands) {
        match op {
            _ if (Op::GroupNonUniformIAdd..=Op::GroupNonUniformLogicalXor).contains(&op) => {
                let is_clustered = operands[1] == Literal(GroupOperation::ClusteredReduce as u32);
                if !is_clustered {
                    // Front ends pass the size of a cluster to other operations too.
                    operands.truncate(3);
                }
                self.require(if is_clustered {
                    Capability::GroupNonUniformClustered
                } else {
                    Capability::GroupNonUniformArithmetic
                });
            }
            _ if is_atomic(op) => self.require_atomic(
                op,
                crate::builtins::atomic_type(self.f, self.inst, op, args.last()),
            ),
            Op::GroupBroadcast if operands.len() > 3 => {
                let ids = self
                    .module
                    .vector_type(self.f.ty(args[args.len() - 1]), operands.len() as u32 - 2);
                operands[2] = self.emit(Op::CompositeConstruct, ids, &operands[2..]);
                operands.truncate(3);
            }
            Op::GenericCastToPtr => {
                let pointee = self
                    .type_of(self.inst.into())
                    .pointee()
                    .unwrap_or(Typed::BYTE);
                *operands = Operands::from_slice(&[self.pointer_to(args[0], pointee)]);
            }
            Op::GroupAsyncCopy => {
                operands[2] = self.pointer_to(
                    args[2],
                    self.type_of(args[1]).pointee().unwrap_or(Typed::BYTE),
                );
            }
            Op::CompositeConstruct
                if self.result_type().is_aggregate()
                    && self.module.member_count(self.result_type()) == Some(args.len() as u64) =>
            {
                for (index, &arg) in args.iter().enumerate() {
                    operands[index] = self.value_as(
                        arg,
                        self.context
                            .pointees
                            .member(self.module, self.result_type(), index as u64),
                    );
                }
            }
            Op::ImageRead | Op::ImageSampleExplicitLod => {
                self.extend_texel(prefix.extension, operands, 2)
            }
            Op::ImageWrite => self.extend_texel(prefix.extension, operands, 3),
            _ => {}
        }
    }

    fn downcast(&mut self, pointer: Value) -> Word {
        let pointee = self
            .type_of(self.inst.into())
            .pointee()
            .unwrap_or(Typed::BYTE);
        match self.storage_class(self.inst.into()) {
            Some(
                class @ (StorageClass::Function
                | StorageClass::CrossWorkgroup
                | StorageClass::Workgroup),
            ) => {
                let operands = [self.pointer_to(pointer, pointee), Literal(class as u32)];
                self.result(Op::GenericCastToPtrExplicit, &operands)
            }
            _ => self.fail("its result must be a global, local or private pointer"),
        }
    }

    fn async_copy(&mut self, args: &[Value]) -> Word {
        let stride = self.size(if args.len() > 4 {
            args[3]
        } else {
            self.module.int(Type::I32, 1)
        });
        let (scope, event) = (
            self.word(spirv::Scope::Workgroup as u32),
            self.argument(args.len() - 1),
        );
        let operands = [
            scope,
            self.argument(0),
            self.argument(1),
            self.size(args[2]),
            stride,
            event,
        ];
        self.result(Op::GroupAsyncCopy, &operands)
    }
}
