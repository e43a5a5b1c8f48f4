//! `memset` and `memmove` as loops, for a target that has no library to call.

use planish_builder::Builder;
use planish_expand::count_up;
use planish_ir::{Access, Align, Code, Flags, InstId, IntPredicate, Op, Opcode, Type, Value};
use planish_target::{Space, Target};

use crate::{NOTHING, Rewritten};

/// The most stores that a `memset` becomes, before it becomes a loop.
const MAX_UNROLLED_STORES: u64 = 16;

/// A run of equal units that are stored one after another.
struct Run {
    destination: Value,
    unit: Type,
    count: Value,
    store: Op,
}

fn argument_align(b: &Builder, call: InstId, index: usize) -> Align {
    let [at_call, _] = b.f.arg_attrs(call, index);
    at_call.align().unwrap_or(Align::ONE)
}

impl Run {
    /// The run of a call whose third argument counts units.
    fn new(b: &mut Builder, call: InstId, unit: Type, align: Align) -> Run {
        let &[destination, _, count, volatile] = b.f.args(call) else {
            unreachable!("a transfer has four arguments")
        };
        let index_type = Type::int(b.module.index_width(b.f.ty(destination)));
        Run {
            destination,
            unit,
            count: b.resize(count, index_type, false),
            store: Op::store(align).with_access(Access::volatile(volatile == Value::TRUE)),
        }
    }

    /// The run of a call that counts bytes, in the widest unit that length and alignments allow.
    fn of_bytes(b: &mut Builder, call: InstId) -> Run {
        let args = b.f.args(call);
        let known_factor = b.module.as_u64(args[2]).unwrap_or(1);
        let align = (0..2)
            .filter(|&index| b.f.ty(args[index]).is_pointer())
            .map(|index| argument_align(b, call, index))
            .fold(Align::from_log2(2), Align::min)
            .at_offset(known_factor);
        let mut run = Run::new(b, call, Type::int(8 << align.log2()), align);
        run.count = b.binary_by(Opcode::LShr, run.count, align.log2().into());
        run
    }

    fn put(&self, b: &mut Builder, index: Value, value: Value) {
        let address = b.gep(self.unit, Flags::WITHIN_OBJECT, self.destination, &[index]);
        b.insert(self.store, &[value, address]);
    }
}

pub fn fill(b: &mut Builder, call: InstId) -> Rewritten {
    let run = Run::of_bytes(b, call);
    let mut value = b.resize(b.f.args(call)[1], run.unit, false);
    if run.unit != Type::I8 {
        value = b.binary_by(Opcode::Mul, value, 0x0101_0101);
    }
    match b.module.as_u64(run.count) {
        Some(count @ ..=MAX_UNROLLED_STORES) => {
            for index in 0..count {
                run.put(b, b.int_like(run.count, index as i64), value);
            }
        }
        _ => count_up(b, run.count, |b, index| run.put(b, index, value)),
    }
    Ok(NOTHING)
}

pub fn fill_with_pattern(b: &mut Builder, call: InstId) -> Rewritten {
    let pattern = b.f.args(call)[1];
    let unit = b.f.ty(pattern);
    let align = argument_align(b, call, 0).at_offset(b.module.alloc_size(unit));
    let run = Run::new(b, call, unit, align);
    count_up(b, run.count, |b, index| run.put(b, index, pattern));
    Ok(NOTHING)
}

/// Copies upwards if the source lies above the destination, and otherwise downwards.
pub fn move_bytes(b: &mut Builder, call: InstId) -> Rewritten {
    let run = Run::of_bytes(b, call);
    let source = b.f.args(call)[1];
    let ends = [run.destination, source];
    // A flat pointer can be compared only with another.
    let flat = Target::of(b.module)
        .number_of(Space::Flat)
        .map(Type::pointer)
        .filter(|&flat| ends.iter().any(|&end| b.f.ty(end) == flat));
    let [to, from] = ends.map(|end| {
        let end = flat.map_or(end, |flat| b.cast(Opcode::AddrSpaceCast, end, flat));
        b.cast(Opcode::PtrToInt, end, b.f.ty(run.count))
    });
    let upwards = b.icmp(IntPredicate::Ult, to, from);
    let last = b.binary_by(Opcode::Sub, run.count, 1);
    let load = Op::load(run.unit, run.store.align()).with_access(run.store.access());
    count_up(b, run.count, |b, step| {
        let from_end = b.binary(Opcode::Sub, last, step);
        let index = b.select(upwards, step, from_end);
        let address = b.gep(run.unit, Flags::WITHIN_OBJECT, source, &[index]);
        let value = b.insert(load, &[address]);
        run.put(b, index, value.into());
    });
    Ok(NOTHING)
}
