//! Keeps what the `noalias` parameters of a callee promise, as alias scopes on the copy.
//!
//! ```text
//! define void @f(ptr noalias %p, ptr %q) {
//!   store i32 1, ptr %p                   store i32 1, ptr %a, !alias.scope !0
//!   store i32 2, ptr %q                   store i32 2, ptr %b, !noalias !0
//!   %v = load i32, ptr %p                 %v = load i32, ptr %a, !alias.scope !0
//! ```
//!
//! While the code is copied, each such parameter has an instruction that stands in for it. So the
//! pointers that are based on it can be told from those that are based on its argument in some
//! other way. Scopes cost time in every later pass, so a parameter gets one only if that may remove
//! or move an access.
//!
//! Each new scope is declared, even outside loops. LLVM may yet inline the caller into a loop and
//! unroll that, and it renews only the scopes that are declared.

use std::ops::ControlFlow;

use planish_analysis::{
    PassedOn, changes_memory, is_local_object, possible_objects, underlying_object,
    walk_pointer_uses,
};
use planish_ir::{
    Attr, Code, Editor, EntityRef, InstId, Md, MdKind, MemoryEffects, MemoryRegion, ModRef, Op,
    Opcode, Position, Value, View,
};
use smallvec::SmallVec;

/// A set of parameters, by their positions in [`NoAliasParameters::parameters`].
type Set = u8;

/// No more scopes are added to a list of this length. Each level of inlining copies them all.
const MAX_SCOPES: usize = 16;
/// How many uses of pointers are followed, for each instruction of the copy.
const MAX_USES_PER_INSTRUCTION: usize = 4;

struct Parameter {
    stand_in: InstId,
    is_read_only: bool,
}

/// What is known of one instruction of the copy.
#[derive(Clone, Copy, Default)]
struct Marks {
    /// The parameters that its result may be computed from.
    based_on: Set,
    /// The parameters that may have escaped by the time it runs, or do so through it.
    escaped: Set,
}

/// How one instruction that touches memory stands to the parameters.
#[derive(Clone, Copy)]
struct Access {
    inst: InstId,
    writes: bool,
    /// Whether it goes only to objects that alias analysis tells from all others anyway.
    is_to_locals: bool,
    /// It goes through no pointers but those based on these. Empty if there is no such set.
    within: Set,
    /// It goes through no pointer that is based on one of these.
    apart_from: Set,
}

#[derive(Default)]
pub(super) struct NoAliasParameters {
    parameters: SmallVec<[Parameter; 4]>,
    /// Whether the code that is copied has a loop.
    pub(super) has_loop: bool,
    /// The id of the first instruction of the copy.
    start: usize,
    marks: Vec<Marks>,
    accesses: Vec<Access>,
}

impl NoAliasParameters {
    /// What the copy is to use for an argument of the call.
    pub(super) fn pass(&mut self, f: &mut Editor, call: InstId, index: usize) -> Value {
        let argument = f.args(call)[index];
        // What is computed from a constant has been folded, and so cannot be followed.
        if argument.is_constant()
            || !f.ty(argument).is_pointer()
            || !f.arg_has(call, index, Attr::NoAlias)
            || f.is_swifterror(argument)
            || self.parameters.len() == Set::BITS as usize
        {
            return argument;
        }
        // Until a local object escapes, alias analysis knows as much without a scope. Loops are
        // worth being sure of.
        if !self.has_loop && is_local_object(f, underlying_object(f, argument)) {
            return argument;
        }
        let op = Op::new(Opcode::Freeze, f.ty(argument));
        let stand_in = f.insert(Position::Before(call), op, &[argument], Default::default());
        self.parameters.push(Parameter {
            stand_in,
            is_read_only: f.arg_has(call, index, Attr::ReadOnly),
        });
        stand_in.into()
    }

    /// Gives scopes to the instructions from the id `start` on, which are the whole copy. Returns
    /// the new scopes, which are still to be declared.
    pub(super) fn add_scopes(&mut self, f: &mut Editor, start: usize) -> SmallVec<[Md; 4]> {
        let mut copies = (start..f.inst_count()).map(InstId::new);
        if self.parameters.is_empty() || !copies.any(|inst| changes_memory(f, inst)) {
            return SmallVec::new();
        }
        self.start = start;
        self.marks.clear();
        self.marks.resize(f.inst_count() - start, Marks::default());
        let mut followed: Set = 0;
        for position in 0..self.parameters.len() {
            if self.follow(f, position) {
                followed |= 1 << position;
            }
        }

        let mut accesses = std::mem::take(&mut self.accesses);
        accesses.clear();
        let copies = (start..f.inst_count()).map(InstId::new);
        accesses.extend(copies.filter_map(|inst| self.classify(f, inst)));
        self.accesses = accesses;

        let pays = |set| {
            if self.has_loop {
                self.pays_in_loop(set)
            } else {
                self.pays(f, set)
            }
        };
        let is_chosen = |&set: &Set| followed & set != 0 && pays(set);
        let singletons = (0..self.parameters.len()).map(|position| 1 << position);
        let chosen: SmallVec<[Set; 4]> = singletons.filter(is_chosen).collect();
        if chosen.is_empty() {
            return SmallVec::new();
        }
        self.attach_scopes(f, &chosen)
    }

    /// Has the copy use the arguments themselves.
    pub(super) fn remove_stand_ins(&mut self, f: &mut Editor) {
        for Parameter { stand_in, .. } in self.parameters.drain(..) {
            f.replace(stand_in, f.operand(stand_in, 0));
        }
    }

    fn marks_mut(&mut self, inst: InstId) -> Option<&mut Marks> {
        self.marks.get_mut(inst.index().checked_sub(self.start)?)
    }

    fn marks(&self, inst: InstId) -> Option<Marks> {
        self.marks
            .get(inst.index().checked_sub(self.start)?)
            .copied()
    }

    /// Marks what is based on a parameter, and where it may have escaped. Says whether the budget
    /// was enough.
    fn follow(&mut self, f: &Editor, position: usize) -> bool {
        let own: Set = 1 << position;
        let mut budget = MAX_USES_PER_INSTRUCTION * self.marks.len();
        let mut pending = SmallVec::<[InstId; 8]>::new();
        let uses = f.uses(self.parameters[position].stand_in);
        let is_complete = walk_pointer_uses(f, uses, &mut budget, |one| {
            if one.lends_provenance() {
                pending.push(one.site.user);
            }
            if one.passed_on != PassedOn::No
                && let Some(marks) = self.marks_mut(one.site.user)
            {
                marks.based_on |= own;
            }
            ControlFlow::Continue(())
        });
        while let Some(inst) = pending.pop() {
            let Some(marks) = self
                .marks_mut(inst)
                .filter(|marks| marks.escaped & own == 0)
            else {
                continue;
            };
            marks.escaped |= own;
            match f.next_inst(inst) {
                Some(next) => pending.push(next),
                None => {
                    let successors = f.successors(f.block_of(inst));
                    pending.extend(successors.filter_map(|block| f.first_inst(block)));
                }
            }
        }
        is_complete
    }

    fn parameter_set(&self, value: Value) -> Option<Set> {
        let is_it = |parameter: &Parameter| value == parameter.stand_in.into();
        Some(1 << self.parameters.iter().position(is_it)?)
    }

    fn based_on(&self, pointer: Value) -> Set {
        let of_copy = pointer.as_local().and_then(|inst| self.marks(inst));
        match of_copy {
            Some(marks) => marks.based_on,
            None => self.parameter_set(pointer).unwrap_or(0),
        }
    }

    fn classify(&self, f: &Editor, inst: InstId) -> Option<Access> {
        let (pointers, reaches_further) = pointers_of(f, inst)?;
        let mut based_on: Set = 0;
        // A parameter with too many uses is missing from `based_on`, so this goes by the objects.
        let mut within: Set = 0;
        let mut is_all_parameters = !reaches_further;
        // Whether it may use a pointer that came out of memory or of a call.
        let mut may_use_escaped = reaches_further;
        let mut is_to_locals = !reaches_further;
        for pointer in pointers {
            based_on |= self.based_on(pointer);
            for object in possible_objects(f, underlying_object(f, pointer)) {
                match self.parameter_set(object) {
                    Some(own) => within |= own,
                    None => is_all_parameters = false,
                }
                is_to_locals &= is_local_object(f, object);
                may_use_escaped |= object.as_local().is_some_and(|origin| {
                    self.marks(origin).is_some() && f.opcode(origin) != Opcode::Alloca
                });
            }
        }
        let mut escaped = if may_use_escaped {
            self.marks(inst)?.escaped
        } else {
            0
        };
        // Nothing is written through a `readonly` parameter, nor through a copy of it.
        if f.opcode(inst) == Opcode::Store {
            escaped &= !self.read_only_set();
        }
        Some(Access {
            inst,
            writes: changes_memory(f, inst),
            is_to_locals,
            within: if is_all_parameters { within } else { 0 },
            apart_from: !(based_on | escaped),
        })
    }

    fn read_only_set(&self) -> Set {
        let positions = 0..self.parameters.len();
        positions
            .filter(|&position| self.parameters[position].is_read_only)
            .fold(0, |set, position| set | 1 << position)
    }

    /// A scope can help only a load that comes after a write on its other side. To save one across
    /// a call is too little, beside what the call costs.
    fn pays(&self, f: &Editor, parameter: Set) -> bool {
        let mut has_written_inside = false;
        let mut has_written_outside = false;
        for access in self.accesses.iter().filter(|access| !access.is_to_locals) {
            let is_load = f.opcode(access.inst) == Opcode::Load;
            let is_call = f.opcode(access.inst).is_call() && f.intrinsic(access.inst).is_none();
            if is_call {
                continue;
            }
            if access.within & parameter != 0 {
                if is_load && has_written_outside {
                    return true;
                }
                has_written_inside |= access.writes;
            } else if access.apart_from & parameter != 0 {
                if is_load && has_written_inside {
                    return true;
                }
                has_written_outside |= access.writes;
            }
        }
        false
    }

    /// In a loop, every access comes after every other.
    fn pays_in_loop(&self, parameter: Set) -> bool {
        let accesses = || self.accesses.iter().filter(|access| !access.is_to_locals);
        let inside = || accesses().filter(|access| access.within & parameter != 0);
        let outside = || accesses().filter(|access| access.apart_from & parameter != 0);
        inside().next().is_some()
            && outside().next().is_some()
            && inside().chain(outside()).any(|access| access.writes)
    }

    /// Makes one scope for each of these parameters.
    fn attach_scopes(&self, f: &mut Editor, chosen: &[Set]) -> SmallVec<[Md; 4]> {
        let module = f.module;
        let domain = module.self_identified([]);
        let scopes: SmallVec<[Md; 4]> = chosen
            .iter()
            .map(|_| module.self_identified([domain]))
            .collect();
        let all_chosen = chosen.iter().fold(0, |all, set| all | set);
        let scopes_of = |set: Set| {
            let pairs = chosen.iter().zip(&scopes);
            pairs.filter_map(move |(own, &scope)| (own & set != 0).then_some(scope))
        };
        for access in &self.accesses {
            // It must be in the scopes of all that it may go through, or in none.
            if access.within & !all_chosen == 0 {
                extend_list(
                    f,
                    access.inst,
                    MdKind::ALIAS_SCOPE,
                    scopes_of(access.within),
                );
            }
            extend_list(
                f,
                access.inst,
                MdKind::NOALIAS,
                scopes_of(access.apart_from),
            );
        }
        scopes
    }
}

/// The pointers that an instruction accesses memory through, and whether it may access other memory
/// too. `None` if it accesses none, or is of a kind that gets no scopes.
fn pointers_of(f: &Editor, inst: InstId) -> Option<(SmallVec<[Value; 4]>, bool)> {
    match f.view(inst) {
        View::Load { address } | View::Store { address, .. } if f.op(inst).is_simple() => {
            Some((SmallVec::from_slice(&[address]), false))
        }
        View::Call { args, .. } => {
            let is_marker = f
                .intrinsic(inst)
                .is_some_and(|intrinsic| !intrinsic.is_copy() && !intrinsic.is_fill());
            let summary = f.call_summary(inst);
            if is_marker || !summary.effects.touches_memory() || f.op(inst).has_bundles() {
                return None;
            }
            let through_arguments = MemoryEffects::only(MemoryRegion::Argument, ModRef::ReadWrite);
            let may_hide_pointer = |&arg: &Value| !f.ty(arg).is_scalar();
            let reaches_further = summary.memory | through_arguments != through_arguments
                || args.iter().any(may_hide_pointer);
            let pointers = args.iter().copied().filter(|&arg| f.ty(arg).is_pointer());
            Some((pointers.collect(), reaches_further))
        }
        _ => None,
    }
}

fn extend_list(f: &mut Editor, inst: InstId, kind: MdKind, scopes: impl Iterator<Item = Md>) {
    let module = f.module;
    let old = f
        .attachment(inst, kind)
        .map_or(&[][..], |list| module.tuple_operands(list));
    let list: SmallVec<[Md; MAX_SCOPES]> = old.iter().copied().chain(scopes).collect();
    if old.len() < MAX_SCOPES && list.len() > old.len() {
        f.set_attachment(inst, kind, Some(module.tuple(&list)));
    }
}
