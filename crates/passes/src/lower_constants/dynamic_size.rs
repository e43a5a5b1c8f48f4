//! Answers to `llvm.objectsize` that are computed at run time, as `_FORTIFY_SOURCE=3` asks for.
//!
//! ```text
//! %p = call ptr @malloc(i64 %n)
//! %q = getelementptr i32, ptr %p, i64 %i          %offset = mul i64 %i, 4
//! call i64 @llvm.objectsize(ptr %q, ...)          call i64 @llvm.usub.sat(i64 %n, i64 %offset)
//! ```
//!
//! Each pointer on the way gets the size of its object and its offset into that, computed beside
//! it.

use planish_analysis::RequestedSize;
use planish_builder::Build;
use planish_ir::{Code, Editor, GepStep, HashMap, InstId, Intrinsic, Name, Opcode, Type, Value};

use super::SizeQuery;
use super::constant_size::inputs;
use super::origin::{MAX_POINTERS, Origin};

#[derive(Clone, Copy)]
struct Extent {
    size: Value,
    offset: Value,
}

/// Adds no instruction unless it has an answer.
pub(super) fn dynamic_size(f: &mut Editor, query: SizeQuery) -> Option<Value> {
    let width = f.module.index_width(f.ty(query.pointer));
    let result_type = f.op(query.call).ty;
    if result_type.int_width()? < width {
        return None;
    }
    let origins = trace(f, query, width)?;
    let ty = Type::int(width);
    let unknown_size = f.module.int(ty, query.unknown_size());
    let mut emitter = Emitter {
        f,
        ty,
        unknown_size,
        origins,
        extents: HashMap::default(),
    };
    let Extent { size, offset } = emitter.extent(query.pointer);
    let module = f.module;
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
fn trace(f: &Editor, query: SizeQuery, width: u32) -> Option<HashMap<Value, Origin>> {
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
            || origins.len() == MAX_POINTERS
            || f.module.index_width(f.ty(pointer)) != width
        {
            return None;
        }
        let origin = Origin::of(f, query, pointer)?;
        origins.insert(pointer, origin);
        match origin {
            Origin::Object(_) | Origin::Allocation(..) | Origin::Null => {}
            Origin::Offset(source, _) => pending.push(source),
            Origin::Gep(gep) => {
                let mut steps = f
                    .module
                    .gep_steps(f.op(gep).source_type(), &f.operands(gep)[1..]);
                if steps.any(|(_, step)| step == GepStep::Scalable) {
                    return None;
                }
                pending.push(f.operand(gep, 0));
            }
            Origin::Select(choice) | Origin::Phi(choice) => pending.extend(inputs(f, choice)?),
        }
    }
    Some(origins)
}

struct Emitter<'e, 'm> {
    f: &'e mut Editor<'m>,
    /// The type of sizes and offsets.
    ty: Type,
    /// The answer that says nothing.
    unknown_size: Value,
    origins: HashMap<Value, Origin>,
    extents: HashMap<Value, Extent>,
}

impl Emitter<'_, '_> {
    /// The depth of the recursion is at most twice [`MAX_POINTERS`]: every cycle has a phi, which
    /// ends it.
    fn extent(&mut self, pointer: Value) -> Extent {
        if let Some(&extent) = self.extents.get(&pointer) {
            return extent;
        }
        let (module, zero) = (self.f.module, self.f.module.zero(self.ty));
        let extent = match self.origins[&pointer] {
            Origin::Object(size) => Extent {
                size: module.int(self.ty, size as i64),
                offset: zero,
            },
            Origin::Allocation(inst, request) => Extent {
                size: self.product(inst, request),
                offset: zero,
            },
            Origin::Null => Extent {
                size: self.unknown_size,
                offset: zero,
            },
            Origin::Offset(source, step) => self.moved(pointer, source, step),
            Origin::Gep(gep) => self.indexed(gep),
            Origin::Select(select) => self.selected(select),
            Origin::Phi(phi) => self.merged(phi),
        };
        self.extents.insert(pointer, extent);
        extent
    }

    fn product(&mut self, allocation: InstId, request: RequestedSize) -> Value {
        let mut builder = self.f.before(allocation);
        let size = builder.resize(request.size, self.ty, false);
        let Some(count) = request.count else {
            return size;
        };
        let count = builder.resize(count, self.ty, false);
        builder.binary(Opcode::Mul, count, size)
    }

    fn moved(&mut self, pointer: Value, source: Value, step: i64) -> Extent {
        let Extent { size, offset } = self.extent(source);
        // A constant has a constant offset, so nothing is inserted for one.
        let place = self
            .f
            .as_inst(pointer)
            .unwrap_or(self.f.terminator(self.f.entry()));
        Extent {
            size,
            offset: self.f.before(place).binary_by(Opcode::Add, offset, step),
        }
    }

    fn indexed(&mut self, gep: InstId) -> Extent {
        let Extent { size, mut offset } = self.extent(self.f.operand(gep, 0));
        let (module, source, indices) = (
            self.f.module,
            self.f.op(gep).source_type(),
            self.f.operands(gep)[1..].to_vec(),
        );
        let mut builder = self.f.before(gep);
        for (index, step) in module.gep_steps(source, &indices) {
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

    fn selected(&mut self, select: InstId) -> Extent {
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

    fn merged(&mut self, phi: InstId) -> Extent {
        let block = self.f.block_of(phi);
        let size = self.f.add_phi(block, self.ty, Name::NONE);
        let offset = self.f.add_phi(block, self.ty, Name::NONE);
        let merged = Extent {
            size: size.into(),
            offset: offset.into(),
        };
        self.extents.insert(phi.into(), merged);
        for (input, predecessor) in self.f.incoming(phi).iter().collect::<Vec<_>>() {
            let extent = self.extent(input);
            self.f.add_incoming(size, extent.size, predecessor);
            self.f.add_incoming(offset, extent.offset, predecessor);
        }
        merged
    }
}
