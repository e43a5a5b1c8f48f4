//! Proves with an SMT solver that the result of a peephole rule refines its pattern.
//!
//! It reads the same [`Rule`]s as the compiler, and works on one lane: every operator is lanewise.
//! `docs/rules.md` says what a proof covers. The approach is that of Alive (Lopes et al., PLDI
//! 2015).

#[macro_use]
mod smt;

mod facts;
mod float;
mod integer;
mod meaning;
mod refinement;
mod solver;
mod widths;

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};

use planish_rules::{Operator, Rule};

use refinement::Formula;
use smt::Script;
use solver::Answer;
pub use solver::Solver;
pub use widths::{WIDTHS, is_algebraic};

/// How many times more effort is allowed until a rule is proved at some width.
const FIRST_WIDTH_EFFORT: u32 = 20;

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Verdict {
    /// Right at this one of [`WIDTHS`] and those below. The next was not asked for, or was too
    /// hard.
    Proved(u32),
    /// Wrong, for these values.
    Refuted(String),
    /// The solver finished at no width at which the rule applies.
    TooHard,
    /// The guard never holds, or the pattern never has a value.
    NeverApplies,
}

/// Changes whenever the rule, or what the prover asks about it, does.
pub fn fingerprint(rule: &Rule) -> Result<u64, String> {
    let mut hasher = DefaultHasher::new();
    rule.text.hash(&mut hasher);
    for formula in formulas(rule, 16, true, false)? {
        (formula.script.text, formula.applies, formula.differs).hash(&mut hasher);
    }
    Ok(hasher.finish())
}

/// Proves a rule at each of [`WIDTHS`] up to `widest`, and stops at the first that is too hard.
///
/// `effort` limits the work at each width, in Z3's own steps, so that the outcome does not depend
/// on the machine.
pub fn prove(
    solver: &mut Solver,
    rule: &Rule,
    widest: u32,
    effort: u32,
) -> Result<Verdict, Box<dyn Error>> {
    solver.reset()?;
    let (mut proved, mut has_applied, mut tries_opaque) = (0, false, true);
    for width in WIDTHS.into_iter().filter(|&width| width <= widest) {
        let effort = if has_applied {
            effort
        } else {
            effort.saturating_mul(FIRST_WIDTH_EFFORT)
        };
        let start = solver.effort()?;
        let mut check = |formula: &Formula, goal: &str| {
            let left = effort
                .saturating_sub(solver.effort()?.wrapping_sub(start))
                .max(1);
            let query = format!(
                "{}(assert {})(assert {goal})",
                formula.script.text, formula.applies
            );
            solver.check(&query, tactic(formula, &query), left)
        };
        // What `undef` can do does not depend on the width, and costs much.
        let exact = formulas(rule, width, !has_applied, false)?;
        let opaque = if tries_opaque {
            formulas(rule, width, !has_applied, true)?
        } else {
            Vec::new()
        };
        for (index, formula) in exact.iter().enumerate() {
            if let Some(opaque) = opaque
                .get(index)
                .filter(|opaque| tries_opaque && opaque.script.is_approximate())
            {
                tries_opaque = check(opaque, &opaque.differs)? == Answer::Unsatisfiable;
                if tries_opaque {
                    continue;
                }
            }
            match check(formula, &formula.differs)? {
                Answer::Unsatisfiable => {}
                Answer::Satisfiable => {
                    return Ok(Verdict::Refuted(counterexample(solver, &formula.script)?));
                }
                Answer::Unknown if has_applied => return Ok(Verdict::Proved(proved)),
                Answer::Unknown => return Ok(Verdict::TooHard),
            }
        }
        for formula in exact.iter().rev() {
            has_applied = has_applied || check(formula, &formula.matters)? == Answer::Satisfiable;
        }
        proved = width;
    }
    Ok(if has_applied {
        Verdict::Proved(proved)
    } else {
        Verdict::NeverApplies
    })
}

/// One for each choice of types at which the pattern exists, and each order of its `&&` and `||`.
fn formulas(
    rule: &Rule,
    width: u32,
    with_undef: bool,
    is_opaque: bool,
) -> Result<Vec<Formula>, String> {
    let orders = rule.pattern.variants(&|part| {
        let is_logical = matches!(part.operator, Operator::LogicalAnd | Operator::LogicalOr);
        is_logical.then(|| part.operands.reverse()).is_some()
    });
    let mut formulas = Vec::new();
    for pattern in orders {
        let mut ordered = rule.clone();
        ordered.pattern = pattern;
        for types in widths::choices(rule, width) {
            formulas.push(refinement::formula(
                &ordered,
                &types,
                with_undef,
                Script::new(is_opaque),
            )?);
        }
    }
    formulas.retain(|formula| formula.applies != "false");
    Ok(formulas)
}

fn tactic(formula: &Formula, query: &str) -> &'static str {
    if formula.has_real_numbers {
        "(then simplify propagate-values solve-eqs bit-blast simplify qfnra-nlsat)"
    } else if query.contains("to_fp") {
        "(then simplify propagate-values solve-eqs fpa2bv simplify bit-blast sat)"
    } else {
        "(then simplify propagate-values solve-eqs simplify bit-blast sat)"
    }
}

fn counterexample(solver: &mut Solver, script: &Script) -> Result<String, Box<dyn Error>> {
    let mut parts = Vec::new();
    for symbol in &script.shown {
        let (name, value) = (symbol.trim_matches('|'), solver.value(symbol)?);
        parts.extend(match &*value {
            "false" => None,
            "true" => Some(name.to_owned()),
            _ => Some(format!("{name} = {value}")),
        });
    }
    Ok(parts.join(", "))
}
