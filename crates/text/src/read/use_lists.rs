//! `uselistorder`. It is checked and dropped: the order of uses means nothing.

use planish_ir::{Constant, GlobalId, HashMap, Origin, Program, Type, Value};

use super::cursor::{Id, Parsed};
use super::parser::{Parser, fail};

impl Parser<'_, '_> {
    /// What follows `uselistorder`.
    pub(super) fn use_list_order(&mut self) -> Parsed<()> {
        let (origin, global) = (self.origin(), self.typed_value()?.1.as_global());
        let count = self.permutation()?;
        self.outline
            .use_counts
            .extend(global.map(|id| (id, count, origin)));
        Ok(())
    }

    /// What follows `uselistorder_bb`.
    pub(super) fn block_use_list_order(&mut self) -> Parsed<()> {
        self.block_address(Type::pointer(self.module.layout().program_space))?;
        match self.outline.used_blocks.last() {
            Some(used) if matches!(used.label, Id::Number(_)) => fail(
                used.origin,
                "'uselistorder_bb' needs a block that has a name",
            ),
            _ => self.permutation().map(drop),
        }
    }

    /// Gives its length.
    fn permutation(&mut self) -> Parsed<usize> {
        self.expect(b',')?;
        let (origin, mut indices) = (self.origin(), Vec::new());
        self.expect(b'{')?;
        self.list(b'}', |this| this.u32().map(|index| indices.push(index)))?;
        let changes_order = !indices.is_sorted();
        indices.sort_unstable();
        if changes_order && indices.iter().copied().eq(0..indices.len() as u32) {
            Ok(indices.len())
        } else {
            fail(origin, "expected a permutation that changes the order")
        }
    }
}

/// LLVM counts the uses in constants as it happens to have folded them, so globals with such uses
/// pass.
pub(super) fn check_counts<'a>(
    program: &Program,
    listed: impl Iterator<Item = &'a (GlobalId, usize, Origin)> + Clone,
) -> Parsed<()> {
    let mut counts: HashMap<Value, usize> =
        listed.clone().map(|entry| (entry.0.into(), 0)).collect();
    if counts.is_empty() {
        return Ok(());
    }
    let module = &program.module;
    for constant in module
        .all_constants()
        .filter_map(|value| module.as_constant(value))
    {
        constant
            .operands()
            .iter()
            .for_each(|operand| _ = counts.remove(operand));
        if let &Constant::BlockAddress { function, .. } = constant {
            counts.remove(&function.into());
        }
    }
    let in_bodies = program
        .functions()
        .flat_map(|f| f.body.all_operands())
        .copied();
    for operand in module
        .globals()
        .iter()
        .flat_map(|&id| module.global(id).operands())
        .chain(in_bodies)
    {
        counts.entry(operand).and_modify(|count| *count += 1);
    }
    match { listed }
        .find(|&&(id, length, _)| counts.get(&id.into()).is_some_and(|&count| count != length))
    {
        Some(&(id, length, origin)) => fail(
            origin,
            format!(
                "the list has {length} uses, but the global has {}",
                counts[&id.into()]
            ),
        ),
        None => Ok(()),
    }
}
