//! Takes the arithmetic on addresses out of a loop.
//!
//! ```text
//! %k = add i64 %i, %row                       %start = getelementptr float, ptr %a, i64 %row
//! %p = getelementptr float, ptr %a, i64 %k    ...
//!                                             %p = getelementptr float, ptr %start, i64 %i
//! ```
//!
//! Addresses that stay a constant distance apart form a stream. A stream whose stride is a counter's
//! times a scale that the machine has is indexed by that counter. Any other gets a pointer of its
//! own, which steps on each trip.

use planish_analysis::{Affine, Assumptions, Loop, Recurrence, Term, Widening};
use planish_builder::Build;
use planish_ir::{Code, Editor, Flags, GepStep, InstId, Int, Name, Opcode, Type, Value, View};
use planish_transform::{Expander, add_phi_of};

use super::counters::Counter;

/// Each stream takes a register, so a loop with more is left as it is.
const MAX_STREAMS: usize = 10;
const MAX_DISTANCE: i64 = 1 << 20;
const SCALES: [i64; 4] = [1, 2, 4, 8];
/// How many GEPs in a row are looked through.
const MAX_DEPTH: usize = 4;

/// An operand that is an address, so many bytes after the first of its stream.
struct Member {
    access: InstId,
    operand: usize,
    distance: i64,
}

struct Stream {
    first: Recurrence,
    members: Vec<Member>,
    /// Whether any of its addresses takes instructions to compute.
    is_costly: bool,
}

pub(super) fn reduce_strength(f: &mut Editor, lp: &Loop) {
    let accesses: Vec<(InstId, usize)> = lp
        .insts(f)
        .filter_map(|inst| Some((inst, address_operand(f, inst)?)))
        .collect();
    if accesses
        .iter()
        .all(|&(inst, operand)| is_free(f, lp, f.operand(inst, operand)))
    {
        return;
    }
    let Some(streams) = find_streams(f, lp, &accesses) else {
        return;
    };
    let counters: Vec<Counter> = f
        .phis(lp.header)
        .filter(|&phi| f.op(phi).ty == Type::I64 && first_count(f, lp, phi).is_some())
        .filter_map(|phi| Counter::of(f, lp, phi))
        .collect();
    let assumptions = Assumptions::default();
    let mut expander = Expander::new(f, lp, &assumptions);
    let mut replaced = Vec::new();
    for stream in streams.iter().filter(|stream| stream.is_costly) {
        let form = Form::of(f, lp, &stream.first, &counters, &mut expander);
        for &Member {
            access,
            operand,
            distance,
        } in &stream.members
        {
            let builder = &mut f.before(access);
            let start = match form {
                Form::Indexed {
                    start,
                    counter,
                    scale,
                } => builder.gep(
                    builder.module.array_type(Type::I8, scale as u64),
                    Flags::NONE,
                    start,
                    &[counter],
                ),
                Form::Stepping(pointer) => pointer,
            };
            let address = builder.offset(start, distance, Flags::NONE);
            replaced.push(f.operand(access, operand));
            f.replace_operand(access, operand, address);
        }
    }
    for address in replaced {
        f.erase_if_dead(address);
    }
}

/// What a counter's register holds on the first trip. The addresses need not depend on the counter,
/// so it may be poison, and the flags of the instructions that compute it cannot be believed.
fn first_count(f: &Editor, lp: &Loop, phi: InstId) -> Option<Affine> {
    let initial = lp.initial_value(f, phi);
    if initial.is_constant() {
        return f.module.as_int(initial).map(Affine::constant);
    }
    let mut count = Affine::zero(64);
    count.add_term(Term::once(initial, Widening::signed(64)));
    Some(count)
}

fn address_operand(f: &Editor, inst: InstId) -> Option<usize> {
    let operand = match f.opcode(inst) {
        Opcode::Load => 0,
        Opcode::Store => 1,
        _ => return None,
    };
    (f.ty(f.operand(inst, operand)) == Type::PTR).then_some(operand)
}

/// Whether an address is a register, at most one scaled phi, and a constant.
fn is_free(f: &Editor, lp: &Loop, mut pointer: Value) -> bool {
    let mut has_index = false;
    for _ in 0..MAX_DEPTH {
        let View::Gep {
            source,
            base,
            indices,
        } = f.def(pointer)
        else {
            return true;
        };
        if lp.is_invariant(f, pointer) {
            return true;
        }
        for (index, step) in f
            .module
            .gep_steps(source, indices)
            .filter(|(index, _)| !index.is_constant())
        {
            let is_scale =
                matches!(step, GepStep::Stride(stride) if SCALES.contains(&(stride as i64)));
            let is_register = lp.is_invariant(f, index) || lp.header_phi(f, index).is_some();
            if has_index || !is_scale || !is_register || f.ty(index) != Type::I64 {
                return false;
            }
            has_index = true;
        }
        pointer = base;
    }
    false
}

fn find_streams(f: &Editor, lp: &Loop, accesses: &[(InstId, usize)]) -> Option<Vec<Stream>> {
    let mut streams: Vec<Stream> = Vec::new();
    for &(access, operand) in accesses {
        let address = f.operand(access, operand);
        let moves = |it: &Recurrence| it.constant_stride() != Some(0) && it.counters.is_empty();
        let Some(recurrence) = Recurrence::of(f, lp, address).filter(moves) else {
            continue;
        };
        let is_costly = !is_free(f, lp, address);
        let distance_from = |stream: &Stream| {
            stream
                .first
                .distance_to(&recurrence)
                .filter(|it| it.unsigned_abs() < MAX_DISTANCE as u64)
        };
        match streams
            .iter_mut()
            .find_map(|stream| Some((distance_from(stream)?, stream)))
        {
            Some((distance, stream)) => {
                stream.members.push(Member {
                    access,
                    operand,
                    distance,
                });
                stream.is_costly |= is_costly;
            }
            None => streams.push(Stream {
                first: recurrence,
                members: vec![Member {
                    access,
                    operand,
                    distance: 0,
                }],
                is_costly,
            }),
        }
        if streams.len() > MAX_STREAMS {
            return None;
        }
    }
    Some(streams)
}

/// How the first address of a stream is had.
#[derive(Clone, Copy)]
enum Form {
    Indexed {
        start: Value,
        counter: Value,
        scale: i64,
    },
    Stepping(Value),
}

impl Form {
    fn of(
        f: &mut Editor,
        lp: &Loop,
        recurrence: &Recurrence,
        counters: &[Counter],
        expander: &mut Expander,
    ) -> Form {
        let scale_for = |counter: &Counter| {
            SCALES.into_iter().find(|&scale| {
                recurrence.constant_stride() == Some(counter.step.wrapping_mul(scale))
            })
        };
        if let Some((counter, scale)) = counters.iter().find_map(|it| Some((it, scale_for(it)?))) {
            let first_count = first_count(f, lp, counter.phi).expect("a counter");
            let mut at_zero = recurrence.clone();
            at_zero
                .start
                .add_multiple(&first_count, Int::from_signed(64, (-scale).into()));
            let start = expander.first_value(f, &at_zero);
            return Form::Indexed {
                start,
                counter: counter.phi.into(),
                scale,
            };
        }
        let progression = expander.progression(f, recurrence);
        let pointer = add_phi_of(
            f,
            lp.header,
            Type::PTR,
            Name::NONE,
            [(progression.first, lp.preheader)],
        );
        let next = f.before(f.terminator(lp.latch)).gep(
            Type::I8,
            Flags::NONE,
            pointer.into(),
            &[progression.stride],
        );
        f.add_incoming(pointer, next, lp.latch);
        Form::Stepping(pointer.into())
    }
}
