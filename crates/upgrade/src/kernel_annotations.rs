//! Before LLVM 21, NVIDIA's kernels and their launch bounds were listed in `!nvvm.annotations`.
//!
//! ```text
//! !0 = !{ptr @f, !"kernel", i32 1, !"maxntidx", i32 64}      define ptx_kernel void @f() "nvvm.maxntid"="64"
//! ```

use planish_ir::{Attr, Attrs, CallingConv, Function, HashSet, Md, Module};

const LIST: &str = "nvvm.annotations";

fn set_string(module: &Module, attrs: &mut Attrs, key: &str, value: &str) {
    attrs.set_string(module, module.symbol(key), module.symbol(value));
}

/// Sets one of up to three numbers with commas between them. Missing ones before it are 1.
fn set_dimension(module: &Module, attrs: &mut Attrs, key: &str, dimension: usize, value: u64) {
    let old = String::from_utf8_lossy(attrs.string(module, key).unwrap_or_default());
    let mut sizes: Vec<_> = old
        .split_terminator(',')
        .map(|size| size.trim().to_string())
        .collect();
    sizes.resize(sizes.len().max(dimension + 1), "1".into());
    sizes[dimension] = value.to_string();
    set_string(module, attrs, key, &sizes.join(","));
}

/// Applies one annotation to a function with this many parameters; `None` if it stays an
/// annotation.
fn apply(
    module: &Module,
    function: &mut Function,
    params: usize,
    key: &str,
    value: Md,
) -> Option<()> {
    let attributes = &mut function.attributes;
    if key == "grid_constant" {
        for position in module
            .tuple_operands(value)
            .iter()
            .filter_map(|&position| module.as_md_u64(position))
        {
            let index = (position as usize)
                .checked_sub(1)
                .filter(|&index| index < params)?;
            attributes.params = module.change_param(attributes.params, index, |attrs| {
                set_string(module, attrs, "nvvm.grid_constant", "")
            });
        }
        return Some(());
    }
    let number = module.as_md_u64(value)?;
    let mut change = |change: &dyn Fn(&mut Attrs)| {
        attributes.function = module.change_attrs(attributes.function, change)
    };
    match (key, key.split_at_checked(key.len().checked_sub(1)?)?) {
        ("kernel", _) if number == 0 => {}
        ("kernel", _) => function.convention = CallingConv::PTX_KERNEL,
        // The position, with zero for the result, is above 16 bits of alignment.
        ("align", _) => {
            let bytes = Some(number & 0xffff).filter(|bytes| bytes.is_power_of_two())?;
            let align = |attrs: &mut Attrs| attrs.set(Attr::AlignStack, bytes);
            match (number >> 16) as usize {
                0 => attributes.result = module.change_attrs(attributes.result, align),
                position if position <= params => {
                    attributes.params = module.change_param(attributes.params, position - 1, align)
                }
                _ => return None,
            }
        }
        ("maxclusterrank" | "cluster_max_blocks", _) => {
            change(&|attrs| set_string(module, attrs, "nvvm.maxclusterrank", &number.to_string()))
        }
        ("minctasm" | "maxnreg", _) => {
            change(&|attrs| set_string(module, attrs, &format!("nvvm.{key}"), &number.to_string()))
        }
        (_, (name @ ("maxntid" | "reqntid" | "cluster_dim_"), axis)) => {
            let (name, dimension) = (
                format!("nvvm.{}", name.trim_end_matches('_')),
                "xyz".find(axis)?,
            );
            change(&|attrs| set_dimension(module, attrs, &name, dimension, number));
        }
        _ => return None,
    }
    Some(())
}

/// What is left of a node: its global, and the annotations that are still annotations.
fn upgrade_node(module: &mut Module, node: Md) -> Option<Md> {
    let operands = module.tuple_operands(node).to_vec();
    let id = operands
        .first()
        .and_then(|&global| module.as_md_constant(global)?.as_global());
    let Some((id, mut function)) =
        id.and_then(|id| Some((id, module.global(id).as_function()?.clone())))
    else {
        return Some(node);
    };
    let params = module.signature(module.global(id).value_type).params.len();
    let mut kept = vec![operands[0]];
    for pair in operands[1..].chunks(2) {
        let key = module
            .as_md_text(pair[0])
            .and_then(|key| str::from_utf8(key).ok());
        if key
            .zip(pair.get(1))
            .and_then(|(key, &value)| apply(module, &mut function, params, key, value))
            .is_none()
        {
            kept.extend(pair);
        }
    }
    *module.global_mut(id).as_function_mut()? = function;
    (kept.len() > 1).then(|| module.tuple(&kept))
}

pub(crate) fn upgrade(module: &mut Module) {
    let (mut nodes, mut seen) = (module.named_metadata(LIST).to_vec(), HashSet::default());
    if !nodes.is_empty() {
        nodes.retain(|&node| seen.insert(node));
        let kept = nodes
            .into_iter()
            .filter_map(|node| upgrade_node(module, node))
            .collect();
        *module.named_metadata_mut(LIST) = kept;
    }
}
