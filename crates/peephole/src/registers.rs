//! What the matcher has seen of an instruction's operands, their operands, and so on.

use std::ops::{Index, IndexMut};

use planish_ir::{Constant, Flags, Int, Module, Type, Value, ValueKind};
use planish_rules::predicate;
use planish_rules::table::{REGISTERS, ROOT_OPERANDS, SWAPPED_PREDICATE};

use crate::node::Node;

/// Rules are applied lane by lane to constant vectors up to this long.
const MOST_LANES: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Register {
    /// `None` if the register holds only a number.
    pub(crate) value: Option<Value>,
    /// Those of the instruction whose first operand this is.
    pub(crate) flags: Flags,
    /// Of the number, once there is one.
    width: u8,
    /// How many, if the value is a constant whose lanes differ; else 0.
    pub(crate) lanes: u8,
    bits: [u64; 2],
}

pub(crate) struct Registers([Register; REGISTERS]);

impl Register {
    const EMPTY: Register = Register {
        value: None,
        flags: Flags::NONE,
        width: 0,
        lanes: 0,
        bits: [0; 2],
    };

    #[inline]
    pub(crate) fn of_value(value: Value) -> Register {
        Register {
            value: Some(value),
            ..Register::EMPTY
        }
    }

    #[inline]
    pub(crate) fn of_number(number: Int) -> Register {
        let bits = number.unsigned();
        Register {
            width: number.width() as u8,
            bits: [bits as u64, (bits >> 64) as u64],
            ..Register::EMPTY
        }
    }

    #[inline]
    pub(crate) fn value(&self) -> Value {
        self.value
            .expect("the compiler asks only values for their value")
    }

    /// The number; of a vector, that in the first lane which is not poison.
    #[inline]
    pub(crate) fn number(&self) -> Int {
        Int::new(
            self.width.into(),
            u128::from(self.bits[0]) | u128::from(self.bits[1]) << 64,
        )
    }

    /// Reads the value as a number or a vector of numbers, and says whether it is one.
    #[inline]
    pub(crate) fn read_constant(&mut self, module: &Module) -> bool {
        let value = self.value();
        if self.width == 0
            && value.is_constant()
            && let Some((number, lanes)) = numbers_of(module, value)
        {
            *self = Register {
                value: self.value,
                flags: self.flags,
                lanes,
                ..Register::of_number(number)
            };
        }
        self.width != 0
    }
}

impl Registers {
    pub(crate) const EMPTY: Registers = Registers([Register::EMPTY; REGISTERS]);

    #[inline]
    pub(crate) fn start(&mut self, root: &Node) {
        // The instruction need not exist, and only its type is ever asked for.
        self[0] = Register::of_value(Value::undef(root.ty));
        self.open(root, ROOT_OPERANDS);
    }

    /// Puts the operands of `node` in the registers from `base` on.
    #[inline]
    pub(crate) fn open(&mut self, node: &Node, base: u8) {
        let mut first = base;
        if node.operator.is_compare() {
            let register = |predicate: u8| Register::of_number(Int::new(4, predicate.into()));
            self[base] = register(node.predicate);
            self[base + SWAPPED_PREDICATE] = register(predicate::swapped(node.predicate));
            first += 1;
        }
        for (register, &value) in (first..).zip(node.values()) {
            self[register] = Register::of_value(value);
        }
        self[base].flags = node.flags;
    }

    /// Some of the values that the instruction depends on.
    pub(crate) fn values(&self) -> impl Iterator<Item = Value> {
        self.0.iter().filter_map(|register| register.value)
    }
}

impl Index<u8> for Registers {
    type Output = Register;

    #[inline]
    fn index(&self, register: u8) -> &Register {
        &self.0[usize::from(register)]
    }
}

impl IndexMut<u8> for Registers {
    #[inline]
    fn index_mut(&mut self, register: u8) -> &mut Register {
        &mut self.0[usize::from(register)]
    }
}

/// The number of bits of an integer, a float or a pointer, if an [`Int`] can hold them.
#[inline]
pub(crate) fn number_width(module: &Module, lane: Type) -> Option<u32> {
    let width = lane
        .int_width()
        .or_else(|| lane.float_kind().map(|kind| kind.bits()));
    width
        .or_else(|| Some(module.layout().pointer(lane.address_space()?).bits))
        .filter(|&width| width <= Int::MAX_WIDTH)
}

/// The bits of a scalar integer, float or null pointer.
#[inline]
pub(crate) fn scalar_number(module: &Module, value: Value) -> Option<Int> {
    module.as_int(value).or_else(|| {
        let bits = if matches!(value.kind(), ValueKind::Zero(_)) {
            0
        } else {
            module.as_float(value)?
        };
        Some(Int::new(
            number_width(module, module.constant_type(value))?,
            bits,
        ))
    })
}

/// The first number in a constant, and its number of lanes unless they are all that number or
/// poison.
#[inline]
fn numbers_of(module: &Module, value: Value) -> Option<(Int, u8)> {
    if let Some(number) = scalar_number(module, module.unsplat(value)) {
        return Some((number, 0));
    }
    let Constant::Aggregate(lanes) = module.as_constant(value)? else {
        return None;
    };
    (module.constant_type(value).is_vector() && lanes.len() <= MOST_LANES).then_some(())?;
    let mut defined = lanes
        .iter()
        .filter(|lane| !lane.is_poison())
        .map(|&lane| scalar_number(module, lane));
    let first = defined.next()??;
    let differ = defined.try_fold(false, |differ, number| Some(differ | (number? != first)))?;
    Some((first, if differ { lanes.len() as u8 } else { 0 }))
}

/// The number that a constant is in each lane that is not poison.
#[inline]
pub(crate) fn splat_number(module: &Module, value: Value) -> Option<Int> {
    value
        .is_constant()
        .then(|| numbers_of(module, value))?
        .filter(|numbers| numbers.1 == 0)
        .map(|numbers| numbers.0)
}
