//! `!tbaa` and `!tbaa.struct`.
//!
//! As in C, a store gives its bytes the type of its tag, and a load must have a type that may alias that
//! one. Bytes that were last written without a tag can be read as any type.

use std::ops::Range;

use planish_ir::{HashMap, Md, MdKind, Module};

use super::Access;
use crate::machine::Machine;
use crate::stop::{Flow, undefined};

/// Real hierarchies are a few types deep, and a cyclic one must not hang.
const DEEPEST_TYPE: usize = 64;

/// Whether two tags may alias, for the pairs that have met; `None` if that is in doubt.
#[derive(Default)]
pub(super) struct TypeRelation(HashMap<(Md, Md), Option<bool>>);

/// Whether the tag is in the format without sizes, and says that its memory never changes.
pub(super) fn is_constant_tag(module: &Module, tag: Md) -> bool {
    let flag = module
        .tuple_operands(tag)
        .get(3)
        .and_then(|&flag| module.as_md_u64(flag));
    flag.is_some_and(|flag| flag != 0) && path_to_root(module, tag).is_some()
}

/// The types around an access, each with the offset in it, from the base type to the root. `None` for
/// the format with sizes.
fn path_to_root(module: &Module, tag: Md) -> Option<Vec<(Md, u64)>> {
    let &[base, _, offset, ..] = module.tuple_operands(tag) else {
        return None;
    };
    let mut path = vec![(base, module.as_md_u64(offset)?)];
    while path.len() < DEEPEST_TYPE {
        let (ty, offset) = path[path.len() - 1];
        match *module.tuple_operands(ty) {
            [] | [_] => return Some(path),
            [name, ..] if name.as_string().is_none() => return None,
            [_, parent] => path.push((parent, offset)),
            [_, ref fields @ ..] => {
                let field_at = |field: &[Md]| {
                    Some((field[0], offset.checked_sub(module.as_md_u64(field[1])?)?))
                };
                path.push(fields.chunks_exact(2).rev().find_map(field_at)?);
            }
        }
    }
    None
}

fn may_alias(module: &Module, first: Md, second: Md) -> Option<bool> {
    let (first, second) = (path_to_root(module, first)?, path_to_root(module, second)?);
    let root = |path: &[(Md, u64)]| path[path.len() - 1].0;
    Some(root(&first) != root(&second) || first.contains(&second[0]) || second.contains(&first[0]))
}

impl Machine<'_> {
    pub(super) fn hold_to_types(&mut self, access: &Access) -> Flow<()> {
        let tag = self.current_attachment(MdKind::TBAA);
        self.access_as(access, access.span.clone(), tag)?;
        let Some(fields) = self.current_attachment(MdKind::TBAA_STRUCT) else {
            return Ok(());
        };
        for field in self.module.tuple_operands(fields).chunks_exact(3) {
            let [offset, size] =
                [field[0], field[1]].map(|number| self.module.as_md_u64(number).unwrap_or(0));
            let start = access
                .span
                .start
                .saturating_add(offset as usize)
                .min(access.span.end);
            let end = start.saturating_add(size as usize).min(access.span.end);
            self.access_as(access, start..end, Some(field[2]))?;
        }
        Ok(())
    }

    fn access_as(&mut self, access: &Access, span: Range<usize>, tag: Option<Md>) -> Flow<()> {
        let is_strict = self.is_strict();
        let object = &mut self.memory[access.object];
        if access.writes {
            if tag.is_some() && object.types.is_empty() {
                object.types.resize(object.size as usize, Md::default());
            }
            if let Some(types) = object.types.get_mut(span) {
                types.fill(tag.unwrap_or_default());
            }
            return Ok(());
        }
        let (Some(tag), Some(types)) = (tag, object.types.get(span)) else {
            return Ok(());
        };
        for &held in types.iter().filter(|&&held| held != tag && !held.is_null()) {
            let known = self.monitor.types.0.entry((held, tag));
            let aliases = *known.or_insert_with(|| may_alias(self.module, held, tag));
            if !aliases.unwrap_or(!is_strict) {
                return undefined(
                    "memory is read with a type tag that does not fit the one it was written with",
                );
            }
        }
        Ok(())
    }
}
