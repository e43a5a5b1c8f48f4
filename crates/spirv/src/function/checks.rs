//! Checks the operands of each instruction that a call of a builtin becomes.
//!
//! The verifier vouches for the types in ordinary IR, but a builtin can be declared with any.
//! Checking what is written, not what is declared, holds every builtin to the same table,
//! `signatures`.

use planish_ir::{Module, Type};
use planish_pointee::{Shape, Typed};
use smallvec::SmallVec;
use spirv::{GroupOperation, MemoryAccess, MemorySemantics, Op, Scope, StorageClass};

use super::{Key, Word, Writer};
use crate::Version;
use crate::builtins::{Handle, is_composite};
use crate::grammar::Library;
use crate::signatures::{self, Kind, Memory, Signature};

/// What is known of a word that stands for an operand.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Literal(u32),
    Function,
    /// With its value, if it is a constant integer.
    Value(Typed, Option<u64>),
}

/// What is wrong with an instruction.
pub(super) type Checked = Result<(), String>;

pub(super) fn ensure(holds: bool, cause: &str) -> Checked {
    if holds { Ok(()) } else { Err(cause.into()) }
}

impl Operand {
    pub(super) fn typed(self) -> Typed {
        match self {
            Operand::Value(typed, _) => typed,
            _ => Typed::new(Type::VOID),
        }
    }

    /// Void for what is no value, or is a pointer.
    pub(super) fn ty(self) -> Type {
        match self.typed().shape() {
            Shape::Plain(ty) => ty,
            _ => Type::VOID,
        }
    }

    pub(super) fn number(self) -> Option<u64> {
        match self {
            Operand::Literal(number) => Some(number.into()),
            Operand::Value(_, number) => number,
            Operand::Function => None,
        }
    }

    pub(super) fn lanes(self, module: &Module) -> u32 {
        module.fixed_lanes(self.ty()).unwrap_or(1)
    }

    pub(super) fn element(self, module: &Module) -> Type {
        module.scalar_type(self.ty())
    }
}

fn position_name(position: usize) -> String {
    match position {
        0 => "the result".into(),
        _ => format!("operand {position}"),
    }
}

fn describe(kind: Kind) -> String {
    let text = match kind {
        Kind::Same(other) => return format!("of the type of {}", position_name(other)),
        Kind::ElementOf(other) => {
            return format!("of the type of a lane of {}", position_name(other));
        }
        Kind::PairOf(other) => return format!("a struct of two of {}", position_name(other)),
        Kind::BoolsLike(other) => {
            return format!("a boolean for each lane of {}", position_name(other));
        }
        Kind::IntsLike(other) => {
            return format!("an integer for each lane of {}", position_name(other));
        }
        Kind::I32sLike(other) => {
            return format!("an i32 for each lane of {}", position_name(other));
        }
        Kind::FloatsLike(other) => {
            return format!("a float for each lane of {}", position_name(other));
        }
        Kind::IntsAsWide(other) => {
            return format!(
                "an integer of the same width for each lane of {}",
                position_name(other)
            );
        }
        Kind::PipeFor(access) => return format!("a pipe that is {access:?}"),
        Kind::Opaque(op) => return format!("an Op{op:?}"),
        Kind::Pointer(memory, Kind::Value) => return describe_pointer(memory).into(),
        Kind::Pointer(memory, &pointee) => {
            return format!(
                "{} to what is {}",
                describe_pointer(memory),
                describe(pointee)
            );
        }
        Kind::Nothing => "void",
        Kind::Value => "a value",
        Kind::Literal => "a constant",
        Kind::Function => "a function",
        Kind::Bool => "a boolean",
        Kind::Bools => "a boolean or a vector of them",
        Kind::BoolVector => "a vector of booleans",
        Kind::Int => "an integer",
        Kind::Ints => "an integer or a vector of them",
        Kind::I8 => "an i8",
        Kind::I32 => "an i32",
        Kind::I32s => "an i32 or a vector of them",
        Kind::Size => "an integer as wide as a pointer",
        Kind::Ballot => "a <4 x i32>",
        Kind::Half => "a half",
        Kind::Float => "a float",
        Kind::Floats => "a float or a vector of them",
        Kind::FloatVector => "a vector of floats",
        Kind::Number => "a number",
        Kind::Numbers => "a number or a vector of them",
        Kind::NumberVector => "a vector of numbers",
        Kind::Primitives => "a number, a boolean or a vector",
        Kind::Vector => "a vector",
        Kind::Struct => "a struct",
        Kind::Scope => "an i32 that is a scope",
        Kind::SubgroupScope => "an i32 that is the scope of a sub-group",
        Kind::Semantics => "an i32 with at most one order, and OpenCL's kinds of memory",
        Kind::Image => "an image",
        Kind::SampledImage => "a sampled image",
        Kind::Pipe => "a pipe",
    };
    text.into()
}

fn describe_pointer(memory: Memory) -> &'static str {
    match memory {
        Memory::Any | Memory::Data => "a pointer",
        Memory::Writable => "a pointer that is not constant",
        Memory::Generic => "a generic pointer",
        Memory::Named => "a global, local or private pointer",
        Memory::GlobalOrLocal => "a global or local pointer",
    }
}

fn is_in(memory: Memory, class: StorageClass) -> bool {
    use StorageClass::{CrossWorkgroup, Function, Generic, Input, Workgroup};
    match memory {
        Memory::Any => true,
        Memory::Data => class != Input,
        Memory::Writable => matches!(class, Function | CrossWorkgroup | Workgroup | Generic),
        Memory::Generic => class == Generic,
        Memory::Named => matches!(class, Function | CrossWorkgroup | Workgroup),
        Memory::GlobalOrLocal => matches!(class, CrossWorkgroup | Workgroup),
    }
}

const ORDERS: MemorySemantics = MemorySemantics::ACQUIRE
    .union(MemorySemantics::RELEASE)
    .union(MemorySemantics::ACQUIRE_RELEASE)
    .union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

fn is_semantics(bits: u64) -> bool {
    let memories = MemorySemantics::SUBGROUP_MEMORY
        | MemorySemantics::WORKGROUP_MEMORY
        | MemorySemantics::CROSS_WORKGROUP_MEMORY
        | MemorySemantics::IMAGE_MEMORY;
    let order = bits & u64::from(ORDERS.bits());
    order.count_ones() <= 1 && (bits - order) & !u64::from(memories.bits()) == 0
}

/// Whether constant semantics have one of these orders.
fn has_order(semantics: Operand, orders: MemorySemantics) -> bool {
    semantics
        .number()
        .is_some_and(|bits| bits & u64::from(orders.bits()) != 0)
}

/// Whether the operands are at most `most` masks that kernels have, each with its alignment if it
/// announces one.
fn are_memory_operands(mut operands: &[Operand], most: usize) -> bool {
    let known = MemoryAccess::VOLATILE | MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL;
    for _ in 0..most {
        operands = match *operands {
            [] => return true,
            [Operand::Literal(mask), ..] if mask & !known.bits() != 0 => return false,
            [Operand::Literal(mask), ..] if mask & MemoryAccess::ALIGNED.bits() == 0 => {
                &operands[1..]
            }
            [_, Operand::Literal(align), ..] if align.is_power_of_two() => &operands[2..],
            _ => return false,
        };
    }
    operands.is_empty()
}

impl Writer<'_> {
    pub(super) fn operand_of(&self, word: Word) -> Operand {
        let nothing = Operand::Value(Typed::new(Type::VOID), None);
        let key = match word {
            Word::Literal(number) => return Operand::Literal(number),
            Word::Shared(position) => self.out.keys[position as usize].0,
            Word::Local(id) => match self.scratch.local_types[id as usize] {
                Word::Shared(position) => self.out.keys[position as usize].0,
                _ => return nothing,
            },
        };
        match key {
            Key::Type(typed) => Operand::Value(typed, None),
            Key::Private(held) => Operand::Value(held.pointer(crate::target::PRIVATE), None),
            Key::Constant(value, typed) => Operand::Value(typed, self.module.as_u64(value)),
            Key::Specialized(_, default) => {
                Operand::Value(Typed::new(self.module.constant_type(default)), None)
            }
            Key::Function(_) => Operand::Function,
            Key::Variable(variable) => {
                let held = Typed::new(crate::module::variable_type(self.context, variable));
                Operand::Value(held.pointer(crate::target::INPUT), None)
            }
            Key::Sampler(_) => Operand::Value(
                Typed::new(Handle::type_named(self.module, "sampler").expect("a handle")),
                None,
            ),
            Key::Library | Key::File(_) | Key::Capability(_) | Key::AnyFormat => nothing,
        }
    }

    /// Fails unless the instruction is valid. `result_type` is the id of the type of its result.
    pub(super) fn check(&mut self, op: Op, result_type: Option<Word>, words: &[Word]) {
        let (library, words) = match (op, words) {
            // Branches come from the writer, never from a builtin's name.
            _ if (Op::Phi..=Op::Unreachable).contains(&op) => return,
            (Op::ExtInst, &[_, Word::Literal(number), ref rest @ ..]) => {
                (Library::from_u32(number), rest)
            }
            _ => (None, words),
        };
        let result = result_type.map_or(Operand::Value(Typed::new(Type::VOID), None), |ty| {
            self.operand_of(ty)
        });
        let mut operands = SmallVec::<[Operand; 8]>::from_slice(&[result]);
        operands.extend(words.iter().map(|&word| self.operand_of(word)));

        let checked = match library {
            Some(library) => self
                .check_kinds(signatures::of_library(library), &operands)
                .and_then(|()| self.check_library(library, &operands)),
            None => self
                .check_kinds(signatures::of_instruction(op), &operands)
                .and_then(|()| self.check_instruction(op, &operands)),
        };
        if let Err(cause) = checked {
            let name = library.map_or(format!("Op{op:?}"), |library| format!("{library:?}"));
            self.fail(&format!("as {name}, {cause}"));
        }
    }

    fn check_kinds(&mut self, signature: Option<Signature>, operands: &[Operand]) -> Checked {
        let Signature { kinds, rest } = signature.ok_or("it is no function")?;
        ensure(operands.len() >= kinds.len(), "it has too few arguments")?;
        for (position, &operand) in operands.iter().enumerate() {
            let kind = kinds
                .get(position)
                .copied()
                .or(rest)
                .ok_or("it has too many arguments")?;
            if !self.is_of_kind(operand, kind, operands) {
                return Err(format!(
                    "{} must be {}",
                    position_name(position),
                    describe(kind)
                ));
            }
        }
        Ok(())
    }

    fn is_of_kind(&mut self, operand: Operand, kind: Kind, all: &[Operand]) -> bool {
        let module = self.module;
        let (ty, element) = (operand.ty(), operand.element(module));
        let is_int = element.is_int() && element != Type::I1;
        let is_number = is_int || element.is_float();
        let has_lanes_of = |other: usize| operand.lanes(module) == all[other].lanes(module);
        let handle = || Handle::of(module, operand.typed());
        let is_word = |fits: fn(u64) -> bool| ty == Type::I32 && operand.number().is_none_or(fits);
        match kind {
            Kind::Nothing => operand.typed() == Typed::new(Type::VOID),
            Kind::Value => {
                matches!(operand, Operand::Literal(_)) || operand.typed() != Typed::new(Type::VOID)
            }
            Kind::Literal => matches!(operand, Operand::Literal(_)),
            Kind::Function => matches!(operand, Operand::Function),
            Kind::Bool => ty == Type::I1,
            Kind::Bools => element == Type::I1,
            Kind::BoolVector => element == Type::I1 && ty.is_vector(),
            Kind::Int => is_int && !ty.is_vector(),
            Kind::Ints => is_int,
            Kind::I8 => ty == Type::I8,
            Kind::I32 => ty == Type::I32,
            Kind::I32s => element == Type::I32,
            Kind::Size => ty == self.context.target.size,
            Kind::Ballot => element == Type::I32 && operand.lanes(module) == 4,
            Kind::Half => ty == Type::HALF,
            Kind::Float => ty.is_float(),
            Kind::Floats => element.is_float(),
            Kind::FloatVector => element.is_float() && ty.is_vector(),
            Kind::Number => is_number && !ty.is_vector(),
            Kind::Numbers => is_number,
            Kind::NumberVector => is_number && ty.is_vector(),
            Kind::Primitives => is_number || element == Type::I1,
            Kind::Vector => ty.is_vector(),
            Kind::Struct => module.as_struct(ty).is_some(),
            Kind::Same(other) => operand.typed() == all[other].typed(),
            Kind::ElementOf(other) => ty != Type::VOID && ty == all[other].element(module),
            Kind::PairOf(other) => module
                .as_struct(ty)
                .is_some_and(|body| body.fields[..] == [all[other].ty(); 2]),
            Kind::BoolsLike(other) => element == Type::I1 && has_lanes_of(other),
            Kind::IntsLike(other) => is_int && has_lanes_of(other),
            Kind::I32sLike(other) => element == Type::I32 && has_lanes_of(other),
            Kind::FloatsLike(other) => element.is_float() && has_lanes_of(other),
            Kind::IntsAsWide(other) => {
                is_int
                    && has_lanes_of(other)
                    && module.bit_size(ty) == module.bit_size(all[other].ty())
            }
            Kind::Scope => is_word(|scope| scope <= Scope::Invocation as u64),
            Kind::SubgroupScope => is_word(|scope| scope == Scope::Subgroup as u64),
            Kind::Semantics => is_word(is_semantics),
            Kind::Image => matches!(handle(), Some(Handle::Image(_))),
            Kind::SampledImage => matches!(handle(), Some(Handle::SampledImage(_))),
            Kind::Pipe => matches!(handle(), Some(Handle::Pipe(_))),
            Kind::PipeFor(access) => {
                matches!(handle(), Some(Handle::Pipe(own)) if own == access as u32)
            }
            Kind::Opaque(wanted) => matches!(handle(), Some(Handle::Plain(op)) if op == wanted),
            Kind::Pointer(memory, &pointee) => self.points_to(operand, memory, pointee, all),
        }
    }

    fn points_to(&mut self, pointer: Operand, memory: Memory, kind: Kind, all: &[Operand]) -> bool {
        if !self
            .class_of(pointer)
            .is_some_and(|class| is_in(memory, class))
        {
            return false;
        }
        let pointee = Operand::Value(pointer.typed().pointee().expect("a pointer"), None);
        // A pointer to any other type is written as one to bytes.
        let is_storable = self.scratch.legality.is_storable(self.module, pointee.ty());
        kind == Kind::Value || (is_storable && self.is_of_kind(pointee, kind, all))
    }

    /// `None` for what is no pointer in SPIR-V.
    fn class_of(&self, operand: Operand) -> Option<StorageClass> {
        let space = operand.typed().address_space()?;
        match Handle::of(self.module, operand.typed()) {
            Some(_) => None,
            None => self.context.target.storage_class(space),
        }
    }

    /// What the kinds of the operands leave open.
    fn check_instruction(&self, op: Op, operands: &[Operand]) -> Checked {
        let (result, version) = (operands[0], self.context.target.version);
        let releasing = MemorySemantics::RELEASE | MemorySemantics::ACQUIRE_RELEASE;
        let acquiring = MemorySemantics::ACQUIRE | MemorySemantics::ACQUIRE_RELEASE;
        match op {
            Op::UConvert | Op::SConvert | Op::FConvert => {
                ensure(result.ty() != operands[1].ty(), "it must change the width")
            }
            Op::PtrCastToGeneric | Op::GenericCastToPtr | Op::GenericCastToPtrExplicit => {
                let keeps_pointee = result.typed().pointee() == operands[1].typed().pointee();
                ensure(keeps_pointee, "both pointers must be to one type")
            }
            Op::Bitcast => ensure(
                self.can_bitcast(operands[1], result),
                "both types must have the same bits",
            ),
            Op::Select => {
                let is_plain = Handle::of(self.module, result.typed()).is_none()
                    && (!result.ty().is_aggregate() || version >= Version(4));
                ensure(is_plain, "it cannot choose values of this type")
            }
            Op::Load | Op::Store | Op::CopyMemorySized => self.check_access(op, operands),
            Op::AtomicLoad => ensure(!has_order(operands[3], releasing), "it cannot release"),
            Op::AtomicStore | Op::AtomicFlagClear => {
                ensure(!has_order(operands[3], acquiring), "it cannot acquire")
            }
            Op::AtomicCompareExchange => ensure(
                !has_order(operands[4], releasing),
                "it cannot release if it fails",
            ),
            Op::GroupAsyncCopy => {
                let (to, from) = (operands[2], operands[3]);
                let crosses = self.class_of(to) != self.class_of(from)
                    && to.typed().pointee() == from.typed().pointee();
                ensure(
                    crosses,
                    "it must copy one type between global and local memory",
                )
            }
            Op::GroupBroadcast => ensure(
                operands[3].lanes(self.module) <= 3,
                "there are at most three dimensions",
            ),
            Op::GroupNonUniformRotateKHR => check_cluster(&operands[4..]),
            Op::GetNumPipePackets | Op::GetMaxPipePackets => {
                let is_one_way = matches!(
                    Handle::of(self.module, operands[1].typed()),
                    Some(Handle::Pipe(0 | 1))
                );
                ensure(is_one_way, "its pipe must be for reading or for writing")
            }
            Op::BuildNDRange => {
                let size = self.context.target.size;
                let is_sizes = match self.module.as_array(operands[1].ty()) {
                    Some((element, length)) => element == size && matches!(length, 2 | 3),
                    None => operands[1].ty() == size,
                };
                ensure(
                    is_sizes,
                    "it takes one, two or three sizes for each argument",
                )
            }
            _ if is_composite(op) => self.check_composite(op, operands),
            _ if (Op::SampledImage..=Op::ImageQuerySamples).contains(&op) => {
                self.check_image(op, operands)
            }
            _ if crate::grammar::takes_group_operation(op) => check_group_operation(op, operands),
            _ => Ok(()),
        }
    }

    fn can_bitcast(&self, from: Operand, to: Operand) -> bool {
        let module = self.module;
        let is_numbers =
            |it: Operand| it.element(module).is_float() || it.element(module).int_width() > Some(1);
        match (self.class_of(from), self.class_of(to)) {
            (Some(from), Some(to)) => from == to,
            (Some(_), None) => to.ty() == self.context.target.size,
            (None, Some(_)) => from.ty() == self.context.target.size,
            (None, None) => {
                is_numbers(from)
                    && is_numbers(to)
                    && module.bit_size(from.ty()) == module.bit_size(to.ty())
            }
        }
    }

    fn check_access(&self, op: Op, operands: &[Operand]) -> Checked {
        let (masks, most) = match op {
            Op::Load => (&operands[2..], 1),
            Op::Store => (&operands[3..], 1),
            _ => {
                ensure(operands[3].number() != Some(0), "its size cannot be zero")?;
                (
                    &operands[4..],
                    if self.context.target.version >= Version(4) {
                        2
                    } else {
                        1
                    },
                )
            }
        };
        let cause =
            "a memory operand must be volatile, nontemporal, or aligned with an alignment after it";
        ensure(are_memory_operands(masks, most), cause)
    }

    /// The type of the member that a path of literals leads to.
    fn member_at(&self, whole: Operand, path: &[Operand]) -> Option<Typed> {
        let mut member = whole;
        for index in path {
            let index = index
                .number()
                .filter(|&index| Some(index) < self.module.member_count(member.ty()))?;
            member = Operand::Value(
                self.context
                    .pointees
                    .member(self.module, member.ty(), index),
                None,
            );
        }
        Some(member.typed())
    }

    fn check_composite(&self, op: Op, operands: &[Operand]) -> Checked {
        let (module, result) = (self.module, operands[0]);
        let fits = match op {
            Op::CompositeExtract => {
                self.member_at(operands[1], &operands[2..]) == Some(result.typed())
            }
            Op::CompositeInsert => {
                self.member_at(result, &operands[3..]) == Some(operands[1].typed())
            }
            Op::VectorShuffle => {
                let (sources, lanes) = operands[1..].split_at(2);
                let count = u64::from(sources[0].lanes(module) + sources[1].lanes(module));
                let is_lane = |number: u64| number < count || number == u64::from(u32::MAX);
                sources
                    .iter()
                    .all(|source| source.element(module) == result.element(module))
                    && lanes.len() == result.lanes(module) as usize
                    && lanes.iter().all(|lane| lane.number().is_some_and(is_lane))
            }
            _ if result.ty().is_vector() => {
                let parts = &operands[1..];
                parts.len() >= 2
                    && parts
                        .iter()
                        .all(|part| part.element(module) == result.element(module))
                    && parts.iter().map(|part| part.lanes(module)).sum::<u32>()
                        == result.lanes(module)
            }
            _ => {
                let is_member = |(index, part): (u32, &Operand)| {
                    self.member_at(result, &[Operand::Literal(index)]) == Some(part.typed())
                };
                module.member_count(result.ty()) == Some(operands.len() as u64 - 1)
                    && (0..).zip(&operands[1..]).all(is_member)
            }
        };
        ensure(
            fits,
            "its arguments do not fit the members of the composite",
        )
    }

    fn check_library(&self, op: Library, operands: &[Operand]) -> Checked {
        use Library::*;
        let (module, result, first) = (self.module, operands[0], operands[1]);
        match op {
            cross => ensure(
                matches!(result.lanes(module), 3 | 4),
                "it takes three or four lanes",
            ),
            length | distance | normalize | fast_length | fast_distance | fast_normalize => {
                ensure(first.lanes(module) <= 4, "it takes at most four lanes")
            }
            s_upsample | u_upsample => {
                let doubles = module.bit_size(result.ty()) == 2 * module.bit_size(first.ty());
                ensure(doubles, "the result must be twice as wide as each argument")
            }
            shuffle | shuffle2 => {
                ensure(
                    result.element(module) == first.element(module),
                    "it cannot change the type of a lane",
                )?;
                ensure(
                    result.lanes(module) != 3 && first.lanes(module) != 3,
                    "it takes no vector of three",
                )
            }
            _ if (vstore_half..=vstorea_halfn_r).contains(&op) && op != vloada_halfn => ensure(
                first.element(module) != Type::HALF,
                "it stores floats or doubles",
            ),
            _ => Ok(()),
        }
    }
}

/// The operands after the last one that is always there.
fn check_cluster(rest: &[Operand]) -> Checked {
    match rest {
        [] => Ok(()),
        [size] if size.number().is_some_and(u64::is_power_of_two) => Ok(()),
        _ => Err("the size of a cluster must be one constant, and a power of two".into()),
    }
}

fn check_group_operation(op: Op, operands: &[Operand]) -> Checked {
    let has_clusters = (Op::GroupNonUniformIAdd..=Op::GroupNonUniformLogicalXor).contains(&op);
    let operation = operands[2]
        .number()
        .and_then(|number| GroupOperation::from_u32(number as u32));
    match operation {
        Some(
            GroupOperation::Reduce | GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan,
        ) => ensure(operands.len() == 4, "only a clustered reduction has a size"),
        Some(GroupOperation::ClusteredReduce) if has_clusters => {
            ensure(operands.len() > 4, "it has too few arguments")?;
            check_cluster(&operands[4..])
        }
        _ => Err("SPIR-V has no such group operation".into()),
    }
}
