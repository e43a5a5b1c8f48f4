//! Reads constant memory directly, in place of an alloca that holds nothing but a copy of it.
//!
//! ```text
//! %copy = alloca [8 x i32], addrspace(5)
//! memcpy(%copy, ptr addrspace(4) %table, 32)
//! %p = getelementptr i32, %copy, %i           %p = getelementptr i32, ptr addrspace(4) %table, %i
//! %x = load i32, ptr addrspace(5) %p          %x = load i32, ptr addrspace(4) %p
//! ```
//!
//! Across address spaces, every derived pointer is made anew in that of the source, so no cast is
//! added.

use std::ops::ControlFlow;

use planish_analysis::{
    Analyses, End, Location, PassedOn, PointerUse, Role, Size, Transfer, is_dereferenceable,
    underlying_object, walk_pointer_uses,
};
use planish_builder::Build;
use planish_fold::constant_contents;
use planish_ir::{
    About, Align, Attr, Code, Constant, Editor, Flags, HashMap, HashSet, InstId, Intrinsic, Module,
    Opcode, Use, Value, View,
};
use planish_target::Target;
use planish_transform::{
    prepare_constant_read, redeclare_copy, set_alignment, set_argument_alignment,
};

use crate::instcombine::{Combiner, Rewrite};

/// How many parts of a constant are searched for poison.
const MAX_CONSTANT_PARTS: usize = 4096;

/// For how long the source of the copy stays the same.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Constancy {
    /// No code ever writes it.
    Always,
    /// It is a `noalias readonly` parameter. The caller may have written it, as any type, and
    /// only the bytes that the function reads are sure not to change.
    DuringCall,
}

/// The memory that takes the place of the alloca.
#[derive(Clone, Copy)]
struct Source {
    pointer: Value,
    /// At most that of the alloca.
    align: Align,
    constancy: Constancy,
}

/// Everything that uses an alloca.
#[derive(Default)]
struct AllocaUses {
    /// The one `memcpy` or `memmove` that writes it.
    copy: Option<InstId>,
    /// The pointers that are derived from it, each after one that it uses.
    derived: Vec<InstId>,
    /// The same, as a set.
    is_derived: HashSet<InstId>,
    /// Loads, copies, and other calls that only read.
    readers: Vec<Use>,
    lifetime_markers: Vec<InstId>,
}

impl AllocaUses {
    /// Notes one use, and says whether it allows the alloca to be replaced.
    fn add(&mut self, f: &Editor, alloca: InstId, one: PointerUse) -> bool {
        let user = one.site.user;
        match one.role {
            Role::Derived => {
                if self.is_derived.insert(user) {
                    self.derived.push(user);
                }
            }
            Role::LifetimeMarker => self.lifetime_markers.push(user),
            Role::Loaded if f.op(user).is_simple() => self.readers.push(one.site),
            Role::Argument(index) => match Transfer::of(f, user) {
                Some(transfer) if transfer.source().is_none() => return false,
                Some(transfer) if index == End::Destination.argument() => {
                    let is_only_write = self.copy.replace(user).is_none();
                    return is_only_write
                        && without_casts(f, transfer.destination) == alloca.into();
                }
                Some(_) => self.readers.push(one.site),
                None if only_reads_argument(f, one, index) => self.readers.push(one.site),
                None => return false,
            },
            _ => return false,
        }
        true
    }

    /// The readers that are calls of other functions than `memcpy` and `memmove`.
    fn opaque_readers(&self, f: &Editor) -> impl Iterator<Item = Use> {
        self.readers.iter().copied().filter(|reader| {
            f.opcode(reader.user) != Opcode::Load && Transfer::of(f, reader.user).is_none()
        })
    }
}

fn without_casts(f: &Editor, mut pointer: Value) -> Value {
    // The walk over the alloca's uses has come this way, so the chain ends.
    while let View::Cast {
        opcode: Opcode::Bitcast | Opcode::AddrSpaceCast,
        value,
    } = f.def(pointer)
    {
        pointer = value;
    }
    pointer
}

/// Whether a callee cannot tell the argument from another pointer to the same bytes.
fn only_reads_argument(f: &Editor, one: PointerUse, index: usize) -> bool {
    let call = one.site.user;
    let needs_own_memory = [
        Attr::InAlloca,
        Attr::Preallocated,
        Attr::SwiftError,
        Attr::Writable,
    ];
    let [at_call, at_callee] = f.arg_attrs(call, index);
    f.intrinsic(call).is_none()
        && !one.access.writes()
        && one.captured.is_empty()
        && one.passed_on == PassedOn::No
        && !at_call.has_any(&needs_own_memory)
        && !at_callee.has_any(&needs_own_memory)
}

fn may_hold_poison(module: &Module, constant: Value) -> bool {
    let mut pending = vec![constant];
    let mut part_count = 1;
    while let Some(part) = pending.pop() {
        if part.is_poison() {
            return true;
        }
        if let Some(whole @ (Constant::Aggregate(_) | Constant::Splat(_))) =
            module.as_constant(part)
        {
            part_count += whole.operands().len();
            if part_count > MAX_CONSTANT_PARTS {
                return true;
            }
            pending.extend_from_slice(whole.operands());
        }
    }
    false
}

/// Deciding.
impl Combiner<'_, '_> {
    pub(super) fn replace_constant_copy(&mut self, alloca: InstId) -> Rewrite {
        if !self.may_be_copied_to(alloca) {
            return None;
        }
        let uses = self.uses_of_alloca(alloca)?;
        let copy = uses.copy?;
        let source = self.f.args(copy)[End::Source.argument()];
        let constancy = self.constancy(source)?;
        // The alloca may be read where nothing was copied.
        let size = self.f.alloca_size(alloca)?;
        if !is_dereferenceable(self.f, source, size, Align::ONE)
            || !self.is_source_available(alloca, source)
        {
            return None;
        }
        if !self.reads_only_copied_bytes(&uses, copy, size)
            && !self.refines_uninitialized(source, constancy)
        {
            return None;
        }

        let align = self.facts.alignment(self.f, source, copy);
        let source = Source {
            pointer: source,
            align: align.min(self.f.op(alloca).align()),
            constancy,
        };
        if !self.suits_all_users(alloca, &uses, source) {
            return None;
        }
        self.f.erase(copy);
        self.read_source_directly(alloca, &uses, source);
        Some(alloca.into())
    }

    /// A quick test that rules out most allocas: is it, or a cast of it, the destination of a copy?
    fn may_be_copied_to(&mut self, alloca: InstId) -> bool {
        if !self.worklist.spend(self.f.use_count(alloca) / 4) {
            return false;
        }
        self.f.uses(alloca).any(|Use { user, index }| {
            let is_destination = index == End::Destination.argument() + 1;
            self.f.opcode(user).is_cast()
                || (is_destination && self.f.intrinsic(user).is_some_and(Intrinsic::is_copy))
        })
    }

    fn uses_of_alloca(&mut self, alloca: InstId) -> Option<AllocaUses> {
        let f = &*self.f;
        let mut uses = AllocaUses::default();
        // The worklist's fuel pays for the walk.
        let mut unlimited = usize::MAX;
        let is_complete = walk_pointer_uses(f, f.uses(alloca), &mut unlimited, |one| {
            if self.worklist.spend(1) && uses.add(f, alloca, one) {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        is_complete.then_some(uses)
    }

    fn constancy(&self, source: Value) -> Option<Constancy> {
        let object = underlying_object(self.f, source);
        let space = self.ty(object).address_space()?;
        if Target::of(self.module).is_constant(space) {
            return Some(Constancy::Always);
        }
        let param_attrs = self.f.param_attrs(object);
        let is_kernel_argument = param_attrs.is_some_and(|attrs| attrs.has(Attr::ByRef))
            && self.f.header().convention.is_kernel();
        if is_kernel_argument {
            return Some(Constancy::Always);
        }
        let location = Location::new(self.f, source, Size::After);
        if !self.aliases.is_constant_memory(self.f, &location) {
            return None;
        }
        Some(if object.as_global().is_some() {
            Constancy::Always
        } else {
            Constancy::DuringCall
        })
    }

    /// Whether the source is computed once, before anything that uses the alloca.
    fn is_source_available(&self, alloca: InstId, source: Value) -> bool {
        let Some(definition) = self.f.as_inst(source) else {
            return true;
        };
        if self.f.block_of(definition) != self.f.entry()
            || self.f.opcode(definition).is_terminator()
        {
            return false;
        }
        self.f.users(alloca).all(|user| {
            let intrinsic = self.f.intrinsic(user);
            self.f.opcode(user) == Opcode::Phi
                || intrinsic.is_some_and(Intrinsic::is_lifetime_marker)
                || self.f.is_available(source, user)
        })
    }

    /// Whether the copy fills the whole alloca, after its lifetime starts and before every read.
    fn reads_only_copied_bytes(&self, uses: &AllocaUses, copy: InstId, size: u64) -> bool {
        let length = self.module.as_u64(self.f.args(copy)[2]);
        let starts_after_copy = |&marker: &InstId| {
            self.f.intrinsic(marker) == Some(Intrinsic::LifetimeStart)
                && !self.f.is_available(marker.into(), copy)
        };
        let reads_after_copy = |reader: &Use| self.f.is_available(copy.into(), reader.user);
        length.is_some_and(|length| length >= size)
            && !uses.lifetime_markers.iter().any(starts_after_copy)
            && uses.readers.iter().all(reads_after_copy)
    }

    /// Whether the source may be read in place of uninitialised bytes. Those are `undef`, so it
    /// must hold no poison, and nothing may write it meanwhile.
    fn refines_uninitialized(&self, source: Value, constancy: Constancy) -> bool {
        let contents = constant_contents(self.module, underlying_object(self.f, source));
        constancy == Constancy::Always
            && !contents.is_some_and(|contents| may_hold_poison(self.module, contents))
    }

    /// Loads and copies can adapt to another alignment, address space or type. Other calls cannot.
    fn suits_all_users(&self, alloca: InstId, uses: &AllocaUses, source: Source) -> bool {
        let old = self.f.op(alloca);
        let changes_space = self.ty(source.pointer) != old.ty;
        for Use { user, index } in uses.opaque_readers(self.f) {
            // The callee's loads may have type tags that fit the alloca, and not the source.
            let may_see_other_type = source.constancy == Constancy::DuringCall
                && !self.f.arg_has(user, index - 1, Attr::ByVal);
            if changes_space || source.align < old.align() || may_see_other_type {
                return false;
            }
        }
        !changes_space || self.can_change_space(alloca, uses, source.pointer)
    }

    /// Whether each derived pointer can be made in the address space of the source.
    fn can_change_space(&self, alloca: InstId, uses: &AllocaUses, source: Value) -> bool {
        let is_inside = |value: Value| {
            let inst = value.as_local();
            inst.is_some_and(|inst| inst == alloca || uses.is_derived.contains(&inst))
        };
        let new_width = self.module.index_width(self.ty(source));
        uses.derived.iter().all(|&pointer| {
            let op = self.f.op(pointer);
            match self.f.view(pointer) {
                View::Phi(incoming) => incoming.values().all(is_inside),
                View::Select {
                    if_true, if_false, ..
                } => is_inside(if_true) && is_inside(if_false),
                // An offset that wraps would lead elsewhere in a wider type.
                View::Gep { .. } => {
                    op.flags.contains(Flags::NUSW) || self.module.index_width(op.ty) >= new_width
                }
                _ => true,
            }
        })
    }
}

/// Rewriting.
impl Combiner<'_, '_> {
    fn read_source_directly(&mut self, alloca: InstId, uses: &AllocaUses, source: Source) {
        let old = self.f.op(alloca);
        for &marker in &uses.lifetime_markers {
            self.f.erase(marker);
        }
        for reader in &uses.readers {
            match source.constancy {
                Constancy::Always => prepare_constant_read(self.f, reader.user),
                Constancy::DuringCall => self.f.drop_promises(reader.user, About::MEMORY),
            }
            if source.align < old.align() {
                self.limit_read_alignment(reader.user, source.align);
            }
        }
        if self.ty(source.pointer) == old.ty {
            self.f.replace(alloca, source.pointer);
        } else {
            self.derive_from_source(alloca, uses, source.pointer);
        }
        // The source has new uses. Asking for the analysis makes it forget what had escaped.
        self.f.aliases();
    }

    /// Has a load or a copy claim at most this alignment for what it reads.
    fn limit_read_alignment(&mut self, reader: InstId, limit: Align) {
        if self.f.opcode(reader) == Opcode::Load {
            let align = self.f.op(reader).align().min(limit);
            set_alignment(self.f, reader, align);
        } else {
            let align = Transfer::alignment(self.f, reader, End::Source).min(limit);
            set_argument_alignment(self.f, reader, End::Source.argument(), align);
        }
    }

    /// Makes each derived pointer again from the source, has the readers use those, and erases the
    /// old ones with the alloca.
    fn derive_from_source(&mut self, alloca: InstId, uses: &AllocaUses, source: Value) {
        let ty = self.ty(source);
        let mut counterparts = HashMap::<Value, Value>::default();
        counterparts.insert(alloca.into(), source);
        let mut new_pointers = Vec::new();
        for &pointer in &uses.derived {
            let op = self.f.op(pointer);
            let operands = self.f.copy_operands(pointer);
            if op.opcode.is_cast() {
                counterparts.insert(pointer.into(), counterparts[&operands[0]]);
                continue;
            }
            // Whether an offset wraps as unsigned depends on the width, and on the address.
            let flags = Flags::WITHIN_OBJECT.when(op.flags.contains(Flags::INBOUNDS));
            let op = op.with_type(ty).with_flags(flags);
            let new = self.f.before(pointer).insert(op, &operands);
            self.f.pass_name(pointer, new.into());
            counterparts.insert(pointer.into(), new.into());
            new_pointers.push(new);
        }

        // A phi may name a later pointer, so operands are changed only now.
        for user in new_pointers {
            for index in 0..self.f.operands(user).len() {
                if let Some(&new) = counterparts.get(&self.f.operand(user, index)) {
                    self.f.replace_operand(user, index, new);
                }
            }
        }
        for &Use { user, index } in &uses.readers {
            let new = counterparts[&self.f.operand(user, index)];
            self.f.replace_operand(user, index, new);
            if let Some(intrinsic) = self.f.intrinsic(user) {
                redeclare_copy(self.f, user, intrinsic);
            }
        }
        for &pointer in uses.derived.iter().rev() {
            self.f.erase(pointer);
        }
        self.f.erase(alloca);
    }
}
