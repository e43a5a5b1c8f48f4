//! Constants. The module lists those of globals and metadata, and each function its own.

use std::sync::OnceLock;

use planish_ir::{
    ConstExpr, Constant, EntityRef, Flags, FloatKind, GlobalId, HashMap, InlineAsm, Module, Op,
    Opcode, Program, Release, Type, Value, ValueKind,
};

use super::numbering::Numbering;
use super::stream::Stream;
use crate::format::codes::{block, constant};
use crate::format::encode_signed;
use crate::format::words::{encode_flags, opcode_number};

/// Knows how constants are written where that differs from how they are held.
pub(super) struct Speller<'p> {
    program: &'p Program,
    release: Release,
    /// The number of each block whose address is taken, by function and slot.
    addressed_blocks: OnceLock<HashMap<(GlobalId, u32), u64>>,
}

impl<'p> Speller<'p> {
    pub(super) fn new(program: &'p Program, release: Release) -> Speller<'p> {
        Speller {
            program,
            release,
            addressed_blocks: OnceLock::new(),
        }
    }

    fn block(&self, function: GlobalId, slot: u32) -> Option<u64> {
        let find_all = || {
            let blocks = self
                .program
                .functions()
                .flat_map(|f| f.body.blocks().map(move |block| (f, block)));
            blocks
                .filter_map(|(f, block)| {
                    Some(((f.id, f.block(block).address?), block.index() as u64))
                })
                .collect()
        };
        self.addressed_blocks
            .get_or_init(find_all)
            .get(&(function, slot))
            .copied()
    }

    /// Whether a splat of `lane` is written as that number alone, with the type of the vector.
    fn is_compact(&self, lane: Value) -> bool {
        !self.release.predates(19) && self.program.module.is_number(lane)
    }

    /// The constant that is written for `value`.
    #[inline]
    pub(super) fn spell(&self, value: Value) -> Value {
        let module = &self.program.module;
        match module.as_constant(value) {
            Some(&Constant::Splat(lane))
                if !self.is_compact(lane) && module.is_scalable(module.constant_type(value)) =>
            {
                module.splat_expression(module.constant_type(value), lane)
            }
            // The block is gone, so its address is only ever compared with null.
            Some(&Constant::BlockAddress { function, slot })
                if self.block(function, slot).is_none() =>
            {
                module.expression(
                    Op::new(Opcode::IntToPtr, module.constant_type(value)),
                    &[module.int(Type::I32, 1)],
                )
            }
            _ => value,
        }
    }

    /// The constants that a spelled one refers to by number.
    #[inline]
    pub(super) fn parts(&self, spelled: Value) -> &'p [Value] {
        let module = &self.program.module;
        match module.as_constant(spelled) {
            Some(&Constant::Splat(lane)) if self.is_compact(lane) => &[],
            Some(Constant::Aggregate(members))
                if is_data(module, module.constant_type(spelled), members) =>
            {
                &[]
            }
            Some(Constant::PtrAuth(parts)) if self.release.predates(22) => &parts[..4],
            constant => constant.map_or(&[], Constant::operands),
        }
    }
}

/// Whether an aggregate is written as the bits of its members.
fn is_data(module: &Module, ty: Type, members: &[Value]) -> bool {
    let element = module
        .member_type(ty, 0)
        .filter(|element| !ty.is_struct() && (element.is_int() || element.is_float()));
    element.is_some_and(|element| matches!(module.bit_size(element), 8 | 16 | 32 | 64))
        && members.iter().all(|&member| module.is_number(member))
}

/// Numbered constants, each after its parts.
#[derive(Default)]
pub(super) struct Pool {
    first: u32,
    /// Each constant as it is spelled; for inline assembly, with the type that it is called with.
    order: Vec<(Value, Type)>,
    ids: HashMap<Value, u32>,
    assembly_ids: HashMap<(Value, Type), u32>,
}

impl Pool {
    pub(super) fn starting_at(first: u32) -> Pool {
        Pool {
            first,
            ..Pool::default()
        }
    }

    pub(super) fn restart(&mut self, first: u32) {
        // Clearing takes time in proportion to the capacity, which one huge body could have raised.
        if self.ids.capacity() + self.assembly_ids.capacity() > 64 + 16 * self.order.len() {
            *self = Pool::default();
        }
        self.first = first;
        self.order.clear();
        self.ids.clear();
        self.assembly_ids.clear();
    }

    /// The number after the last.
    pub(super) fn end(&self) -> u32 {
        self.first + self.order.len() as u32
    }

    #[inline]
    pub(super) fn id(&self, value: Value) -> Option<u32> {
        self.ids.get(&value).copied()
    }

    pub(super) fn assembly_id(&self, value: Value, function_type: Type) -> Option<u32> {
        self.assembly_ids.get(&(value, function_type)).copied()
    }

    #[inline]
    pub(super) fn add(&mut self, speller: &Speller, value: Value) {
        if value.as_global().is_none() && !self.ids.contains_key(&value) {
            self.add_new(speller, value);
        }
    }

    fn add_new(&mut self, speller: &Speller, value: Value) {
        if let Some(Constant::Metadata(_) | Constant::InlineAsm(_)) =
            speller.program.module.as_constant(value)
        {
            return;
        }
        let spelled = speller.spell(value);
        speller
            .parts(spelled)
            .iter()
            .for_each(|&part| self.add(speller, part));
        self.ids.insert(value, self.end());
        self.order.push((spelled, Type::VOID));
    }

    pub(super) fn add_assembly(&mut self, value: Value, function_type: Type) {
        let next = self.end();
        if *self
            .assembly_ids
            .entry((value, function_type))
            .or_insert(next)
            == next
        {
            self.order.push((value, function_type));
        }
    }
}

/// The words of an integer, as unsigned and without leading zeros. Gives how many there are.
pub(super) fn push_words(module: &Module, record: &mut Vec<u64>, integer: Value) -> u64 {
    let mut words = module
        .as_big_uint(integer)
        .unwrap_or_default()
        .to_u64_digits();
    words.resize(words.len().max(1), 0);
    record.extend(words.iter().map(|&word| encode_signed(word as i64)));
    words.len() as u64
}

/// The width of a range, and its bounds.
pub(super) fn push_range(module: &Module, record: &mut Vec<u64>, bounds: [Value; 2]) {
    let width = module.bit_size(module.constant_type(bounds[0]));
    record.push(width);
    if width <= 64 {
        return record
            .extend(bounds.map(|bound| encode_signed(module.as_i64(bound).unwrap_or_default())));
    }
    let counts = record.len();
    record.push(0);
    let [lower, upper] = bounds.map(|bound| push_words(module, record, bound));
    record[counts] = upper << 32 | lower;
}

impl Numbering<'_> {
    pub(super) fn write_constants(&self, pool: &Pool, stream: &mut Stream, record: &mut Vec<u64>) {
        if pool.order.is_empty() {
            return;
        }
        stream.block(block::CONSTANTS, |stream| {
            let mut current = Type::VOID;
            for &(value, function_type) in &pool.order {
                let ty = self.module.constant_type(value);
                if std::mem::replace(&mut current, ty) != ty {
                    stream.record(constant::SET_TYPE, &[self.types.id(ty)]);
                }
                record.clear();
                let code = match self.module.as_constant(value) {
                    Some(Constant::Bytes(bytes)) => {
                        stream.text(constant::STRING, &[], bytes);
                        continue;
                    }
                    Some(Constant::InlineAsm(asm)) => self.assembly(record, asm, function_type),
                    _ => self.constant_record(pool, record, value),
                };
                stream.record(code, record);
            }
        });
    }

    /// Fills in the operands, and gives the code.
    fn constant_record(&self, pool: &Pool, record: &mut Vec<u64>, value: Value) -> u32 {
        let (module, ty) = (self.module, self.module.constant_type(value));
        let id =
            |part: Value| u64::from(self.constant(pool, part).expect("a part is numbered first"));
        let typed = |part: Value| [self.types.id(module.constant_type(part)), id(part)];
        let mut put = |code, operands: &[u64]| {
            record.extend_from_slice(operands);
            code
        };
        match (value.kind(), module.as_constant(value)) {
            _ if module.is_zero(value) => constant::NULL,
            (ValueKind::Poison(_), _) if self.release.has_poison() => constant::POISON,
            (ValueKind::Poison(_) | ValueKind::Undef(_), _) => constant::UNDEF,
            (_, Some(&Constant::Splat(lane))) if self.speller.is_compact(lane) => {
                self.constant_record(pool, record, lane)
            }
            (_, Some(&Constant::Splat(lane))) => put(
                constant::AGGREGATE,
                &vec![id(lane); module.fixed_lanes(ty).unwrap_or(0) as usize],
            ),
            (_, Some(&Constant::Float(bits))) => match ty.float_kind() {
                Some(FloatKind::X86Fp80) => put(
                    constant::FLOAT,
                    &[(bits >> 16) as u64, bits as u64 & 0xffff],
                ),
                Some(FloatKind::Fp128 | FloatKind::PpcFp128) => {
                    put(constant::FLOAT, &[bits as u64, (bits >> 64) as u64])
                }
                _ => put(constant::FLOAT, &[bits as u64]),
            },
            (_, Some(Constant::Aggregate(members))) if is_data(module, ty, members) => {
                let bits = |&member: &Value| {
                    module
                        .as_u64(member)
                        .or_else(|| module.as_float(member).map(|bits| bits as u64))
                };
                record.extend(members.iter().filter_map(bits));
                constant::DATA
            }
            (_, Some(Constant::Aggregate(_) | Constant::PtrAuth(_))) => {
                record.extend(self.speller.parts(value).iter().map(|&part| id(part)));
                match record.len() {
                    _ if ty.is_aggregate() || ty.is_vector() => constant::AGGREGATE,
                    4 => constant::PTRAUTH_21,
                    _ => constant::PTRAUTH,
                }
            }
            (_, Some(Constant::Expr(expr))) => self.expression(record, expr, typed),
            (_, Some(&Constant::BlockAddress { function, slot })) => {
                let [ty, function_id] = typed(function.into());
                put(
                    constant::BLOCK_ADDRESS,
                    &[
                        ty,
                        function_id,
                        self.speller.block(function, slot).unwrap_or_default(),
                    ],
                )
            }
            (_, Some(&Constant::DsoLocalEquivalent(function))) => {
                put(constant::DSO_LOCAL_EQUIVALENT, &typed(function))
            }
            (_, Some(&Constant::NoCfi(function))) => put(constant::NO_CFI, &typed(function)),
            _ if ty.int_width() <= Some(64) => put(
                constant::INTEGER,
                &[encode_signed(module.as_i64(value).unwrap_or_default())],
            ),
            _ => {
                push_words(module, record, value);
                constant::WIDE_INTEGER
            }
        }
    }

    /// `typed` gives the numbers of a part's type and of the part.
    fn expression(
        &self,
        record: &mut Vec<u64>,
        expr: &ConstExpr,
        typed: impl Fn(Value) -> [u64; 2],
    ) -> u32 {
        let (module, op) = (self.module, expr.op);
        let part = |index: usize| typed(expr.operands[index]);
        let flags = encode_flags(op.opcode, op.flags);
        let mut put = |code, operands: &[u64]| {
            record.extend_from_slice(operands);
            code
        };
        match op.opcode {
            Opcode::Gep => {
                let source = self.types.id(op.source_type());
                let code = match expr.in_range {
                    _ if self.release.predates(19) && op.flags.contains(Flags::INBOUNDS) => {
                        put(constant::INBOUNDS_GEP_18, &[source])
                    }
                    _ if self.release.predates(19) => put(constant::GEP_18, &[source]),
                    Some(_) => put(constant::INRANGE_GEP, &[source, flags]),
                    None => put(constant::GEP, &[source, flags]),
                };
                if let (constant::INRANGE_GEP, Some((start, end))) = (code, expr.in_range) {
                    let index = Type::int(module.index_width(module.scalar_type(op.ty)));
                    push_range(
                        module,
                        record,
                        [start, end].map(|bound| module.int(index, bound)),
                    );
                }
                record.extend(expr.operands.iter().flat_map(|&operand| typed(operand)));
                code
            }
            opcode if opcode.is_cast() => put(
                constant::CAST,
                &[opcode_number(opcode), part(0)[0], part(0)[1]],
            ),
            Opcode::ExtractElement => put(constant::EXTRACT_ELEMENT, &[part(0), part(1)].concat()),
            Opcode::InsertElement => put(
                constant::INSERT_ELEMENT,
                &[part(0)[1], part(1)[1], part(2)[0], part(2)[1]],
            ),
            Opcode::ShuffleVector => put(
                constant::RESIZING_SHUFFLE,
                &[part(0)[0], part(0)[1], part(1)[1], part(2)[1]],
            ),
            Opcode::Select => put(constant::SELECT, &[part(0)[1], part(1)[1], part(2)[1]]),
            Opcode::FNeg => put(constant::NEGATE, &[0, part(0)[1]]),
            Opcode::ICmp | Opcode::FCmp => put(
                constant::COMPARE,
                &[
                    part(0)[0],
                    part(0)[1],
                    part(1)[1],
                    super::instructions::predicate(op),
                ],
            ),
            opcode => put(
                constant::BINARY,
                &[opcode_number(opcode), part(0)[1], part(1)[1], flags],
            ),
        }
    }

    fn assembly(&self, record: &mut Vec<u64>, asm: &InlineAsm, function_type: Type) -> u32 {
        record.extend((!self.release.predates(14)).then(|| self.types.id(function_type)));
        let marks = [
            asm.side_effects,
            asm.align_stack,
            asm.intel_dialect,
            asm.can_unwind,
        ];
        record.push(
            (0..)
                .zip(marks)
                .map(|(bit, is_set)| u64::from(is_set) << bit)
                .sum(),
        );
        for text in [asm.code, asm.constraints].map(|text| self.module.text(text)) {
            record.push(text.len() as u64);
            record.extend(text.iter().map(|&byte| u64::from(byte)));
        }
        match () {
            _ if self.release.predates(13) => constant::ASSEMBLY_12,
            _ if self.release.predates(14) => constant::ASSEMBLY_13,
            _ => constant::ASSEMBLY,
        }
    }
}
