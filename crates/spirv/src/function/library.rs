//! Calls into `OpenCL.std`, reads of the builtin variables, and the integer builtins that are
//! spelled out.

use planish_ir::{Code, Type, Value};
use spirv::{BuiltIn, FPRoundingMode, Op, StorageClass};

use super::Word::Literal;
use super::calls::Operands;
use super::{Key, NO_VALUE, Word, Writer};
use crate::grammar::{Library, takes_lanes, takes_rounding};

impl Writer<'_> {
    pub(super) fn extended(&mut self, op: Library, ty: Type, operands: &[Word]) -> Word {
        let mut words = Operands::from_slice(&[self.shared(Key::Library), Literal(op as u32)]);
        words.extend_from_slice(operands);
        self.emit(Op::ExtInst, ty, &words)
    }

    /// `args` start with the first argument of the call if any of them is a pointer.
    pub(super) fn library_call(
        &mut self,
        op: Library,
        rounding: Option<FPRoundingMode>,
        args: &[Value],
    ) -> Word {
        let ty = match self.result_type() {
            Type::VOID if op == Library::printf => Type::I32,
            ty => ty,
        };
        let (args, literal) = match rounding {
            _ if op == Library::prefetch => return NO_VALUE,
            _ if op == Library::printf => {
                if self.storage_class(args[0]) != Some(StorageClass::UniformConstant) {
                    self.shared(Key::AnyFormat);
                }
                (args, None)
            }
            _ if takes_lanes(op) => (&args[..2], self.module.fixed_lanes(ty)),
            Some(mode) => (args, Some(mode as u32)),
            None if takes_rounding(op) => (&args[..3], Some(self.literal(args[3]) & 3)),
            None => (args, None),
        };
        // OpenCL C lets a scalar stand for a vector in `fmax`, `clamp`, `mix` and their like.
        let shape = if takes_lanes(op) { Type::VOID } else { ty };
        let offset = (Library::vloadn..=Library::vstorea_halfn_r)
            .contains(&op)
            .then(|| args.len() - 2);
        let operand = |(index, &arg)| {
            if self.f.ty(arg).is_pointer() {
                self.argument(index)
            } else if Some(index) == offset {
                self.size(arg)
            } else {
                self.broadcast(arg, shape)
            }
        };
        let operands: Operands = args
            .iter()
            .enumerate()
            .map(operand)
            .chain(literal.map(Literal))
            .collect();
        self.extended(op, ty, &operands)
    }

    /// Drivers that cannot link `OpUMulExtended` have `mul_hi`.
    pub(super) fn full_product(&mut self, signed: bool, pair: Type, factors: &[Word]) -> Word {
        let Some(ty) = self.module.member_type(pair, 0) else {
            return self.fail("its result must be a pair");
        };
        let high = if signed {
            Library::s_mul_hi
        } else {
            Library::u_mul_hi
        };
        let halves = [
            self.emit(Op::IMul, ty, factors),
            self.extended(high, ty, factors),
        ];
        self.emit(Op::CompositeConstruct, pair, &halves)
    }

    pub(super) fn read_variable(&mut self, variable: BuiltIn, index: Option<Value>) -> Word {
        let (module, ty) = (
            self.module,
            crate::module::variable_type(self.context, variable),
        );
        let pointer = self.shared(Key::Variable(variable));
        let whole = self.emit(Op::Load, ty, &[pointer]);
        let (Some(lanes), Some(index)) = (module.fixed_lanes(ty), index) else {
            return self.resize(whole, ty, self.result_type(), false);
        };
        // Past the last dimension, sizes are one and positions are zero.
        let is_size = matches!(
            variable,
            BuiltIn::GlobalSize
                | BuiltIn::WorkgroupSize
                | BuiltIn::EnqueuedWorkgroupSize
                | BuiltIn::NumWorkgroups
        );
        let element = module.scalar_type(ty);
        let lane = match module.as_u64(index) {
            Some(index) if index < lanes.into() => self.emit(
                Op::CompositeExtract,
                element,
                &[whole, Literal(index as u32)],
            ),
            Some(_) => self.int(element, is_size.into()),
            None => {
                let index_type = self.f.ty(index);
                let [index, limit, zero] = [
                    self.value(index),
                    self.int(index_type, lanes.into()),
                    self.zero(index_type),
                ];
                let inside = self.emit(Op::ULessThan, Type::I1, &[index, limit]);
                let index = self.emit(Op::Select, index_type, &[inside, index, zero]);
                let operands = [
                    inside,
                    self.emit(Op::VectorExtractDynamic, element, &[whole, index]),
                    self.int(element, is_size.into()),
                ];
                self.emit(Op::Select, element, &operands)
            }
        };
        self.resize(lane, element, self.result_type(), false)
    }

    pub(super) fn test_top_bits(&mut self, op: Op, value: Value) -> Word {
        let ty = self.f.ty(value);
        let mut truth = self.value(value);
        if self.module.scalar_type(ty) != Type::I1 {
            let zero = self.zero(ty);
            truth = self.emit(Op::SLessThan, self.bool_like(ty), &[truth, zero]);
        }
        if ty.is_vector() {
            truth = self.emit(op, Type::I1, &[truth]);
        }
        self.truth_result(truth)
    }

    /// Spelled out, since few drivers have `OpSDot`. An accumulated sum saturates only at the end.
    pub(super) fn integer_dot(&mut self, unsigned: [bool; 2], args: &[Value]) -> Word {
        let (ty, vector) = (self.result_type(), self.f.ty(args[0]));
        let lane = if args.len() > 2 { Type::I64 } else { ty };
        let wide = self.module.with_element(vector, lane);
        let factors = [0, 1].map(|index| {
            let factor = self.value(args[index]);
            self.resize(factor, self.f.ty(args[index]), wide, !unsigned[index])
        });
        let (products, signed) = (self.emit(Op::IMul, wide, &factors), unsigned != [true; 2]);
        let start = args.get(2).map_or(self.module.zero(ty), |&start| start);
        let start = self.value(start);
        let mut sum = self.resize(start, ty, lane, signed);
        for index in 0..self.module.fixed_lanes(vector).unwrap_or(0) {
            let product = self.emit(Op::CompositeExtract, lane, &[products, Literal(index)]);
            sum = self.emit(Op::IAdd, lane, &[sum, product]);
        }
        self.saturate(sum, lane, ty, [!signed; 2])
    }
}
