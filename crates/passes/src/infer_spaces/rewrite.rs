//! Repeats the computation of pointers in their own spaces, and points the sites at those twins.

use planish_builder::Build;
use planish_ir::{
    About, Code, Editor, EntitySet, Flags, GepStep, InstId, Intrinsic, Module, Op, Opcode,
    Position, SecondaryMap, Type, Use, Value,
};
use planish_transform::{change_address_spaces, notes_like};
use smallvec::SmallVec;

use super::Spaces;
use super::origins::{Origins, has_sources, source_positions};
use super::sites::{Answer, Site, Sites};

/// A flat pointer that needs a twin.
#[derive(Clone, Copy)]
struct Original {
    inst: InstId,
    space: u32,
    is_exact: bool,
}

#[derive(Default)]
pub(super) struct Rewriter {
    /// Definitions come before uses.
    originals: Vec<Original>,
    needs_twin: EntitySet<InstId>,
    twins: SecondaryMap<InstId, Option<Value>>,
    /// The originals whose flat result is still used.
    is_used: EntitySet<InstId>,
    worklist: Vec<InstId>,
}

/// The instructions that a pointer is made from.
fn sources<'f>(f: &'f Editor, inst: InstId) -> impl Iterator<Item = InstId> + 'f {
    source_positions(f, inst).filter_map(move |position| f.operand(inst, position).as_local())
}

impl Rewriter {
    pub(super) fn run(&mut self, f: &mut Editor, spaces: Spaces, origins: &Origins, sites: &Sites) {
        self.find_originals(f, spaces, origins, sites);
        self.add_twins(f);
        for of_one_user in sites
            .operands
            .chunk_by(|first, second| first.operand.user == second.operand.user)
        {
            let new_operand = |&site: &Site| (site.operand.index, self.twin_at(f, site));
            let pointers: SmallVec<[(usize, Value); 2]> =
                of_one_user.iter().map(new_operand).collect();
            change_address_spaces(f, of_one_user[0].operand.user, &pointers);
        }
        // From the last, since one cast may be the twin that replaces a later one.
        for &site in sites.casts.iter().rev() {
            f.replace(site.operand.user, self.twin_at(f, site));
        }
        for &Answer { test, passes } in &sites.answers {
            f.replace(test, Value::bool(passes));
        }
        self.find_used_originals(f, spaces, origins);
        self.remove_originals(f);
    }

    /// Goes back from the sites to the casts that their pointers come from.
    fn find_originals(&mut self, f: &Editor, spaces: Spaces, origins: &Origins, sites: &Sites) {
        self.needs_twin.clear();
        for site in sites.operands.iter().chain(&sites.casts) {
            let Use { user, index } = site.operand;
            self.worklist.extend(f.operand(user, index).as_local());
        }
        while let Some(inst) = self.worklist.pop() {
            if self.needs_twin.insert(inst) {
                self.worklist.extend(sources(f, inst));
            }
        }
        self.originals.clear();
        for &inst in &origins.pointers {
            if self.needs_twin.contains(inst) {
                let origin = origins
                    .of(f, spaces, inst.into())
                    .specific()
                    .expect("a source of a specific pointer");
                self.originals.push(Original {
                    inst,
                    space: origin.space,
                    is_exact: origin.is_exact,
                });
            }
        }
    }

    fn twin_at(&self, f: &Editor, Site { operand, space }: Site) -> Value {
        self.twin(f, f.operand(operand.user, operand.index), space)
    }

    /// The pointer in its own space; poison if its twin has not been made yet.
    fn twin(&self, f: &Editor, pointer: Value, space: u32) -> Value {
        let ty = type_in_space(f.module, f.ty(pointer), space);
        match pointer.as_local() {
            Some(inst) => self.twins[inst].unwrap_or(Value::poison(ty)),
            None => constant_twin(f.module, pointer, space),
        }
    }

    fn add_twins(&mut self, f: &mut Editor) {
        self.twins.clear();
        for &Original { inst, space, .. } in &self.originals {
            self.twins[inst] = Some(self.add_twin(f, inst, space));
        }
        // What comes round a loop has its twin only now.
        for &Original { inst, space, .. } in &self.originals {
            if f.opcode(inst) != Opcode::Phi {
                continue;
            }
            let twin = self.twins[inst].and_then(Value::as_local).expect("a phi");
            for position in source_positions(f, inst) {
                f.replace_operand(
                    twin,
                    position,
                    self.twin(f, f.operand(inst, position), space),
                );
            }
        }
    }

    fn add_twin(&self, f: &mut Editor, inst: InstId, space: u32) -> Value {
        let module = f.module;
        let op = f.op(inst);
        let ty = type_in_space(module, op.ty, space);
        let mut operands = f.copy_operands(inst);
        for position in source_positions(f, inst) {
            operands[position] = self.twin(f, operands[position], space);
        }
        match op.opcode {
            Opcode::AddrSpaceCast => operands[0],
            Opcode::Call => {
                let mask_type = module.with_element(ty, Type::int(module.index_width(ty)));
                let mut builder = f.before(inst);
                let mask = builder.cast(Opcode::Trunc, operands[2], mask_type);
                builder.intrinsic(Intrinsic::PtrMask, &[ty, mask_type], &[operands[1], mask])
            }
            _ => {
                let notes = notes_like(f, inst, About::empty());
                f.insert(
                    Position::Before(inst),
                    twin_op(module, op, &operands, ty),
                    &operands,
                    notes,
                )
                .into()
            }
        }
    }

    /// Whether an instruction has been repeated, and is no mere cast of its twin.
    fn is_repeated(&self, f: &Editor, inst: InstId) -> bool {
        self.needs_twin.contains(inst) && has_sources(f, inst)
    }

    fn find_used_originals(&mut self, f: &Editor, spaces: Spaces, origins: &Origins) {
        self.is_used.clear();
        for &Original { inst, .. } in &self.originals {
            if self.is_repeated(f, inst) && f.users(inst).any(|user| !self.is_repeated(f, user)) {
                self.worklist.push(inst);
            }
        }
        while let Some(inst) = self.worklist.pop() {
            let is_exact = origins.of(f, spaces, inst.into()).is_exact();
            let stays = !is_exact || f.after_definition(inst.into()).is_none();
            if self.is_used.insert(inst) && stays {
                self.worklist.extend(sources(f, inst));
            }
        }
    }

    /// Erases the originals. One that is still used becomes a cast of its twin if that is the same,
    /// and otherwise stays.
    fn remove_originals(&self, f: &mut Editor) {
        for &Original { inst, is_exact, .. } in &self.originals {
            if !has_sources(f, inst) {
                continue;
            }
            let twin = self.twins[inst].expect("a twin");
            if self.is_used.contains(inst) {
                let Some(position) = f.after_definition(inst.into()).filter(|_| is_exact) else {
                    continue;
                };
                let ty = f.op(inst).ty;
                let cast = f
                    .at(position, f.place_of(inst))
                    .cast(Opcode::AddrSpaceCast, twin, ty);
                f.replace_uses(inst, cast);
            }
            f.pass_name(inst, twin);
            f.erase(inst);
        }
        // The casts that they came from may be unused now.
        for &Original { inst, .. } in &self.originals {
            if f.is_dead(inst) {
                f.erase(inst);
            }
        }
    }
}

/// The type of a pointer, or of a vector of them, in another space.
fn type_in_space(module: &Module, ty: Type, space: u32) -> Type {
    module.with_element(ty, Type::pointer(space))
}

fn constant_twin(module: &Module, pointer: Value, space: u32) -> Value {
    let ty = type_in_space(module, module.constant_type(pointer), space);
    let fold = |op, operands: &[Value]| {
        planish_fold::fold(module, op, operands).unwrap_or_else(|| module.expression(op, operands))
    };
    let Some(expression) = module.as_expression(pointer) else {
        return fold(Op::new(Opcode::AddrSpaceCast, ty), &[pointer]);
    };
    let source = expression.operands[0];
    match expression.op.opcode {
        Opcode::AddrSpaceCast if source.is_undef_or_poison() => Value::undef(ty),
        Opcode::AddrSpaceCast => source,
        _ => {
            let mut operands = expression.operands.to_vec();
            operands[0] = constant_twin(module, source, space);
            fold(twin_op(module, expression.op, &operands, ty), &operands)
        }
    }
}

/// The operation with a result of type `ty`.
///
/// An offset that does not wrap in the flat space may do so in a narrower one, unless it stays
/// within an object. Even then, an index that counts elements without a size may be too large.
fn twin_op(module: &Module, op: Op, operands: &[Value], ty: Type) -> Op {
    let is_unbounded =
        |(index, step): (Value, GepStep)| step == GepStep::Stride(0) && !module.is_zero(index);
    let keeps_flags = op.flags.contains(Flags::INBOUNDS)
        && !module
            .gep_steps(op.source_type(), &operands[1..])
            .any(is_unbounded);
    op.with_type(ty).with_flags(op.flags.when(keeps_flags))
}
