//! Compares each operation on sets of integers with the same operation on their members.
//!
//! At small widths the tests are exhaustive. At large ones, where the host's own arithmetic can
//! overflow, they take a seeded sample. `planish-peephole` tests the questions that need
//! instructions.

use std::fmt::Debug;

use planish_fold::{int, scalar};
use planish_ir::{Flags, Int, IntPredicate, Intrinsic, Opcode};

use super::phi::Step;
use super::{Contradiction, Inferred, IntFacts, KnownBits, Region, low_mask};

/// A set, and numbers that are in it.
#[derive(Clone)]
struct Set {
    facts: IntFacts,
    members: Vec<Int>,
}

fn numbers(width: u32) -> impl Iterator<Item = Int> + Clone {
    (0..1 << width).map(move |bits| Int::new(width, bits))
}

fn exactly(number: Int) -> IntFacts {
    IntFacts::exactly(number.width(), number.unsigned() as u64)
}

fn has(facts: &IntFacts, number: Int) -> bool {
    facts.width() == number.width() && facts.contains(number.unsigned() as u64)
}

fn hull(members: &[Int]) -> IntFacts {
    members
        .iter()
        .map(|&member| exactly(member))
        .reduce(|all, one| all.union(&one))
        .unwrap()
}

/// Each of these sets once, with all its members.
fn distinct(all: impl Iterator<Item = IntFacts>) -> Vec<Set> {
    let mut sets: Vec<Set> = Vec::new();
    for facts in all {
        if sets.iter().all(|set| set.facts != facts) {
            let members = numbers(facts.width())
                .filter(|&number| has(&facts, number))
                .collect();
            sets.push(Set { facts, members });
        }
    }
    sets
}

/// Every combination of known bits, an unsigned range and a signed range, before it is tightened.
fn every_combination(width: u32) -> Vec<IntFacts> {
    let any = IntFacts::any(width);
    let mut all = Vec::new();
    for zero in 0..=any.umax {
        for one in (0..=any.umax).filter(|one| one & zero == 0) {
            for (umin, umax) in
                (0..=any.umax).flat_map(|low| (low..=any.umax).map(move |high| (low, high)))
            {
                for smin in any.smin..=any.smax {
                    let bits = KnownBits { zero, one };
                    all.extend((smin..=any.smax).map(|smax| IntFacts {
                        bits,
                        umin,
                        umax,
                        smin,
                        smax,
                        ..any
                    }));
                }
            }
        }
    }
    all
}

/// Everything that tightening can give.
fn every_set(width: u32) -> Vec<Set> {
    distinct(
        every_combination(width)
            .into_iter()
            .filter_map(|facts| facts.tightened().ok()),
    )
}

/// The least facts that cover each choice of numbers.
fn every_hull(width: u32) -> Vec<Set> {
    distinct((1..1u32 << (1 << width)).map(|choice| {
        let members: Vec<_> = numbers(width)
            .filter(|number| choice >> number.unsigned() & 1 != 0)
            .collect();
        hull(&members)
    }))
}

/// A seeded stream of sets of a few numbers, which lie near zero, near the sign bit, or anywhere.
struct Sample(u64);

impl Sample {
    const WIDTHS: [u32; 6] = [4, 8, 16, 32, 63, 64];

    fn number(&mut self) -> u64 {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        self.0.rotate_right(33)
    }

    fn set(&mut self, width: u32) -> Set {
        let centre = [0, 1 << (width - 1), self.number()][self.number() as usize % 3];
        let spread = low_mask(self.number() as u32 % (width + 1));
        let zeros = self.number() % 2 * 2;
        let below = self.number() % 3;
        let mut members = Vec::new();
        for _ in 0..=self.number() % 3 {
            let bits = centre
                .wrapping_add(self.number() & spread)
                .wrapping_sub(below);
            members.push(Int::new(width, (bits << zeros).into()));
        }
        Set {
            facts: hull(&members),
            members,
        }
    }
}

/// Every set of up to three bits, and a sample of wider ones.
fn single_sets() -> Vec<Set> {
    let mut sample = Sample(1);
    let wide = Sample::WIDTHS
        .repeat(300)
        .into_iter()
        .map(|width| sample.set(width));
    (1..=3)
        .flat_map(every_set)
        .chain(every_hull(3))
        .chain(wide)
        .collect()
}

/// Every pair of sets of one or two bits, every pair of hulls of three bits, and a sample of wider
/// ones.
fn for_pairs(mut check: impl FnMut(&Set, &Set)) {
    for sets in [every_set(1), every_set(2), every_hull(3)] {
        for first in &sets {
            for second in &sets {
                check(first, second);
            }
        }
    }
    let mut sample = Sample(2);
    for width in Sample::WIDTHS.repeat(300) {
        check(&sample.set(width), &sample.set(width));
    }
}

/// The results of an operation on numbers. Those for small widths are worked out once.
struct Results<Operation> {
    operation: Operation,
    small: [[[Option<Int>; 8]; 8]; 3],
}

impl<Operation: Fn(Int, Int) -> Option<Int>> Results<Operation> {
    fn of(operation: Operation) -> Self {
        let mut small = [[[None; 8]; 8]; 3];
        for width in 1..=3 {
            for (lhs, rhs) in
                numbers(width).flat_map(|lhs| numbers(width).map(move |rhs| (lhs, rhs)))
            {
                small[width as usize - 1][lhs.unsigned() as usize][rhs.unsigned() as usize] =
                    operation(lhs, rhs);
            }
        }
        Results { operation, small }
    }

    /// Each result on members of the two sets that is not poison or undefined, once if the width is
    /// small.
    fn on(&self, first: &Set, second: &Set) -> Vec<Int> {
        let mut results = Vec::new();
        let Some(table) = self.small.get(first.facts.width() as usize - 1) else {
            for &lhs in &first.members {
                results.extend(
                    second
                        .members
                        .iter()
                        .filter_map(|&rhs| (self.operation)(lhs, rhs)),
                );
            }
            return results;
        };
        let mut seen = [false; 8];
        for lhs in &first.members {
            let row = &table[lhs.unsigned() as usize];
            for rhs in &second.members {
                if let Some(result) = row[rhs.unsigned() as usize]
                    && !seen[result.unsigned() as usize]
                {
                    seen[result.unsigned() as usize] = true;
                    results.push(result);
                }
            }
        }
        results
    }
}

/// A contradiction covers nothing, so it passes only where there is no result.
#[track_caller]
fn assert_covers(inferred: Inferred, results: impl IntoIterator<Item = Int>, what: impl Debug) {
    for result in results {
        assert!(
            inferred.is_ok_and(|facts| has(&facts, result)),
            "{result:?} is not in {inferred:?}: {what:?}"
        );
    }
}

fn check_binary(opcode: Opcode, flag_sets: &[Flags]) {
    for &flags in flag_sets {
        let results = Results::of(|lhs, rhs| int::binary(opcode, flags, &lhs, &rhs).ok());
        for_pairs(|first, second| {
            let inferred = first.facts.binary(opcode, flags, &second.facts);
            assert_covers(
                inferred,
                results.on(first, second),
                (opcode, flags, first.facts, second.facts),
            );
        });
    }
}

const WRAP_FLAGS: [Flags; 4] = [Flags::NONE, Flags::NUW, Flags::NSW, Flags::NO_WRAP];

#[test]
fn tightening_keeps_every_member() {
    for loose in (1..=3).flat_map(every_combination) {
        let members = numbers(loose.width()).filter(|&number| has(&loose, number));
        assert_covers(loose.tightened(), members, loose);
    }
}

#[test]
fn a_constant_is_a_member() {
    for loose in (1..=3).flat_map(every_combination) {
        if let Some(constant) = loose.tightened().ok().and_then(|facts| facts.constant()) {
            assert!(has(&loose, constant), "{constant:?} is not in {loose:?}");
        }
    }
}

#[test]
fn no_even_number_is_39() {
    let even = IntFacts::any(32)
        .with_bits(KnownBits::low_zeros(1))
        .unwrap();
    let below_40 = even
        .satisfying(IntPredicate::Ult, &IntFacts::exactly(32, 40))
        .unwrap();
    assert_eq!(
        below_40.satisfying(IntPredicate::Uge, &IntFacts::exactly(32, 39)),
        Err(Contradiction)
    );
}

#[test]
fn questions_agree_with_the_members() {
    for Set { facts, members } in single_sets() {
        for member in members {
            assert!(facts.constant().is_none_or(|constant| constant == member));
            assert!(!facts.is_non_zero() || !member.is_zero());
            assert!(!facts.is_negative() || member.is_negative());
            assert!(!facts.is_non_negative() || !member.is_negative());
            assert!(facts.trailing_zeros() <= member.trailing_zeros());
            assert!(facts.leading_zeros() <= member.leading_zeros());
            assert!((1..=member.sign_bits()).contains(&facts.sign_bits()));
            assert!(
                (facts.known_zero() & member).is_zero() && (facts.known_one() & !member).is_zero()
            );
            assert_eq!(member.unsigned() as u64 & !facts.possible_ones(), 0);
        }
    }
}

#[test]
fn unions_and_intersections_keep_their_members() {
    for_pairs(|first, second| {
        let all = first.members.iter().chain(&second.members).copied();
        assert_covers(
            Ok(first.facts.union(&second.facts)),
            all,
            (first.facts, second.facts),
        );
        let shared = first
            .members
            .iter()
            .copied()
            .filter(|&member| has(&second.facts, member));
        assert_covers(
            first.facts.intersection(&second.facts),
            shared,
            (first.facts, second.facts),
        );
    });
}

#[test]
fn wrapping_ranges_have_their_numbers() {
    for (first, last) in numbers(4).flat_map(|first| numbers(4).map(move |last| (first, last))) {
        let inside =
            numbers(4).filter(|&number| (number - first).unsigned() <= (last - first).unsigned());
        let range = IntFacts::wrapping_range(4, first.unsigned() as u64, last.unsigned() as u64);
        assert_covers(range, inside, (first, last));
    }
}

#[test]
fn sums_and_differences_cover_their_results() {
    check_binary(Opcode::Add, &WRAP_FLAGS);
    check_binary(Opcode::Sub, &WRAP_FLAGS);
}

#[test]
fn products_and_left_shifts_cover_their_results() {
    check_binary(Opcode::Mul, &WRAP_FLAGS);
    check_binary(Opcode::Shl, &WRAP_FLAGS);
}

#[test]
fn divisions_and_right_shifts_cover_their_results() {
    for opcode in [Opcode::UDiv, Opcode::SDiv, Opcode::LShr, Opcode::AShr] {
        check_binary(opcode, &[Flags::NONE, Flags::EXACT]);
    }
}

#[test]
fn remainders_and_bitwise_operations_cover_their_results() {
    for opcode in [Opcode::URem, Opcode::SRem, Opcode::And, Opcode::Xor] {
        check_binary(opcode, &[Flags::NONE]);
    }
    check_binary(Opcode::Or, &[Flags::NONE, Flags::DISJOINT]);
}

#[test]
fn inferred_flags_agree_with_the_members() {
    for opcode in [Opcode::Add, Opcode::Sub, Opcode::Mul, Opcode::Shl] {
        // For each flag, 1 where it makes poison, and 0 where it does not.
        let wraps = [Flags::NUW, Flags::NSW].map(|flag| {
            let results = Results::of(move |lhs: Int, rhs| {
                int::binary(opcode, Flags::NONE, &lhs, &rhs).ok()?;
                Some(lhs.with(int::binary(opcode, flag, &lhs, &rhs).is_err().into()))
            });
            (flag, results)
        });
        for_pairs(|first, second| {
            let never = first.facts.no_wrap(opcode, &second.facts);
            let always = first.facts.always_wraps(opcode, &second.facts);
            for (flag, results) in wraps
                .iter()
                .filter(|(flag, _)| (never | always).contains(*flag))
            {
                for wrapped in results.on(first, second) {
                    let refuted = if wrapped.is_one() { never } else { always };
                    assert!(
                        !refuted.contains(*flag),
                        "{opcode:?} {flag:?} {:?} {:?}",
                        first.facts,
                        second.facts
                    );
                }
            }
        });
    }
}

#[test]
fn intrinsics_of_two_operands_cover_their_results() {
    use Intrinsic::*;
    for intrinsic in [UMin, UMax, SMin, SMax, UAddSat, USubSat, SAddSat, SSubSat] {
        let results = Results::of(|lhs, rhs| int::intrinsic(intrinsic, &[lhs, rhs], false).ok());
        for_pairs(|first, second| {
            let inferred = match int::checked_operation(intrinsic) {
                Some((opcode, Flags::NUW)) => {
                    first.facts.unsigned_saturating(opcode, &second.facts)
                }
                Some((opcode, _)) => first.facts.signed_saturating(opcode, &second.facts),
                None => first.facts.min_or_max(intrinsic, &second.facts),
            };
            assert_covers(
                inferred,
                results.on(first, second),
                (intrinsic, first.facts, second.facts),
            );
        });
    }
}

#[test]
fn funnel_shifts_cover_their_results() {
    // Amounts of zero and of the whole width, and one between.
    for quarters in [0, 2, 4] {
        let amount = move |width: u32| width * quarters / 4;
        let results = Results::of(|high: Int, low: Int| {
            let left = amount(high.width());
            Some(high.shift_left(left) | low.lshr(high.width() - left))
        });
        for_pairs(|high, low| {
            let inferred = high
                .facts
                .funnel_shift_left(&low.facts, amount(high.facts.width()));
            assert_covers(
                inferred,
                results.on(high, low),
                (quarters, high.facts, low.facts),
            );
        });
    }
}

#[test]
fn intrinsics_of_one_operand_cover_their_results() {
    for Set { facts, members } in single_sets() {
        let check = |intrinsic: Intrinsic, flag: bool, inferred: Inferred| {
            let results = members
                .iter()
                .filter_map(|&member| int::intrinsic(intrinsic, &[member], flag).ok());
            assert_covers(inferred, results, (intrinsic, flag, facts));
        };
        for flag in [false, true] {
            check(Intrinsic::Abs, flag, facts.abs(flag));
            check(Intrinsic::Ctlz, flag, facts.ctlz(flag));
            check(Intrinsic::Cttz, flag, facts.cttz(flag));
        }
        check(Intrinsic::CtPop, false, facts.ctpop());
        check(Intrinsic::BitReverse, false, facts.bitreverse());
        if facts.width() % 16 == 0 {
            check(Intrinsic::BSwap, false, facts.bswap());
        }
    }
}

#[test]
fn casts_cover_their_results() {
    for Set { facts, members } in single_sets() {
        for width in [1, 2, 3, 4, 9, 63, 64] {
            if width >= facts.width() {
                assert_covers(
                    Ok(facts.zext(width)),
                    members.iter().map(|member| member.zext(width)),
                    facts,
                );
                assert_covers(
                    Ok(facts.sext(width)),
                    members.iter().map(|member| member.sext(width)),
                    facts,
                );
                continue;
            }
            for flags in WRAP_FLAGS {
                let results = members
                    .iter()
                    .filter_map(|&member| scalar::resize(Opcode::Trunc, flags, member, width).ok());
                assert_covers(facts.trunc(width, flags), results, (width, flags, facts));
            }
        }
    }
}

#[test]
fn comparisons_agree_with_the_members() {
    for predicate in IntPredicate::ALL {
        let outcomes =
            Results::of(|lhs: Int, rhs| Some(lhs.with(predicate.holds(lhs, rhs).into())));
        for_pairs(|first, second| {
            if let Some(truth) = first.facts.compare(predicate, &second.facts) {
                let agrees = outcomes
                    .on(first, second)
                    .iter()
                    .all(|outcome| outcome.is_one() == truth);
                assert!(agrees, "{:?} {predicate:?} {:?}", first.facts, second.facts);
            }
        });
    }
}

#[test]
fn narrowing_keeps_the_members_that_pass() {
    for predicate in IntPredicate::ALL {
        let passing = Results::of(|lhs, rhs| predicate.holds(lhs, rhs).then_some(lhs));
        for_pairs(|first, second| {
            let narrowed = first.facts.satisfying(predicate, &second.facts);
            assert_covers(
                narrowed,
                passing.on(first, second),
                (first.facts, predicate, second.facts),
            );
        });
    }
}

#[test]
fn the_only_number_left_by_a_comparison_passes_it() {
    for Set { facts, members } in single_sets() {
        let width = facts.width();
        let ends = [
            Int::zero(width),
            Int::all_ones(width),
            Int::signed_min(width),
            Int::signed_max(width),
        ];
        let bounds: Vec<_> = if width <= 3 {
            numbers(width).collect()
        } else {
            [&members[..], &ends].concat()
        };
        for bound in bounds {
            for predicate in IntPredicate::ALL {
                let only = facts
                    .satisfying(predicate, &exactly(bound))
                    .ok()
                    .and_then(|left| left.constant());
                assert!(
                    only.is_none_or(|only| predicate.holds(only, bound)),
                    "{facts:?} {predicate:?} {bound:?}"
                );
            }
        }
    }
}

/// Each step by one of `constants`, under each flag that a step can make use of.
fn steps_by(constants: impl Iterator<Item = Int>) -> Vec<Step> {
    let mut steps = Vec::new();
    for constant in constants {
        for opcode in Opcode::ALL
            .into_iter()
            .filter(|opcode| opcode.is_int_binary())
        {
            for flags in WRAP_FLAGS
                .into_iter()
                .filter(|&flags| opcode.allowed_flags().contains(flags))
            {
                steps.push(Step {
                    opcode,
                    flags,
                    constant: exactly(constant),
                });
            }
        }
    }
    steps
}

fn take_step(step: &Step, number: Int) -> Option<Int> {
    int::binary(
        step.opcode,
        step.flags,
        &number,
        &step.constant.constant().unwrap(),
    )
    .ok()
}

/// Follows the steps from the starts to eight numbers, which at small widths are all that they
/// reach.
fn check_steps(starts: &Set, steps: &[Step]) {
    let reached = starts.facts.after_steps(steps);
    if reached == IntFacts::any(reached.width()) {
        return;
    }
    let mut numbers = starts.members.clone();
    let mut next = 0;
    while let Some(&number) = numbers.get(next).filter(|_| next < 8) {
        assert!(
            has(&reached, number),
            "{number:?} is not in {reached:?}: {:?} {steps:?}",
            starts.facts
        );
        for result in steps.iter().filter_map(|step| take_step(step, number)) {
            if !numbers.contains(&result) {
                numbers.push(result);
            }
        }
        next += 1;
    }
}

#[test]
fn a_counter_stays_in_its_set() {
    for width in 1..=3 {
        let steps = steps_by(numbers(width));
        for starts in every_hull(width) {
            for &step in &steps {
                check_steps(&starts, &[step]);
            }
        }
    }
    let mut sample = Sample(3);
    for width in Sample::WIDTHS.repeat(50) {
        let starts = sample.set(width);
        for step in steps_by(sample.set(width).members.into_iter()) {
            check_steps(&starts, &[step]);
        }
    }
}

#[test]
fn a_counter_with_two_steps_stays_in_its_set() {
    let steps = steps_by(numbers(2));
    for starts in every_hull(2) {
        for &first in &steps {
            for &second in &steps {
                check_steps(&starts, &[first, second]);
            }
        }
    }
}

#[test]
fn regions_are_exact() {
    for width in 1..=3 {
        let tests = IntPredicate::ALL
            .into_iter()
            .flat_map(|predicate| numbers(width).map(move |bound| (predicate, bound)));
        let mut regions = Vec::new();
        for ((predicate, bound), offset) in
            tests.flat_map(|test| numbers(width).map(move |offset| (test, offset)))
        {
            let region = Region::of(predicate, bound).shifted(offset);
            assert!(
                numbers(width).all(|x| region.contains(x + offset) == predicate.holds(x, bound))
            );
            if !regions.contains(&region) {
                regions.push(region);
            }
        }
        for &first in &regions {
            assert!(numbers(width).all(|x| first.complement().contains(x) != first.contains(x)));
            match first.as_comparison() {
                Some((predicate, bound, offset)) => {
                    assert!(
                        numbers(width)
                            .all(|x| first.contains(x) == predicate.holds(x + offset, bound))
                    );
                }
                None => assert!(matches!(first, Region::Empty | Region::Full)),
            }
            for &second in &regions {
                let is = |region: Region, test: &dyn Fn(Int) -> bool| {
                    numbers(width).all(|x| region.contains(x) == test(x))
                };
                let only_one = |test: &dyn Fn(Int) -> bool| {
                    regions.iter().copied().find(|&region| is(region, test))
                };
                assert_eq!(
                    first.includes(second),
                    numbers(width).all(|x| first.contains(x) || !second.contains(x))
                );
                assert_eq!(
                    first.union(second),
                    only_one(&|x| first.contains(x) || second.contains(x))
                );
                assert_eq!(
                    first.intersection(second),
                    only_one(&|x| first.contains(x) && second.contains(x))
                );
            }
        }
    }
}
