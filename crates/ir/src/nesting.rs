//! Tells whether a module is close to the limits of the readers. Passes, and writing for an older
//! LLVM, may wrap a type or a constant in another, and so take it past them.

use crate::{Constant, Module, Type, limits};

/// How many levels a writer may add to what the module holds, as a function's type does to its
/// result.
const MARGIN: u32 = 8;

/// False only if the module is sure to be read again once it is written. Linear in its types and
/// constants.
pub fn is_near_limits(module: &Module) -> bool {
    let mut depths = Vec::with_capacity(module.constant_count());
    let mut deepest = 0;
    // The operands of a constant are older than it is.
    for constant in module
        .all_constants()
        .filter_map(|value| module.as_constant(value))
    {
        if matches!(constant, Constant::WideInt(number) if number.bits() >= limits::CONSTANT_BITS) {
            return true;
        }
        let operands = constant
            .operands()
            .iter()
            .filter_map(|operand| operand.as_interned());
        let depth = 1 + operands
            .map(|operand| depths[operand.index()])
            .max()
            .unwrap_or(0);
        deepest = depth.max(deepest);
        depths.push(depth);
    }
    let room = limits::NESTING.saturating_sub(deepest + MARGIN);
    module.type_count() >= room as usize && deepest_type(module) >= room
}

fn deepest_type(module: &Module) -> u32 {
    let mut depths = vec![0; module.type_count()];
    let mut is_seen = vec![false; module.type_count()];
    // A typed pointer to a named struct spells only the name, which also ends every cycle.
    let members = |ty: Type| {
        let is_pointer = module.as_typed_pointer(ty).is_some();
        module
            .subtypes(ty)
            .filter(move |&member| !is_pointer || module.as_named_struct(member).is_none())
    };
    let mut path: Vec<(Type, bool)> = module.all_types().map(|ty| (ty, false)).collect();
    while let Some((ty, members_done)) = path.pop() {
        let Some(index) = ty.index() else { continue };
        if members_done {
            depths[index] = 1 + members(ty)
                .filter_map(Type::index)
                .map(|member| depths[member])
                .max()
                .unwrap_or(0);
        } else if !std::mem::replace(&mut is_seen[index], true) {
            path.push((ty, true));
            path.extend(members(ty).map(|member| (member, false)));
        }
    }
    depths.into_iter().max().unwrap_or(0)
}
