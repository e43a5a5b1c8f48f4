//! Turns one legal function into words.
//!
//! Its own ids are counted from zero. Whatever it shares with other functions is asked for by a
//! [`Key`], and stands in the words as a position in the list of keys. Blocks come in reverse
//! post-order, so only phis name a value before it is defined.

mod atomics;
mod calls;
mod checks;
mod control;
mod conversions;
mod enqueue;
mod image_checks;
mod images;
mod instructions;
mod library;

use std::hint::select_unpredictable;

use planish_ir::{
    Code, EntityRef, Fault, FunctionRef, GlobalId, HashMap, InstId, Md, Module, Type, Value,
};
use planish_pointee::{Typed, takes_any_type};
use spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use crate::builtins::Handle;
use crate::grammar::{self, INSTRUCTION_WORDS};
use crate::legality::Legality;
use crate::{Context, refuse};
use image_checks::SampledImage;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Word {
    Literal(u32),
    Local(u32),
    Shared(u32),
}

use Word::Literal;

impl Word {
    /// The word in the module, given the function's first id and the id for each of its keys.
    #[inline]
    pub(crate) fn place(self, first: u32, shared: &[u32]) -> u32 {
        // The kinds follow each other in no pattern, so this does not branch.
        let (Literal(number) | Word::Local(number) | Word::Shared(number)) = self;
        let is_shared = matches!(self, Word::Shared(_));
        let own = select_unpredictable(
            matches!(self, Word::Local(_)),
            number.wrapping_add(first),
            number,
        );
        select_unpredictable(
            is_shared,
            shared[select_unpredictable(is_shared, number as usize, 0)],
            own,
        )
    }
}

/// Something that the module defines once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Type(Typed),
    /// The type of a pointer to this type, in a function's own memory.
    Private(Typed),
    Constant(Value, Typed),
    Function(GlobalId),
    Variable(BuiltIn),
    /// A sampler, by the bits of its initialiser.
    Sampler(u32),
    /// A specialisation constant, by its number and its default.
    Specialized(u32, Value),
    /// The import of `OpenCL.std`.
    Library,
    /// The path of a `!DIFile`.
    File(Md),
    Capability(Capability),
    /// The extension that lets the format of `printf` be in any memory.
    AnyFormat,
}

/// The words of one function.
#[derive(Default)]
pub(crate) struct Fragment {
    pub(crate) code: Vec<Word>,
    pub(crate) decorations: Vec<Word>,
    pub(crate) names: Vec<Word>,
    /// Each with the first instruction that needs it.
    pub(crate) keys: Vec<(Key, InstId)>,
    pub(crate) local_count: u32,
}

/// Tables that are kept from one function to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    shared: HashMap<Key, u32>,
    /// The commonest keys have tables of their own, which are quicker to search.
    types: HashMap<Typed, u32>,
    constants: HashMap<Value, u32>,
    values: Vec<Word>,
    /// The id of the type of each of the function's own ids.
    local_types: Vec<Word>,
    legality: Legality,
}

struct Writer<'w> {
    context: &'w Context<'w>,
    module: &'w Module,
    f: FunctionRef<'w>,
    scratch: &'w mut Scratch,
    out: Fragment,
    /// The instruction that is being written.
    inst: InstId,
    /// The label that it follows.
    label: Word,
    /// The first fault. Writing goes on after it, with words that are never used.
    fault: Option<Fault>,
    /// Whether the instruction is a call of a builtin, whose types nothing has verified.
    is_in_builtin: bool,
    /// Those that calls have made, by their ids.
    sampled_images: HashMap<Word, SampledImage>,
}

/// Clearing takes time for the whole capacity, so a small function does not keep that of a huge
/// one.
fn reset<K: std::hash::Hash + Eq>(table: &mut HashMap<K, u32>, inst_count: usize) {
    table.clear();
    table.shrink_to(1024 + 4 * inst_count);
}

pub(crate) fn write(
    context: &Context,
    scratch: &mut Scratch,
    f: FunctionRef,
) -> Result<Fragment, Fault> {
    reset(&mut scratch.shared, f.inst_count());
    reset(&mut scratch.types, f.inst_count());
    reset(&mut scratch.constants, f.inst_count());
    scratch.values.clear();
    scratch.values.resize(f.inst_count(), NO_VALUE);
    let out = Fragment {
        code: Vec::with_capacity(6 * f.inst_count() + 2 * f.block_count() + 8),
        local_count: f.block_count() as u32,
        ..Fragment::default()
    };
    scratch.local_types.clear();
    scratch.local_types.resize(f.block_count(), NO_VALUE);
    let mut writer = Writer {
        context,
        module: f.module,
        f,
        scratch,
        out,
        inst: InstId::new(0),
        label: NO_VALUE,
        fault: None,
        is_in_builtin: false,
        sampled_images: HashMap::default(),
    };
    writer.function();
    writer.fault.map_or(Ok(writer.out), Err)
}

impl Fragment {
    /// The position of a new key.
    #[cold]
    fn ask(&mut self, key: Key, inst: InstId) -> u32 {
        self.keys.push((key, inst));
        self.keys.len() as u32 - 1
    }
}

/// The result of an instruction that has none.
const NO_VALUE: Word = Literal(0);

/// Writing instructions.
impl Writer<'_> {
    #[cold]
    fn fail(&mut self, cause: &str) -> Word {
        self.fault
            .get_or_insert_with(|| refuse(&self.f, self.inst, cause));
        NO_VALUE
    }

    fn shared(&mut self, key: Key) -> Word {
        Word::Shared(
            *self
                .scratch
                .shared
                .entry(key)
                .or_insert_with(|| self.out.ask(key, self.inst)),
        )
    }

    #[inline]
    fn type_id(&mut self, typed: Typed) -> Word {
        Word::Shared(
            *self
                .scratch
                .types
                .entry(typed)
                .or_insert_with(|| self.out.ask(Key::Type(typed), self.inst)),
        )
    }

    /// A constant with its own type.
    fn constant(&mut self, value: Value) -> Word {
        let key = || Key::Constant(value, self.context.pointees.of_constant(self.module, value));
        Word::Shared(
            *self
                .scratch
                .constants
                .entry(value)
                .or_insert_with(|| self.out.ask(key(), self.inst)),
        )
    }

    #[inline]
    fn fresh_label(&mut self) -> Word {
        self.fresh(NO_VALUE)
    }

    /// A new id, for a value of the type that has the id `ty`.
    #[inline]
    fn fresh(&mut self, ty: Word) -> Word {
        self.scratch.local_types.push(ty);
        self.out.local_count += 1;
        Word::Local(self.out.local_count - 1)
    }

    fn require(&mut self, capability: Capability) {
        self.shared(Key::Capability(capability));
    }

    #[inline]
    fn start(&mut self, op: Op, result_type: Option<Word>, operands: &[Word]) {
        if self.is_in_builtin {
            self.check(op, result_type, operands);
        }
        if !self.sampled_images.is_empty() {
            self.check_sampled_images(op, operands);
        }
        let count = operands.len() + if result_type.is_some() { 2 } else { 0 };
        if count >= INSTRUCTION_WORDS {
            self.fail("it has too many operands for one instruction");
        }
        if let Some((_, Some(capability))) = grammar::describe(op) {
            self.require(capability);
        }
        self.out.code.push(Literal(grammar::header(op, count)));
    }

    /// An instruction without a result.
    #[inline]
    fn statement(&mut self, op: Op, operands: &[Word]) -> Word {
        self.start(op, None, operands);
        self.out.code.extend_from_slice(operands);
        NO_VALUE
    }

    /// An instruction with a result of the type that has the id `ty`.
    #[inline]
    fn emit_as(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let result = self.fresh(ty);
        self.start(op, Some(ty), operands);
        self.out.code.extend([ty, result]);
        self.out.code.extend_from_slice(operands);
        result
    }

    #[inline]
    fn emit_typed(&mut self, op: Op, typed: Typed, operands: &[Word]) -> Word {
        let ty = self.type_id(typed);
        self.emit_as(op, ty, operands)
    }

    #[inline]
    fn emit(&mut self, op: Op, ty: Type, operands: &[Word]) -> Word {
        self.emit_typed(op, Typed::new(ty), operands)
    }

    /// An instruction that gives the result of the current one.
    #[inline]
    fn result(&mut self, op: Op, operands: &[Word]) -> Word {
        self.emit_typed(op, self.type_of(self.inst.into()), operands)
    }

    fn decorate(&mut self, target: Word, decoration: Decoration, operands: &[u32]) {
        let header = grammar::header(Op::Decorate, 2 + operands.len());
        self.out
            .decorations
            .extend([Literal(header), target, Literal(decoration as u32)]);
        self.out
            .decorations
            .extend(operands.iter().copied().map(Literal));
    }

    #[inline]
    fn name(&mut self, target: Word, text: &[u8]) {
        if !text.is_empty() {
            let words = grammar::name_words(text);
            self.out
                .names
                .extend([Literal(grammar::header(Op::Name, 1 + words.len())), target]);
            self.out.names.extend(words.into_iter().map(Literal));
        }
    }
}

/// Getting operands.
impl Writer<'_> {
    #[inline]
    fn type_of(&self, value: Value) -> Typed {
        self.context.pointees.of(self.f, value)
    }

    /// The type of the current instruction.
    #[inline]
    fn result_type(&self) -> Type {
        self.f.op(self.inst).ty
    }

    fn bool_like(&self, shape: Type) -> Type {
        self.module.with_element(shape, Type::I1)
    }

    #[inline]
    fn value(&mut self, value: Value) -> Word {
        match value.as_local() {
            Some(inst) => self.scratch.values[inst.index()],
            None => self.constant(value),
        }
    }

    /// The value with this type, cast if it is a pointer to something else.
    #[inline]
    fn value_as(&mut self, value: Value, wanted: Typed) -> Word {
        if wanted.pointee().is_none() {
            self.value(value)
        } else if takes_any_type(value) {
            self.shared(Key::Constant(value, wanted))
        } else {
            let word = self.value(value);
            self.cast_pointer(word, self.type_of(value), wanted)
        }
    }

    #[inline]
    fn cast_pointer(&mut self, pointer: Word, from: Typed, to: Typed) -> Word {
        if from == to {
            pointer
        } else if [from, to]
            .iter()
            .any(|&typed| Handle::of(self.module, typed).is_some())
        {
            self.fail("an image, a sampler or an event is used as something else")
        } else {
            self.emit_typed(Op::Bitcast, to, &[pointer])
        }
    }

    /// A pointer, cast to point to `pointee`.
    fn pointer_to(&mut self, pointer: Value, pointee: Typed) -> Word {
        match self.f.ty(pointer).address_space() {
            Some(space) => self.value_as(pointer, pointee.pointer(space)),
            None => self.fail("one of its arguments must be a pointer"),
        }
    }

    /// An operand of the current instruction, with the type that it must have.
    #[inline]
    fn operand(&mut self, position: usize) -> Word {
        let value = self.f.operand(self.inst, position);
        match self.f.ty(value).is_pointer() {
            true => self.value_as(
                value,
                self.context.pointees.expected(self.f, self.inst, position),
            ),
            false => self.value(value),
        }
    }

    /// An integer constant, in every lane if `ty` is a vector.
    fn int(&mut self, ty: Type, number: i64) -> Word {
        if !self.module.scalar_type(ty).is_int() {
            return self.fail("the builtin needs an integer where this call has another type");
        }
        self.value(self.module.int(ty, number))
    }

    fn word(&mut self, number: u32) -> Word {
        self.int(Type::I32, number.into())
    }

    fn zero(&mut self, ty: Type) -> Word {
        self.value(self.module.zero(ty))
    }

    /// An argument that has to be a constant.
    fn literal(&mut self, value: Value) -> u32 {
        self.module
            .as_u64(value)
            .and_then(|number| number.try_into().ok())
            .unwrap_or_else(|| {
                self.fail("one of its arguments must be a constant");
                0
            })
    }

    /// A scalar in each lane of `shape`; any other value as it is.
    fn broadcast(&mut self, value: Value, shape: Type) -> Word {
        let (ty, word) = (self.f.ty(value), self.value(value));
        match self.module.fixed_lanes(shape).filter(|_| !ty.is_vector()) {
            Some(lanes) => self.emit(
                Op::CompositeConstruct,
                self.module.with_element(shape, ty),
                &vec![word; lanes as usize],
            ),
            None => word,
        }
    }

    /// Refuses to change memory that is read-only.
    #[inline]
    fn check_writable(&mut self, pointer: Value) {
        if matches!(
            self.storage_class(pointer),
            Some(StorageClass::UniformConstant | StorageClass::Input)
        ) {
            self.fail("constant memory cannot be written, or used in atomics");
        }
    }

    #[inline]
    fn storage_class(&self, pointer: Value) -> Option<StorageClass> {
        self.context
            .target
            .storage_class(self.f.ty(pointer).address_space()?)
    }
}
