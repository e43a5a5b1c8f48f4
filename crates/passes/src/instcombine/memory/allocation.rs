//! Removes an alloca or a heap allocation that is never read, or never written, with all that uses
//! it.
//!
//! ```text
//! %p = call ptr @malloc(i64 4)
//! %failed = icmp eq ptr %p, null              %failed = false
//! store i32 1, ptr %p
//! call void @free(ptr %p)
//! ```

use std::ops::ControlFlow;

use planish_analysis::{
    Contents, PointerUse, Role, Transfer, allocation, allocator_family, argument_access,
    argument_captures, freed_pointer, is_anchored, is_valid_request, walk_pointer_uses,
};
use planish_builder::Build;
use planish_ir::{
    Captures, Code, Editor, InstId, IntPredicate, Intrinsic, MemoryRegion, ModRef, Opcode, Type,
    Value, View,
};
use planish_target::Library;
use planish_transform::erase_keeping_edges;
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

/// What a user that could be removed does with the contents of the allocation.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Touch {
    /// It derives another pointer, marks or frees the object, or compares its address with null.
    Nothing,
    Reads,
    Writes,
}

#[derive(Clone, Copy)]
struct User {
    inst: InstId,
    touch: Touch,
}

/// An allocation that may turn out to be removable.
#[derive(Clone, Copy)]
struct Object {
    inst: InstId,
    initial_contents: Contents,
}

impl Object {
    /// `None` if the use keeps the object alive.
    fn touch_of(self, f: &Editor, one: PointerUse) -> Option<Touch> {
        let user = one.site.user;
        match one.role {
            // A phi or a select may also point to another object.
            Role::Derived if matches!(f.opcode(user), Opcode::Phi | Opcode::Select) => None,
            Role::Derived | Role::LifetimeMarker => Some(Touch::Nothing),
            Role::Loaded => {
                let op = f.op(user);
                (op.is_unordered() && !op.ty.is_target()).then_some(Touch::Reads)
            }
            Role::StoredTo => Some(self.touch_of_write(f.operand(user, 0))),
            Role::Compared => self.is_decided_null_test(f, user).then_some(Touch::Nothing),
            Role::Argument(index) => self.touch_of_call(f, user, index),
            _ => None,
        }
    }

    /// Writing `undef` to memory that holds nothing else changes nothing.
    fn touch_of_write(self, value: Value) -> Touch {
        if value.is_undef() && self.initial_contents == Contents::Uninitialized {
            Touch::Nothing
        } else {
            Touch::Writes
        }
    }

    fn touch_of_call(self, f: &Editor, call: InstId, index: usize) -> Option<Touch> {
        use Intrinsic::{InvariantEnd, InvariantStart, LaunderInvariantGroup, StripInvariantGroup};
        if let Some(transfer) = Transfer::of(f, call) {
            return Some(match transfer.byte() {
                Some(byte) => self.touch_of_write(byte),
                None if index == 0 => Touch::Writes,
                None => Touch::Reads,
            });
        }
        if let Some(intrinsic) = f.intrinsic(call) {
            let is_marker = matches!(
                intrinsic,
                InvariantStart | InvariantEnd | LaunderInvariantGroup | StripInvariantGroup
            );
            return is_marker.then_some(Touch::Nothing);
        }
        let is_fixed = match f.opcode(call) {
            Opcode::Call => is_anchored(f, call),
            opcode => opcode != Opcode::Invoke,
        };
        if is_fixed || f.use_count(call) != 0 {
            return None;
        }
        let is_on_heap = f.opcode(self.inst) != Opcode::Alloca;
        if is_on_heap && freed_pointer(f, call) == Some(f.args(call)[index]) {
            let is_own_allocator = allocator_family(f, call) == allocator_family(f, self.inst);
            return is_own_allocator.then_some(Touch::Nothing);
        }
        only_writes_through(f, call, index).then_some(Touch::Writes)
    }

    /// Whether a comparison tests the object's address for null, and it may be taken not to be.
    fn is_decided_null_test(self, f: &Editor, comparison: InstId) -> bool {
        let View::ICmp {
            predicate,
            lhs,
            rhs,
        } = f.view(comparison)
        else {
            return false;
        };
        if !predicate.is_equality() || lhs != self.inst.into() || !f.module.is_zero(rhs) {
            return false;
        }
        let space = f.ty(lhs).address_space();
        let can_succeed = f.opcode(self.inst) == Opcode::Alloca || is_valid_request(f, self.inst);
        can_succeed && space.is_some_and(|space| !f.null_is_valid(space))
    }
}

/// Whether a call has no effect but on what its argument number `index` points to.
fn only_writes_through(f: &Editor, call: InstId, index: usize) -> bool {
    let summary = f.call_summary(call);
    let elsewhere = summary.memory.with(MemoryRegion::Argument, ModRef::None);
    if !summary.effects.falls_through() || elsewhere.overall().writes() {
        return false;
    }
    if f.op(call).has_bundles() || argument_captures(f, call, index) != Captures::NONE {
        return false;
    }
    let args = f.args(call);
    let may_write_other_memory = |other: usize| {
        f.module.scalar_type(f.ty(args[other])).is_pointer()
            && args[other] != args[index]
            && argument_access(f, call, other).writes()
    };
    !(0..args.len()).any(may_write_other_memory)
}

impl Combiner<'_, '_> {
    /// Notes the alloca for [`Combiner::remove_allocation`], and moves a constant count into its
    /// type.
    ///
    /// ```text
    /// alloca i32, i64 4                           alloca [4 x i32]
    /// ```
    pub(in crate::instcombine) fn alloca(&mut self, alloca: InstId) -> Rewrite {
        self.worklist.allocations.push(alloca);
        let op = self.f.op(alloca);
        let count = self.module.as_u64(self.f.operand(alloca, 0))?;
        if count == 1 || op.is_inalloca() {
            return None;
        }
        let element = op.source_type();
        if self.module.is_scalable(element) || element.is_target() {
            return None;
        }
        let array = self.module.array_type(element, count);
        self.recompute(op.with_source_type(array), &[self.module.int(Type::I32, 1)])
    }

    pub(in crate::instcombine) fn remove_allocation(&mut self, allocation: InstId) -> Rewrite {
        self.at = allocation;
        let removed = self.remove_unobserved(allocation);
        if removed.is_none() && self.f.opcode(allocation) == Opcode::Alloca {
            return self.replace_constant_copy(allocation);
        }
        removed
    }

    fn remove_unobserved(&mut self, inst: InstId) -> Rewrite {
        let must_stay = match self.f.opcode(inst) {
            Opcode::Alloca => self.f.op(inst).is_inalloca(),
            Opcode::Call => is_anchored(self.f, inst),
            _ => false,
        };
        if must_stay {
            return None;
        }
        let object = Object {
            inst,
            initial_contents: allocation(self.f, inst)?.contents,
        };
        for user in self.removable_users(object)?.into_iter().rev() {
            // One instruction may use the object twice.
            if self.f.is_placed(user.inst) {
                self.remove_user(object, user);
            }
        }
        erase_keeping_edges(self.f, inst);
        Some(inst.into())
    }

    /// All users of an object and of the pointers derived from it, each after what it uses. `None`
    /// if any must stay, or if one may read what another wrote.
    fn removable_users(&mut self, object: Object) -> Option<SmallVec<[User; 16]>> {
        let f = &*self.f;
        let mut users = SmallVec::new();
        let mut is_read = false;
        let mut is_written = object.initial_contents == Contents::Unknown;
        // The worklist's fuel pays for the walk.
        let mut unlimited = usize::MAX;
        let is_complete = walk_pointer_uses(f, f.uses(object.inst), &mut unlimited, |one| {
            let inst = one.site.user;
            let Some(touch) = object.touch_of(f, one) else {
                return ControlFlow::Break(());
            };
            is_read |= touch == Touch::Reads;
            is_written |= touch == Touch::Writes;
            let copies_zeros = touch == Touch::Reads
                && object.initial_contents == Contents::Zeroed
                && f.opcode(inst) != Opcode::Load;
            if (is_read && is_written) || copies_zeros || !self.worklist.spend(1) {
                return ControlFlow::Break(());
            }
            users.push(User { inst, touch });
            ControlFlow::Continue(())
        });
        is_complete.then_some(users)
    }

    fn remove_user(&mut self, object: Object, User { inst, touch }: User) {
        let ty = self.f.op(inst).ty;
        match self.f.view(inst) {
            View::ICmp { predicate, .. } => {
                self.f
                    .replace_uses(inst, Value::bool(predicate == IntPredicate::Ne));
            }
            View::Load { .. } if object.initial_contents == Contents::Zeroed => {
                self.f.replace_uses(inst, self.module.zero(ty));
            }
            View::Load { .. } => self.f.replace_uses(inst, Value::undef(ty)),
            // The destination of a copy may hold poison, which the undefined bytes would cover.
            View::Call {
                args: &[destination, _, length, _],
                ..
            } if touch == Touch::Reads => {
                let fill = Library::of(&*self.f).fill_for_undefined_bytes(self.f.intrinsic(inst));
                let overloads = [self.ty(destination), self.ty(length)];
                let args = [destination, Value::undef(Type::I8), length, Value::FALSE];
                self.f.before(inst).intrinsic(fill, &overloads, &args);
            }
            _ => {}
        }
        erase_keeping_edges(self.f, inst);
    }
}
