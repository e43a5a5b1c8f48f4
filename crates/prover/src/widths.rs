//! The types at which a rule is proved.

use planish_rules::{Operator, Rule, Sort, flag};

use crate::smt::Type;

/// Proofs go from each width to the next. The first stands for all from 1 to 5, which include odd
/// ones.
pub const WIDTHS: [u32; 5] = [4, 8, 16, 32, 64];

/// The flags that allow an expression to be rewritten into one that rounds differently.
pub(crate) const ALGEBRA_FLAGS: u16 = flag::REASSOC | flag::ARCP | flag::CONTRACT;

/// Whether the rule may treat floats as real numbers.
pub fn is_algebraic(rule: &Rule) -> bool {
    rule.pattern.flags & ALGEBRA_FLAGS != 0
}

/// Each way to choose the types of a rule so that the widest has `width`.
///
/// An algebraic rule gets real numbers, to compare values, and also floats, to compare poison and
/// zeros.
pub(crate) fn choices(rule: &Rule, width: u32) -> Vec<Vec<Type>> {
    let mut choices = if is_algebraic(rule) {
        choices_with(rule, width, true)
    } else {
        Vec::new()
    };
    choices.extend(choices_with(rule, width, false));
    choices
}

fn choices_with(rule: &Rule, width: u32, floats_are_real: bool) -> Vec<Vec<Type>> {
    let is_fixed =
        |sort: &Sort| matches!(sort, Sort::Bits(_)) || (*sort == Sort::Float && floats_are_real);
    let free = rule.sorts.iter().filter(|sort| !is_fixed(sort)).count();
    // The flags of a `select` mean something only for floats.
    let selects_floats = rule
        .pattern
        .parts()
        .iter()
        .any(|part| part.operator == Operator::Select && !part.flag_variables.is_empty());
    let sizes = match (width, free) {
        (4, ..=2) => vec![1, 2, 3, 4, 5],
        (4, _) => vec![1, 2, 3, 4],
        (_, ..=2) => vec![width / 2, width],
        _ => vec![width / 4, width / 2, width],
    };
    let mut choices = vec![(Vec::new(), width == WIDTHS[0])];
    for sort in &rule.sorts {
        let types: Vec<(Type, bool)> = match sort {
            Sort::Bits(bits) => vec![(Type::Int((*bits).into()), false)],
            Sort::Float if floats_are_real => vec![(Type::Real, false)],
            _ if *sort == Sort::Float || (*sort == Sort::Any && selects_floats) => sizes
                .iter()
                .flat_map(|&size| formats(size).iter().map(move |&ty| (ty, size == width)))
                .collect(),
            _ => sizes
                .iter()
                .map(|&size| (Type::Int(size), size == width))
                .collect(),
        };
        let extend = |(chosen, has_width): &(Vec<Type>, bool)| {
            types
                .iter()
                .map(|&(ty, is_widest)| ([chosen, &[ty][..]].concat(), has_width | is_widest))
                .collect::<Vec<_>>()
        };
        choices = choices.iter().flat_map(extend).collect();
    }
    choices
        .into_iter()
        .filter_map(|(types, has_width)| has_width.then_some(types))
        .collect()
}

/// Small formats of the same build stand in for floats at small widths.
fn formats(size: u32) -> &'static [Type] {
    match size {
        3 => &[Type::Float(3, 3)],
        4 => &[Type::Float(3, 4)],
        8 => &[Type::Float(4, 4)],
        16 => &[Type::Float(5, 11), Type::Float(8, 8)],
        32 => &[Type::Float(8, 24)],
        64 => &[Type::Float(11, 53)],
        _ => &[],
    }
}
