//! The `convert_` functions. The name says whether the result is signed, and the mangling whether
//! the argument is.

use planish_ir::{Code, Type, Value};
use spirv::{Decoration, FPRoundingMode, Op};

use super::{Word, Writer};
use crate::builtins::Modifiers;
use crate::grammar::Library;

impl Writer<'_> {
    /// `unsigned` is for the argument, then for the result.
    pub(super) fn convert(
        &mut self,
        value: Value,
        unsigned: [bool; 2],
        mut modifiers: Modifiers,
    ) -> Word {
        let (from, to, word) = (self.f.ty(value), self.result_type(), self.value(value));
        let floats = [from, to].map(|ty| self.module.scalar_type(ty).is_float());
        let op = match floats {
            [false, false] if modifiers.saturates => {
                return self.saturate(word, from, to, unsigned);
            }
            [false, false] => return self.resize(word, from, to, !unsigned[0]),
            [true, true] if from == to => return word,
            [true, true] => Op::FConvert,
            [true, false] if unsigned[1] => Op::ConvertFToU,
            [true, false] => Op::ConvertFToS,
            [false, true] if unsigned[0] => Op::ConvertUToF,
            [false, true] => Op::ConvertSToF,
        };
        let result = self.result(op, &[word]);
        modifiers.saturates &= !floats[1];
        self.apply_modifiers(result, modifiers);
        result
    }

    pub(super) fn apply_modifiers(&mut self, result: Word, modifiers: Modifiers) {
        if modifiers.saturates {
            self.decorate(result, Decoration::SaturatedConversion, &[]);
        }
        if let Some(mode) = modifiers.rounding {
            self.decorate(result, Decoration::FPRoundingMode, &[mode as u32]);
        }
    }

    /// Extends or truncates integers.
    pub(super) fn resize(&mut self, value: Word, from: Type, to: Type, signed: bool) -> Word {
        let module = self.module;
        let converts = |ty| module.scalar_width(ty).is_some_and(|width| width > 1);
        if from == to {
            value
        } else if converts(from)
            && converts(to)
            && module.fixed_lanes(from) == module.fixed_lanes(to)
        {
            self.emit(
                if signed { Op::SConvert } else { Op::UConvert },
                to,
                &[value],
            )
        } else {
            self.fail("the builtin is declared with the wrong types")
        }
    }

    /// An argument of a builtin as a `size_t`, which it is not if the module was made for another
    /// width.
    pub(super) fn size(&mut self, arg: Value) -> Word {
        let size = self.context.target.size;
        if let Some(number) = self.module.as_u64(arg) {
            return self.int(size, number as i64);
        }
        let word = self.value(arg);
        self.resize(word, self.f.ty(arg), size, false)
    }

    /// Passes on the rounding mode and the saturation that `!spirv.Decorations` gives a cast.
    pub(super) fn decorate_conversion(&mut self, result: Word) {
        let module = self.module;
        let attached = module.attachments(self.f.notes(self.inst).attachments);
        let lists = attached
            .iter()
            .filter(|entry| module.md_kind_name(entry.0) == b"spirv.Decorations");
        for &entry in lists.flat_map(|entry| module.tuple_operands(entry.1)) {
            let number =
                |index| Some(module.as_md_u64(*module.tuple_operands(entry).get(index)?)? as u32);
            let modifiers = match number(0).and_then(Decoration::from_u32) {
                Some(Decoration::SaturatedConversion) => Modifiers {
                    saturates: true,
                    rounding: None,
                },
                Some(Decoration::FPRoundingMode) => Modifiers {
                    saturates: false,
                    rounding: number(1).and_then(FPRoundingMode::from_u32),
                },
                _ => continue,
            };
            self.apply_modifiers(result, modifiers);
        }
    }

    /// Clamps to the range of the result before it converts, so no driver has a sign to guess.
    pub(super) fn saturate(
        &mut self,
        mut value: Word,
        from: Type,
        to: Type,
        unsigned: [bool; 2],
    ) -> Word {
        let range = |ty, unsigned| {
            let width = self.module.scalar_width(ty).unwrap_or(1);
            if unsigned {
                (0, (1i128 << width) - 1)
            } else {
                (-1i128 << (width - 1), (1i128 << (width - 1)) - 1)
            }
        };
        let (source, target) = (range(from, unsigned[0]), range(to, unsigned[1]));
        if target.0 > source.0 {
            let least = self.int(from, target.0 as i64);
            value = self.extended(Library::s_max, from, &[value, least]);
        }
        if target.1 < source.1 {
            let greatest = self.int(from, target.1 as i64);
            value = self.extended(
                if unsigned[0] {
                    Library::u_min
                } else {
                    Library::s_min
                },
                from,
                &[value, greatest],
            );
        }
        self.resize(value, from, to, !unsigned[0])
    }
}
