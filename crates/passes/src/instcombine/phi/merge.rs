//! Turns a phi of copies of one operation into that operation on a phi.
//!
//! ```text
//! a: %x = add nsw i32 %p, 1
//! b: %y = add i32 %q, 1                        %s = phi i32 [ %p, %a ], [ %q, %b ]
//! %v = phi i32 [ %x, %a ], [ %y, %b ]          %v = add i32 %s, 1
//! ```
//!
//! The result promises only what all copies do, and claims a source line only if they share it.

use planish_analysis::{
    can_merge, can_sink_past_edge, can_vary_operand, is_cycle_head, strip_constant_offset,
};
use planish_builder::Build;
use planish_ir::{BlockId, Code, InstId, Intrinsic, MdKind, Opcode, Position, Value, View};
use planish_transform::{leave_access_groups, merge_copies, notes_for_all};
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

/// The most entries of the phi that one copy may have.
const MAX_USES: usize = 4;

/// One instruction for each entry of a phi.
type Copies = SmallVec<[InstId; 4]>;

type Entries = SmallVec<[(Value, BlockId); 4]>;

impl Combiner<'_, '_> {
    pub(super) fn merge_incoming_operations(&mut self, phi: InstId) -> Rewrite {
        let block = self.f.block_of(phi);
        let copies = self.incoming_copies(phi)?;
        let varying = self.operands_to_choose(&copies, block)?;
        let first = self.f.insertion_point(block)?;
        let mut edges = copies.iter().zip(self.f.incoming(phi).blocks());
        if !edges.all(|(&copy, from)| can_sink_past_edge(self.f, copy, from)) {
            return None;
        }
        drop(edges);

        let mut operands = self.f.copy_operands(copies[0]);
        for index in varying {
            let chosen = copies.iter().map(|&copy| self.f.operand(copy, index));
            let entries: Entries = chosen.zip(self.f.incoming(phi).blocks()).collect();
            let ty = self.ty(operands[index]);
            operands[index] = self.add_phi(block, ty, entries).into();
        }
        let merged = merge_copies(self.f, &copies, &operands, first);
        // Past a back edge, a load is part of the next trip.
        if self.f.attachment(merged, MdKind::ACCESS_GROUP).is_some()
            && is_cycle_head(self.f.dominator_tree(), block)
        {
            leave_access_groups(self.f, merged);
        }
        Some(merged.into())
    }

    /// The entries of a phi, if they differ only in their operands and have no other user.
    fn incoming_copies(&self, phi: InstId) -> Option<Copies> {
        let mut copies = Copies::new();
        for value in self.f.incoming(phi).values() {
            let copy = self.f.as_inst(value)?;
            if self.f.use_count(copy) > MAX_USES || self.f.users(copy).any(|user| user != phi) {
                return None;
            }
            let fits = match copies.first() {
                None => self.is_worth_merging(copy),
                Some(&model) => can_merge(self.f, model, copy),
            };
            if !fits {
                return None;
            }
            copies.push(copy);
        }
        (!copies.is_empty()).then_some(copies)
    }

    fn is_worth_merging(&self, inst: InstId) -> bool {
        use Opcode::*;
        let op = self.f.op(inst);
        match op.opcode {
            Load => op.is_simple(),
            ZExt | SExt | Trunc if op.ty.is_int() => {
                self.is_fit_width(op.ty, self.ty(self.f.operand(inst, 0)))
            }
            // Other rewrites move these the opposite way.
            Freeze | Select | ExtractElement | InsertElement | ShuffleVector => false,
            Call => self.f.intrinsic(inst) == Some(Intrinsic::FAbs),
            opcode => opcode.is_pure(),
        }
    }

    /// The indices of the operands that need a phi. `None` if one cannot have it, or there would be
    /// more phis than before.
    fn operands_to_choose(
        &self,
        copies: &[InstId],
        block: BlockId,
    ) -> Option<SmallVec<[usize; 2]>> {
        let model = copies[0];
        // Two phis for a struct and a member lead to one for each member, which is what it is split
        // into in the end.
        let max_phis = if self.f.opcode(model) == Opcode::InsertValue {
            2
        } else {
            1
        };
        let mut varying = SmallVec::new();
        for (index, &operand) in self.f.operands(model).iter().enumerate() {
            let is_shared = |&copy: &InstId| self.f.operand(copy, index) == operand;
            if copies.iter().all(is_shared) && self.is_defined_above(operand, block) {
                continue;
            }
            let can_choose = |&copy: &InstId| {
                self.ty(self.f.operand(copy, index)) == self.ty(operand)
                    && self.is_worth_choosing(copy, index)
                    && can_vary_operand(self.f, copy, index)
            };
            if varying.len() == max_phis || !copies.iter().all(can_choose) {
                return None;
            }
            varying.push(index);
        }
        Some(varying)
    }

    /// Whether an operand is no worse for becoming a phi. Constants are cheaper where they are, and
    /// an address within an alloca must stay plain to see.
    fn is_worth_choosing(&self, inst: InstId, index: usize) -> bool {
        let operand = self.f.operand(inst, index);
        match self.f.opcode(inst) {
            Opcode::Load if self.may_repeat_compared_load(inst) => false,
            Opcode::Load | Opcode::Gep if index == 0 => {
                let (base, ..) = strip_constant_offset(self.f, operand);
                self.f.defined_by(base, Opcode::Alloca).is_none()
            }
            Opcode::InsertValue => true,
            _ => !operand.is_constant(),
        }
    }

    /// Whether the branch that leads to a load compares values that were loaded as the same type, as
    /// in `a[i] > a[j] ? a[i] : a[j]`. Value numbering may yet find that it is one of them.
    fn may_repeat_compared_load(&self, load: InstId) -> bool {
        let f = &*self.f;
        let is_like_load = |&value: &Value| {
            let unextended = match f.def(value) {
                View::Cast { value, .. } => value,
                _ => value,
            };
            f.defined_by(unextended, Opcode::Load).is_some() && f.ty(unextended) == f.op(load).ty
        };
        let branch = f
            .only_predecessor(f.block_of(load))
            .map(|block| f.view(f.terminator(block)));
        let Some(View::CondBr { condition, .. }) = branch else {
            return false;
        };
        f.as_inst(condition).is_some_and(|test| {
            f.opcode(test).is_compare() && f.operands(test).iter().all(is_like_load)
        })
    }

    /// A phi of several zero-extensions and of constants becomes the extension of a narrower phi.
    ///
    /// ```text
    /// %x = zext i8 %p to i32
    /// %y = zext i8 %q to i32                         %s = phi i8 [%p, %a], [%q, %b], [7, %c]
    /// %v = phi i32 [%x, %a], [%y, %b], [7, %c]       %v = zext i8 %s to i32
    /// ```
    pub(super) fn merge_incoming_extensions(&mut self, phi: InstId) -> Rewrite {
        let ty = self.f.op(phi).ty;
        let incoming = self.f.incoming(phi);
        let first_variable = incoming.values().find(|value| !value.is_constant())?;
        let narrow_ty = self.ty(self.source(first_variable, Opcode::ZExt)?);
        if !self.is_fit_width(ty, narrow_ty) {
            return None;
        }
        let width = narrow_ty.int_width()?;
        let mut extensions = Copies::new();
        let mut entries = Entries::new();
        for (value, from) in incoming.iter() {
            if let Some(constant) = self.module.as_int(value) {
                if constant.width() - constant.leading_zeros() > width {
                    return None;
                }
                entries.push((self.module.int_value(constant.zext(width)), from));
                continue;
            }
            let source = self.source(value, Opcode::ZExt)?;
            if self.ty(source) != narrow_ty {
                return None;
            }
            extensions.push(self.single(value)?);
            entries.push((source, from));
        }
        // With one extension, that would be pushed into the phi again.
        if extensions.len() < 2 {
            return None;
        }
        let block = self.f.block_of(phi);
        let first = self.f.insertion_point(block)?;
        let narrow = self.add_phi(block, narrow_ty, entries);
        let notes = notes_for_all(self.f, &extensions);
        let mut builder = self.f.at(Position::Before(first), notes);
        Some(builder.cast(Opcode::ZExt, narrow.into(), ty))
    }
}
