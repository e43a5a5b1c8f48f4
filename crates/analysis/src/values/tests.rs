//! Compares each operation on sets with the same operation on their members.

use planish_fold::int;
use planish_ir::{Flags, Int, IntPredicate, Intrinsic, Opcode};

use super::{Known, Region, low_mask};

/// A seeded stream of small sets of numbers, each with the [`Known`] that covers it.
struct Sets(u64);

impl Sets {
    fn number(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.0.rotate_right(33)
    }

    /// Members lie near zero, near the sign bit, or anywhere, and near each other or not.
    fn next(&mut self, width: u32) -> (Known, Vec<Int>) {
        let centre = [0, 1 << (width - 1), self.number()][self.number() as usize % 3];
        let (spread, twos) = (low_mask(self.number() as u32 % (width + 1)), self.number() % 4 / 2 * 2);
        let below = self.number() % 3;
        let members = (0..1 + self.number() % 3)
            .map(|_| centre.wrapping_add(self.number() & spread).wrapping_sub(below));
        let members: Vec<_> = members.map(|bits| Int::new(width, (bits << twos).into())).collect();
        let sets = members.iter().map(|member| Known::exactly(width, member.unsigned() as u64));
        (sets.reduce(|all, one| all.union(&one)).unwrap(), members)
    }
}

fn for_pairs(mut check: impl FnMut(&Known, &Known, Int, Int)) {
    let mut sets = Sets(1);
    for width in [1, 3, 4, 8, 16, 63, 64].repeat(150) {
        let ((first, lefts), (second, rights)) = (sets.next(width), sets.next(width));
        lefts.iter().for_each(|&lhs| rights.iter().for_each(|&rhs| check(&first, &second, lhs, rhs)));
    }
}

#[track_caller]
fn assert_has(set: Known, member: Int, what: impl std::fmt::Debug) {
    assert!(
        set.width == member.width() && set.contains(member.unsigned() as u64),
        "{member:?} is not in {set:?}: {what:?}"
    );
}

#[test]
fn binary_operations_cover_their_results() {
    for_pairs(|first, second, lhs, rhs| {
        for &opcode in Opcode::ALL.iter().filter(|opcode| opcode.is_int_binary()) {
            for flags in [Flags::NONE, Flags::NUW | Flags::EXACT, Flags::NSW]
                .map(|flags| flags & opcode.allowed_flags())
            {
                if let Ok(result) = int::binary(opcode, flags, &lhs, &rhs) {
                    assert_has(first.binary(opcode, flags, second), result, (opcode, flags, first, second));
                }
            }
        }
    });
}

#[test]
fn inferred_flags_make_no_poison() {
    for_pairs(|first, second, lhs, rhs| {
        for opcode in [Opcode::Add, Opcode::Sub, Opcode::Mul, Opcode::Shl] {
            let result = |flags| int::binary(opcode, flags, &lhs, &rhs);
            assert_eq!(result(first.no_wrap(opcode, second)), result(Flags::NONE));
            assert!(first.always_wraps(opcode, second).iter().all(|flag| result(flag).is_err()));
        }
    });
}

#[test]
fn intrinsics_cover_their_results() {
    for_pairs(|first, second, lhs, rhs| {
        for &intrinsic in Intrinsic::ALL.iter().take_while(|&&intrinsic| intrinsic < Intrinsic::SAddOverflow)
        {
            let has_flag = matches!(intrinsic, Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz);
            let is_unary =
                has_flag || matches!(intrinsic, Intrinsic::BitReverse | Intrinsic::BSwap | Intrinsic::CtPop);
            let flag = has_flag && rhs.is_negative();
            let other = if has_flag { Known::exactly(1, flag.into()) } else { *second };
            if (intrinsic != Intrinsic::BSwap || lhs.width() % 16 == 0)
                && let Some(set) = first.intrinsic(intrinsic, &other)
                && let Ok(result) =
                    int::intrinsic(intrinsic, &[lhs, rhs][..if is_unary { 1 } else { 2 }], flag)
            {
                assert_has(set, result, (intrinsic, first, other));
            }
        }
    });
}

#[test]
fn casts_cover_their_results() {
    for_pairs(|set, _, member, _| {
        for width in [1, 4, 9, 64] {
            assert_has(set.zext(width), member.zext(width), set);
            assert_has(set.sext(width), member.sext(width), set);
        }
        assert!(set.sign_bits() <= member.sign_bits());
    });
}

#[test]
fn comparisons_agree_with_the_members() {
    for_pairs(|first, second, lhs, rhs| {
        for &predicate in IntPredicate::ALL.iter() {
            let holds = predicate.holds(lhs, rhs);
            assert_ne!(first.compare(predicate, second), Some(!holds));
            if holds {
                assert_has(first.satisfying(predicate, second), lhs, (predicate, first, second));
            }
        }
    });
}

#[test]
fn recurrences_cover_every_round() {
    for_pairs(|starts, _, start, step| {
        let by = Known::exactly(step.width(), step.unsigned() as u64);
        for &opcode in Opcode::ALL.iter().filter(|opcode| opcode.is_int_binary()) {
            for flags in [Flags::NUW, Flags::NSW].map(|flags| flags & opcode.allowed_flags()) {
                let rounds =
                    std::iter::successors(Some(start), |value| int::binary(opcode, flags, value, &step).ok());
                let set = starts.iterated(opcode, flags, &by);
                rounds.take(4).for_each(|value| assert_has(set, value, (opcode, flags, starts, step)));
            }
        }
    });
}

#[test]
fn regions_are_exact() {
    let numbers = || (0..8).map(|bits| Int::new(3, bits));
    let tests = || {
        IntPredicate::ALL.iter().flat_map(|&predicate| numbers().map(move |constant| (predicate, constant)))
    };
    for (first, second) in tests().flat_map(|first| tests().map(move |second| (first, second))) {
        let [left, right] = [first, second].map(|(predicate, constant)| Region::of(predicate, constant));
        let holds = |x: Int| [first, second].map(|(predicate, constant)| predicate.holds(x, constant));
        assert_eq!(left.includes(right), numbers().all(|x| holds(x) != [false, true]));
        let Some(union) = left.union(right) else { continue };
        assert!(numbers().all(|x| union.contains(x) == holds(x).contains(&true)));
        if let Some((predicate, constant, offset)) = union.as_comparison() {
            assert!(numbers().all(|x| union.contains(x) == predicate.holds(x + offset, constant)));
        }
    }
}
