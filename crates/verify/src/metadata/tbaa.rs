//! The tags of type-based alias analysis, in both formats.
//!
//! A tag is a base type, an access type and an offset. Going down from the base through the field
//! at that offset must lead to the access type. Each type is checked once for each thread.

use planish_ir::{HashMap, HashSet, Int, Md, Module, limits};

use crate::Check;

/// The types that have passed.
#[derive(Default)]
pub struct TbaaTypes {
    /// With the width of their offsets, if they have any, by whether the format has sizes.
    bases: HashMap<(Md, bool), Option<u32>>,
    scalars: HashSet<Md>,
}

fn integer(module: &Module, md: Md) -> Option<Int> {
    module.as_int(module.as_md_constant(md)?)
}

fn is_root(module: &Module, ty: Md) -> bool {
    module.tuple_operands(ty).len() < 2
}

/// The operands that describe the fields, and how many each field has.
fn fields(module: &Module, ty: Md, sized: bool) -> (&[Md], usize) {
    let stride = if sized { 3 } else { 2 };
    (
        module
            .tuple_operands(ty)
            .get(if sized { 3 } else { 1 }..)
            .unwrap_or_default(),
        stride,
    )
}

impl TbaaTypes {
    fn is_scalar(&mut self, module: &Module, mut ty: Md) -> bool {
        let mut chain = Vec::new();
        while !self.scalars.contains(&ty) {
            let (name, parent) = match *module.tuple_operands(ty) {
                [name, parent] => (name, parent),
                [name, parent, offset] if module.as_md_u64(offset) == Some(0) => (name, parent),
                _ => return false,
            };
            if name.as_string().is_none()
                || parent.node_index().is_none()
                || chain.len() == limits::NESTING as usize
            {
                return false;
            }
            chain.push(std::mem::replace(&mut ty, parent));
            if is_root(module, ty) {
                break;
            }
        }
        self.scalars.extend(chain);
        true
    }

    fn base(&mut self, module: &Module, ty: Md, sized: bool) -> Check<Option<u32>> {
        if let Some(&width) = self.bases.get(&(ty, sized)) {
            return Ok(width);
        }
        let (operands, (fields, stride)) = (module.tuple_operands(ty), fields(module, ty, sized));
        let mut previous: Option<Int> = None;
        if operands.len() == 2 {
            ensure!(
                self.is_scalar(module, ty),
                "a scalar TBAA type holds a name and its parent"
            );
        } else {
            let has_head = if sized {
                integer(module, operands[1]).is_some()
            } else {
                operands[0].as_string().is_some()
            };
            ensure!(
                has_head && fields.len() % stride == 0,
                "a TBAA struct holds a name, and then a type and an offset for each field"
            );
            for field in fields.chunks(stride) {
                let offset = integer(module, field[1]).filter(|_| field[0].node_index().is_some());
                let follows = |next: Int| {
                    previous.is_none_or(|last| {
                        last.width() == next.width() && last.unsigned() <= next.unsigned()
                    })
                };
                ensure!(
                    offset.is_some_and(follows),
                    "the fields of a TBAA struct have types, and rising offsets of one width"
                );
                previous = offset;
            }
        }
        Ok(*self
            .bases
            .entry((ty, sized))
            .or_insert(previous.map(Int::width)))
    }

    pub fn check_tag(&mut self, module: &Module, tag: Md) -> Check {
        let &[mut base, access, offset, ref rest @ ..] = module.tuple_operands(tag) else {
            refuse!("a TBAA tag holds a base type, an access type and an offset")
        };
        ensure!(
            base.node_index().is_some() && access.node_index().is_some(),
            "the types in a TBAA tag are nodes"
        );
        let sized = matches!(*module.tuple_operands(access), [parent, _, _, ..] if parent.node_index().is_some());
        let is_flag = |md| matches!(module.as_md_u64(md), Some(0 | 1));
        let ends_well = match (sized, rest) {
            (false, []) => true,
            (false, &[constant]) => is_flag(constant),
            (true, &[size]) => integer(module, size).is_some(),
            (true, &[size, constant]) => integer(module, size).is_some() && is_flag(constant),
            _ => false,
        };
        ensure!(
            ends_well,
            "a TBAA tag ends with the size, in the format that has sizes, and perhaps 0 or 1"
        );
        ensure!(
            sized || self.is_scalar(module, access),
            "the access type of a TBAA tag must be a scalar"
        );
        let Some(mut offset) = integer(module, offset) else {
            refuse!("the offset in a TBAA tag is an integer")
        };
        let mut met_access = false;
        for _ in 0..limits::NESTING {
            if is_root(module, base) || met_access && sized {
                ensure!(
                    met_access,
                    "the base type of a TBAA tag does not lead to its access type"
                );
                return Ok(());
            }
            let width = self.base(module, base, sized)?;
            met_access |= base == access;
            ensure!(
                offset.is_zero() || base != access && !self.is_scalar(module, base),
                "a TBAA tag points into the middle of a scalar"
            );
            ensure!(
                width.is_none_or(|width| width == offset.width()),
                "the offsets of a TBAA tag and of its type differ in width"
            );
            (base, offset) = field_at(module, base, offset, sized)?;
        }
        refuse!(
            "TBAA types cannot contain themselves, or nest more than {} deep",
            limits::NESTING
        )
    }
}

/// The field of a valid type that holds `offset`, and the offset in it. A scalar's only field is
/// its parent.
fn field_at(module: &Module, ty: Md, offset: Int, sized: bool) -> Check<(Md, Int)> {
    let (operands, (fields, stride)) = (module.tuple_operands(ty), fields(module, ty, sized));
    if fields.len() < stride {
        return Ok((operands[usize::from(operands.len() == 2)], offset));
    }
    let start = |index: usize| integer(module, fields[index * stride + 1]).map_or(0, Int::unsigned);
    let (mut low, mut high) = (0, fields.len() / stride);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if start(middle) <= offset.unsigned() {
            (middle + 1, high)
        } else {
            (low, middle)
        };
    }
    ensure!(
        low > 0,
        "a TBAA tag points before the first field of its type"
    );
    Ok((
        fields[(low - 1) * stride],
        offset.with(offset.unsigned() - start(low - 1)),
    ))
}
