//! Repeats the computation of pointers in their own spaces, and points accesses at those.

use planish_builder::Build;
use planish_ir::{
    Attr, Code, Editor, EntitySet, Flags, InstId, Intrinsic, Notes, Op, Opcode, SecondaryMap, Type,
    Use, Value, View,
};
use planish_target::Space;

use super::origins::{Origin, Origins, sources};
use super::{Spaces, space_of};

#[derive(Default)]
pub(super) struct Rewriter {
    /// The operands that are to be specific, with their spaces. Those of one instruction are
    /// together.
    sites: Vec<(Use, u32)>,
    /// The questions about a pointer's space that have an answer.
    answers: Vec<(InstId, bool)>,
    needed: EntitySet<InstId>,
    /// The repeated instructions whose flat result is still used.
    used: EntitySet<InstId>,
    twins: SecondaryMap<InstId, Option<Value>>,
    pending: Vec<InstId>,
}

fn in_space(f: &Editor, ty: Type, space: u32) -> Type {
    f.module.with_element(ty, Type::pointer(space))
}

/// Whether an operand is an address that the instruction would take in any space.
fn takes_space(f: &Editor, spaces: Spaces, Use { user, index }: Use, space: u32) -> bool {
    use Intrinsic::*;
    let is_writable = spaces.target.space(space) != Space::Constant;
    let may_access = || !f.op(user).access().volatile || spaces.target.has_volatile(space);
    match (f.opcode(user), index) {
        (Opcode::Load, _) => may_access(),
        (Opcode::Store, 1) | (Opcode::AtomicRmw | Opcode::CmpXchg, 0) => {
            is_writable && may_access()
        }
        (Opcode::AddrSpaceCast, _) => space_of(f, user.into()) == Some(space),
        (Opcode::Call, _) if !f.op(user).has_bundles() => match (f.intrinsic(user), index) {
            (Some(id), _) if id.is_copy() || id.is_fill() => {
                f.operand(user, 4) == Value::FALSE && (index == 2 || is_writable)
            }
            (Some(MaskedLoad | MaskedGather | Prefetch | ObjectSize | IsConstant), 1) => true,
            (Some(MaskedStore | MaskedScatter), 2) => is_writable,
            _ => false,
        },
        _ => false,
    }
}

impl Rewriter {
    pub(super) fn run(&mut self, f: &mut Editor, origins: &Origins, spaces: Spaces) {
        self.find_sites(f, origins, spaces);
        self.find_needed(f);
        self.repeat(f, origins, spaces);
        let sites = std::mem::take(&mut self.sites);
        sites
            .chunk_by(|first, second| first.0.user == second.0.user)
            .for_each(|sites| self.retarget(f, sites));
        self.sites = sites;
        self.answers
            .drain(..)
            .for_each(|(question, answer)| f.replace(question, Value::bool(answer)));
        self.retire(f, origins, spaces);
    }

    fn find_sites(&mut self, f: &Editor, origins: &Origins, spaces: Spaces) {
        self.sites.clear();
        let origin = |value: Value| {
            if spaces.is_flat(f, value) {
                origins.of(f, spaces, value)
            } else {
                Origin::Mixed
            }
        };
        for user in f
            .dominator_tree()
            .order()
            .iter()
            .flat_map(|&block| f.insts(block))
        {
            if let View::ICmp {
                predicate,
                lhs,
                rhs,
            } = f.view(user)
            {
                let both = origin(lhs).join(origin(rhs));
                let agrees = |&space: &u32| {
                    both.is_exact()
                        && (predicate.is_equality()
                            || spaces.target.keeps_order(space, predicate.is_signed()))
                };
                self.sites.extend(
                    both.space()
                        .filter(agrees)
                        .into_iter()
                        .flat_map(|space| [0, 1].map(|index| (Use { user, index }, space))),
                );
            } else if let Some((asked, pointer)) = spaces.question(f, user) {
                match origin(pointer) {
                    Origin::Space {
                        number,
                        may_be_null: false,
                        ..
                    } if spaces.target.lies_in(number, asked) => self.answers.push((user, true)),
                    Origin::Space { number, .. } if spaces.target.are_distinct(number, asked) => {
                        self.answers.push((user, false))
                    }
                    _ => {}
                }
            } else if f.opcode(user) == Opcode::AddrSpaceCast
                || matches!(
                    f.opcode(user),
                    Opcode::Load
                        | Opcode::Store
                        | Opcode::CmpXchg
                        | Opcode::AtomicRmw
                        | Opcode::VaArg
                        | Opcode::Call
                )
            {
                for (index, &operand) in f.operands(user).iter().enumerate() {
                    let one = Use { user, index };
                    let space = origin(operand)
                        .space()
                        .filter(|&space| takes_space(f, spaces, one, space));
                    self.sites.extend(space.map(|space| (one, space)));
                }
            }
        }
    }

    fn find_needed(&mut self, f: &Editor) {
        self.needed.clear();
        self.pending.extend(
            self.sites
                .iter()
                .filter_map(|(one, _)| f.operand(one.user, one.index).as_local()),
        );
        while let Some(inst) = self.pending.pop() {
            if self.needed.insert(inst) {
                self.pending.extend(
                    sources(f, inst).filter_map(|source| f.operand(inst, source).as_local()),
                );
            }
        }
    }

    /// The pointer in its own space.
    fn twin(&self, f: &Editor, pointer: Value, space: u32) -> Value {
        let (module, ty) = (f.module, in_space(f, f.ty(pointer), space));
        let fold = |op, operands: &[Value]| {
            planish_fold::fold(module, op, operands)
                .unwrap_or_else(|| module.expression(op, operands))
        };
        match (pointer.as_local(), module.as_expression(pointer)) {
            (Some(inst), _) => self.twins[inst].unwrap_or(Value::poison(ty)),
            (_, Some(cast)) if cast.op.opcode == Opcode::AddrSpaceCast => match cast.operands[0] {
                source if source.is_undef_or_poison() => Value::undef(ty),
                source => source,
            },
            (_, Some(gep)) => {
                let mut operands = gep.operands.to_vec();
                operands[0] = self.twin(f, operands[0], space);
                fold(twin_op(gep.op, ty), &operands)
            }
            _ => fold(Op::new(Opcode::AddrSpaceCast, ty), &[pointer]),
        }
    }

    fn repeat(&mut self, f: &mut Editor, origins: &Origins, spaces: Spaces) {
        self.twins.clear();
        let needed = origins
            .pointers
            .iter()
            .filter(|&&inst| self.needed.contains(inst));
        let needed: Vec<_> = needed
            .filter_map(|&inst| Some((inst, origins.of(f, spaces, inst.into()).space()?)))
            .collect();
        for &(inst, space) in &needed {
            let (op, mut operands) = (f.op(inst), f.copy_operands(inst));
            let ty = in_space(f, op.ty, space);
            sources(f, inst)
                .for_each(|source| operands[source] = self.twin(f, operands[source], space));
            let notes = Notes {
                attachments: f.notes(inst).attachments,
                ..f.place_of(inst)
            };
            let mut build = f.before(inst);
            self.twins[inst] = Some(match op.opcode {
                Opcode::AddrSpaceCast => operands[0],
                Opcode::Call => {
                    let offsets = build
                        .module
                        .with_element(ty, Type::int(build.module.index_width(ty)));
                    let mask = build.resize(operands[2], offsets, true);
                    build.intrinsic(Intrinsic::PtrMask, &[ty, offsets], &[operands[1], mask])
                }
                _ => build
                    .f
                    .insert(build.position, twin_op(op, ty), &operands, notes)
                    .into(),
            });
        }
        // What comes round a loop has its twin only now.
        for &(phi, space) in &needed {
            let twin = self.twins[phi]
                .and_then(Value::as_local)
                .filter(|_| f.opcode(phi) == Opcode::Phi);
            let Some(twin) = twin else { continue };
            sources(f, phi).for_each(|source| {
                f.replace_operand(twin, source, self.twin(f, f.operand(phi, source), space))
            });
        }
    }

    /// Rewrites the operands of one instruction.
    fn retarget(&self, f: &mut Editor, sites: &[(Use, u32)]) {
        let (user, module) = (sites[0].0.user, f.module);
        let intrinsic = f.intrinsic(user);
        for &(Use { index, .. }, space) in sites {
            f.replace_operand(user, index, self.twin(f, f.operand(user, index), space));
        }
        if f.opcode(user) == Opcode::ICmp {
            f.set_flags(user, Flags::NONE);
        }
        let Some(intrinsic) = intrinsic else { return };
        let params: Vec<_> = f.args(user).iter().map(|&arg| f.ty(arg)).collect();
        let ty = module.function_type(f.op(user).ty, &params, false);
        let overloads = intrinsic
            .overloads(module, ty)
            .expect("the intrinsic takes any address space");
        let op = module.change_call_site(f.op(user), |site| {
            site.function_type = ty;
            // Address zero is an ordinary one in some spaces.
            for (one, _) in sites {
                let params = site.attributes.params;
                site.attributes.params =
                    module.change_param(params, one.index - 1, |attrs| attrs.remove(Attr::NonNull));
            }
        });
        f.replace_op(user, op);
        f.replace_operand(user, 0, intrinsic.spec().declare(module, &overloads).into());
    }

    /// Erases the flat originals. One that is still used becomes a cast of its twin, if that is the
    /// same.
    fn retire(&mut self, f: &mut Editor, origins: &Origins, spaces: Spaces) {
        let is_repeated =
            |f: &Editor, inst: InstId| self.needed.contains(inst) && sources(f, inst).len() != 0;
        let is_exact = |f: &Editor, inst: InstId| origins.of(f, spaces, inst.into()).is_exact();
        let repeated: Vec<_> = origins
            .pointers
            .iter()
            .copied()
            .filter(|&inst| is_repeated(f, inst))
            .collect();
        self.used.clear();
        self.pending.extend(
            repeated
                .iter()
                .filter(|&&inst| f.users(inst).any(|user| !is_repeated(f, user))),
        );
        while let Some(inst) = self.pending.pop() {
            if self.used.insert(inst)
                && (!is_exact(f, inst) || f.after_definition(inst.into()).is_none())
            {
                self.pending.extend(
                    sources(f, inst).filter_map(|source| f.operand(inst, source).as_local()),
                );
            }
        }
        for inst in repeated {
            let twin = self.twins[inst].expect("a twin");
            if self.used.contains(inst) {
                let Some(position) = f
                    .after_definition(inst.into())
                    .filter(|_| is_exact(f, inst))
                else {
                    continue;
                };
                let (ty, notes) = (f.op(inst).ty, f.place_of(inst));
                let cast = f.at(position, notes).cast(Opcode::AddrSpaceCast, twin, ty);
                f.replace_uses(inst, cast);
            }
            f.pass_name(inst, twin);
            f.erase(inst);
        }
        for &cast in origins
            .pointers
            .iter()
            .filter(|&&inst| self.needed.contains(inst))
        {
            if f.is_dead(cast) {
                f.erase(cast);
            }
        }
        // A cast into the space that its operand now has is left over.
        for &(Use { user, .. }, _) in &self.sites {
            if f.opcode(user) == Opcode::AddrSpaceCast {
                f.replace(user, f.operand(user, 0));
            }
        }
    }
}

/// Without `inbounds`, offsets that did not wrap in the flat space may do so in a narrower one.
fn twin_op(op: Op, ty: Type) -> Op {
    op.with_type(ty)
        .with_flags(op.flags.when(op.flags.contains(Flags::INBOUNDS)))
}
