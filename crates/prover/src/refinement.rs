//! The formula that has a solution exactly if a rule is wrong, at one choice of types.
//!
//! The result refines the pattern if the pattern is undefined behaviour; or else if the result is
//! not, and the pattern is poison or both are the same value.
//!
//! An algebraic rule may round differently, so its values are compared as real numbers. Real
//! numbers have no infinity, no NaN and one zero, so it is proved on floats too: there the result
//! must be poison no more often than the pattern, and where both are zero they must have one sign.
//!
//! Where the result uses a value that may be `undef` more than once, each use is an unknown of its
//! own. The rule is then right if the uses in the pattern can pick among those so that it gives the
//! same.

use std::collections::HashMap;

use planish_rules::{Expr, Operator, Rule, Sort, flag};

use crate::float::{self, Kind};
use crate::meaning::{Encoder, Flags, Picks, Place, Term};
use crate::smt::{Script, Type, all, any, equal, implies, is_true, not};
use crate::widths::{ALGEBRA_FLAGS, is_algebraic};

/// More ways to pick than this are not tried.
const MOST_WAYS: usize = 256;

pub(crate) struct Formula {
    pub(crate) script: Script,
    /// The rule applies.
    pub(crate) applies: String,
    /// The rule applies, to something that has a value.
    pub(crate) matters: String,
    /// The result does not refine the pattern.
    pub(crate) differs: String,
    pub(crate) has_real_numbers: bool,
}

pub(crate) fn formula(
    rule: &Rule,
    types: &[Type],
    with_undef: bool,
    script: Script,
) -> Result<Formula, String> {
    let has_real_numbers = types.contains(&Type::Real);
    let mut encoder = Encoder::new(rule, types, script);
    if with_undef {
        encoder.picks = Picks::Fresh(steady_variables(rule));
    }
    let result = encoder.term(&rule.result, Place::Result)?;
    let result_is_undefined = any(std::mem::take(&mut encoder.undefined));
    let picks = encoder.uses.clone();
    if rule
        .pattern
        .parts()
        .iter()
        .any(|part| part.operator == Operator::Freeze)
        && picks.values().any(|&count| count > 0)
    {
        return Err("what stands for a `freeze` must be known not to be undef".to_owned());
    }
    let guards = (0..picks.values().copied().fold(1, usize::max))
        .flat_map(|pick| rule.guard.iter().map(move |guard| (pick, guard)));
    for (pick, guard) in guards {
        encoder.picks = Picks::Same(pick);
        let holds = encoder.term(guard, Place::Result)?;
        encoder.require(&is_true(&holds.bits));
    }
    let flags = encoder.flags(&rule.pattern, Place::Pattern);
    let keeps_licence = keeps_licence(rule, &mut encoder)?;

    let (mut ways, mut refinements, mut matters) =
        (vec![HashMap::new()], Vec::new(), String::new());
    while let Some(way) = ways.pop() {
        (encoder.picks, encoder.uses) = (Picks::Listed(way), HashMap::new());
        let pattern = encoder.term(&rule.pattern, Place::Pattern)?;
        let is_undefined = any(std::mem::take(&mut encoder.undefined));
        if refinements.is_empty() {
            ways = other_ways(&picks, &encoder.uses)?;
            matters = if rule.result.operator == Operator::Poison {
                "true".to_owned()
            } else {
                not(&any([&is_undefined, &pattern.poison]))
            };
        }
        let is_pointer = matches!(rule.sorts[rule.pattern.ty], Sort::Any | Sort::Comparable);
        let agree = if is_algebraic(rule) && !has_real_numbers {
            zeros_agree(&pattern, &result, &flags)
        } else {
            same_value(&pattern, &result, &flags, is_pointer)
        };
        let value = any([pattern.poison.clone(), all([not(&result.poison), agree])]);
        refinements.push(any([is_undefined, all([not(&result_is_undefined), value])]));
    }
    encoder.premises.sort_unstable();
    encoder.premises.dedup();
    let differs = not(&all([keeps_licence, any(refinements)]));
    Ok(Formula {
        script: encoder.script,
        applies: all(encoder.premises),
        matters,
        differs,
        has_real_numbers,
    })
}

/// The variables that the guard knows not to be `undef`.
fn steady_variables(rule: &Rule) -> Vec<String> {
    fn gather(condition: &Expr) -> Vec<String> {
        match condition.operator {
            Operator::LogicalAnd => condition.operands.iter().flat_map(gather).collect(),
            Operator::NotUndef => vec![condition.operands[0].name.clone()],
            _ => Vec::new(),
        }
    }
    rule.guard.iter().flat_map(gather).collect()
}

/// New instructions may be rewritten only as freely as each of those that they stand for.
fn keeps_licence(rule: &Rule, encoder: &mut Encoder) -> Result<String, String> {
    let mut licences = vec![flag::REASSOC, flag::ARCP, flag::CONTRACT, flag::AFN];
    let mut rewritten = vec![&rule.pattern];
    if is_algebraic(rule) {
        licences.push(flag::NSZ);
        rewritten = rule
            .pattern
            .parts()
            .into_iter()
            .filter(|part| rounds(part.operator))
            .collect();
        let shared = rewritten
            .iter()
            .fold(ALGEBRA_FLAGS, |shared, part| shared & part.flags);
        if shared == 0 {
            return Err(
                "the flag that allows the algebra must be on every operation that rounds"
                    .to_owned(),
            );
        }
    }
    let mut conditions = Vec::new();
    for part in rewritten {
        let old = encoder.flags(part, Place::Pattern);
        for new in &encoder.made {
            conditions.extend(
                licences
                    .iter()
                    .map(|&licence| implies(new.has(licence), old.has(licence))),
            );
        }
    }
    Ok(all(conditions))
}

fn rounds(operator: Operator) -> bool {
    use Operator::*;
    matches!(operator, FAdd | FSub | FMul | FDiv | Fma | FMulAdd | Sqrt)
}

/// Two zeros have the same sign, unless the pattern has `nsz`.
fn zeros_agree(pattern: &Term, result: &Term, flags: &Flags) -> String {
    let Type::Float(..) = pattern.ty else {
        return "true".to_owned();
    };
    let are_zeros = all([pattern, result].map(|term| float::is(Kind::Zero, &term.bits, term.ty)));
    any([
        flags.has(flag::NSZ),
        &implies(&are_zeros, &equal(&pattern.bits, &result.bits)),
    ])
}

/// Every way but the first to give each use in the pattern one of the picks of the result.
fn other_ways(
    picks: &HashMap<String, usize>,
    uses: &HashMap<String, usize>,
) -> Result<Vec<HashMap<String, Vec<usize>>>, String> {
    let mut several: Vec<_> = picks.iter().filter(|(_, count)| **count > 1).collect();
    several.sort_unstable();
    let mut ways = vec![HashMap::<String, Vec<usize>>::new()];
    for (name, &count) in several {
        for _ in 0..uses.get(name).copied().unwrap_or(0) {
            let extended = |way: &HashMap<_, Vec<_>>, pick| {
                let mut way = way.clone();
                way.entry(name.clone()).or_default().push(pick);
                way
            };
            ways = ways
                .iter()
                .flat_map(|way| (0..count).map(move |pick| extended(way, pick)))
                .collect();
            if ways.len() > MOST_WAYS {
                return Err(format!(
                    "`{name}` is used too often to allow for undef: ask for `notundef({name})`"
                ));
            }
        }
    }
    Ok(ways.split_off(1))
}

fn same_value(pattern: &Term, result: &Term, flags: &Flags, is_pointer: bool) -> String {
    let same_bits = all([
        equal(&pattern.bits, &result.bits),
        implies(
            &is_pointer.to_string(),
            &equal(&pattern.origin, &result.origin),
        ),
    ]);
    let Type::Float(..) = pattern.ty else {
        return same_bits;
    };
    let is = |class: Kind, term: &Term| float::is(class, &term.bits, term.ty);
    any([
        all([&pattern.loose, &is(Kind::Nan, result)]),
        all([not(&result.loose), same_bits]),
        flags.and(
            flag::NSZ,
            &all([is(Kind::Zero, pattern), is(Kind::Zero, result)]),
        ),
    ])
}
