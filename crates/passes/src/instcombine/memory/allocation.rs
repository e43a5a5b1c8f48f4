//! Removes an alloca or a heap allocation that is never read, or never written, with all that uses
//! it.

use planish_analysis::{Contents, allocation, freed_pointer, is_valid_request, library_function};
use planish_builder::Build;
use planish_ir::{
    Attr, CallSite, Captures, Code, InstId, IntPredicate, Intrinsic, MemoryRegion, ModRef, Opcode,
    TailKind, Type, Use, Value, View,
};
use planish_target::Library;
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

/// What one use does with a pointer into the allocation.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It gives another such pointer.
    Derives,
    Reads,
    Writes,
    /// It marks or frees the object, or compares its address with null.
    Refers,
}

impl Combiner<'_, '_> {
    pub(in crate::instcombine) fn alloca(&mut self, alloca: InstId) -> Rewrite {
        self.worklist.allocations.push(alloca);
        let (op, count) = (self.f.op(alloca), self.f.operand(alloca, 0));
        let length = self
            .module
            .as_u64(count)
            .filter(|&length| length != 1 && !op.is_inalloca())?;
        let array = (!self.module.is_scalable(op.source_type()) && !op.source_type().is_target())
            .then(|| self.module.array_type(op.source_type(), length))?;
        self.recompute(op.with_source_type(array), &[self.module.int(Type::I32, 1)])
    }

    pub(in crate::instcombine) fn remove_allocation(&mut self, object: InstId) -> Rewrite {
        self.at = object;
        self.remove_unobserved(object).or_else(|| {
            (self.f.opcode(object) == Opcode::Alloca).then(|| self.replace_constant_copy(object))?
        })
    }

    fn remove_unobserved(&mut self, object: InstId) -> Rewrite {
        let op = self.f.op(object);
        let is_alloca = op.opcode == Opcode::Alloca;
        if is_alloca && op.is_inalloca() || !is_alloca && op.tail() == TailKind::MustTail {
            return None;
        }
        let contents = allocation(self.f, object)?.contents;
        let (mut pointers, mut users) = (
            SmallVec::<[InstId; 8]>::from_slice(&[object]),
            SmallVec::<[(InstId, Role); 16]>::new(),
        );
        let (mut is_read, mut is_written) = (false, contents == Contents::Unknown);
        while let Some(pointer) = pointers.pop() {
            for one in self.f.uses(pointer) {
                let role = match self.role(one, object)? {
                    Role::Writes
                        if contents == Contents::Uninitialized && self.writes_undef(one.user) =>
                    {
                        Role::Refers
                    }
                    role => role,
                };
                (is_read, is_written) = (
                    is_read || role == Role::Reads,
                    is_written || role == Role::Writes,
                );
                (self.worklist.spend(1) && !(is_read && is_written)).then_some(())?;
                pointers.extend((role == Role::Derives).then_some(one.user));
                users.push((one.user, role));
            }
        }
        let is_copied = users
            .iter()
            .any(|&(user, role)| role == Role::Reads && self.f.opcode(user) != Opcode::Load);
        if is_copied && contents == Contents::Zeroed {
            return None;
        }
        for (user, role) in users.into_iter().rev().chain([(object, Role::Refers)]) {
            let ty = self.f.op(user).ty;
            match self.f.view(user) {
                _ if !self.f.is_placed(user) => continue,
                View::ICmp { predicate, .. } => self
                    .f
                    .replace_uses(user, Value::bool(predicate == IntPredicate::Ne)),
                View::Load { .. } if contents == Contents::Zeroed => {
                    self.f.replace_uses(user, self.module.zero(ty))
                }
                View::Load { .. } => self.f.replace_uses(user, Value::undef(ty)),
                // The destination may hold poison, which undefined bytes would have covered.
                View::Call {
                    args: &[destination, _, length, _],
                    ..
                } if role == Role::Reads => {
                    let fill =
                        Library::of(&*self.f).fill_for_undefined_bytes(self.f.intrinsic(user));
                    let types = [self.ty(destination), self.ty(length)];
                    self.f.before(user).intrinsic(
                        fill,
                        &types,
                        &[destination, Value::undef(Type::I8), length, Value::FALSE],
                    );
                }
                _ => {}
            }
            self.erase_call_or_inst(user);
        }
        Some(object.into())
    }

    fn writes_undef(&self, writer: InstId) -> bool {
        match self.f.view(writer) {
            View::Store { value, .. } => value.is_undef(),
            View::Call { args, .. } => {
                self.f.intrinsic(writer).is_some_and(Intrinsic::is_fill) && args[1].is_undef()
            }
            _ => false,
        }
    }

    fn role(&self, Use { user, index }: Use, object: InstId) -> Option<Role> {
        let op = self.f.op(user);
        match self.f.view(user) {
            View::Gep { .. }
            | View::Cast {
                opcode: Opcode::Bitcast | Opcode::AddrSpaceCast,
                ..
            } => op.ty.is_pointer().then_some(Role::Derives),
            View::Load { .. } => (op.is_unordered() && !op.ty.is_target()).then_some(Role::Reads),
            View::Store { .. } => (index == 1 && !op.access().volatile).then_some(Role::Writes),
            View::ICmp {
                predicate,
                lhs,
                rhs,
            } => {
                let is_null_test =
                    predicate.is_equality() && lhs == object.into() && self.module.is_zero(rhs);
                let is_granted =
                    self.f.opcode(object) == Opcode::Alloca || is_valid_request(self.f, object);
                (is_null_test && is_granted && !self.f.null_is_valid(self.ty(lhs).address_space()?))
                    .then_some(Role::Refers)
            }
            View::Call { args, .. }
                if (1..=args.len()).contains(&index) && op.opcode != Opcode::CallBr =>
            {
                match self.f.intrinsic(user) {
                    Some(
                        Intrinsic::LifetimeStart
                        | Intrinsic::LifetimeEnd
                        | Intrinsic::InvariantStart
                        | Intrinsic::InvariantEnd,
                    ) => Some(Role::Refers),
                    Some(Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup) => {
                        Some(Role::Derives)
                    }
                    Some(intrinsic) if intrinsic.is_copy() || intrinsic.is_fill() => {
                        (args[3] == Value::FALSE).then_some(if index == 1 {
                            Role::Writes
                        } else {
                            Role::Reads
                        })
                    }
                    Some(_) => None,
                    None if self.f.opcode(object) != Opcode::Alloca
                        && freed_pointer(self.f, user) == Some(args[index - 1]) =>
                    {
                        (self.family(user) == self.family(object)
                            && op.tail() != TailKind::MustTail
                            && self.f.use_count(user) == 0)
                            .then_some(Role::Refers)
                    }
                    None => self
                        .only_writes_argument(user, index - 1)
                        .then_some(Role::Writes),
                }
            }
            _ => None,
        }
    }

    /// What tells apart the allocators whose memory is freed in different ways.
    fn family(&self, call: InstId) -> Option<&[u8]> {
        let mut sets = self
            .f
            .call_attributes(call)
            .into_iter()
            .map(|attributes| self.module.attrs(attributes.function));
        sets.find_map(|attrs| attrs.string(self.module, "alloc-family"))
            .or_else(|| {
                Some(match library_function(self.f, call)?.name().get(..4)? {
                    "_Znw" | "_Zdl" => b"_Znwm",
                    "_Zna" | "_Zda" => b"_Znam",
                    _ => b"malloc".as_slice(),
                })
            })
    }

    /// Whether the call has no effect but on what this argument points to.
    fn only_writes_argument(&self, call: InstId, index: usize) -> bool {
        let args = self.f.args(call);
        let leaves_alone = |other: usize| {
            !self.module.scalar_type(self.ty(args[other])).is_pointer()
                || args[other] == args[index]
                || self
                    .f
                    .arg_attrs(call, other)
                    .iter()
                    .any(|attrs| attrs.has_any(&[Attr::ReadOnly, Attr::ReadNone]))
        };
        self.f.use_count(call) == 0
            && !self.f.op(call).has_bundles()
            && self.f.effects(call).falls_through()
            && !self
                .f
                .call_memory(call)
                .with(MemoryRegion::Argument, ModRef::None)
                .overall()
                .writes()
            && self
                .f
                .arg_attrs(call, index)
                .iter()
                .any(|attrs| attrs.captures() == Captures::NONE)
            && (0..args.len()).all(leaves_alone)
    }

    /// An invoke keeps its edges, and calls nothing.
    pub(in crate::instcombine) fn erase_call_or_inst(&mut self, inst: InstId) {
        if self.f.opcode(inst) != Opcode::Invoke {
            return self.f.erase(inst);
        }
        let callee = Intrinsic::DoNothing.spec().declare(self.module, &[]);
        let op = self.module.call_op(
            Opcode::Invoke,
            &CallSite::new(self.module.global(callee).value_type, Default::default()),
        );
        let (block, notes) = (self.f.block_of(inst), self.f.place_of(inst));
        let operands: SmallVec<[Value; 3]> = [callee.into()]
            .into_iter()
            .chain(self.f.successors(block).map(Value::from))
            .collect();
        self.f.keeping_edges(|f| {
            f.insert(planish_ir::Position::End(block), op, &operands, notes);
            f.erase(inst);
        });
    }
}
