//! The one test of whether an instruction may move, be copied, or be merged with another.
//!
//! A pass decides what is worth doing and asks here whether it is allowed. For a move, the answer
//! is a permit, which only this module can make and which the verbs of `planish_transform` take.

mod groups;
mod stores;

use planish_ir::{
    Attr, AttrSet, BlockId, Breach, Code, Editor, Effects, InstId, Intrinsic, MdKind, Opcode,
    Reserved, TailKind, Type, Value, View,
};

use crate::{
    Analyses, Location, Loop, LoopAccesses, changes_memory, every_lane, is_safe_to_load,
    is_safe_to_load_earlier, is_sure_to_follow, only_way_to, sure_to_run_from, tags,
};
pub use groups::{AccessGroup, can_group, can_group_both};
pub use stores::{StoreSpeculation, can_speculate_store};

/// How many instructions a read may sink past.
const MAX_PASSED: usize = 64;
/// How many instructions are searched for one that must stay in its block.
const MAX_SPLIT_TAIL: usize = 256;

/// A permit to move an instruction up to right before another one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Hoist {
    pub inst: InstId,
    pub before: InstId,
    /// Whether it will run on paths where it did not.
    pub is_speculative: bool,
    /// Whether it leaves a loop.
    pub leaves_loop: bool,
}

/// A permit to move an instruction down to right before another one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sink {
    pub inst: InstId,
    pub before: InstId,
}

/// A permit to run a copy of a load on one of the edges into a block above it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EdgeLoad {
    pub load: InstId,
    /// The block that the edge leaves.
    pub source: BlockId,
    /// Whether the copy will run on paths where the load does not.
    pub is_speculative: bool,
}

/// A permit to do an operation of a block at the end of another that jumps there, with the operands
/// that it has on that edge.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EdgeOperation {
    pub inst: InstId,
    pub source: BlockId,
}

/// Whether the language fixes where an instruction stands: among phis or pads, in the entry block,
/// at the end of a block, right before a `ret`, or with the users of its token.
pub fn is_anchored(f: &Editor, inst: InstId) -> bool {
    let op = f.op(inst);
    match op.opcode {
        Opcode::Phi | Opcode::Alloca | Opcode::Param => true,
        Opcode::Call => {
            op.ty == Type::TOKEN
                || op.tail() == TailKind::MustTail
                || f.intrinsic(inst) == Some(Intrinsic::Deoptimize)
        }
        opcode => opcode.is_terminator() || opcode.is_pad(),
    }
}

/// Whether the language lets no other value, not even poison, stand for the instruction: it is a
/// token, a `swifterror` slot, or a call that a `ret` must follow.
pub fn is_irreplaceable(f: &Editor, inst: InstId) -> bool {
    let op = f.op(inst);
    match op.opcode {
        Opcode::Alloca => op.is_swifterror(),
        Opcode::Call => is_anchored(f, inst),
        _ => op.ty == Type::TOKEN,
    }
}

/// Whether an instruction that never runs may be erased, while its block and its users stay.
pub fn can_erase_unreached(f: &Editor, inst: InstId) -> bool {
    let opcode = f.opcode(inst);
    !opcode.is_terminator() && !opcode.is_pad() && !is_irreplaceable(f, inst)
}

/// Whether the instruction looks at the bits of a pointer that may change at any time.
fn reads_unstable_bits(f: &Editor, inst: InstId) -> bool {
    let pointer = match f.view(inst) {
        View::Cast {
            opcode: Opcode::PtrToInt | Opcode::PtrToAddr,
            value,
        } => value,
        View::Cast {
            opcode: Opcode::IntToPtr,
            ..
        } => inst.into(),
        View::Call { .. } if f.intrinsic(inst) == Some(Intrinsic::PtrMask) => inst.into(),
        _ => return false,
    };
    f.module
        .pointer_layout(f.ty(pointer))
        .is_some_and(|layout| layout.is_unstable)
}

/// Whether only its operands, and the memory that it reads, tie an instruction to its place.
pub fn is_movable(f: &Editor, inst: InstId) -> bool {
    let op = f.op(inst);
    let has_other_ties = match op.opcode {
        Opcode::Load => !op.is_unordered(),
        Opcode::Call => {
            !Effects::READS.contains(f.effects(inst))
                || is_anchored(f, inst)
                || op.has_bundles()
                || f.call_has(inst, Attr::StrictFp)
                // Each call gives a new object.
                || f.value_attrs(inst.into()).iter().any(|attrs| attrs.has(Attr::NoAlias))
        }
        opcode => !opcode.is_pure(),
    };
    !has_other_ties && !reads_unstable_bits(f, inst)
}

/// Whether the instruction may run anywhere, with any operands, and read no memory.
pub fn is_speculatable(f: &Editor, inst: InstId) -> bool {
    match f.view(inst) {
        View::Binary { opcode, lhs, rhs } if opcode.is_division() => {
            let is_signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
            let may_overflow =
                is_signed && !every_lane(f.module, lhs, |dividend| !dividend.is_signed_min());
            every_lane(f.module, rhs, |divisor| {
                !(divisor.is_zero() || may_overflow && divisor.is_all_ones())
            })
        }
        View::Call { args, .. } => {
            let is_declared = |(_, callee): (_, &planish_ir::Function)| {
                f.module
                    .attrs(callee.attributes.function)
                    .has(Attr::Speculatable)
            };
            let arguments = (0..args.len()).flat_map(|index| f.arg_attrs(inst, index));
            let mut promises = arguments.chain(f.value_attrs(inst.into()));
            f.callee(inst).is_some_and(is_declared)
                && is_movable(f, inst)
                && !f.effects(inst).reads()
                && !promises.any(|attrs| attrs.promises_about_value(Breach::UndefinedBehaviour))
        }
        _ => f.opcode(inst).is_pure() && !reads_unstable_bits(f, inst),
    }
}

/// Whether nothing writes between `earlier`, which counts too, and `reader`.
fn nothing_writes_since(f: &Editor, earlier: InstId, reader: InstId) -> bool {
    // An assumption counts as a write only so that it stays in its place.
    let writes = |inst| f.effects(inst).writes() && f.intrinsic(inst) != Some(Intrinsic::Assume);
    let mut unwritten = only_way_to(f, reader).take_while(|&inst| !writes(inst));
    unwritten.any(|inst| inst == earlier)
}

/// Whether an instruction may run right before `before`, which dominates it, though it may not have
/// been about to. Its operands must be defined there, or be moved there first. This needs no
/// dominator tree.
pub fn can_speculate(f: &Editor, inst: InstId, before: InstId) -> Option<Hoist> {
    let is_harmless = if f.opcode(inst) == Opcode::Load {
        is_movable(f, inst)
            && nothing_writes_since(f, before, inst)
            && is_safe_to_load_earlier(f, inst, before)
    } else {
        is_speculatable(f, inst)
    };
    is_harmless.then_some(Hoist {
        inst,
        before,
        is_speculative: true,
        leaves_loop: false,
    })
}

/// Whether an instruction may move up to right before `before`, speculatively if need be.
pub fn can_hoist(f: &Editor, inst: InstId, before: InstId) -> Option<Hoist> {
    let is_above = !is_anchored(f, inst)
        && f.opcode(before) != Opcode::Phi
        && !f.opcode(before).is_pad()
        && f.is_available(before.into(), inst);
    let is_end_above = f.opcode(before).is_terminator()
        && f.block_of(before) != f.block_of(inst)
        && f.dominator_tree()
            .dominates(f.block_of(before), f.block_of(inst));
    if !(is_above || is_end_above)
        || !f
            .operands(inst)
            .iter()
            .all(|&used| f.is_available(used, before))
    {
        return None;
    }
    let sees_same_memory = || !f.effects(inst).reads() || nothing_writes_since(f, before, inst);
    if is_movable(f, inst) && is_sure_to_follow(f, before, inst) && sees_same_memory() {
        return Some(Hoist {
            inst,
            before,
            is_speculative: false,
            leaves_loop: false,
        });
    }
    can_speculate(f, inst, before).filter(|_| can_stand_in_any_funclet(f, inst))
}

/// Whether a pure operation may also be done at the end of a predecessor of its block.
pub fn can_compute_on_edge(f: &Editor, inst: InstId, source: BlockId) -> Option<EdgeOperation> {
    let jump = f.terminator(source);
    let is_allowed = f.opcode(inst).is_pure()
        && is_movable(f, inst)
        && matches!(f.view(jump), View::Br(target) if target == f.block_of(inst))
        && (is_speculatable(f, inst) || is_sure_to_follow(f, jump, inst));
    is_allowed.then_some(EdgeOperation { inst, source })
}

/// Whether an instruction of a loop may run once, at the end of the preheader.
pub fn can_hoist_from_loop(
    f: &Editor,
    lp: &Loop,
    accesses: &LoopAccesses,
    inst: InstId,
) -> Option<Hoist> {
    let is_invariant = f
        .operands(inst)
        .iter()
        .all(|&operand| lp.is_invariant(f, operand));
    if !is_invariant || f.op(inst).ty == Type::VOID || !is_movable(f, inst) {
        return None;
    }
    let before = f.terminator(lp.preheader);
    let is_speculative = !accesses.is_sure_to_run(f, inst);
    let is_harmless = || match f.opcode(inst) {
        Opcode::Load => is_safe_to_load_earlier(f, inst, before),
        _ => is_speculatable(f, inst),
    };
    if is_speculative && !is_harmless() {
        return None;
    }
    if f.effects(inst).reads() && !accesses.leaves_alone(f, inst) {
        return None;
    }
    Some(Hoist {
        inst,
        before,
        is_speculative,
        leaves_loop: true,
    })
}

/// Whether a copy of a load may read `location` on the edge from `at`'s block to `join`, which
/// dominates the load. `at` is the first instruction of that block that may not run before the
/// edge is taken, or else its terminator.
///
/// The caller has shown that the location is what the load's address will be, and that it holds
/// the same until the load.
pub fn can_load_on_edge(
    f: &Editor,
    load: InstId,
    location: &Location,
    at: InstId,
    join: BlockId,
) -> Option<EdgeLoad> {
    let source = f.block_of(at);
    let has_room = matches!(
        f.opcode(f.terminator(source)),
        Opcode::Br | Opcode::CondBr | Opcode::Switch
    );
    if !has_room || !is_movable(f, load) {
        return None;
    }
    // No write disturbs an invariant load, but a call may be what makes its memory readable.
    let is_invariant = tags::is_constant(f.module, location.tags);
    let may_map_memory = |inst| is_invariant && f.opcode(inst).is_call() && changes_memory(f, inst);
    let is_sure_to_run = sure_to_run_from(f, f.first_inst(join)?)
        .take_while(|&inst| !may_map_memory(inst))
        .any(|inst| inst == load);
    let op = f.op(load);
    let is_harmless =
        || location.offset == 0 && is_safe_to_load(f, location.base, op.ty, op.align(), at);
    (is_sure_to_run || is_harmless()).then_some(EdgeLoad {
        load,
        source,
        is_speculative: !is_sure_to_run,
    })
}

/// In a funclet, a call of a real function needs a bundle that names the funclet.
fn can_stand_in_any_funclet(f: &Editor, inst: InstId) -> bool {
    f.opcode(inst) != Opcode::Call
        || f.intrinsic(inst).is_some()
        || f.header().personality.is_none()
}

/// Whether an instruction may not sink past a write. A call that reads nothing may still promise
/// that a pointer is dereferenceable, and the write may be a `free`.
pub fn needs_unchanged_memory(f: &Editor, inst: InstId) -> bool {
    const LIVE: [Attr; 2] = [Attr::Dereferenceable, Attr::DereferenceableOrNull];
    if f.effects(inst).reads() {
        return true;
    }
    if !f.opcode(inst).is_call() {
        return false;
    }
    let arguments = (0..f.args(inst).len()).flat_map(|index| f.arg_attrs(inst, index));
    arguments
        .chain(f.value_attrs(inst.into()))
        .any(|attrs| attrs.has_any(&LIVE))
}

/// Whether an instruction may move to the start of `target`, another block that dominates all its
/// uses. That is allowed only where it then runs no more often.
pub fn can_sink(f: &Editor, inst: InstId, target: BlockId) -> Option<Sink> {
    let is_next = f.only_predecessor(target) == Some(f.block_of(inst));
    let ends_function = f.successors(target).next().is_none();
    if !(is_next || ends_function) || !is_movable(f, inst) || !can_stand_in_any_funclet(f, inst) {
        return None;
    }
    if needs_unchanged_memory(f, inst) {
        let mut passed = std::iter::successors(f.next_inst(inst), |&inst| f.next_inst(inst));
        let is_unwritten = passed
            .by_ref()
            .take(MAX_PASSED)
            .all(|later| !f.effects(later).writes());
        if !is_next || !is_unwritten || passed.next().is_some() {
            return None;
        }
    }
    let before = f
        .insertion_point(target)
        .filter(|_| f.dominator_tree().is_reachable(target))?;
    Some(Sink { inst, before })
}

/// Whether an instruction that runs on every path to the end of `from` may instead run at the start
/// of a successor, on the paths that come from there.
pub fn can_sink_past_edge(f: &Editor, inst: InstId, from: BlockId) -> bool {
    if !is_movable(f, inst) || !can_stand_in_any_funclet(f, inst) {
        return false;
    }
    if !needs_unchanged_memory(f, inst) {
        return true;
    }
    let last = f.insts_backwards(from).take(MAX_PASSED);
    let mut unwritten = last.take_while(|&later| !f.effects(later).writes());
    unwritten.any(|later| later == inst)
}

/// Whether an instruction may move down its block, to right before the first that uses it there or else to the end.
pub fn can_sink_to_users(f: &Editor, inst: InstId) -> Option<Sink> {
    if !is_movable(f, inst) || needs_unchanged_memory(f, inst) {
        return None;
    }
    let block = f.block_of(inst);
    let below = f
        .users(inst)
        .filter(|&user| f.block_of(user) == block && f.opcode(user) != Opcode::Phi);
    // Nothing may stand between a `musttail` call and its `ret`.
    let end = Some(f.terminator(block)).filter(|&end| f.opcode(end) != Opcode::Ret);
    let before = below.min_by_key(|&user| f.rank(user)).or(end)?;
    Some(Sink { inst, before })
}

/// Whether an instruction may stand in two places, if threads that ran it together still do. That
/// is so for the trips of an unrolled loop.
pub fn can_repeat(f: &Editor, inst: InstId) -> bool {
    let op = f.op(inst);
    // Lifetime markers must name an alloca itself, not a phi of copies.
    op.ty != Type::TOKEN
        && !matches!(
            op.opcode,
            Opcode::Alloca | Opcode::CallBr | Opcode::IndirectBr
        )
        && !f
            .effects(inst)
            .intersects(Effects::NO_DUPLICATE | Effects::RETURNS_TWICE)
}

/// Whether an instruction may stand in two places, of which each path takes one.
pub fn can_duplicate(f: &Editor, inst: InstId) -> bool {
    can_repeat(f, inst) && !f.effects(inst).is_convergent()
}

/// Whether some paths into a block may get a copy of it, and so no longer meet the others there.
/// Threads that have parted meet again at such a block; without it, they might not before a
/// convergent call.
pub fn can_split_join(f: &Editor, block: BlockId) -> bool {
    let is_copyable = |inst| can_duplicate(f, inst) && !f.opcode(inst).is_pad();
    f.insts(block).all(is_copyable) && !f.has_convergent_calls()
}

/// Whether `first` and the rest of its block may move to a new block below. A few intrinsics must
/// stay in the entry block, or in the header of their loop.
pub fn can_split_block_at(f: &Editor, first: InstId) -> bool {
    use Intrinsic::{ConvergenceEntry, ConvergenceLoop, LocalEscape};
    // Few modules have any of them, which spares the search.
    const NAMES: [&str; 3] = [
        "llvm.localescape",
        "llvm.experimental.convergence.entry",
        "llvm.experimental.convergence.loop",
    ];
    if !NAMES
        .iter()
        .any(|name| f.module.find_global(name).is_some())
    {
        return true;
    }
    let tail = std::iter::successors(Some(first), |&inst| f.next_inst(inst));
    for inst in tail.take(MAX_SPLIT_TAIL) {
        if let Some(LocalEscape | ConvergenceEntry | ConvergenceLoop) = f.intrinsic(inst) {
            return false;
        }
        if f.opcode(inst).is_terminator() {
            return true;
        }
    }
    false
}

/// Whether two instructions differ at most in their operands and in promises.
fn do_the_same(f: &Editor, first: InstId, second: InstId) -> bool {
    let (own, other) = (f.op(first), f.op(second));
    if matches!(own.opcode, Opcode::Load | Opcode::Store) && own.opcode == other.opcode {
        // One access for both claims the lower alignment.
        return own.with_align(other.align()) == other;
    }
    if !own.opcode.is_call() {
        return own.with_flags(other.flags) == other;
    }
    let is_described_alike = || {
        let describes = |call| f.attachment(call, MdKind::PRESERVE_ACCESS_INDEX);
        describes(first) == describes(second)
    };
    own.opcode == other.opcode && calls_alike(f, first, second) && is_described_alike()
}

fn calls_alike(f: &Editor, first: InstId, second: InstId) -> bool {
    if f.op(first).call_site() == f.op(second).call_site() {
        return true;
    }
    let module = f.module;
    let (own, other) = (f.call_site(first), f.call_site(second));
    // The attributes that are no promises cannot be dropped, so they must agree.
    let agree = |first: AttrSet, second: AttrSet| {
        let binding = |set| {
            let attrs = module.attrs(set);
            attrs
                .iter()
                .filter(move |&(kind, _)| attrs.promise_of(kind).is_none())
        };
        module.attrs(first).strings() == module.attrs(second).strings()
            && binding(first).eq(binding(second))
    };
    let params_agree = |index| {
        agree(
            module.param_set(own.attributes.params, index),
            module.param_set(other.attributes.params, index),
        )
    };
    own.function_type == other.function_type
        && own.convention == other.convention
        && own.bundles == other.bundles
        && agree(own.attributes.function, other.attributes.function)
        && agree(own.attributes.result, other.attributes.result)
        && (0..f.args(first).len()).all(params_agree)
}

/// Whether one instruction may do the work of two on different paths, given the same operands.
pub fn can_merge(f: &Editor, first: InstId, second: InstId) -> bool {
    let ties =
        Effects::NO_MERGE | Effects::CONVERGENT | Effects::NO_DUPLICATE | Effects::RETURNS_TWICE;
    let is_tied = |inst| is_anchored(f, inst) || f.effects(inst).intersects(ties);
    let is_same_tail =
        || f.opcode(first) != Opcode::Call || f.op(first).tail() == f.op(second).tail();
    f.opcode(first) == f.opcode(second)
        && f.operands(first).len() == f.operands(second).len()
        && !is_tied(first)
        && !is_tied(second)
        && do_the_same(f, first, second)
        && is_same_tail()
}

/// Whether the language lets this operand of a computation or a load be any value of its type, such
/// as a phi, a select or a freeze.
pub fn can_vary_operand(f: &Editor, inst: InstId, index: usize) -> bool {
    let may_vary = match f.view(inst) {
        View::ExtractValue { .. } => index == 0,
        View::InsertValue { .. } | View::Shuffle { .. } => index < 2,
        View::Gep {
            source, indices, ..
        } if index > 1 => {
            let step = f.module.gep_steps(source, indices).nth(index - 1);
            !matches!(step, Some((_, planish_ir::GepStep::Field(_))))
        }
        View::Call { args, .. } => {
            (1..=args.len()).contains(&index) && !f.arg_has(inst, index - 1, Attr::ImmArg)
        }
        View::Load { .. } => true,
        _ => f.opcode(inst).is_pure(),
    };
    let operand = f.operand(inst, index);
    may_vary && !matches!(f.ty(operand), Type::TOKEN | Type::METADATA) && !f.is_swifterror(operand)
}

/// Whether merged instructions may differ in this operand, which then becomes a phi.
pub fn can_choose_operand(f: &Editor, inst: InstId, index: usize) -> bool {
    let operand = f.operand(inst, index);
    let may_vary = match f.opcode(inst) {
        Opcode::Store => {
            let is_to_swifterror = f.is_swifterror(f.operand(inst, 1));
            return index == 0 && !f.ty(operand).is_target() && !is_to_swifterror;
        }
        // An intrinsic may need a constant, or the alloca itself.
        Opcode::Call => {
            index > 0
                && !f.op(inst).has_bundles()
                && f.callee(inst)
                    .is_some_and(|(_, callee)| callee.reserved == Reserved::No)
        }
        opcode => opcode.is_binary() || opcode.is_cast() || opcode.is_compare(),
    };
    may_vary && f.ty(operand).is_scalar() && !f.is_swifterror(operand)
}

/// Whether a call that writes nothing gives the same again, as long as its operands and memory are
/// the same.
pub fn is_repeatable_call(f: &Editor, call: InstId) -> bool {
    !is_anchored(f, call)
        && !f
            .effects(call)
            .intersects(Effects::WRITES | Effects::CONVERGENT | Effects::NO_MERGE)
        && !f
            .value_attrs(call.into())
            .iter()
            .any(|attrs| attrs.has(Attr::NoAlias))
}

/// Whether a call is a constrained float operation that gives the same again, although it is said
/// to write: its rounding is stated, and not all of its exceptions have to be raised.
pub fn is_repeatable_float_call(f: &Editor, call: InstId) -> bool {
    let text = |&argument: &Value| f.module.as_md_text(f.module.as_metadata(argument)?);
    let args = f.args(call);
    let may_lose_exceptions = matches!(
        args.last().and_then(text),
        Some(b"fpexcept.ignore" | b"fpexcept.maytrap")
    );
    if !may_lose_exceptions {
        return false;
    }
    let is_constrained = f.callee(call).is_some_and(|(callee, _)| {
        let name = f.module.global_name(callee);
        name.starts_with(b"llvm.experimental.constrained.")
    });
    is_constrained
        && args
            .iter()
            .filter_map(text)
            .all(|mode| mode != b"round.dynamic")
}

/// Whether the result of `earlier` may stand for that of `later`, which has the same operation and
/// operands and sees the same memory.
pub fn can_reuse(f: &Editor, earlier: InstId, later: InstId) -> bool {
    if f.opcode(earlier).is_call() {
        let is_alike = f.opcode(later).is_call() && do_the_same(f, earlier, later);
        if !is_alike {
            return false;
        }
    }
    !reads_unstable_bits(f, later)
}
