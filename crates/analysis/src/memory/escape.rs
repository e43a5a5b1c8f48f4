//! From where on the rest of the program may hold a pointer to a local object.
//!
//! Only provenance counts: code that merely learns an address cannot touch the object with it.

use std::rc::Rc;

use planish_ir::{
    BlockId, Captured, Code, Dominators, Editor, InstId, ModRef, Opcode, SecondaryMap, Use, Value,
};
use smallvec::SmallVec;

use super::objects::returned_pointer;

/// How many uses of one object are looked at.
const USES: usize = 400;

/// The first point, in reverse post-order, that can run after an object has escaped.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum Escape {
    #[default]
    NotAsked,
    /// Except by being returned, if `returned`.
    Never {
        returned: bool,
    },
    At(InstId),
    /// The start of the block at this position.
    From(u32),
}

/// What one use does with a pointer.
enum Fate {
    Stays,
    /// The user's result points into the same object.
    PassesOn,
    Returned,
    /// Other code may read through it from then on.
    Shown,
    Escapes,
}

fn fate(f: &Editor, Use { user, index }: Use) -> Fate {
    let op = f.op(user);
    match op.opcode {
        Opcode::Gep | Opcode::Bitcast | Opcode::AddrSpaceCast | Opcode::Phi | Opcode::Select
            if op.ty.is_pointer() =>
        {
            Fate::PassesOn
        }
        Opcode::ICmp | Opcode::PtrToAddr | Opcode::VaArg => Fate::Stays,
        Opcode::Load | Opcode::CmpXchg | Opcode::AtomicRmw if index == 0 && !op.access().volatile => {
            Fate::Stays
        }
        Opcode::Store if index == 1 && !op.access().volatile => Fate::Stays,
        Opcode::Ret => Fate::Returned,
        Opcode::Call | Opcode::Invoke | Opcode::CallBr => argument_fate(f, user, index),
        _ => Fate::Escapes,
    }
}

fn argument_fate(f: &Editor, call: InstId, operand: usize) -> Fate {
    let Some(index) = operand.checked_sub(1) else { return Fate::Stays };
    let intrinsic = f.intrinsic(call);
    if index >= f.args(call).len() {
        return if intrinsic == Some(planish_ir::Intrinsic::Assume) { Fate::Stays } else { Fate::Escapes };
    }
    if intrinsic.is_some_and(|id| id.is_copy() || id.is_fill()) && f.args(call)[3] != Value::FALSE {
        return Fate::Escapes;
    }
    let [site, callee] = f.arg_attrs(call, index).map(|attrs| attrs.captures());
    let keeps = |captured: Captured| captured.intersects(Captured::PROVENANCE);
    let is_result = || returned_pointer(f, call) == Some(f.operand(call, operand));
    // Without writing or unwinding, a callee has only its result to put the pointer in.
    let is_harmless = || !f.effects(call).is_observable();
    let by_result = keeps(site.by_return & callee.by_return) && f.op(call).ty != planish_ir::Type::VOID;
    if f.arg_has(call, index, planish_ir::Attr::ByVal) {
        Fate::Stays
    } else if intrinsic.is_some() && is_result() {
        Fate::PassesOn
    } else if keeps(site.otherwise & callee.otherwise) && !is_harmless() {
        let by_any_way = (site.otherwise & callee.otherwise) | (site.by_return & callee.by_return);
        if by_any_way.contains(Captured::PROVENANCE) || is_result() { Fate::Escapes } else { Fate::Shown }
    } else if f.op(call).ty.is_pointer() && is_result() {
        Fate::PassesOn
    } else if by_result {
        Fate::Escapes
    } else {
        Fate::Stays
    }
}

#[derive(Default)]
pub(super) struct Escapes {
    /// For reading, and for writing.
    known: SecondaryMap<InstId, [Escape; 2]>,
    tree: Option<Rc<Dominators>>,
    /// By position in reverse post-order: the first position of the cycles around it, if there are any.
    cycle_starts: Vec<Option<u32>>,
}

impl Escapes {
    pub(super) fn clear(&mut self) {
        self.known.clear();
    }

    /// The dominator tree that the answers are about. They are dropped when it changes.
    fn tree<'f>(&mut self, f: &'f Editor) -> &'f Dominators {
        let tree = f.dominator_tree();
        if !self.tree.as_ref().is_some_and(|known| Rc::ptr_eq(known, tree)) {
            self.known.clear();
            self.find_cycles(tree);
            self.tree = Some(tree.clone());
        }
        tree
    }

    /// Each retreating edge spans a range of positions. No path leads back out of a union of those.
    fn find_cycles(&mut self, tree: &Dominators) {
        let mut open: Option<(u32, u32)> = None;
        self.cycle_starts.clear();
        self.cycle_starts.extend((0..).zip(tree.order()).map(|(position, &block)| {
            open = open.filter(|range| range.1 >= position);
            let last = tree.predecessors(block).last().map(|&source| tree.position(source));
            if let Some(end) = last.filter(|&end| end >= position) {
                open = Some(open.map_or((position, end), |range| (range.0, range.1.max(end))));
            }
            open.map(|range| range.0)
        }));
    }

    /// Whether a block may run more than once.
    pub(super) fn may_repeat(&mut self, f: &Editor, block: BlockId) -> bool {
        let position = self.tree(f).position(block);
        self.cycle_starts.get(position as usize).is_none_or(Option::is_some)
    }

    fn first_escape(&mut self, f: &Editor, tree: &Dominators, object: InstId) -> [Escape; 2] {
        if self.known[object][0] == Escape::NotAsked {
            self.known[object] = self.search(f, tree, object);
        }
        self.known[object]
    }

    fn search(&self, f: &Editor, tree: &Dominators, object: InstId) -> [Escape; 2] {
        let (mut firsts, mut returned) = ([None; 2], false);
        let mut pending = SmallVec::<[InstId; 16]>::from_slice(&[object]);
        let mut choices = SmallVec::<[InstId; 16]>::new();
        let mut budget = USES;
        while let Some(pointer) = pending.pop() {
            let Some(left) = budget.checked_sub(f.use_count(pointer)) else { return [Escape::From(0); 2] };
            budget = left;
            for one in f.uses(pointer) {
                let position = tree.position(f.block_of(one.user));
                let Some(&cycle_start) = self.cycle_starts.get(position as usize) else { continue };
                match fate(f, one) {
                    Fate::Stays => {}
                    Fate::Returned => returned = true,
                    Fate::PassesOn if f.opcode(one.user) == Opcode::Gep => pending.push(one.user),
                    Fate::PassesOn if choices.contains(&one.user) => {}
                    Fate::PassesOn => {
                        choices.push(one.user);
                        pending.push(one.user);
                    }
                    fate @ (Fate::Shown | Fate::Escapes) => {
                        let point = match cycle_start {
                            Some(start) => ((start, 0), Escape::From(start)),
                            None => ((position, f.rank(one.user)), Escape::At(one.user)),
                        };
                        for first in &mut firsts[..if matches!(fate, Fate::Shown) { 1 } else { 2 }] {
                            *first = first.filter(|known: &(_, _)| known.0 <= point.0).or(Some(point));
                        }
                    }
                }
            }
        }
        firsts.map(|first| first.map_or(Escape::Never { returned }, |first| first.1))
    }

    /// Whether the object escapes anywhere; returning it counts if `by_return`.
    pub(super) fn ever(&mut self, f: &Editor, object: InstId, by_return: bool) -> bool {
        let tree = self.tree(f);
        !matches!(self.first_escape(f, tree, object)[0], Escape::Never { returned } if !(returned && by_return))
    }

    /// What other code may be able to do to the object by the time that `inst` is done.
    pub(super) fn by(&mut self, f: &Editor, object: InstId, inst: InstId) -> ModRef {
        let tree = self.tree(f);
        let point = |inst| (tree.position(f.block_of(inst)), f.rank(inst));
        let [reads, writes] = self.first_escape(f, tree, object).map(|escape| match escape {
            Escape::Never { .. } => false,
            Escape::At(first) if f.is_placed(first) && f.is_placed(inst) => point(inst) >= point(first),
            Escape::From(start) if f.is_placed(inst) => point(inst).0 >= start,
            _ => true,
        });
        ModRef::ALL[usize::from(reads) | usize::from(writes) << 1]
    }
}
