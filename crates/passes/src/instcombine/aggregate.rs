//! `extractvalue` and `insertvalue`: members are followed to where they were put in, and aggregates
//! that are taken apart only to be put together again stay whole.

use planish_builder::Build;
use planish_ir::{About, BlockId, Code, Flags, InstId, Opcode, Position, Type, Value, View};
use planish_transform::notes_like;
use smallvec::SmallVec;

use super::{Combiner, Rewrite};

/// How many `insertvalue`s of one chain are looked at.
const MAX_CHAIN: usize = 32;

/// In an aggregate with more members, an extraction does not step back along the chain. All of them
/// together would take quadratic time.
const MAX_MEMBERS: u64 = 256;

/// The most members of an aggregate that is checked for being put together again.
const MAX_REASSEMBLED_MEMBERS: u64 = 8;

/// The most phis that are made for one aggregate, the most edges into each, and the most uses of a
/// phi that they stand for.
const MAX_JOINS: usize = 32;
const MAX_JOIN_EDGES: usize = 64;
const MAX_MEMBER_USES: usize = 32;

type Members = SmallVec<[Value; 4]>;

/// A member of an aggregate.
struct Member<'a> {
    aggregate: Value,
    /// The indices that lead to it. There are none if it is the whole value.
    path: &'a [Value],
}

/// A planned phi of aggregates.
struct Join {
    members: Members,
    block: BlockId,
    entries: Vec<(JoinInput, BlockId)>,
}

#[derive(Clone, Copy)]
enum JoinInput {
    Existing(Value),
    /// The join with this index in the plan.
    Planned(usize),
}

/// Extraction.
impl Combiner<'_, '_> {
    /// ```text
    /// %s = insertvalue { i32, i32 } %t, i32 %x, 0
    /// %a = extractvalue { i32, i32 } %s, 0          %x
    /// %b = extractvalue { i32, i32 } %s, 1          %b = extractvalue { i32, i32 } %t, 1
    /// ```
    pub(super) fn extract_value(&mut self, inst: InstId) -> Rewrite {
        let op = self.f.op(inst);
        let operands = self.f.copy_operands(inst);
        let (&aggregate, path) = operands.split_first()?;
        let nearest = self.skip_insertions(Member { aggregate, path });
        if let Some(member) = self.value_of_member(&nearest) {
            return Some(member);
        }
        if nearest.aggregate != aggregate
            && self.module.member_count(self.ty(aggregate))? <= MAX_MEMBERS
        {
            return self.recompute(op, &[&[nearest.aggregate], nearest.path].concat());
        }
        match self.f.def(aggregate) {
            View::Load { .. } => self.load_member(self.single(aggregate)?, path),
            View::ExtractValue { .. } if let Some(outer) = self.single(aggregate) => {
                self.recompute(op, &[self.f.operands(outer), path].concat())
            }
            _ => self
                .known_constant(inst)
                .or_else(|| self.push_into_choice(inst)),
        }
    }

    /// The value that is at `path` in an aggregate, if it was put there whole.
    pub(super) fn find_member(&self, aggregate: Value, path: &[Value]) -> Option<Value> {
        self.value_of_member(&self.skip_insertions(Member { aggregate, path }))
    }

    /// A member that is a whole value, or part of a constant.
    fn value_of_member(&self, member: &Member) -> Option<Value> {
        let mut value = member.aggregate;
        for &index in member.path {
            value = self.module.member(value, self.module.as_u64(index)?)?;
        }
        Some(value)
    }

    /// The same member, as far back along a chain of insertions as it can be followed.
    fn skip_insertions<'a>(&self, mut member: Member<'a>) -> Member<'a> {
        for _ in 0..MAX_CHAIN {
            let View::InsertValue {
                aggregate: older,
                member: inserted,
                indices,
            } = self.f.def(member.aggregate)
            else {
                break;
            };
            if let Some(rest) = member.path.strip_prefix(indices) {
                member.aggregate = inserted;
                member.path = rest;
            } else if indices.starts_with(member.path) {
                // The insertion changes a part of the member.
                break;
            } else {
                member.aggregate = older;
            }
        }
        member
    }

    /// Loads only the member that is wanted.
    ///
    /// ```text
    /// %s = load { i32, i32 }, ptr %p                %q = getelementptr i8, ptr %p, i64 4
    /// %b = extractvalue { i32, i32 } %s, 1          %b = load i32, ptr %q
    /// ```
    fn load_member(&mut self, load: InstId, path: &[Value]) -> Rewrite {
        let op = self.f.op(load);
        if !op.is_simple() || self.module.is_scalable(op.ty) {
            return None;
        }
        let mut ty = op.ty;
        let mut offset = 0;
        for &index in path {
            let index = self.module.as_u64(index)?;
            offset += self.module.member_offset(ty, index);
            ty = self.module.member_type(ty, index)?;
        }
        let base = self.f.operand(load, 0);
        let flags = Flags::WITHIN_OBJECT | Flags::NUW;
        let address = self.f.before(load).offset(base, offset as i64, flags);
        let notes = notes_like(self.f, load, About::TYPE | About::EXTENT);
        let mut builder = self.f.at(Position::Before(load), notes);
        let member = builder.load(ty, address, op.align().at_offset(offset));
        Some(member.into())
    }
}

/// Insertion.
impl Combiner<'_, '_> {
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
        // What is there already may stand for poison, and for `undef` unless it is poison.
        let is_refined_by_old =
            member.is_poison() || member.is_undef() && self.never_poison(aggregate);
        let is_put_back = self
            .as_extracted_member(member)
            .is_some_and(|old| old.aggregate == aggregate && old.path == indices);
        if is_refined_by_old || is_put_back || self.is_overwritten(inst, indices) {
            return Some(aggregate);
        }
        self.reassembled(inst)
    }

    fn as_extracted_member(&self, value: Value) -> Option<Member<'_>> {
        let extract = self.f.defined_by(value, Opcode::ExtractValue)?;
        let (&aggregate, path) = self.f.operands(extract).split_first()?;
        Some(Member { aggregate, path })
    }

    /// The insertion that continues a chain, if nothing else uses this link of it.
    fn next_insertion(&self, insertion: InstId) -> Option<InstId> {
        let user = self.f.only_user(insertion)?;
        let continues = self.f.opcode(user) == Opcode::InsertValue
            && self.f.operand(user, 0) == insertion.into();
        continues.then_some(user)
    }

    /// Whether a later insertion replaces the member at `path` before anything can read it.
    fn is_overwritten(&self, insertion: InstId, path: &[Value]) -> bool {
        let next = |&inst: &InstId| self.next_insertion(inst);
        std::iter::successors(next(&insertion), next)
            .take(MAX_CHAIN)
            .any(|later| path.starts_with(&self.f.operands(later)[2..]))
    }

    /// The aggregate that a chain of insertions puts together again from its own members, or a phi
    /// of such.
    ///
    /// ```text
    /// %a = extractvalue { ptr, i32 } %e, 0
    /// %b = extractvalue { ptr, i32 } %e, 1
    /// %s = insertvalue { ptr, i32 } poison, ptr %a, 0
    /// %t = insertvalue { ptr, i32 } %s, i32 %b, 1             %e
    /// ```
    fn reassembled(&mut self, last: InstId) -> Rewrite {
        let ty = self.f.op(last).ty;
        let count = self.module.member_count(ty)?;
        if count > MAX_REASSEMBLED_MEMBERS {
            return None;
        }
        let mut members = Members::new();
        for index in 0..count {
            let path = [self.module.int(Type::I32, index as i64)];
            members.push(self.find_member(last.into(), &path)?);
        }
        if let Some(source) = self.source_of_members(ty, &members) {
            return Some(source);
        }
        if self.next_insertion(last).is_some() {
            return None;
        }
        let joins = self.plan_joins(ty, members)?;
        Some(self.build_joins(ty, &joins))
    }

    /// The aggregate of type `ty` that these are the members of, in order. Poison fits any.
    fn source_of_members(&self, ty: Type, members: &[Value]) -> Option<Value> {
        let mut source = None;
        for (index, &member) in (0..).zip(members) {
            if member.is_poison() {
                continue;
            }
            let Member {
                aggregate,
                path: &[position],
            } = self.as_extracted_member(member)?
            else {
                return None;
            };
            let is_in_place =
                self.module.as_u64(position) == Some(index) && self.ty(aggregate) == ty;
            if !is_in_place || source.is_some_and(|first| first != aggregate) {
                return None;
            }
            source = Some(aggregate);
        }
        source
    }

    /// The phis that would choose whole aggregates where others choose these members. The first is
    /// the result.
    fn plan_joins(&self, ty: Type, members: Members) -> Option<Vec<Join>> {
        let mut joins = vec![self.join_for(members)?];
        let mut next = 0;
        while next < joins.len() {
            let block = joins[next].block;
            for from in self.f.predecessors(block) {
                let members = joins[next].members.iter();
                let on_edge = members.map(|&member| self.on_edge(member, from, block));
                let members: Members = on_edge.collect::<Option<_>>()?;
                let input = self.plan_join_input(ty, members, &mut joins)?;
                joins[next].entries.push((input, from));
            }
            next += 1;
        }
        Some(joins)
    }

    /// The aggregate with these members. If none exists or is planned, this plans another join.
    fn plan_join_input(
        &self,
        ty: Type,
        members: Members,
        joins: &mut Vec<Join>,
    ) -> Option<JoinInput> {
        if let Some(source) = self.source_of_members(ty, &members) {
            return Some(JoinInput::Existing(source));
        }
        if let Some(index) = joins.iter().position(|join| join.members == members) {
            return Some(JoinInput::Planned(index));
        }
        // A further phi pays only if one that it stands for goes away.
        let replaces_phi = members.iter().any(|&member| self.only_feeds_phis(member));
        if !replaces_phi || joins.len() == MAX_JOINS {
            return None;
        }
        joins.push(self.join_for(members)?);
        Some(JoinInput::Planned(joins.len() - 1))
    }

    /// A join, still without entries, in the block of the first member that is a phi.
    fn join_for(&self, members: Members) -> Option<Join> {
        let as_phi = |&member: &Value| self.f.defined_by(member, Opcode::Phi);
        let block = self.f.block_of(members.iter().find_map(as_phi)?);
        if self.f.predecessor_count(block) > MAX_JOIN_EDGES {
            return None;
        }
        Some(Join {
            members,
            block,
            entries: Vec::new(),
        })
    }

    /// Whether a value is a phi whose users are all phis.
    fn only_feeds_phis(&self, value: Value) -> bool {
        let Some(phi) = self.f.defined_by(value, Opcode::Phi) else {
            return false;
        };
        let is_phi = |user: InstId| self.f.opcode(user) == Opcode::Phi;
        self.f.use_count(phi) <= MAX_MEMBER_USES && self.f.users(phi).all(is_phi)
    }

    fn build_joins(&mut self, ty: Type, joins: &[Join]) -> Value {
        // Joins may name each other in a cycle, so all phis are made before any is filled.
        let mut phis = SmallVec::<[InstId; 4]>::new();
        for join in joins {
            phis.push(self.add_phi(join.block, ty, []));
        }
        for (join, &phi) in joins.iter().zip(&phis) {
            for &(input, from) in &join.entries {
                let value = match input {
                    JoinInput::Existing(aggregate) => aggregate,
                    JoinInput::Planned(index) => phis[index].into(),
                };
                self.f.add_incoming(phi, value, from);
            }
        }
        phis[0].into()
    }
}
