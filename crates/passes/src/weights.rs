//! Branch weights: how often a branch, a switch or a select goes each way.

use planish_ir::{Code, Editor, InstId, MdKind, Type};

const NAME: &str = "branch_weights";

/// The branch weights of an instruction; empty if it has none.
pub(crate) fn weights(f: &Editor, inst: InstId) -> Vec<u32> {
    let operands = f
        .attachment(inst, MdKind::PROF)
        .map_or(&[][..], |node| f.module.tuple_operands(node));
    let operands = operands
        .split_first()
        .filter(|parts| f.module.as_md_text(*parts.0) == Some(NAME.as_bytes()));
    operands
        .iter()
        .flat_map(|parts| parts.1)
        .filter_map(|&md| Some(f.module.as_md_u64(md)? as u32))
        .collect()
}

/// If any weight is unknown, the instruction gets none.
pub(crate) fn set_weights(
    f: &mut Editor,
    inst: InstId,
    weights: impl Iterator<Item = Option<u32>>,
) {
    attach(f, inst, &[NAME], weights);
}

/// Weights that the source has stated, and no profile has counted.
pub(crate) fn set_expected_weights(
    f: &mut Editor,
    inst: InstId,
    weights: impl Iterator<Item = u32>,
) {
    attach(f, inst, &[NAME, "expected"], weights.map(Some));
}

fn attach(
    f: &mut Editor,
    inst: InstId,
    words: &[&str],
    weights: impl Iterator<Item = Option<u32>>,
) {
    let module = f.module;
    let numbers =
        weights.map(|weight| Some(module.md_constant(module.int(Type::I32, weight?.into()))));
    let operands: Option<Vec<_>> = words
        .iter()
        .map(|word| Some(module.md_string(word)))
        .chain(numbers)
        .collect();
    f.set_attachment(
        inst,
        MdKind::PROF,
        operands.map(|operands| module.tuple(&operands)),
    );
}
