//! Lists new declarations where LLVM does, since tests match its output line by line.
//!
//! LLVM appends each when it first needs it. In text it goes through the old declarations in turn,
//! those that only a call makes first. In bitcode it declares all successors, and then reads the
//! bodies.

use planish_ir::{EntityRef, GlobalId, HashMap, Module, Origin};

use super::Old;
use crate::Format;

/// `needed` has each old declaration with one that a rewritten call of it uses, in the order of the
/// calls. Globals from `first_new` on were made by the upgrade.
pub(super) fn arrange(
    module: &mut Module,
    format: Format,
    outdated: &[Old],
    needed: impl Iterator<Item = (GlobalId, GlobalId)>,
    first_new: usize,
) {
    let is_implicit = |id| format != Format::Bitcode && module.global(id).origin == Origin::UNKNOWN;
    let place = |(position, &id)| (id, (usize::from(is_implicit(id)), position, 0));
    let mut places: HashMap<GlobalId, _> = module.globals().iter().enumerate().map(place).collect();
    places.retain(|id, _| id.index() < first_new);
    let successors = outdated
        .iter()
        .filter_map(|old| Some((old.id, old.successor?)))
        .map(|pair| (pair, false));
    for (turn, ((old, new), in_body)) in successors
        .chain(needed.map(|pair| (pair, true)))
        .enumerate()
    {
        let place = match format {
            Format::Bitcode => (2, usize::from(in_body), turn),
            _ => (if is_implicit(old) { 1 } else { 2 }, places[&old].1, turn),
        };
        if new.index() >= first_new {
            places
                .entry(new)
                .and_modify(|known| *known = place.min(*known))
                .or_insert(place);
        }
    }
    module.sort_globals_by_key(|id| places.get(&id).copied().unwrap_or((3, 0, 0)));
}
