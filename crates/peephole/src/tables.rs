//! The compiled rules.

use planish_rules::Operator;
use planish_rules::table::{Action, Step, Term};

macro_rules! generated {
    ($include:ident $name:literal) => {
        $include!(concat!(env!("OUT_DIR"), "/", $name))
    };
}

static STEPS: &[[u8; Step::SIZE]] = generated!(include_bytes "steps").as_chunks().0;
static TERMS: &[[u8; Term::SIZE]] = generated!(include_bytes "terms").as_chunks().0;
static ACTIONS: &[[u8; Action::SIZE]] = generated!(include_bytes "actions").as_chunks().0;
static BINDINGS: &[u8] = generated!(include_bytes "bindings");
static ROOTS: [u32; Operator::INSTRUCTIONS + 1] = generated!(include "roots");

/// The rules below this number make no instruction.
pub(crate) const SIMPLIFYING_RULES: u16 = generated!(include "simplifying");
pub(crate) const ALL_RULES: u16 = u16::MAX;

/// The part of the tree for one instruction.
#[inline]
pub(crate) fn steps(root: Operator) -> &'static [[u8; Step::SIZE]] {
    &STEPS[ROOTS[root as usize] as usize..ROOTS[root as usize + 1] as usize]
}

#[inline]
pub(crate) fn term(index: u16) -> Term {
    Term::decode(&TERMS[usize::from(index)])
}

/// The rule that a step applies, and the register of each of its variables.
#[inline]
pub(crate) fn action(step: Step) -> (Action, &'static [u8]) {
    let action = Action::decode(&ACTIONS[usize::from(step.first_rule)]);
    let start = usize::from(step.register) << 16 | usize::from(step.argument);
    (action, &BINDINGS[start..][..action.variables.into()])
}
