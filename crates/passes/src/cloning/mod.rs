//! Copying code within a function: what may be copied, and how.

mod scopes;

use planish_ir::{
    BlockId, Code, Editor, Effects, HashMap, InstId, Intrinsic, Notes, Opcode, Position, Type,
    Value,
};
use smallvec::SmallVec;

use planish_analysis::declared_scopes;
use planish_transform::ssa::Ssa;
pub(crate) use scopes::{RepeatedScopes, Scopes, confine_scopes, is_scope_list};

/// Whether an instruction may stand in two places, if threads that ran it together still do.
pub(crate) fn is_copyable(f: &Editor, inst: InstId) -> bool {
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
pub(crate) fn can_duplicate(f: &Editor, inst: InstId) -> bool {
    is_copyable(f, inst) && !f.effects(inst).is_convergent()
}

/// Whether a copy of an instruction is likely to add no machine code.
pub(crate) fn is_free(f: &Editor, inst: InstId) -> bool {
    use Intrinsic::*;
    f.opcode(inst) == Opcode::Phi
        || matches!(
            f.intrinsic(inst),
            Some(LifetimeStart | LifetimeEnd | Assume | NoAliasScopeDecl)
        )
}

/// Makes one copy of some code, and knows what stands for each of its values and blocks there.
#[derive(Default)]
pub(crate) struct Copier {
    values: HashMap<Value, Value>,
    scopes: Scopes,
}

impl Copier {
    pub(crate) fn get(&self, value: Value) -> Value {
        if value.is_constant() {
            value
        } else {
            *self.values.get(&value).unwrap_or(&value)
        }
    }

    pub(crate) fn map(&mut self, original: Value, copy: Value) {
        self.values.insert(original, copy);
    }

    pub(crate) fn operands(&self, f: &Editor, inst: InstId) -> SmallVec<[Value; 8]> {
        f.operands(inst)
            .iter()
            .map(|&operand| self.get(operand))
            .collect()
    }

    /// Copies an instruction that comes after all that it uses.
    pub(crate) fn copy_mapped(&mut self, f: &mut Editor, inst: InstId, at: Position) -> InstId {
        let mut operands = self.operands(f, inst);
        if let Some(list) = declared_scopes(f, inst) {
            self.scopes.add(f.module, list, false);
            operands[1] = self.scopes.argument(f.module, list);
        }
        self.copy(f, inst, at, &operands)
    }

    /// Copies an instruction and the debug records before it.
    pub(crate) fn copy(
        &mut self,
        f: &mut Editor,
        inst: InstId,
        at: Position,
        operands: &[Value],
    ) -> InstId {
        let old = *f.notes(inst);
        let attachments = self.scopes.attachments(f.module, old.attachments);
        let notes = Notes {
            name: f.derived_name(old.name, format_args!("")),
            attachments,
            ..old
        };
        let copy = f.insert(at, f.op(inst), operands, notes);
        for mut record in f
            .records_before(inst)
            .map(|entry| entry.1.clone())
            .collect::<Vec<_>>()
        {
            record
                .values_mut()
                .for_each(|value| *value = self.get(f.current_value(*value)));
            f.add_record(copy, record);
        }
        self.map(inst.into(), copy.into());
        copy
    }
}

/// Copies of single blocks, whose values the rest of the function does not know of yet.
#[derive(Default)]
pub(crate) struct Copies {
    /// Originals and their copies.
    pairs: Vec<(InstId, InstId)>,
}

impl Copies {
    /// Gives `sources` their own copy of a block. With a `target`, the copy ends in a jump to that,
    /// and the block must not head a cycle.
    pub(crate) fn copy_block(
        &mut self,
        f: &mut Editor,
        block: BlockId,
        sources: &[BlockId],
        target: Option<BlockId>,
    ) -> BlockId {
        let name = f.derived_name(f.block(block).name, format_args!(".copy"));
        let (own, end, mut copier) = (
            f.add_block(sources[sources.len() - 1], name),
            f.terminator(block),
            Copier::default(),
        );
        for inst in f
            .insts(block)
            .take_while(|&inst| inst != end)
            .collect::<SmallVec<[_; 16]>>()
        {
            let copy = if f.opcode(inst) == Opcode::Phi {
                let entries = f
                    .incoming(inst)
                    .iter()
                    .filter(|entry| sources.contains(&entry.1));
                let operands: SmallVec<[Value; 8]> = entries
                    .flat_map(|(value, from)| [value, from.into()])
                    .collect();
                copier.copy(f, inst, Position::End(own), &operands)
            } else if target.is_some() {
                // A trip takes either this copy or the block, and what follows names the same
                // scopes.
                copier.copy(f, inst, Position::End(own), &copier.operands(f, inst))
            } else {
                copier.copy_mapped(f, inst, Position::End(own))
            };
            self.pairs.push((inst, copy));
        }
        match target {
            Some(target) => f.add_branch(own, target, f.place_of(end)),
            None => copier.copy_mapped(f, end, Position::End(own)),
        };
        for next in f.distinct_successors(own) {
            f.set_back_edge_id(own, next, f.back_edge_id(block, next));
        }
        for phi in f
            .successors(own)
            .flat_map(|next| f.phis(next))
            .collect::<SmallVec<[_; 8]>>()
        {
            let value = f
                .incoming(phi)
                .value_for(block)
                .expect("an entry for each edge");
            f.add_incoming(phi, copier.get(value), own);
        }
        sources
            .iter()
            .for_each(|&source| _ = f.retarget(source, block, own));
        f.retain_incoming(block, |source| !sources.contains(&source));
        own
    }

    /// Points each use of a copied value at whichever copy ran last.
    pub(crate) fn repair(mut self, f: &mut Editor, ssa: &mut Ssa) {
        self.pairs.sort_by_key(|pair| pair.0);
        for same in self
            .pairs
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|same| f.use_count(same[0].0) > 0)
        {
            ssa.merge_copies(
                f,
                same[0].0,
                &same.iter().map(|pair| pair.1).collect::<SmallVec<[_; 4]>>(),
            );
        }
        ssa.finish(f, |_, _, _| {});
        self.erase_dead(f);
    }

    /// Is enough in place of [`Copies::repair`] if no copied value is used beyond its block.
    pub(crate) fn erase_dead(self, f: &mut Editor) {
        self.pairs
            .into_iter()
            .rev()
            .flat_map(<[InstId; 2]>::from)
            .for_each(|inst| f.erase_if_dead(inst.into()));
    }
}
