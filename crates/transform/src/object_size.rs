//! Exact answers to `llvm.objectsize`, computed at run time if need be, as `_FORTIFY_SOURCE=3` asks
//! for.
//!
//! ```text
//! %p = call ptr @malloc(i64 %n)
//! %q = getelementptr i32, ptr %p, i64 %i          %offset = mul i64 %i, 4
//! call i64 @llvm.objectsize(ptr %q, ...)          call i64 @llvm.usub.sat(i64 %n, i64 %offset)
//! ```
//!
//! Beside each pointer on the way go instructions that compute the size of its object and its
//! offset into that.

use planish_analysis::{PointerOrigin, RequestedSize, SizeQuery};
use planish_builder::Build;
use planish_ir::{Code, Editor, GepStep, HashMap, InstId, Intrinsic, Name, Opcode, Type, Value};

/// The answer to a call of `llvm.objectsize`, if no later pass could find a better one. Changes
/// nothing otherwise.
pub fn exact_object_size(f: &mut Editor, call: InstId) -> Option<Value> {
    let query = SizeQuery::of(f, call);
    match query.exact_constant(f) {
        None if query.is_dynamic => compute_at_run_time(f, query),
        constant => constant,
    }
}

fn compute_at_run_time(f: &mut Editor, query: SizeQuery) -> Option<Value> {
    let module = f.module;
    let width = module.index_width(f.ty(query.pointer));
    let result_type = f.op(query.call).ty;
    if result_type.int_width()? < width {
        return None;
    }
    let ty = Type::int(width);
    let mut emitter = Emitter {
        origins: trace(f, query, width)?,
        f,
        ty,
        unknown_size: module.int(ty, query.unknown_size()),
        extents: HashMap::default(),
    };
    let Extent { size, offset } = emitter.extent(query.pointer);
    let mut builder = f.before(query.call);
    // A negative offset is a very large one, and leaves nothing.
    let remaining = if module.is_zero(offset) {
        size
    } else {
        builder.apply(Intrinsic::USubSat, &[size, offset])
    };
    Some(builder.resize(remaining, result_type, false))
}

/// The origin of every pointer on the way to the objects, if all of those are known.
fn trace(f: &Editor, query: SizeQuery, width: u32) -> Option<HashMap<Value, PointerOrigin>> {
    let mut origins = HashMap::default();
    let mut pending = vec![query.pointer];
    while let Some(pointer) = pending.pop() {
        if origins.contains_key(&pointer) {
            continue;
        }
        // In code that cannot run, a pointer can be computed from itself.
        let is_unreachable = f
            .as_inst(pointer)
            .is_some_and(|inst| !f.dominator_tree().is_reachable(f.block_of(inst)));
        if is_unreachable
            || origins.len() == SizeQuery::MAX_POINTERS
            || f.module.index_width(f.ty(pointer)) != width
        {
            return None;
        }
        let origin = PointerOrigin::of(f, query, pointer)?;
        origins.insert(pointer, origin);
        match origin {
            PointerOrigin::Object { .. }
            | PointerOrigin::Allocation { .. }
            | PointerOrigin::Null => {}
            PointerOrigin::Offset { source, .. } => pending.push(source),
            PointerOrigin::Gep(gep) => {
                let indices = &f.operands(gep)[1..];
                let mut steps = f.module.gep_steps(f.op(gep).source_type(), indices);
                if steps.any(|(_, step)| step == GepStep::Scalable) {
                    return None;
                }
                pending.push(f.operand(gep, 0));
            }
            PointerOrigin::Select(choice) | PointerOrigin::Phi(choice) => {
                pending.extend(SizeQuery::inputs(f, choice)?);
            }
        }
    }
    Some(origins)
}

/// The size of a pointer's object, and how far into that the pointer is.
#[derive(Clone, Copy)]
struct Extent {
    size: Value,
    offset: Value,
}

struct Emitter<'e, 'm> {
    f: &'e mut Editor<'m>,
    /// The type of sizes and offsets.
    ty: Type,
    /// The answer that says nothing.
    unknown_size: Value,
    origins: HashMap<Value, PointerOrigin>,
    extents: HashMap<Value, Extent>,
}

impl Emitter<'_, '_> {
    /// The depth of the recursion is at most twice [`SizeQuery::MAX_POINTERS`]: every cycle has a
    /// phi, which ends it.
    fn extent(&mut self, pointer: Value) -> Extent {
        if let Some(&extent) = self.extents.get(&pointer) {
            return extent;
        }
        let module = self.f.module;
        let offset = module.zero(self.ty);
        let start_of = |size| Extent { size, offset };
        let extent = match self.origins[&pointer] {
            PointerOrigin::Object { size } => start_of(module.int(self.ty, size as i64)),
            PointerOrigin::Allocation { inst, request } => {
                start_of(self.requested_bytes(inst, request))
            }
            PointerOrigin::Null => start_of(self.unknown_size),
            PointerOrigin::Offset { source, bytes } => self.of_offset(pointer, source, bytes),
            PointerOrigin::Gep(gep) => self.of_gep(gep),
            PointerOrigin::Select(select) => self.of_select(select),
            PointerOrigin::Phi(phi) => self.of_phi(phi),
        };
        self.extents.insert(pointer, extent);
        extent
    }

    fn requested_bytes(&mut self, allocation: InstId, request: RequestedSize) -> Value {
        let mut builder = self.f.before(allocation);
        let size = builder.resize(request.size, self.ty, false);
        let Some(count) = request.count else {
            return size;
        };
        let count = builder.resize(count, self.ty, false);
        builder.binary(Opcode::Mul, count, size)
    }

    fn of_offset(&mut self, pointer: Value, source: Value, bytes: i64) -> Extent {
        let Extent { size, offset } = self.extent(source);
        // A constant pointer has a constant offset, so nothing is inserted for it.
        let entry_end = self.f.terminator(self.f.entry());
        let place = self.f.as_inst(pointer).unwrap_or(entry_end);
        let offset = self.f.before(place).binary_by(Opcode::Add, offset, bytes);
        Extent { size, offset }
    }

    fn of_gep(&mut self, gep: InstId) -> Extent {
        let Extent { size, mut offset } = self.extent(self.f.operand(gep, 0));
        let module = self.f.module;
        let source_type = self.f.op(gep).source_type();
        let operands = self.f.copy_operands(gep);
        let mut builder = self.f.before(gep);
        for (index, step) in module.gep_steps(source_type, &operands[1..]) {
            let bytes = match step {
                GepStep::Field(bytes) => module.int(self.ty, bytes as i64),
                GepStep::Stride(stride) => {
                    let index = builder.resize(index, self.ty, true);
                    builder.binary_by(Opcode::Mul, index, stride as i64)
                }
                GepStep::Scalable => unreachable!("such a pointer is not traced"),
            };
            offset = if module.is_zero(offset) {
                bytes
            } else {
                builder.binary(Opcode::Add, offset, bytes)
            };
        }
        Extent { size, offset }
    }

    fn of_select(&mut self, select: InstId) -> Extent {
        let condition = self.f.operand(select, 0);
        let if_true = self.extent(self.f.operand(select, 1));
        let if_false = self.extent(self.f.operand(select, 2));
        let mut builder = self.f.before(select);
        let mut choose = |first: Value, second: Value| {
            if first == second {
                first
            } else {
                builder.select(condition, first, second)
            }
        };
        Extent {
            size: choose(if_true.size, if_false.size),
            offset: choose(if_true.offset, if_false.offset),
        }
    }

    fn of_phi(&mut self, phi: InstId) -> Extent {
        let block = self.f.block_of(phi);
        let size = self.f.add_phi(block, self.ty, Name::NONE);
        let offset = self.f.add_phi(block, self.ty, Name::NONE);
        let merged = Extent {
            size: size.into(),
            offset: offset.into(),
        };
        // An input may lead back to the phi.
        self.extents.insert(phi.into(), merged);
        for index in 0..self.f.incoming(phi).len() {
            let (input, predecessor) = self.f.incoming(phi).get(index);
            let extent = self.extent(input);
            self.f.add_incoming(size, extent.size, predecessor);
            self.f.add_incoming(offset, extent.offset, predecessor);
        }
        merged
    }
}
