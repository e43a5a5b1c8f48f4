//! The types at which a rule is proved.

use planish_rules::{Operator, Rule, Sort, flag};

use crate::smt::Type;

/// Proofs go from each width to the next. The first stands for all from 1 to 5, which include odd ones.
pub const WIDTHS: [u32; 5] = [4, 8, 16, 32, 64];

/// Whether the rule may treat floats as real numbers.
pub fn is_algebraic(rule: &Rule) -> bool {
    rule.pattern.flags & (flag::REASSOC | flag::ARCP) != 0
}

/// Each way to choose the types of a rule so that the widest has `width`.
pub(crate) fn choices(rule: &Rule, width: u32) -> Vec<Vec<Type>> {
    let is_free =
        |sort: &Sort| !(matches!(sort, Sort::Bits(_)) || *sort == Sort::Float && is_algebraic(rule));
    let free = rule.sorts.iter().filter(|sort| is_free(sort)).count();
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
            Sort::Float if is_algebraic(rule) => vec![(Type::Real, false)],
            _ if *sort == Sort::Float || (*sort == Sort::Any && selects_floats) => sizes
                .iter()
                .flat_map(|&size| formats(size).iter().map(move |&ty| (ty, size == width)))
                .collect(),
            _ => sizes.iter().map(|&size| (Type::Int(size), size == width)).collect(),
        };
        let extend = |(chosen, has_width): &(Vec<Type>, bool)| {
            types
                .iter()
                .map(|&(ty, is_widest)| ([chosen, &[ty][..]].concat(), has_width | is_widest))
                .collect::<Vec<_>>()
        };
        choices = choices.iter().flat_map(extend).collect();
    }
    choices.into_iter().filter_map(|(types, has_width)| has_width.then_some(types)).collect()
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
