//! Objects, their addresses and their bytes.
//!
//! No address is given out twice, so a pointer to an object that is gone fails every bounds check,
//! even after its id has been reused. The bytes of an object are made when it is first accessed.

use std::collections::BTreeMap;
use std::ops::Range;

use planish_ir::{Align, GlobalId, Md};

use crate::lane::Lane;
use crate::stop::{Flow, Stop, stop, undefined};

/// The provenance of a pointer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub(crate) struct ObjectId(u32);

impl ObjectId {
    /// That of null and of numbers.
    pub(crate) const NONE: ObjectId = ObjectId(0);
    /// That of a pointer made from a number: it may access any object whose address was exposed.
    pub(crate) const ANY: ObjectId = ObjectId(1);
    /// That of the addresses of blocks, in a check.
    pub(crate) const BLOCKS: ObjectId = ObjectId(2);

    #[inline]
    pub(crate) fn is_known(self) -> bool {
        self > ObjectId::ANY
    }

    #[inline]
    pub(crate) fn or_any(self) -> ObjectId {
        self.max(ObjectId::ANY)
    }

    pub(crate) fn number(self) -> u64 {
        self.0.into()
    }
}

/// One byte of memory. `undef` and `poison` have a bit for each of its bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Cell {
    pub(crate) bits: u8,
    pub(crate) undef: u8,
    pub(crate) poison: u8,
    /// The size of the pointer that was stored from here on, if one was.
    pub(crate) pointer_bytes: u8,
    pub(crate) object: ObjectId,
}

impl Cell {
    pub(crate) const UNDEF: Cell = Cell {
        undef: 0xff,
        ..Cell::new(0)
    };
    pub(crate) const POISON: Cell = Cell {
        poison: 0xff,
        ..Cell::new(0)
    };

    #[inline]
    pub(crate) const fn new(bits: u8) -> Cell {
        Cell {
            bits,
            undef: 0,
            poison: 0,
            pointer_bytes: 0,
            object: ObjectId::NONE,
        }
    }

    /// The lowest byte of a lane.
    #[inline]
    pub(crate) fn of(lane: Lane) -> Cell {
        let poison = if lane.poison { 0xff } else { 0 };
        Cell {
            bits: lane.bits as u8,
            undef: lane.undef as u8,
            poison,
            pointer_bytes: 0,
            object: lane.object,
        }
    }

    #[inline]
    pub(crate) fn is_defined(self) -> bool {
        self.undef | self.poison == 0
    }
}

/// The type tags that a byte was written with. Null stands for none.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ByteType {
    pub(crate) tag: Md,
    /// The last other tag, and the bits that the byte had when it lost that.
    pub(crate) earlier_tag: Md,
    pub(crate) earlier_bits: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Kind {
    /// A variable, if this module has it.
    Variable(Option<GlobalId>),
    Function(Option<GlobalId>),
    /// Memory that the checker hands in, and that unknown functions can reach.
    Input,
    /// Memory that the checker hands in through one argument alone.
    Private,
    Stack,
    Heap,
    /// What the addresses of blocks point to, in a check.
    Blocks,
}

impl Kind {
    /// Whether two runs of the same program may give the object different addresses.
    pub(crate) fn is_local(self) -> bool {
        matches!(self, Kind::Stack | Kind::Heap)
    }

    /// Whether a program may not count on the address.
    pub(crate) fn has_open_address(self) -> bool {
        self.is_local() || self == Kind::Blocks
    }

    /// Whether unknown functions can reach the object without being given its address.
    pub(crate) fn is_shared(self) -> bool {
        matches!(self, Kind::Variable(_) | Kind::Input)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Life {
    Alive,
    /// A stack slot outside its lifetime markers.
    Dormant,
    Freed,
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub(crate) address: u64,
    pub(crate) size: u64,
    pub(crate) align: Align,
    pub(crate) kind: Kind,
    pub(crate) life: Life,
    pub(crate) writable: bool,
    /// Whether it was written since its bytes were made.
    pub(crate) dirty: bool,
    /// Whether a check has seen a volatile access of it.
    pub(crate) is_volatile: bool,
    exposed: bool,
    /// Empty until the first access.
    pub(crate) cells: Vec<Cell>,
    /// In a check, the type of each byte. Empty until a write has a tag.
    pub(crate) types: Vec<ByteType>,
}

impl Object {
    fn new(kind: Kind, address: u64, size: u64, align: Align) -> Object {
        Object {
            address,
            size,
            align,
            kind,
            life: Life::Alive,
            writable: true,
            dirty: false,
            is_volatile: false,
            exposed: false,
            cells: Vec::new(),
            types: Vec::new(),
        }
    }

    /// Whether the address is inside the object or just past it.
    #[inline]
    pub(crate) fn bounds(&self, address: u128) -> bool {
        address.wrapping_sub(self.address.into()) <= self.size.into()
    }

    /// The bytes at an address, if they are all inside.
    #[inline]
    pub(crate) fn span(&self, address: u128, size: u64) -> Option<Range<usize>> {
        let start = u64::try_from(address).ok()?.checked_sub(self.address)?;
        let end = start.checked_add(size).filter(|&end| end <= self.size)?;
        Some(start as usize..end as usize)
    }
}

/// The addresses for an index width of under 32 bits, of under 64, and of more.
const REGIONS: [Range<u64>; 3] = [0x100..0x8000, 0x1_0000..0xffff_0000, 1 << 32..1 << 62];

/// What [`Memory::reset`] goes back to.
#[derive(Clone, Default)]
struct Base {
    objects: usize,
    free_addresses: [u64; 3],
    /// Those of the objects that have been freed since.
    freed: Vec<ObjectId>,
}

#[derive(Clone)]
pub(crate) struct Memory {
    objects: Vec<Object>,
    free_addresses: [u64; 3],
    exposed: BTreeMap<u64, ObjectId>,
    /// Ids to use again; `None` if every object keeps its own, and has an address below 2 to the
    /// 32.
    spare_ids: Option<Vec<ObjectId>>,
    /// The objects of the base that have bytes.
    pub(crate) touched: Vec<ObjectId>,
    base: Base,
    bytes_used: u64,
    bytes_allowed: u64,
    /// Whether small objects get addresses of 16 bits, so that they can be cast to any address
    /// space.
    pub(crate) prefers_low_addresses: bool,
}

impl std::ops::Index<ObjectId> for Memory {
    type Output = Object;

    #[inline]
    fn index(&self, id: ObjectId) -> &Object {
        &self.objects[id.0 as usize]
    }
}

impl std::ops::IndexMut<ObjectId> for Memory {
    #[inline]
    fn index_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.objects[id.0 as usize]
    }
}

impl Memory {
    /// A memory for a long run reuses ids. One for short runs keeps every object, for comparing.
    pub(crate) fn new(bytes_allowed: u64, long_run: bool) -> Memory {
        let nothing = |kind| Object {
            writable: false,
            exposed: true,
            ..Object::new(kind, 0, 0, Align::ONE)
        };
        Memory {
            objects: vec![
                nothing(Kind::Function(None)),
                nothing(Kind::Function(None)),
                nothing(Kind::Blocks),
            ],
            free_addresses: REGIONS.map(|region| region.start),
            exposed: BTreeMap::new(),
            spare_ids: long_run.then(Vec::new),
            touched: Vec::new(),
            base: Base::default(),
            bytes_used: 0,
            bytes_allowed,
            prefers_low_addresses: false,
        }
    }

    /// A new object. Its address has the alignment that was asked for and no more.
    pub(crate) fn allocate(
        &mut self,
        kind: Kind,
        size: u64,
        align: Align,
        address_bits: u32,
    ) -> Flow<Lane> {
        let region = usize::from(address_bits >= 32)
            + usize::from(address_bits >= 64 && self.spare_ids.is_some());
        let is_low = self.prefers_low_addresses
            && size.max(align.bytes()) <= 1024
            && self.free_addresses[0] < REGIONS[0].end / 4 * 3;
        let region = if is_low { 0 } else { region };
        let address = align.round_up(self.free_addresses[region]) | align.bytes();
        let end = address.saturating_add(size).saturating_add(8);
        if end > REGIONS[region].end
            || u128::from(end) > planish_ir::low_bits(address_bits.min(128))
        {
            return stop(Stop::OutOfMemory);
        }
        self.free_addresses[region] = end;
        let object = Object::new(kind, address, size, align);
        let id = match self.spare_ids.as_mut().and_then(Vec::pop) {
            Some(id) => {
                let cells = std::mem::take(&mut self[id].cells);
                self[id] = Object { cells, ..object };
                id
            }
            None => {
                self.charge(size_of::<Object>() as u64 / size_of::<Cell>() as u64)?;
                self.objects.push(object);
                ObjectId(self.objects.len() as u32 - 1)
            }
        };
        Ok(Lane::pointer(id, address))
    }

    /// In a memory for short runs, the id of the next object. Older ones have lower ids.
    pub(crate) fn next_id(&self) -> ObjectId {
        ObjectId(self.objects.len() as u32)
    }

    /// Counts bytes against the limit.
    pub(crate) fn charge(&mut self, bytes: u64) -> Flow<()> {
        match self
            .bytes_used
            .checked_add(bytes)
            .filter(|&used| used <= self.bytes_allowed)
        {
            Some(used) => self.bytes_used = used,
            None => return stop(Stop::OutOfMemory),
        }
        Ok(())
    }

    /// Gives an object its bytes, all undefined.
    pub(crate) fn make_cells(&mut self, id: ObjectId) -> Flow<()> {
        let size = self[id].size;
        self.charge(size)?;
        self[id].cells.resize(size as usize, Cell::UNDEF);
        if (id.0 as usize) < self.base.objects {
            self.touched.push(id);
        }
        Ok(())
    }

    /// Takes an object's bytes away, so that the next access makes them anew.
    pub(crate) fn drop_cells(&mut self, id: ObjectId) {
        /// Buffers up to this many cells are kept for the next object.
        const KEPT: usize = 1024;
        self.bytes_used -= self[id].cells.len() as u64;
        let object = &mut self[id];
        object.dirty = false;
        object.cells.clear();
        object.types = Vec::new();
        if object.cells.capacity() > KEPT {
            object.cells = Vec::new();
        }
    }

    pub(crate) fn free(&mut self, id: ObjectId) {
        self.drop_cells(id);
        self[id].life = Life::Freed;
        if (id.0 as usize) < self.base.objects {
            self.touched.retain(|&other| other != id);
            self.base.freed.push(id);
        }
        if self.spare_ids.is_some() && self[id].exposed {
            self.exposed.remove(&self.objects[id.0 as usize].address);
        }
        self.spare_ids.iter_mut().for_each(|spare| spare.push(id));
    }

    /// Lets pointers that are made from numbers access the object.
    pub(crate) fn expose(&mut self, id: ObjectId) {
        if self[id].life != Life::Freed && !std::mem::replace(&mut self[id].exposed, true) {
            self.exposed.insert(self[id].address, id);
        }
    }

    /// The object that a pointer is based on, or none.
    #[inline]
    pub(crate) fn resolve(&self, pointer: &Lane) -> ObjectId {
        if pointer.object == ObjectId::ANY {
            self.exposed_at(pointer.bits)
        } else {
            pointer.object
        }
    }

    fn exposed_at(&self, address: u128) -> ObjectId {
        let before = self
            .exposed
            .range(..=u64::try_from(address).unwrap_or(u64::MAX))
            .next_back();
        before
            .map(|entry| *entry.1)
            .filter(|&id| self[id].bounds(address))
            .unwrap_or(ObjectId::NONE)
    }

    /// The bytes that an access touches, which may not be made yet.
    #[inline]
    pub(crate) fn locate(
        &self,
        pointer: &Lane,
        size: u64,
        align: Align,
        write: bool,
    ) -> Flow<(ObjectId, Range<usize>)> {
        let address = pointer.defined("the address")?;
        let id = self.resolve(pointer);
        let object = &self[id];
        let permitted = if write {
            object.life == Life::Alive && object.writable
        } else {
            object.life != Life::Freed
        };
        match object.span(address, size) {
            Some(span) if permitted && address as u64 & (align.bytes() - 1) == 0 => Ok((id, span)),
            _ => undefined(self.complaint(id, address, size, align, write)),
        }
    }

    #[cold]
    fn complaint(
        &self,
        id: ObjectId,
        address: u128,
        size: u64,
        align: Align,
        write: bool,
    ) -> String {
        let (object, access) = (&self[id], if write { "write" } else { "read" });
        let offset = (address as u64).wrapping_sub(object.address) as i64;
        match () {
            _ if address == 0 => format!("a {access} through a null pointer"),
            _ if !id.is_known() => {
                format!("a {access} at {address:#x}, which belongs to no object")
            }
            _ if object.life == Life::Freed => format!("a {access} of an object that is gone"),
            _ if object.span(address, size).is_none() && offset < 0 && object.kind.is_local() => {
                format!("a {access} before the start of its object, or of an object that is gone")
            }
            _ if object.span(address, size).is_none() => {
                format!(
                    "a {access} of {size} bytes at offset {offset} of an object of {} bytes",
                    object.size
                )
            }
            _ if write && object.life == Life::Dormant => {
                "a write of a stack slot outside its lifetime".into()
            }
            _ if write && !object.writable => "a write of constant memory".into(),
            _ => format!(
                "a {access} at an address that is not aligned to {} bytes",
                align.bytes()
            ),
        }
    }

    /// Makes the objects so far the ones that outlast [`Memory::reset`].
    pub(crate) fn seal(&mut self) {
        self.base = Base {
            objects: self.objects.len(),
            free_addresses: self.free_addresses,
            freed: Vec::new(),
        };
        self.bytes_used = 0;
    }

    /// Drops the bytes of the base objects that `doomed` picks.
    pub(crate) fn forget(&mut self, doomed: impl Fn(ObjectId, &Object) -> bool) {
        let mut touched = std::mem::take(&mut self.touched);
        touched.retain(|&id| {
            let is_doomed = doomed(id, &self[id]);
            if is_doomed {
                self.drop_cells(id);
            }
            !is_doomed
        });
        self.touched = touched;
    }

    /// Goes back to the sealed objects, without their bytes.
    pub(crate) fn reset(&mut self) {
        self.forget(|_, _| true);
        for id in std::mem::take(&mut self.base.freed) {
            self[id].life = Life::Alive;
        }
        for object in self
            .objects
            .drain(self.base.objects..)
            .filter(|object| object.exposed)
        {
            self.exposed.remove(&object.address);
        }
        (self.free_addresses, self.bytes_used) = (self.base.free_addresses, 0);
    }
}
