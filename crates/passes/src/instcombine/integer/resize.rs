//! Computes a tree of operations directly in the width that it is then cast to.
//!
//! ```text
//! %a = zext i8 %x to i32
//! %b = zext i8 %y to i32
//! %both = and i32 %a, %b
//! %low = trunc i32 %both to i8          %low = and i8 %x, %y
//! ```

use planish_analysis::{IntFacts, low_mask};
use planish_ir::{Code, Flags, InstId, Int, Intrinsic, Op, Opcode, Type, Value, View};
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

/// The most instructions in a tree.
const NODES: usize = 16;

/// A tree whose low bits can be computed in another width.
struct Tree {
    ty: Type,
    /// How many low bits must come out right: the lesser of the two widths.
    bits: u32,
    /// The instructions that are copied.
    inner: SmallVec<[InstId; NODES]>,
    /// How many fewer instructions there will be.
    saving: i32,
    /// Whether a cast that is already there would be bypassed.
    skips_cast: bool,
    /// Whether a wider copy has only zeros above the old bits.
    is_zero_extended: bool,
}

impl Combiner<'_, '_> {
    pub(in crate::instcombine) fn resize(&mut self, cast: InstId) -> Rewrite {
        let (op, source) = (self.f.op(cast), self.f.operand(cast, 0));
        self.drop_unused_bits(cast)
            .or_else(|| self.resize_tree(op, source))
            .or_else(|| (op.opcode == Opcode::Trunc).then(|| self.truncated_lanes(source))?)
            .or_else(|| self.strengthen_cast(op, source))
    }

    fn strengthen_cast(&mut self, op: Op, source: Value) -> Rewrite {
        if op.opcode != Opcode::Trunc {
            let is_new = op.flags.is_empty() && self.is_non_negative(source);
            return is_new.then(|| {
                self.recompute_as(Op::new(Opcode::ZExt, op.ty).with_flags(Flags::NNEG))
            })?;
        }
        let known = self.known(source)?;
        let lost = known.width() - self.width(self.at.into());
        self.add_flags(
            Flags::NUW.when(known.leading_zeros() >= lost)
                | Flags::NSW.when(known.sign_bits() > lost),
        )
    }

    fn resize_tree(&mut self, op: Op, source: Value) -> Rewrite {
        let root = self
            .single(source)
            .filter(|&root| !self.f.opcode(root).is_cast())?;
        let (from, to) = (self.width(source), self.width(self.at.into()));
        let is_fit = self.is_fit_width(self.ty(source), op.ty) || op.ty.is_vector() && to < from;
        if !is_fit || from == 1 || to == 1 || from.max(to) > Int::MAX_WIDTH {
            return None;
        }
        let mut tree = Tree {
            ty: op.ty,
            bits: from.min(to),
            inner: SmallVec::new(),
            saving: 1,
            skips_cast: false,
            is_zero_extended: true,
        };
        self.add_to_tree(&mut tree, source);
        // The bits above need a mask, or a pair of shifts, unless they come out right by
        // themselves.
        let is_worth_it = match op.opcode {
            Opcode::Trunc => {
                tree.saving > 0
                    || tree.saving == 0
                        && (tree.skips_cast
                            || tree.inner.len() == 1
                                && !self.f.opcode(root).is_shift()
                                && self.f.opcode(root).is_binary())
            }
            Opcode::ZExt => tree.saving >= 1 && (tree.skips_cast || tree.is_zero_extended),
            _ => tree.saving >= 2 && tree.skips_cast,
        };
        if tree.inner.is_empty() || !is_worth_it {
            return None;
        }
        let value = self.in_width(&tree, source);
        Some(match op.opcode {
            Opcode::Trunc => value,
            Opcode::ZExt if tree.is_zero_extended => value,
            Opcode::ZExt => self.binary_by(Opcode::And, value, Int::all_ones(from).zext(to)),
            _ if self
                .known(value)
                .is_some_and(|known| known.sign_bits() > to - from) =>
            {
                value
            }
            _ => {
                let amount = Int::new(to, (to - from).into());
                let raised = self.binary_by(Opcode::Shl, value, amount);
                self.binary_by(Opcode::AShr, raised, amount)
            }
        })
    }

    fn add_to_tree(&self, tree: &mut Tree, value: Value) {
        if self.is_literal(value) {
            return;
        }
        if let View::Cast {
            opcode: opcode @ (Opcode::Trunc | Opcode::ZExt | Opcode::SExt),
            value: source,
        } = self.f.def(value)
        {
            tree.is_zero_extended &= opcode == Opcode::ZExt;
            tree.skips_cast |= self.ty(source) == tree.ty;
            tree.saving +=
                i32::from(self.f.has_one_use(value)) - i32::from(self.ty(source) != tree.ty);
            return;
        }
        let inner = self
            .single(value)
            .filter(|inst| tree.inner.len() < NODES && !tree.inner.contains(inst));
        let Some((inst, operands)) =
            inner.and_then(|inst| Some((inst, self.resizable_operands(inst, tree)?)))
        else {
            tree.saving -= 1;
            return;
        };
        // A branch that gains nothing is cast as a whole instead.
        let (saving, count, skips_cast) = (tree.saving, tree.inner.len(), tree.skips_cast);
        tree.inner.push(inst);
        tree.is_zero_extended &=
            self.f.opcode(inst).is_bitwise() || self.f.op(inst).flags.contains(Flags::NUW);
        operands.for_each(|index| self.add_to_tree(tree, self.f.operand(inst, index)));
        if count > 0
            && tree.saving < saving
            && (tree.saving < saving - 1 || tree.skips_cast == skips_cast)
        {
            (tree.saving, tree.skips_cast) = (saving - 1, skips_cast);
            tree.inner.truncate(count);
        }
    }

    /// The operands to follow, if the instruction gives the same low bits in the other width.
    fn resizable_operands(
        &self,
        inst: InstId,
        tree: &Tree,
    ) -> Option<std::iter::StepBy<std::ops::Range<usize>>> {
        let is_narrowing = self.width(inst.into()) > tree.bits;
        // Facts are asked for at the instruction, as that is where its copy goes.
        let known = |value: Value| self.facts.known(self.f, value, inst);
        let fits = |value: Value, signed: bool| {
            let test = |known: IntFacts| {
                if signed {
                    known.sign_bits() > known.width() - tree.bits
                } else {
                    known.umax() <= low_mask(tree.bits)
                }
            };
            is_narrowing && known(value).is_some_and(test)
        };
        let is_small =
            |amount: Value| known(amount).is_some_and(|amount| amount.umax() < tree.bits.into());
        let (is_same, operands) = match self.f.view(inst) {
            View::Binary { opcode, lhs, rhs } => {
                let is_same = match opcode {
                    Opcode::Shl => is_small(rhs) && (is_narrowing || rhs.is_constant()),
                    Opcode::LShr => {
                        is_small(rhs)
                            && (fits(lhs, false)
                                || is_narrowing
                                    && known(rhs).zip(known(lhs)).is_some_and(
                                        |(amount, source)| {
                                            source.possible_ones()
                                                & low_mask(tree.bits + amount.umax() as u32)
                                                <= low_mask(tree.bits)
                                        },
                                    ))
                    }
                    Opcode::AShr => is_small(rhs) && fits(lhs, true),
                    Opcode::UDiv | Opcode::URem => fits(lhs, false) && fits(rhs, false),
                    Opcode::SDiv | Opcode::SRem => false,
                    _ => true,
                };
                (is_same, 0..2)
            }
            View::Select { .. } => (true, 1..3),
            View::Phi(incoming) => {
                let ends_plainly = |from| {
                    !self.f.opcode(self.f.terminator(from)).is_pad()
                        && !self.f.opcode(self.f.terminator(from)).is_call()
                };
                let is_same = incoming.len() <= NODES
                    && incoming.blocks().all(ends_plainly)
                    && incoming.blocks().enumerate().all(|(index, from)| {
                        // Two edges from one block must get the same value, and only a number folds
                        // to that.
                        self.is_literal(incoming.get(index).0)
                            || incoming.blocks().filter(|&other| other == from).count() == 1
                    });
                return is_same.then(|| (0..2 * incoming.len()).step_by(2));
            }
            View::Call {
                args: &[lhs, rhs], ..
            } => match self.f.intrinsic(inst)? {
                Intrinsic::UMin | Intrinsic::UMax => (fits(lhs, false) && fits(rhs, false), 1..3),
                Intrinsic::SMin | Intrinsic::SMax => (fits(lhs, true) && fits(rhs, true), 1..3),
                _ => return None,
            },
            _ => return None,
        };
        is_same.then(|| operands.step_by(1))
    }

    /// Builds the copy of a node where the node is, and casts a leaf at the current place.
    fn in_width(&mut self, tree: &Tree, value: Value) -> Value {
        let Some(inst) = value.as_local().filter(|inst| tree.inner.contains(inst)) else {
            return match self.f.def(value) {
                View::Cast {
                    opcode: opcode @ (Opcode::Trunc | Opcode::ZExt | Opcode::SExt),
                    value: source,
                } => self.build().resize(source, tree.ty, opcode == Opcode::SExt),
                _ => self.build().resize(value, tree.ty, false),
            };
        };
        let (opcode, old) = (self.f.opcode(inst), self.f.copy_operands(inst));
        self.moved_to(inst, |this| match opcode {
            Opcode::Phi => {
                let entry = |pair: &[Value]| {
                    let from = pair[1].block();
                    (
                        this.moved_to(this.f.terminator(from), |this| this.in_width(tree, pair[0])),
                        from,
                    )
                };
                let entries: SmallVec<[_; 4]> = old.chunks(2).map(entry).collect();
                this.add_phi(this.f.block_of(inst), tree.ty, entries)
            }
            _ => {
                let start = usize::from(!opcode.is_binary());
                let [first, second] =
                    [start, start + 1].map(|index| this.in_width(tree, old[index]));
                match this.f.intrinsic(inst) {
                    Some(intrinsic) => this.build().apply(intrinsic, &[first, second]),
                    None if opcode == Opcode::Select => this.select_like(inst, first, second),
                    None => this.binary(opcode, first, second),
                }
            }
        })
    }
}
