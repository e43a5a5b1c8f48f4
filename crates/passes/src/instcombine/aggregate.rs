//! `extractvalue` and `insertvalue`.

use planish_builder::Build;
use planish_ir::{BlockId, Code, Flags, InstId, MdKind, Opcode, Type, Value, View};
use smallvec::SmallVec;

use super::{Combiner, Rewrite};

/// How many `insertvalue`s of one chain are looked at.
const CHAIN: usize = 32;
/// In an aggregate or a vector with more members, an extraction does not step back along the chain.
pub(super) const WIDEST: u64 = 256;

type Members = SmallVec<[Value; 4]>;

/// A planned phi of aggregates.
struct Join {
    members: Members,
    block: BlockId,
    /// For each edge, an aggregate or the number of another join.
    entries: Vec<(Result<Value, usize>, BlockId)>,
}

impl Combiner<'_, '_> {
    /// The value that is at `path` in an aggregate, if it was put there whole.
    pub(super) fn find_member(&self, aggregate: Value, path: &[Value]) -> Option<Value> {
        let (aggregate, path) = self.nearest_holder(aggregate, path);
        let step =
            |value: Value, &index: &Value| self.module.member(value, self.module.as_u64(index)?);
        path.iter().try_fold(aggregate, step)
    }

    /// The last value in a chain of insertions that has the member at `path`, and where it is in
    /// that.
    fn nearest_holder<'a>(
        &self,
        mut aggregate: Value,
        mut path: &'a [Value],
    ) -> (Value, &'a [Value]) {
        for _ in 0..CHAIN {
            let View::InsertValue {
                aggregate: older,
                member,
                indices,
            } = self.f.def(aggregate)
            else {
                break;
            };
            match path.strip_prefix(indices) {
                Some(rest) => (aggregate, path) = (member, rest),
                None if indices.starts_with(path) => break,
                None => aggregate = older,
            }
        }
        (aggregate, path)
    }

    pub(super) fn extract_value(&mut self, inst: InstId) -> Rewrite {
        let (op, operands) = (self.f.op(inst), self.f.copy_operands(inst));
        let (aggregate, path) = (operands[0], &operands[1..]);
        if let Some(member) = self.find_member(aggregate, path) {
            return Some(member);
        }
        let (holder, rest) = self.nearest_holder(aggregate, path);
        if holder != aggregate && self.module.member_count(self.ty(aggregate))? <= WIDEST {
            return self.recompute(op, &[&[holder], rest].concat());
        }
        match self.f.def(aggregate) {
            View::Load { .. } => self.load_member(inst, self.single(aggregate)?),
            View::ExtractValue { .. } if self.f.has_one_use(aggregate) => {
                self.recompute(op, &[self.f.operands(aggregate.as_local()?), path].concat())
            }
            _ => self
                .known_constant(inst)
                .or_else(|| self.push_into_choice(inst)),
        }
    }

    /// Loads only the member that is wanted.
    fn load_member(&mut self, extract: InstId, load: InstId) -> Rewrite {
        let (op, module) = (self.f.op(load), self.module);
        if !op.is_simple() || module.is_scalable(op.ty) {
            return None;
        }
        let (mut ty, mut offset) = (op.ty, 0);
        for &index in &self.f.operands(extract)[1..] {
            let index = module.as_u64(index)?;
            (offset, ty) = (
                offset + module.member_offset(ty, index),
                module.member_type(ty, index)?,
            );
        }
        let (base, attachments) = (self.f.operand(load, 0), self.f.notes(load).attachments);
        let mut builder = self.f.before(load);
        let address = builder.offset(base, offset as i64, Flags::WITHIN_OBJECT | Flags::NUW);
        let member = builder.load(ty, address, op.align().at_offset(offset));
        let keeps = |kind| {
            matches!(
                kind,
                MdKind::ALIAS_SCOPE | MdKind::NOALIAS | MdKind::INVARIANT_LOAD | MdKind::NOUNDEF
            )
        };
        self.f.set_attachments(
            member,
            module.map_attachments(attachments, |kind, md| keeps(kind).then_some(md)),
        );
        Some(member.into())
    }

    pub(super) fn insert_value(&mut self, inst: InstId) -> Rewrite {
        let View::InsertValue {
            aggregate,
            member,
            indices,
        } = self.f.view(inst)
        else {
            return None;
        };
        if aggregate.is_constant() && member.is_constant() {
            return planish_fold::fold(self.module, self.f.op(inst), self.f.operands(inst));
        }
        let is_put_back = matches!(self.f.def(member), View::ExtractValue { aggregate: source, indices: path } if source == aggregate && path == indices);
        let is_overwritten = || {
            let later = std::iter::successors(
                self.f.only_user(inst).map(|user| (inst, user)),
                |&(_, user)| Some((user, self.f.only_user(user)?)),
            );
            let mut paths = later
                .take(CHAIN)
                .map_while(|(older, user)| match self.f.view(user) {
                    View::InsertValue {
                        aggregate, indices, ..
                    } if aggregate == older.into() => Some(indices),
                    _ => None,
                });
            paths.any(|path| indices.starts_with(path))
        };
        if member.is_poison()
            || member.is_undef() && self.never_poison(aggregate)
            || is_put_back
            || is_overwritten()
        {
            return Some(aggregate);
        }
        self.reassembled(inst)
    }

    /// The aggregate that a chain of insertions puts together again from its own members, or a phi
    /// of such.
    fn reassembled(&mut self, last: InstId) -> Rewrite {
        let ty = self.f.op(last).ty;
        let count = self.module.member_count(ty).filter(|&count| count <= 8)?;
        let path = |index: u64| [self.module.int(Type::I32, index as i64)];
        let members = (0..count).map(|index| self.find_member(last.into(), &path(index)));
        let members: Members = members.collect::<Option<_>>()?;
        if let Some(source) = self.source_of(ty, &members) {
            return Some(source);
        }
        let is_continued = self.f.only_user(last).is_some_and(|user| {
            self.f.opcode(user) == Opcode::InsertValue && self.f.operand(user, 0) == last.into()
        });
        let joins = (!is_continued).then(|| self.plan_joins(ty, members))??;
        let phis: SmallVec<[Value; 4]> = joins
            .iter()
            .map(|join| self.add_phi(join.block, ty, []))
            .collect();
        for (join, phi) in joins
            .iter()
            .zip(phis.iter().filter_map(|phi| phi.as_local()))
        {
            let entry = |&(source, from): &(Result<Value, usize>, BlockId)| {
                [source.unwrap_or_else(|index| phis[index]), from.into()]
            };
            self.f.replace_operands(
                phi,
                &join.entries.iter().flat_map(entry).collect::<Vec<_>>(),
            );
        }
        Some(phis[0])
    }

    /// The aggregate of type `ty` that these are the members of, in order.
    fn source_of(&self, ty: Type, members: &[Value]) -> Option<Value> {
        let mut source = None;
        for (index, &member) in (0..).zip(members).filter(|member| !member.1.is_poison()) {
            let View::ExtractValue {
                aggregate,
                indices: &[position],
            } = self.f.def(member)
            else {
                return None;
            };
            let is_in_place =
                self.module.as_u64(position) == Some(index) && self.ty(aggregate) == ty;
            (is_in_place && *source.get_or_insert(aggregate) == aggregate).then_some(())?;
        }
        source
    }

    /// The phis that would choose whole aggregates where others choose these members. The first is
    /// the result.
    fn plan_joins(&self, ty: Type, members: Members) -> Option<Vec<Join>> {
        let join = |members: Members| {
            let block = self.f.block_of(
                members
                    .iter()
                    .find_map(|&member| self.f.defined_by(member, Opcode::Phi))?,
            );
            (self.f.predecessor_count(block) <= 2 * CHAIN).then(|| Join {
                members,
                block,
                entries: Vec::new(),
            })
        };
        let (mut joins, mut next) = (vec![join(members)?], 0);
        while let Some(block) = joins.get(next).map(|join| join.block) {
            for from in self.f.predecessors(block) {
                let members = joins[next]
                    .members
                    .iter()
                    .map(|&member| self.on_edge(member, from, block));
                let members: Members = members.collect::<Option<_>>()?;
                let source = match (
                    self.source_of(ty, &members),
                    joins.iter().position(|join| join.members == members),
                ) {
                    (Some(source), _) => Ok(source),
                    (_, Some(index)) => Err(index),
                    // A further phi pays only if one that it stands for goes away.
                    _ if joins.len() < CHAIN
                        && members.iter().any(|&member| self.is_only_passed_on(member)) =>
                    {
                        joins.push(join(members)?);
                        Err(joins.len() - 1)
                    }
                    _ => return None,
                };
                joins[next].entries.push((source, from));
            }
            next += 1;
        }
        Some(joins)
    }

    fn is_only_passed_on(&self, value: Value) -> bool {
        self.f.defined_by(value, Opcode::Phi).is_some_and(|phi| {
            self.f.use_count(phi) <= CHAIN
                && self
                    .f
                    .users(phi)
                    .all(|user| self.f.opcode(user) == Opcode::Phi)
        })
    }
}
