//! Metadata: the nodes of debug info, named lists, and the shapes that attachments share.

mod debug_nodes;
mod named;
mod nodes;
pub(crate) mod tbaa;

use planish_ir::{Md, Module, Type, Value};

pub(crate) use debug_nodes::fragment_fits;
pub(crate) use named::check_named;
pub(crate) use nodes::Nodes;

use crate::Check;

/// The operand of a node that holds one constant and nothing else.
pub(crate) fn only_constant(module: &Module, md: Md) -> Option<Value> {
    match *module.tuple_operands(md) {
        [operand] => module.as_md_constant(operand),
        _ => None,
    }
}

pub(crate) fn is_integer(module: &Module, md: Md) -> bool {
    module
        .as_md_constant(md)
        .is_some_and(|value| module.as_int(value).is_some() || module.as_big_int(value).is_some())
}

/// Pairs of bounds of type `ty`. They rise as signed numbers, and only the last may wrap around.
pub(crate) fn ranges(module: &Module, md: Md, ty: Type, may_be_full: bool) -> Check {
    let number = |&md: &Md| {
        module.as_big_int(
            module
                .as_md_constant(md)
                .filter(|&value| module.constant_type(value) == ty)?,
        )
    };
    let Some(bounds) = module
        .tuple_operands(md)
        .iter()
        .map(number)
        .collect::<Option<Vec<_>>>()
    else {
        refuse!("the bounds of a range are integers of the type that it describes")
    };
    ensure!(
        !bounds.is_empty() && bounds.len() % 2 == 0,
        "ranges are one or more pairs of bounds"
    );
    let (last, rising) = (&bounds[bounds.len() - 1], &bounds[..bounds.len() - 1]);
    let is_full = bounds.len() == 2 && bounds.iter().all(|bound| *bound == (-1).into());
    let ends_well = rising.last().is_some_and(|start| start < last)
        || *last < bounds[0]
        || is_full && may_be_full;
    ensure!(
        rising.is_sorted_by(|lower, upper| lower < upper) && ends_well,
        "ranges must be in order, apart, and neither empty nor full"
    );
    Ok(())
}

/// The list of `!alias.scope` or `!noalias`.
pub(crate) fn scope_list(module: &Module, list: Md) -> Check {
    let has_identity = |node: Md, first: Md| first == node || first.as_string().is_some();
    let is_named =
        |rest: &[Md]| rest.len() <= 1 && rest.iter().all(|name| name.as_string().is_some());
    for &scope in module.tuple_operands(list) {
        let domain = match *module.tuple_operands(scope) {
            [first, domain, ref rest @ ..] if has_identity(scope, first) && is_named(rest) => {
                domain
            }
            _ => refuse!("an alias scope holds itself or a string, a domain, and perhaps a name"),
        };
        let fits = matches!(*module.tuple_operands(domain), [first, ref rest @ ..] if has_identity(domain, first) && is_named(rest));
        ensure!(
            fits,
            "the domain of an alias scope holds itself or a string, and perhaps a name"
        );
    }
    Ok(())
}
