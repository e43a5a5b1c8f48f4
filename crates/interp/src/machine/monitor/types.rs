//! `!tbaa` and `!tbaa.struct`.
//!
//! As in C, a store gives its bytes the type of its tag, and a load must have a type that may alias
//! that one. Bytes that were last written without a tag can be read as any type.
//!
//! Passes delete a store of undef or poison, and one that changes nothing if its tag may alias the
//! old one. After such a store, the first run holds a load to both types.

use std::ops::Range;

use planish_ir::{HashMap, Md, MdKind, Module};

use super::Access;
use crate::machine::Machine;
use crate::memory::{ByteType, ObjectId};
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

/// The types around an access, each with the offset in it, from the base type to the root. `None`
/// for the format with sizes.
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

impl TypeRelation {
    fn may_alias(&mut self, module: &Module, first: Md, second: Md) -> Option<bool> {
        if first == second || first.is_null() || second.is_null() {
            return Some(true);
        }
        *self
            .0
            .entry((first, second))
            .or_insert_with(|| may_alias(module, first, second))
    }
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
        match (access.writes, tag) {
            (true, _) => self.write_as(access.object, span, tag.unwrap_or_default()),
            (false, Some(tag)) => self.read_as(access.object, span, tag)?,
            (false, None) => {}
        }
        Ok(())
    }

    /// Is called while the bytes are still the old ones.
    fn write_as(&mut self, id: ObjectId, span: Range<usize>, tag: Md) {
        let object = &mut self.memory[id];
        if !tag.is_null() && object.types.is_empty() {
            object
                .types
                .resize(object.size as usize, ByteType::default());
        }
        let (Some(types), Some(cells)) =
            (object.types.get_mut(span.clone()), object.cells.get(span))
        else {
            return;
        };
        for (held, cell) in types
            .iter_mut()
            .zip(cells)
            .filter(|(held, _)| held.tag != tag)
        {
            *held = ByteType {
                tag,
                earlier_tag: held.tag,
                earlier_bits: cell.bits,
            };
        }
    }

    fn read_as(&mut self, id: ObjectId, span: Range<usize>, tag: Md) -> Flow<()> {
        let (module, is_strict, object) = (self.module, self.is_strict(), &self.memory[id]);
        let (Some(types), Some(cells)) = (object.types.get(span.clone()), object.cells.get(span))
        else {
            return Ok(());
        };
        let mut aliases = |first, second| {
            self.monitor
                .types
                .may_alias(module, first, second)
                .unwrap_or(!is_strict)
        };
        for (held, cell) in types.iter().zip(cells) {
            let may_keep_earlier_type = is_strict
                && (!cell.is_defined()
                    || cell.bits == held.earlier_bits && aliases(held.earlier_tag, held.tag));
            if !aliases(held.tag, tag) || may_keep_earlier_type && !aliases(held.earlier_tag, tag) {
                return undefined(
                    "memory is read with a type tag that does not fit the one it was written with",
                );
            }
        }
        Ok(())
    }
}
