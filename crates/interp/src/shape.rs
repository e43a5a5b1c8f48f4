//! Where each lane of a type lies in memory, and the conversion between lanes and bytes.

use std::rc::Rc;

use planish_ir::{HashMap, Module, Type, low_bits};

use crate::lane::{LANE_BITS, Lane, Lanes, lane_widths};
use crate::memory::{Cell, ObjectId};
use crate::stop::{Flow, unsupported};

/// The most lanes in one value.
const MOST_LANES: u64 = 1 << 17;

/// One lane's place. A scalar or a vector is stored as a single integer, its container.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    /// The scalar type that the lane belongs to.
    pub(crate) ty: Type,
    pub(crate) width: u32,
    /// Whether the lane holds higher bits of the same integer as the one before.
    continues: bool,
    container_start: u64,
    container_bytes: u64,
    /// The lane's lowest bit in the container.
    shift: u64,
}

pub(crate) struct Shape {
    pub(crate) parts: Vec<Part>,
    /// The store size.
    pub(crate) bytes: u64,
    big_endian: bool,
}

impl Part {
    /// For each byte that holds some of the lane: its index, the first bit there, the first bit in
    /// the lane, and a mask for as many bits as there are.
    fn pieces(self, big_endian: bool) -> impl Iterator<Item = (usize, u32, u32, u8)> {
        let mut done = 0;
        std::iter::from_fn(move || {
            let position = self.shift + u64::from(done);
            let (byte, bit) = (position / 8, (position % 8) as u32);
            let count = Some((8 - bit).min(self.width - done)).filter(|&count| count > 0)?;
            let index = self.container_start
                + if big_endian {
                    self.container_bytes - 1 - byte
                } else {
                    byte
                };
            done += count;
            Some((index as usize, bit, done - count, low_bits(count) as u8))
        })
    }
}

impl Shape {
    /// Overwrites `cells` with a value. Padding becomes undefined.
    pub(crate) fn encode(&self, lanes: &[Lane], cells: &mut [Cell]) {
        cells.fill(Cell::UNDEF);
        for (part, lane) in self.parts.iter().zip(lanes) {
            let mut first = usize::MAX;
            for (index, bit, from, mask) in part.pieces(self.big_endian) {
                let cell = &mut cells[index];
                cell.bits |= ((lane.bits >> from) as u8 & mask) << bit;
                cell.undef &= !((!(lane.undef >> from) as u8 & mask) << bit);
                cell.poison |= if lane.poison { mask << bit } else { 0 };
                cell.object = lane.object;
                first = first.min(index);
            }
            if part.ty.is_pointer() {
                cells[first].pointer_bytes = part.width.div_ceil(8) as u8;
            }
        }
    }

    /// The value in `cells`. Numbers get no provenance.
    pub(crate) fn decode(&self, cells: &[Cell]) -> Lanes {
        let read = |part: &Part| {
            let (mut lane, mut object) = (Lane::ZERO, None);
            for (index, bit, to, mask) in part.pieces(self.big_endian) {
                let cell = cells[index];
                lane.bits |= u128::from(cell.bits >> bit & mask) << to;
                lane.undef |= u128::from(cell.undef >> bit & mask) << to;
                lane.poison |= cell.poison >> bit & mask != 0;
                object = Some(if object.is_none_or(|known| known == cell.object) {
                    cell.object
                } else {
                    ObjectId::ANY
                });
            }
            match object {
                _ if lane.poison => Lane::POISON,
                Some(object) if part.ty.is_pointer() => Lane {
                    object: object.or_any(),
                    ..lane
                },
                _ => lane,
            }
        };
        let mut lanes: Lanes = self.parts.iter().map(read).collect();
        let mut rest = &mut lanes[..];
        for scalar in self.parts.chunk_by(|_, next| next.continues) {
            let group = rest.split_off_mut(..scalar.len()).unwrap_or_default();
            if group.iter().any(|lane| lane.poison) {
                group.fill(Lane::POISON);
            }
        }
        lanes
    }

    /// The bytes that hold some of a part.
    pub(crate) fn bytes_of(&self, part: &Part) -> std::ops::Range<usize> {
        let indices = || part.pieces(self.big_endian).map(|piece| piece.0);
        indices().min().unwrap_or(0)..indices().max().map_or(0, |last| last + 1)
    }

    pub(crate) fn filled(&self, lane: Lane) -> Lanes {
        Lanes::from_elem(lane, self.parts.len())
    }

    pub(crate) fn undef(&self) -> Lanes {
        self.parts
            .iter()
            .map(|part| Lane::undef(part.width))
            .collect()
    }
}

/// The shapes and sizes of a module's types at one `vscale`.
pub(crate) struct Shapes<'p> {
    module: &'p Module,
    pub(crate) vscale: u32,
    known: HashMap<Type, Rc<Shape>>,
}

impl<'p> Shapes<'p> {
    pub(crate) fn new(module: &'p Module, vscale: u32) -> Shapes<'p> {
        Shapes {
            module,
            vscale,
            known: HashMap::default(),
        }
    }

    fn scale(&self, ty: Type) -> u64 {
        if self.module.is_scalable(ty) {
            self.vscale.into()
        } else {
            1
        }
    }

    pub(crate) fn alloc_size(&self, ty: Type) -> u64 {
        self.module.alloc_size(ty).saturating_mul(self.scale(ty))
    }

    pub(crate) fn member_offset(&self, ty: Type, index: u64) -> u64 {
        self.module
            .member_offset(ty, index)
            .wrapping_mul(if ty.is_vector() { 1 } else { self.scale(ty) })
    }

    /// The number of elements of a vector; one for any other type.
    pub(crate) fn elements(&self, ty: Type) -> usize {
        self.module
            .as_vector(ty)
            .map_or(1, |vector| vector.lanes as usize * self.scale(ty) as usize)
    }

    pub(crate) fn get(&mut self, ty: Type) -> Flow<Rc<Shape>> {
        if let Some(shape) = self.known.get(&ty) {
            return Ok(shape.clone());
        }
        let bytes = self
            .module
            .bit_size(ty)
            .saturating_mul(self.scale(ty))
            .div_ceil(8);
        let parts = if ty.is_aggregate() {
            self.aggregate_parts(ty)?
        } else {
            self.container_parts(ty, bytes)?
        };
        let shape = Rc::new(Shape {
            parts,
            bytes,
            big_endian: self.module.layout().big_endian,
        });
        self.known.insert(ty, shape.clone());
        Ok(shape)
    }

    fn aggregate_parts(&mut self, ty: Type) -> Flow<Vec<Part>> {
        let (mut parts, count) = (Vec::new(), self.module.member_count(ty).unwrap_or(0));
        for index in 0..count {
            let member = self.get(self.module.member_type(ty, index).unwrap_or(Type::VOID))?;
            if count.max((parts.len() + member.parts.len()) as u64) > MOST_LANES {
                return too_large();
            }
            let offset = self.member_offset(ty, index);
            parts.extend(member.parts.iter().map(|&part| Part {
                container_start: part.container_start + offset,
                ..part
            }));
        }
        Ok(parts)
    }

    fn container_parts(&self, ty: Type, container_bytes: u64) -> Flow<Vec<Part>> {
        let element = self.module.scalar_type(ty);
        let (count, bits) = (self.elements(ty) as u64, self.module.bit_size(element));
        if count.saturating_mul(bits.div_ceil(LANE_BITS.into())) > MOST_LANES {
            return too_large();
        }
        if element.is_pointer() && bits > LANE_BITS.into() {
            return unsupported("pointers of more than 128 bits");
        }
        // A target type is some bits that are only moved about.
        let ty = if element.is_scalar() {
            element
        } else {
            Type::int(bits as u32)
        };
        let lanes_of = |index: u64| {
            let start = bits
                * if self.module.layout().big_endian {
                    count - 1 - index
                } else {
                    index
                };
            lane_widths(bits as u32)
                .enumerate()
                .map(move |(number, width)| Part {
                    ty,
                    width,
                    continues: number > 0,
                    container_start: 0,
                    container_bytes,
                    shift: start + number as u64 * u64::from(LANE_BITS),
                })
        };
        Ok((0..count).flat_map(lanes_of).collect())
    }

    /// The lanes of the member that `path` leads to.
    pub(crate) fn member_lanes(
        &mut self,
        mut ty: Type,
        path: &[u64],
    ) -> Flow<std::ops::Range<usize>> {
        let (module, mut start) = (self.module, 0);
        for &index in path {
            let member = module.member_type(ty, index).unwrap_or(Type::VOID);
            match module.as_struct(ty) {
                Some(body) => {
                    for &field in &body.fields[..index as usize] {
                        start += self.get(field)?.parts.len();
                    }
                }
                None => start += index as usize * self.get(member)?.parts.len(),
            }
            ty = member;
        }
        Ok(start..start + self.get(ty)?.parts.len())
    }
}

fn too_large<T>() -> Flow<T> {
    unsupported(format!("values of more than {MOST_LANES} elements"))
}
