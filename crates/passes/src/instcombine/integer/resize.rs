//! Computes a tree of operations directly in the width that it is then cast to.
//!
//! ```text
//! %a = zext i8 %x to i32
//! %b = zext i8 %y to i32
//! %both = and i32 %a, %b
//! %low = trunc i32 %both to i8          %low = and i8 %x, %y
//! ```
//!
//! The copy of the tree agrees with it in the low bits that both widths have, and has no flags.

use planish_analysis::{IntFacts, low_mask};
use planish_ir::{BlockId, Code, Flags, InstId, Int, Intrinsic, Op, Opcode, Type, Value, View};
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

/// The most instructions in a tree, and the most entries of a phi in it.
const MAX_NODES: usize = 16;

/// A tree whose low bits can be computed in another width.
struct Tree {
    new_ty: Type,
    /// How many low bits must come out right: the lesser of the two widths.
    bits: u32,
    /// The instructions that are copied. All else is a leaf, and is cast.
    nodes: SmallVec<[InstId; MAX_NODES]>,
    /// How many fewer instructions there will be.
    saving: i32,
    /// Whether a leaf is a cast from the new type, and so needs none.
    skips_cast: bool,
    /// Whether a wider copy has only zeros above the old bits.
    is_zero_extended: bool,
}

/// A `trunc`, a `zext` or a `sext`.
struct Resize {
    opcode: Opcode,
    source: Value,
}

impl Combiner<'_, '_> {
    pub(in crate::instcombine) fn resize(&mut self, cast: InstId) -> Rewrite {
        let op = self.f.op(cast);
        let source = self.f.operand(cast, 0);
        let rewrite = self
            .drop_unused_bits(cast)
            .or_else(|| self.resize_tree(op, source));
        if rewrite.is_some() {
            return rewrite;
        }
        if op.opcode == Opcode::Trunc {
            return self
                .truncated_lanes(source)
                .or_else(|| self.flag_lossless_truncation(source));
        }
        // For a number that is not negative, the two extensions agree, and `zext nneg` says so.
        if op.flags.is_empty() && self.is_non_negative(source) {
            return self.recompute_as(Op::new(Opcode::ZExt, op.ty).with_flags(Flags::NNEG));
        }
        None
    }

    fn flag_lossless_truncation(&mut self, source: Value) -> Rewrite {
        let known = self.known(source)?;
        let lost = known.width() - self.width(self.at.into());
        let unsigned = Flags::NUW.when(known.leading_zeros() >= lost);
        let signed = Flags::NSW.when(known.sign_bits() > lost);
        self.add_flags(unsigned | signed)
    }

    #[inline]
    fn as_resize(&self, value: Value) -> Option<Resize> {
        match self.f.def(value) {
            View::Cast {
                opcode: opcode @ (Opcode::Trunc | Opcode::ZExt | Opcode::SExt),
                value: source,
            } => Some(Resize { opcode, source }),
            _ => None,
        }
    }

    fn resize_tree(&mut self, cast: Op, source: Value) -> Rewrite {
        let root = self.single(source)?;
        if self.f.opcode(root).is_cast() {
            return None;
        }
        let from = self.width(source);
        let to = self.width(self.at.into());
        let suits_target =
            self.is_fit_width(self.ty(source), cast.ty) || (cast.ty.is_vector() && to < from);
        if !suits_target || from.min(to) == 1 || from.max(to) > Int::MAX_WIDTH {
            return None;
        }
        let mut tree = Tree {
            new_ty: cast.ty,
            bits: from.min(to),
            nodes: SmallVec::new(),
            // The visited cast goes.
            saving: 1,
            skips_cast: false,
            is_zero_extended: true,
        };
        self.add_to_tree(&mut tree, source);
        if !self.is_worth_resizing(&tree, cast.opcode) {
            return None;
        }
        let resized = self.build_resized(&tree, source);
        Some(match cast.opcode {
            Opcode::ZExt if !tree.is_zero_extended => {
                self.binary_by(Opcode::And, resized, Int::all_ones(from).zext(to))
            }
            Opcode::SExt => self.extend_sign_within(resized, from),
            _ => resized,
        })
    }

    fn is_worth_resizing(&self, tree: &Tree, cast: Opcode) -> bool {
        let Some(&root) = tree.nodes.first() else {
            return false;
        };
        match cast {
            // At the same count, narrow arithmetic is the canonical form.
            Opcode::Trunc => {
                let opcode = self.f.opcode(root);
                let is_one_operation =
                    tree.nodes.len() == 1 && opcode.is_binary() && !opcode.is_shift();
                tree.saving > 0 || (tree.saving == 0 && (tree.skips_cast || is_one_operation))
            }
            // The bits above need a mask, or a pair of shifts, unless they come out right by
            // themselves.
            Opcode::ZExt => tree.saving >= 1 && (tree.skips_cast || tree.is_zero_extended),
            _ => tree.saving >= 2 && tree.skips_cast,
        }
    }

    /// Fills the bits of `value` above the low `bits` with copies of the highest of those.
    fn extend_sign_within(&mut self, value: Value, bits: u32) -> Value {
        let width = self.width(value);
        let above = width - bits;
        if self
            .known(value)
            .is_some_and(|known| known.sign_bits() > above)
        {
            return value;
        }
        let amount = Int::new(width, above.into());
        let raised = self.binary_by(Opcode::Shl, value, amount);
        self.binary_by(Opcode::AShr, raised, amount)
    }
}

/// Finding the tree.
impl Combiner<'_, '_> {
    fn add_to_tree(&self, tree: &mut Tree, value: Value) {
        if self.is_literal(value) {
            return;
        }
        if let Some(Resize { opcode, source }) = self.as_resize(value) {
            tree.is_zero_extended &= opcode == Opcode::ZExt;
            if self.f.has_one_use(value) {
                tree.saving += 1;
            }
            if self.ty(source) == tree.new_ty {
                tree.skips_cast = true;
            } else {
                tree.saving -= 1;
            }
            return;
        }
        match self.single(value) {
            Some(inst) if self.can_join_tree(tree, inst) => self.add_node(tree, inst),
            _ => tree.saving -= 1,
        }
    }

    fn add_node(&self, tree: &mut Tree, inst: InstId) {
        let nodes_before = tree.nodes.len();
        let saving_as_leaf = tree.saving - 1;
        let skipped_cast_before = tree.skips_cast;

        let op = self.f.op(inst);
        tree.nodes.push(inst);
        tree.is_zero_extended &= op.opcode.is_bitwise() || op.flags.contains(Flags::NUW);
        for &operand in self.resized_operands(inst) {
            if operand.as_block().is_none() {
                self.add_to_tree(tree, operand);
            }
        }

        // A branch that gains nothing is cast as a whole instead.
        let skips_first_cast = tree.skips_cast && !skipped_cast_before;
        let gains =
            tree.saving > saving_as_leaf || (tree.saving == saving_as_leaf && skips_first_cast);
        if nodes_before > 0 && !gains {
            tree.nodes.truncate(nodes_before);
            tree.saving = saving_as_leaf;
            tree.skips_cast = skipped_cast_before;
        }
    }

    /// The operands of a node but for a condition or a callee.
    fn resized_operands(&self, inst: InstId) -> &[Value] {
        match self.f.opcode(inst) {
            Opcode::Select | Opcode::Call => &self.f.operands(inst)[1..],
            _ => self.f.operands(inst),
        }
    }

    /// Whether an instruction gives the same low bits in the other width.
    fn can_join_tree(&self, tree: &Tree, inst: InstId) -> bool {
        if tree.nodes.len() == MAX_NODES || tree.nodes.contains(&inst) {
            return false;
        }
        let bits = tree.bits;
        let is_narrowing = self.width(inst.into()) > bits;
        // Facts are asked for at the instruction, as that is where its copy goes.
        let known = |value: Value| self.facts.known(self.f, value, inst);
        let fits_unsigned = |value: Value| {
            is_narrowing && known(value).is_some_and(|known| known.umax() <= low_mask(bits))
        };
        let fits_signed = |value: Value| {
            let fits = |known: IntFacts| known.sign_bits() > known.width() - bits;
            is_narrowing && known(value).is_some_and(fits)
        };
        let is_valid_amount =
            |amount: Value| known(amount).is_some_and(|amount| amount.umax() < bits.into());
        let shifts_in_zeros = |source: Value, amount: Value| match (known(source), known(amount)) {
            (Some(source), Some(amount)) if is_narrowing => {
                let shifted_in = low_mask(bits + amount.umax() as u32) & !low_mask(bits);
                source.possible_ones() & shifted_in == 0
            }
            _ => false,
        };
        match self.f.view(inst) {
            View::Binary { opcode, lhs, rhs } => match opcode {
                // The wider copy of a variable amount may have other high bits.
                Opcode::Shl => is_valid_amount(rhs) && (is_narrowing || rhs.is_constant()),
                Opcode::LShr => {
                    is_valid_amount(rhs) && (fits_unsigned(lhs) || shifts_in_zeros(lhs, rhs))
                }
                Opcode::AShr => is_valid_amount(rhs) && fits_signed(lhs),
                Opcode::UDiv | Opcode::URem => fits_unsigned(lhs) && fits_unsigned(rhs),
                Opcode::Add | Opcode::Sub | Opcode::Mul => true,
                _ => opcode.is_bitwise(),
            },
            View::Select { .. } => true,
            View::Phi(_) => self.can_resize_entries(inst),
            View::Call {
                args: &[lhs, rhs], ..
            } => match self.f.intrinsic(inst) {
                Some(Intrinsic::UMin | Intrinsic::UMax) => fits_unsigned(lhs) && fits_unsigned(rhs),
                Some(Intrinsic::SMin | Intrinsic::SMax) => fits_signed(lhs) && fits_signed(rhs),
                _ => false,
            },
            _ => false,
        }
    }

    /// Whether each entry of a phi can be cast at the end of its block.
    fn can_resize_entries(&self, phi: InstId) -> bool {
        let incoming = self.f.incoming(phi);
        let can_cast = |(value, from): (Value, BlockId)| {
            let end = self.f.opcode(self.f.terminator(from));
            // Two edges from one block must get the same value, and only a number folds to that.
            let has_one_edge = || incoming.blocks().filter(|&other| other == from).count() == 1;
            !end.is_pad() && !end.is_call() && (self.is_literal(value) || has_one_edge())
        };
        incoming.len() <= MAX_NODES && incoming.iter().all(can_cast)
    }
}

/// Building the copy.
impl Combiner<'_, '_> {
    /// Builds the copy of a node where the node is, and casts a leaf at the current place.
    fn build_resized(&mut self, tree: &Tree, value: Value) -> Value {
        if let Some(inst) = value.as_local()
            && tree.nodes.contains(&inst)
        {
            return self.moved_to(inst, |this| this.build_resized_node(tree, inst));
        }
        let Resize { opcode, source } = self.as_resize(value).unwrap_or(Resize {
            opcode: Opcode::ZExt,
            source: value,
        });
        let is_signed = opcode == Opcode::SExt;
        self.build().resize(source, tree.new_ty, is_signed)
    }

    fn build_resized_node(&mut self, tree: &Tree, inst: InstId) -> Value {
        let opcode = self.f.opcode(inst);
        if opcode == Opcode::Phi {
            let mut entries: SmallVec<[(Value, BlockId); 4]> =
                self.f.incoming(inst).iter().collect();
            for (value, from) in &mut entries {
                let end = self.f.terminator(*from);
                *value = self.moved_to(end, |this| this.build_resized(tree, *value));
            }
            return self
                .add_phi(self.f.block_of(inst), tree.new_ty, entries)
                .into();
        }
        let [first, second] = [0, 1].map(|index| self.resized_operands(inst)[index]);
        let first = self.build_resized(tree, first);
        let second = self.build_resized(tree, second);
        match self.f.intrinsic(inst) {
            Some(intrinsic) => self.build().apply(intrinsic, &[first, second]),
            None if opcode == Opcode::Select => self.select_like(inst, first, second),
            None => self.binary(opcode, first, second),
        }
    }
}
