//! Registers for constants. No instruction defines one: the allocator makes it where it is needed,
//! or before the loop that needs it.

use planish_ir::{Code, Value};

use super::Selector;
use super::emitting::ZeroBits;
use super::values::Parts;
use crate::machine::{Address, Anchor, Inst, Kind, PoolConstant, Reg, Traits, ValueData};
use crate::x86::features::Features;
use crate::x86::shapes::{Shape, VectorShape};
use crate::x86::table::Mnemonic;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Content {
    Number(i64),
    AddressOf(Address),
    /// What never changes at an address.
    LoadFrom(Anchor),
    Bytes(PoolConstant),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    content: Content,
    /// The header of the loop that it is for.
    scope: u32,
}

impl Selector<'_> {
    #[inline]
    fn constant(&mut self, content: Content) -> Reg {
        let own_loop = self.function.blocks[self.block].innermost_loop;
        // An address in the frame is not worth a register for a whole loop.
        let is_in_frame = matches!(content, Content::AddressOf(it) if it.anchor.is_on_stack());
        let scope = if own_loop.is_empty() || is_in_frame {
            ValueData::NO_BLOCK
        } else {
            own_loop.start() as u32
        };
        let key = Key { content, scope };
        if let Some(&known) = self.memory.constants.get(&key) {
            return known;
        }
        let (recipe, kind) = self.recipe(content);
        let register = self.new_value(kind);
        let data = &mut self.function.values[register.index()];
        data.block = scope;
        data.recipe = Some(self.function.recipes.len() as u32);
        self.function.recipes.push(recipe);
        if let Content::Number(number) = content {
            self.memory.zero_bits[register.index()] = ZeroBits::above(64 - number.leading_zeros());
        }
        self.memory.constants.insert(key, register);
        register
    }

    fn recipe(&mut self, content: Content) -> (Inst, Kind) {
        let general = match content {
            Content::Number(number) => Mnemonic::MovImm.sized(8).long_immediate(number),
            Content::AddressOf(address) => Mnemonic::Lea.sized(8).memory(address),
            Content::LoadFrom(anchor) => Mnemonic::Mov.sized(8).memory(Address::at(anchor)),
            Content::Bytes(constant) => {
                return (self.vector_recipe(constant), Kind::vector(constant.size));
            }
        };
        (general, Kind::General)
    }

    fn vector_recipe(&mut self, constant: PoolConstant) -> Inst {
        let size = constant.size;
        let is_all = |byte: u8| constant.bytes[..size.into()].iter().all(|&it| it == byte);
        if is_all(0) {
            return Mnemonic::Zero.sized(16);
        }
        if is_all(0xff) && (size <= 16 || self.has(Features::AVX2)) {
            return Mnemonic::Ones.sized(size.max(16));
        }
        let anchor = Anchor::Constant(self.function.pool.len() as u32);
        self.function.pool.push(constant);
        let mut load = self.vector_load(size).memory(Address::at(anchor));
        load.traits |= Traits::PLAIN_LOAD;
        load.immediate = size.ilog2() as i32;
        load
    }

    #[inline]
    pub(super) fn number_in_register(&mut self, number: i64) -> Reg {
        self.constant(Content::Number(number))
    }

    /// For an address that has no registers.
    pub(super) fn constant_address_in_register(&mut self, address: Address) -> Reg {
        self.constant(Content::AddressOf(address))
    }

    pub(super) fn table_entry(&mut self, anchor: Anchor) -> Reg {
        self.constant(Content::LoadFrom(anchor))
    }

    /// A vector register that starts with these bytes, which are 4, 8, 16 or 32.
    pub(super) fn bytes_in_register(&mut self, bytes: &[u8]) -> Reg {
        let mut constant = PoolConstant {
            bytes: [0; 32],
            size: bytes.len() as u8,
        };
        constant.bytes[..bytes.len()].copy_from_slice(bytes);
        self.constant(Content::Bytes(constant))
    }

    /// A vector register of at least 16 bytes, with these bytes over and over.
    pub(super) fn repeated_bytes(&mut self, size: u8, pattern: &[u8]) -> Reg {
        let bytes: [u8; 32] = std::array::from_fn(|index| pattern[index % pattern.len()]);
        self.bytes_in_register(&bytes[..usize::from(size).max(16)])
    }

    pub(super) fn zero_vector(&mut self) -> Reg {
        self.repeated_bytes(16, &[0])
    }

    pub(super) fn is_zero_vector(&self, register: Reg) -> bool {
        self.function.recipe(register).map(Mnemonic::of) == Some(Mnemonic::Zero)
    }

    /// The number that a general register is known to hold.
    #[inline]
    pub(super) fn known_number(&self, register: Reg) -> Option<i64> {
        let recipe = self.function.recipe(register)?;
        (Mnemonic::of(recipe) == Mnemonic::MovImm).then(|| recipe.long_immediate_value())
    }

    /// What is undefined is zero.
    pub(super) fn constant_parts(&mut self, value: Value) -> Parts {
        let module = self.module;
        let ty = self.f.ty(value);
        let mut parts = Parts::new();
        match self.shape(ty) {
            Shape::Int(_) => parts.push(match module.as_u64(value) {
                Some(number) => self.number_in_register(number as i64),
                None => {
                    let address = self.constant_address(value);
                    self.address_in_register(address)
                }
            }),
            shape @ Shape::WideInt(_) => {
                let number = module.as_big_uint(value).unwrap_or_default();
                let words = number.iter_u64_digits().chain(std::iter::repeat(0));
                for word in words.take(shape.part_count()) {
                    parts.push(self.number_in_register(word as i64));
                }
            }
            Shape::X87 => {
                let bits = module.as_float(value).unwrap_or(0);
                parts.extend([bits, bits >> 64].map(|word| self.number_in_register(word as i64)));
            }
            Shape::Float(size) => {
                let bytes = module.as_float(value).unwrap_or(0).to_le_bytes();
                parts.push(self.bytes_in_register(&bytes[..usize::from(size).max(4)]));
            }
            Shape::Vector(shape) => return self.vector_constant(value, shape),
            Shape::Members => {
                for index in 0..module.member_count(ty).unwrap_or(0) {
                    let member = module.member(value, index).expect("a member of a constant");
                    parts.extend(self.constant_parts(member));
                }
            }
            Shape::Nothing => {}
        }
        parts
    }

    pub(super) fn vector_constant(&mut self, value: Value, shape: VectorShape) -> Parts {
        (0..shape.part_count())
            .map(|part| self.part_of_constant(value, shape, part))
            .collect()
    }

    pub(super) fn part_of_constant(
        &mut self,
        value: Value,
        shape: VectorShape,
        part: usize,
    ) -> Reg {
        let module = self.module;
        let mut bytes = [0; 32];
        let own = &mut bytes[..shape.part_bytes().into()];
        let first_lane = part * own.len() / usize::from(shape.lane_bytes);
        for (position, lane) in own.chunks_mut(shape.lane_bytes.into()).enumerate() {
            // Lanes beyond the last repeat the others, so a short splat is like a whole one.
            let index = (first_lane + position) as u64 % u64::from(shape.lanes);
            let member = module.member(value, index).expect("a lane of a constant");
            let bits = match module.as_int(member) {
                Some(int) => int.signed() as u128,
                None => module.as_float(member).unwrap_or(0),
            };
            lane.copy_from_slice(&bits.to_le_bytes()[..lane.len()]);
        }
        self.bytes_in_register(own)
    }
}
