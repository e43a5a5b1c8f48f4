//! Writes down what a function does with a pointer, as attributes of its parameter.

use planish_analysis::Usage;
use planish_ir::{Attr, Attrs, Captures, ModRef};

/// The attributes that limit the access through a parameter. It may have only one.
const ACCESS_ATTRIBUTES: [(Attr, ModRef); 3] = [
    (Attr::ReadNone, ModRef::None),
    (Attr::ReadOnly, ModRef::Read),
    (Attr::WriteOnly, ModRef::Write),
];

/// Adds `usage` to what the attributes say already. `argument_memory` is what the function's
/// `memory` attribute allows through any argument.
pub(super) fn state_usage(attrs: &mut Attrs, usage: Usage, argument_memory: ModRef) {
    let mut access = usage.access;
    for (kind, allowed) in ACCESS_ATTRIBUTES {
        if attrs.has(kind) {
            access = access & allowed;
        }
    }
    // The verifier rejects `writable` beside an attribute that rules out writes.
    if !(access & argument_memory).writes() {
        attrs.remove(Attr::Writable);
    }
    if is_consumed(attrs) {
        return;
    }

    let captures = usage.captures.to_bits() & attrs.captures().to_bits();
    if captures != Captures::ALL.to_bits() {
        attrs.set(Attr::Captures, captures);
    }
    for (kind, allowed) in ACCESS_ATTRIBUTES {
        if allowed == access {
            attrs.add(kind);
        } else {
            attrs.remove(kind);
        }
    }
}

/// Whether the call itself uses up the memory that the parameter points to, whatever the body does.
pub(super) fn is_consumed(attrs: &Attrs) -> bool {
    attrs.has_any(&[Attr::InAlloca, Attr::Preallocated])
}
