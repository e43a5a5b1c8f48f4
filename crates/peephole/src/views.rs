//! Views: one pattern for the many spellings of "x is in this range", "these bits of x are so", and
//! the like.
//!
//! The prover takes it on trust that a view means what it says, so the tests here try each on all
//! inputs.

use planish_analysis::{Region, negated_classes};
use planish_fold::float::Float;
use planish_fold::keeps_subnormals;
use planish_ir::{Code, Editor, Flags, FloatKind, FpClass, Int, Type, Value};
use planish_rules::{Operator, predicate};

use crate::node::{Node, int_predicate};
use crate::registers::{Register, Registers, splat_number};

/// If `node` is a spelling of `view`, puts the view's operands in the registers from `base` on.
pub(crate) fn open(
    f: &Editor,
    view: Operator,
    node: &Node,
    registers: &mut Registers,
    base: u8,
) -> Option<()> {
    view.spellings().contains(&node.operator).then_some(())?;
    let mut fill = |subject: Value, numbers: &[Int]| {
        registers[base] = Register::of_value(subject);
        (base + 1..)
            .zip(numbers)
            .for_each(|(register, &number)| registers[register] = Register::of_number(number));
    };
    match view {
        Operator::Inside | Operator::Outside | Operator::UnsignedRange | Operator::SignedRange => {
            let (subject, region) = region(f, node)?;
            let (least, most, negated) = bounds(view, region)?;
            fill(
                subject,
                &[least, most, Int::new(1, negated.into())][..view.arity() - 1],
            );
        }
        Operator::BitsAre | Operator::BitsDiffer => {
            let (subject, test) = bit_test(f, node)?;
            fill(
                subject,
                &[test.mask, test.bits_if(view == Operator::BitsAre)?],
            );
        }
        Operator::Class => {
            let (subject, classes) = class_test(f, node)?;
            fill(subject, &[Int::new(32, classes.bits().into())]);
        }
        _ => registers.open(&as_binary(f, view, node)?, base),
    }
    Some(())
}

/// `select a, b, false` as `and`, `select a, true, b` as `or`, and `or disjoint` as `add`.
fn as_binary(f: &Editor, view: Operator, node: &Node) -> Option<Node> {
    let [first, second, third] = node.operands;
    let is = |value, truth: bool| splat_number(f.module, value) == Some(Int::new(1, truth.into()));
    let other = match (view, node.operator) {
        (Operator::Sum, Operator::Add) => return Some(*node),
        (Operator::Sum, _) => {
            return node.flags.contains(Flags::DISJOINT).then_some(Node {
                flags: Flags::NO_WRAP,
                ..*node
            });
        }
        _ if f.module.scalar_type(node.ty) != Type::I1 || f.ty(first) != node.ty => return None,
        (Operator::LogicalAnd, Operator::Select) => is(third, false).then_some(second)?,
        (_, Operator::Select) => is(second, true).then_some(third)?,
        _ => second,
    };
    Some(Node::new(Operator::And, node.ty, &[first, other]))
}

/// The operands of `value`, if it is `operator` applied to something and an integer.
fn with_constant(f: &Editor, value: Value, operator: Operator) -> Option<(Value, Int)> {
    let node = Node::defining(f, value).filter(|node| node.operator == operator)?;
    Some((node.operands[0], splat_number(f.module, node.operands[1])?))
}

/// The left side of a comparison with an integer, and where that holds.
fn direct_region(f: &Editor, comparison: &Node) -> Option<(Value, Region)> {
    let [subject, constant, _] = comparison.operands;
    let number = splat_number(f.module, constant)
        .filter(|_| f.module.scalar_type(f.ty(subject)).is_int())?;
    Some((
        subject,
        Region::of(int_predicate(comparison.predicate).ok()?, number),
    ))
}

/// Looks through the addition of a constant.
fn region(f: &Editor, comparison: &Node) -> Option<(Value, Region)> {
    let (sum, region) = direct_region(f, comparison)?;
    Some(
        with_constant(f, sum, Operator::Add).map_or((sum, region), |(subject, offset)| {
            (subject, region.shifted(-offset))
        }),
    )
}

/// The first and the last number of the region or, if the third is true, of its complement.
fn bounds(view: Operator, region: Region) -> Option<(Int, Int, bool)> {
    let Region::Between { start, end } = region else {
        return None;
    };
    let (last, before) = (end - end.with(1), start - start.with(1));
    let negated = match view {
        Operator::UnsignedRange => start.unsigned() > last.unsigned(),
        Operator::SignedRange => start.signed() > last.signed(),
        _ => view == Operator::Outside,
    };
    Some(if negated {
        (end, before, true)
    } else {
        (start, last, false)
    })
}

/// The region that a view with these constant operands stands for.
pub(crate) fn region_of(view: Operator, least: Int, most: Int, negated: bool) -> Region {
    let end = most + most.with(1);
    let region = match view {
        Operator::UnsignedRange if least.unsigned() > most.unsigned() => Region::Empty,
        Operator::SignedRange if least.signed() > most.signed() => Region::Empty,
        _ if end == least => Region::Full,
        _ => Region::Between { start: least, end },
    };
    if negated || view == Operator::Outside {
        region.complement()
    } else {
        region
    }
}

/// `(x & mask == bits) == equal`. The mask is not empty, and has all of `bits`.
#[derive(Clone, Copy, Debug)]
struct BitTest {
    mask: Int,
    bits: Int,
    equal: bool,
}

impl BitTest {
    /// A region is a test of the high bits if it, or the rest, is an aligned block.
    fn of(region: Region) -> Option<BitTest> {
        let Region::Between { start, end } = region else {
            return None;
        };
        [(start, end - start, true), (end, start - end, false)]
            .into_iter()
            .find_map(|(bits, size, equal)| {
                (size.is_power_of_two() && bits & -size == bits).then_some(BitTest {
                    mask: -size,
                    bits,
                    equal,
                })
            })
    }

    /// The bits to compare with, for this polarity. A test of one bit has both.
    fn bits_if(self, equal: bool) -> Option<Int> {
        if equal == self.equal {
            Some(self.bits)
        } else {
            self.mask.is_power_of_two().then(|| self.bits ^ self.mask)
        }
    }
}

/// Looks through an `and` with a constant, and then through a `trunc`.
fn bit_test(f: &Editor, node: &Node) -> Option<(Value, BitTest)> {
    let (mut subject, mut test) = match node.operator {
        Operator::Trunc if f.module.scalar_type(node.ty) == Type::I1 => {
            let one = Int::one(
                f.module
                    .scalar_width(f.ty(node.operands[0]))
                    .filter(|&width| width <= Int::MAX_WIDTH)?,
            );
            (
                node.operands[0],
                BitTest {
                    mask: one,
                    bits: one,
                    equal: true,
                },
            )
        }
        Operator::Trunc => return None,
        _ => direct_region(f, node)
            .and_then(|(subject, region)| Some((subject, BitTest::of(region)?)))?,
    };
    if let Some((masked, mask)) = with_constant(f, subject, Operator::And) {
        (subject, test.mask) = (masked, test.mask & mask);
    }
    if let Some(wide) = f
        .defined_by(subject, planish_ir::Opcode::Trunc)
        .map(|trunc| f.operand(trunc, 0))
        && let Some(width @ ..=Int::MAX_WIDTH) = f.module.scalar_width(f.ty(wide))
    {
        (subject, test.mask, test.bits) = (wide, test.mask.zext(width), test.bits.zext(width));
    }
    (!test.mask.is_zero() && test.bits & test.mask == test.bits).then_some((subject, test))
}

/// The classes of `x` for which `fcmp predicate x, constant` holds, or the same with `fabs(x)`;
/// `None` if it holds for only a part of some class.
pub(crate) fn classes_of_comparison(
    predicate: u8,
    constant: Float,
    magnitude: bool,
) -> Option<FpClass> {
    let accepts = |outcome: u8| predicate & outcome != 0;
    let (less, equal, greater) = (
        accepts(predicate::LESS),
        accepts(predicate::EQUAL),
        accepts(predicate::GREATER),
    );
    let is_least_normal = || {
        constant.kind != FloatKind::X86Fp80
            && Float {
                bits: constant.bits - 1,
                ..constant
            }
            .is_subnormal()
    };
    let own = match constant.class() {
        class if class.intersects(FpClass::NAN) => return None,
        class if class.intersects(FpClass::ZERO) => FpClass::ZERO,
        class if class.intersects(FpClass::INF) || (less == equal && equal == greater) => class,
        FpClass::POS_NORMAL if equal == greater && is_least_normal() => FpClass::POS_NORMAL,
        _ => return None,
    };
    let below = FpClass::from_bits_truncate((1 << own.bits().trailing_zeros()) - 1) - FpClass::NAN;
    let parts = [
        (below, less),
        (own, equal),
        (!(below | own | FpClass::NAN), greater),
        (FpClass::NAN, accepts(8)),
    ];
    let classes: FpClass = parts
        .into_iter()
        .filter(|part| part.1)
        .map(|part| part.0)
        .collect();
    let positive = classes - FpClass::NEGATIVE;
    Some(if magnitude {
        positive | negated_classes(positive)
    } else {
        classes
    })
}

/// Whether it matters to a test for these classes if subnormals are read as zero.
pub(crate) fn is_safe_to_compare(f: &Editor, classes: FpClass) -> bool {
    let small = FpClass::ZERO | FpClass::NEG_SUBNORMAL | FpClass::POS_SUBNORMAL;
    classes.contains(small) || !classes.intersects(small) || keeps_subnormals(f)
}

fn class_test(f: &Editor, node: &Node) -> Option<(Value, FpClass)> {
    let [value, constant, _] = node.operands;
    let number = splat_number(f.module, constant)?;
    if node.operator == Operator::IsFpClass {
        return Some((value, FpClass::from_bits_truncate(number.unsigned() as u32)));
    }
    let constant = Float {
        kind: f.module.scalar_type(f.ty(value)).float_kind()?,
        bits: number.unsigned(),
    };
    let magnitude = Node::defining(f, value).filter(|inner| inner.operator == Operator::FAbs);
    let classes = classes_of_comparison(node.predicate, constant, magnitude.is_some())?;
    is_safe_to_compare(f, classes)
        .then_some((magnitude.map_or(value, |inner| inner.operands[0]), classes))
}

#[cfg(test)]
mod tests {
    use planish_ir::IntPredicate;

    use super::*;

    fn numbers() -> impl Iterator<Item = Int> + Clone {
        (0..16).map(|bits| Int::new(4, bits))
    }

    fn comparisons() -> impl Iterator<Item = (IntPredicate, Int)> {
        IntPredicate::ALL
            .into_iter()
            .flat_map(|predicate| numbers().map(move |constant| (predicate, constant)))
    }

    #[test]
    fn ranges_hold_where_their_comparison_does() {
        for view in [
            Operator::Inside,
            Operator::Outside,
            Operator::UnsignedRange,
            Operator::SignedRange,
        ] {
            for ((predicate, constant), offset) in
                comparisons().flat_map(|pair| numbers().map(move |offset| (pair, offset)))
            {
                let region = Region::of(predicate, constant).shifted(-offset);
                let Some((least, most, negated)) = bounds(view, region) else {
                    continue;
                };
                assert_eq!(region_of(view, least, most, negated), region);
                for x in numbers() {
                    let within = match view {
                        Operator::UnsignedRange => {
                            (least.unsigned()..=most.unsigned()).contains(&x.unsigned())
                        }
                        Operator::SignedRange => {
                            (least.signed()..=most.signed()).contains(&x.signed())
                        }
                        _ => (x - least).unsigned() <= (most - least).unsigned(),
                    };
                    assert_eq!(within != negated, predicate.holds(x + offset, constant));
                }
            }
        }
    }

    #[test]
    fn bit_tests_hold_where_their_comparison_does() {
        let mut found = 0;
        for (predicate, constant) in comparisons() {
            let Some(test) = BitTest::of(Region::of(predicate, constant)) else {
                continue;
            };
            for (equal, bits) in [false, true]
                .into_iter()
                .filter_map(|equal| Some((equal, test.bits_if(equal)?)))
            {
                assert!(
                    numbers().all(|x| ((x & test.mask == bits) == equal) == predicate.holds(x, constant))
                );
                found += 1;
            }
        }
        assert!(found > 64);
    }

    #[test]
    fn classes_hold_where_their_comparison_does() {
        let edges = [
            0, 1, 0x3ff, 0x400, 0x401, 0x3c00, 0x7bff, 0x7c00, 0x7c01, 0x7e00,
        ];
        let floats = edges.map(|bits| {
            [bits, bits | 0x8000].map(|bits| Float {
                kind: FloatKind::Half,
                bits,
            })
        });
        let mut found = 0;
        for predicate in planish_ir::FloatPredicate::ALL {
            for (&constant, magnitude) in floats
                .as_flattened()
                .iter()
                .flat_map(|float| [(float, false), (float, true)])
            {
                let Some(classes) = classes_of_comparison(predicate as u8, constant, magnitude)
                else {
                    continue;
                };
                for &x in floats.as_flattened() {
                    let compared = if magnitude { x.with_sign(false) } else { x };
                    assert_eq!(
                        classes.contains(x.class()),
                        predicate.accepts(compared.order(constant))
                    );
                }
                found += 1;
            }
        }
        assert!(found > 128);
    }
}
