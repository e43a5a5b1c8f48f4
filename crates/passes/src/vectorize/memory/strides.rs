//! Guesses the strides that are known only at run time.

use planish_analysis::{Assumptions, Guess, Loop, Recurrence};
use planish_ir::{Code, Editor, InstId, Int, Opcode, Value};
use planish_transform::Address;
use smallvec::SmallVec;

use super::accessed_type;

const MAX_GUESSES: usize = 4;

/// The values of symbolic strides that would make accesses consecutive. Arrays that are passed with
/// a stride mostly have that one.
pub(in crate::vectorize) fn guess_strides(
    f: &Editor,
    lp: &Loop,
    accesses: &[InstId],
    assumptions: &Assumptions,
) -> SmallVec<[Guess; 2]> {
    let address_of = |&access: &InstId| {
        Recurrence::assuming(f, lp, Address::of_access(f, access).pointer, assumptions)
    };
    let addresses: Vec<Option<Recurrence>> = accesses.iter().map(address_of).collect();
    // Neighbours in memory show that a trip takes a whole row.
    let has_neighbour = |address: &Recurrence| {
        let mut distances = addresses
            .iter()
            .flatten()
            .filter_map(|other| address.distance_to(other));
        distances.any(|distance| distance != 0)
    };
    let mut guesses = SmallVec::<[Guess; 2]>::new();
    for (&access, address) in accesses.iter().zip(&addresses) {
        if let Some(address) = address
            && let Some(guess) = guess_for(f, access, address)
            && guesses.iter().all(|known| known.symbol != guess.symbol)
            && !is_compared(f, guess.symbol)
            && !has_neighbour(address)
        {
            guesses.push(guess);
        }
    }
    guesses.truncate(MAX_GUESSES);
    guesses
}

/// For a stride that is a multiple of one symbol.
fn guess_for(f: &Editor, access: InstId, address: &Recurrence) -> Option<Guess> {
    let [term] = address.stride.terms[..] else {
        return None;
    };
    let width = f
        .ty(term.value)
        .int_width()
        .filter(|&width| (8..=64).contains(&width))?;
    let size = i128::from(f.module.fixed_store_size(accessed_type(f, access))?);
    let factor = term.factor.signed();
    let could_be_consecutive =
        address.stride.constant.is_zero() && factor > 0 && size % factor == 0;
    could_be_consecutive.then(|| Guess {
        symbol: term.value,
        number: Int::from_signed(width, size / factor),
    })
}

/// A stride that is also compared with another variable is more likely the length of a row.
fn is_compared(f: &Editor, symbol: Value) -> bool {
    const MAX_USERS: usize = 16;
    let is_bound = |inst: InstId| {
        f.users(inst)
            .take(MAX_USERS)
            .any(|user| f.opcode(user) == Opcode::ICmp && !f.operand(user, 1).is_constant())
    };
    let Some(mut source) = symbol.as_local() else {
        return true;
    };
    if f.opcode(source).is_cast() {
        source = f.operand(source, 0).as_local().unwrap_or(source);
    }
    is_bound(source)
        || f.users(source)
            .take(MAX_USERS)
            .any(|user| f.opcode(user).is_cast() && is_bound(user))
}
