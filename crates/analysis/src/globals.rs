//! Which globals a constant, or the module as a whole, refers to.

use planish_ir::{Comdat, Constant, Global, GlobalId, GlobalKind, HashSet, MdKind, Module, Value};

/// How far a chain of aliases is followed.
const MAX_ALIASES: usize = 64;

/// Finds the globals in constants, and looks at each constant once.
#[derive(Default)]
pub struct Mentions {
    seen: HashSet<Value>,
    pending: Vec<Value>,
}

impl Mentions {
    /// Calls `found` for each global in `value`, except in constants that were visited before.
    pub fn visit(&mut self, module: &Module, value: Value, mut found: impl FnMut(GlobalId)) {
        self.pending.push(value);
        while let Some(value) = self.pending.pop() {
            if let Some(id) = value.as_global() {
                found(id);
            } else if let Some(constant) = module.as_constant(value) {
                let mut parts = parts_of(module, constant).peekable();
                if parts.peek().is_some() && self.seen.insert(value) {
                    self.pending.extend(parts);
                }
            }
        }
    }
}

/// The values that a constant needs in order to exist.
fn parts_of<'m>(module: &'m Module, constant: &'m Constant) -> impl Iterator<Item = Value> + 'm {
    let indirect = match *constant {
        Constant::BlockAddress { function, .. } => Some(function.into()),
        // An argument of a call cannot become null, as an entry of a node does.
        Constant::Metadata(md) => module.as_md_constant(md),
        _ => None,
    };
    constant.operands().iter().copied().chain(indirect)
}

/// The constants that a global keeps alive, apart from those in its body.
pub fn references_of<'m>(
    module: &'m Module,
    global: &'m Global,
) -> impl Iterator<Item = Value> + 'm {
    let keeps_alive = |kind| kind == MdKind::IMPLICIT_REF || kind == MdKind::ASSOCIATED;
    let lists = global
        .metadata
        .iter()
        .filter(move |&&(kind, _)| keeps_alive(kind));
    let entries = lists.flat_map(|&(_, list)| module.tuple_operands(list));
    global
        .operands()
        .chain(entries.filter_map(|&entry| module.as_md_constant(entry)))
}

/// The globals that a constant or another global names, whether or not that is used.
pub fn named_by_constants(module: &Module) -> impl Iterator<Item = GlobalId> {
    let constants = module
        .all_constants()
        .filter_map(|value| module.as_constant(value));
    let in_constants = constants.flat_map(|constant| parts_of(module, constant));
    let in_globals = module
        .globals()
        .iter()
        .flat_map(|&id| references_of(module, module.global(id)));
    in_constants.chain(in_globals).filter_map(Value::as_global)
}

/// The comdat that a global is in. An alias is in that of its target.
pub fn comdat_of(module: &Module, id: GlobalId) -> Option<Comdat> {
    let aliased = |&id: &GlobalId| match module.global(id).kind {
        GlobalKind::Alias(target) => planish_fold::constant_base(module, target).0.as_global(),
        _ => None,
    };
    std::iter::successors(Some(id), aliased)
        .take(MAX_ALIASES)
        .find_map(|id| module.global(id).comdat)
}
