//! The arrays that a loop walks through, and the addresses of their elements.

use super::super::builder::Value;
use super::super::types::Type;
use super::{Kernel, values};
use crate::Choices;

/// Arrays that may overlap lie near the middle of `@arena`.
pub(super) const GLOBALS: &str = "@arena = external global [8192 x i8], align 16\n\
    @results = external global [256 x i8], align 16\n\
    @fields = external global [4 x i64], align 16\n";
const MIDDLE: u32 = 3072;

#[derive(Clone)]
pub(super) struct Array {
    pub(super) ty: Type,
    pub(super) base: Base,
    pub(super) pace: Pace,
    /// The attachments of its accesses, each after a comma.
    metadata: String,
}

#[derive(Clone)]
pub(super) enum Base {
    /// This pointer, to which the position of the trip is added.
    Fixed(Value),
    /// Likewise, but the pointer is loaded from this address at each use.
    Loaded(Value),
    /// This variable, which moves on after each trip.
    Cursor(Value),
}

/// How many elements an array moves on when the position does by one.
#[derive(Clone)]
pub(super) enum Pace {
    Constant(i32),
    /// A value of the type of offsets.
    Symbolic(Value),
}

/// The pointer parameters.
pub(super) fn parameters(choices: &mut Choices) -> String {
    const ATTRIBUTES: [&str; 4] = [
        "",
        "noalias",
        "dereferenceable(384)",
        "noalias dereferenceable(300)",
    ];
    format!(
        "ptr noundef %p, ptr noundef {} %q",
        choices.pick(&ATTRIBUTES)
    )
}

impl Array {
    /// Is written before the loop.
    pub(super) fn random(k: &mut Kernel) -> Array {
        let ty = if k.choices.one_in(40) {
            Type::POINTER
        } else {
            k.lane_type()
        };
        let pace = match k.choices.below(16) {
            0 => Pace::Symbolic(symbolic_pace(k)),
            1..=4 => Pace::Constant(k.choices.pick(&[2, 3, 4, -1, -1, 0, 2, 9])),
            _ => Pace::Constant(1),
        };
        let start = start_of_array(k, ty, matches!(pace, Pace::Constant(1)));
        let base = match k.choices.below(16) {
            0 => {
                let field = k.choices.below(2) * 8;
                let address = Value::new(
                    Type::POINTER,
                    format!("getelementptr (i8, ptr @fields, i32 {field})"),
                );
                k.line(format_args!("store {start}, {address}"));
                Base::Loaded(address)
            }
            1..=4 => {
                let cursor = k.variable(Type::POINTER);
                k.assign(&cursor, &start);
                Base::Cursor(cursor)
            }
            _ => Base::Fixed(start),
        };
        let metadata = match ty.bytes() {
            4 if k.has_type_tags => ", !tbaa !6",
            8 if k.has_type_tags => ", !tbaa !7",
            _ => "",
        };
        Array {
            ty,
            base,
            pace,
            metadata: metadata.into(),
        }
    }

    pub(super) fn add_metadata(&mut self, attachments: &str) {
        self.metadata += attachments;
    }

    /// How many elements belong to one trip.
    pub(super) fn fields(&self) -> i32 {
        match self.pace {
            Pace::Constant(pace @ 2..=4) => pace,
            _ => 1,
        }
    }

    /// The address this many elements after the trip's own.
    pub(super) fn address(&self, k: &mut Kernel, offset: i32) -> Value {
        let base = match &self.base {
            Base::Cursor(cursor) => {
                let own = k.read(cursor);
                return self.element(k, &own, &number(k.index, offset));
            }
            Base::Loaded(address) => k.hidden(Type::POINTER, format_args!("load ptr, {address}")),
            Base::Fixed(base) => base.clone(),
        };
        let index = self.index(k, offset);
        self.element(k, &base, &index)
    }

    /// Is computed in the type of the position, where it may wrap, or in that of offsets.
    fn index(&self, k: &mut Kernel, offset: i32) -> Value {
        let mut index = k.position();
        let pace = match &self.pace {
            Pace::Constant(pace) if k.trip.computes_narrow => number(index.ty, *pace),
            Pace::Constant(pace) => number(k.index, *pace),
            Pace::Symbolic(pace) => pace.clone(),
        };
        index = values::resize(k, &index, pace.ty, k.trip.is_signed);
        let flags = if k.trip.is_signed && k.trip.promises_no_wrap {
            "nsw "
        } else {
            ""
        };
        if pace.text != "1" {
            index = k.hidden(index.ty, format_args!("mul {flags}{index}, {}", pace.text));
        }
        if offset != 0 {
            index = k.hidden(index.ty, format_args!("add {flags}{index}, {offset}"));
        }
        values::resize(k, &index, k.index, k.trip.is_signed)
    }

    pub(super) fn element(&self, k: &mut Kernel, base: &Value, index: &Value) -> Value {
        if index.text == "0" {
            return base.clone();
        }
        let flags = k.choices.pick(&["inbounds ", "inbounds ", ""]);
        k.hidden(
            Type::POINTER,
            format_args!("getelementptr {flags}{}, {base}, {index}", self.ty),
        )
    }

    /// Moves a cursor on, at the end of a trip.
    pub(super) fn advance(&self, k: &mut Kernel) {
        let Base::Cursor(cursor) = &self.base else {
            return;
        };
        let step = match &self.pace {
            Pace::Constant(pace) => number(k.index, *pace),
            Pace::Symbolic(pace) => pace.clone(),
        };
        let own = k.read(cursor);
        let next = self.element(k, &own, &step);
        k.assign(cursor, &next);
    }

    pub(super) fn load(&self, k: &mut Kernel, address: &Value) -> Value {
        k.define(
            self.ty,
            format_args!("load {}, {address}, align 1{}", self.ty, self.metadata),
        )
    }

    pub(super) fn store(&self, k: &mut Kernel, value: &Value, address: &Value) {
        k.line(format_args!(
            "store {value}, {address}, align 1{}",
            self.metadata
        ));
    }
}

pub(super) fn number(ty: Type, value: impl Into<i128>) -> Value {
    Value::new(ty, ty.number(value.into()))
}

/// Mostly one, which is what a vectoriser guesses.
fn symbolic_pace(k: &mut Kernel) -> Value {
    let is_odd = k.hidden(Type::BOOL, "trunc i32 %k to i1");
    let other = k.choices.pick(&[2, 0, -1]);
    let index = k.index;
    k.hidden(
        index,
        format_args!("select {is_odd}, {index} 1, {index} {other}"),
    )
}

/// Only the arena has room for an array that is not `dense`.
pub(super) fn start_of_array(k: &mut Kernel, ty: Type, is_dense: bool) -> Value {
    match k.choices.below(8) {
        0 if is_dense && ty.bytes() <= 4 => {
            Value::new(Type::POINTER, k.choices.pick(&["%p", "%q"]))
        }
        1 | 2 if is_dense => {
            let name = k.fresh_name("@a");
            let length = k.choices.pick(&[160, 160, 80, 41]);
            k.globals += &format!("{name} = external global [{length} x {ty}], align 16\n");
            let skipped = k.choices.pick(&[0, 4]);
            Value::new(
                Type::POINTER,
                format!("getelementptr ({ty}, ptr {name}, i32 {skipped})"),
            )
        }
        3 => {
            let offset = MIDDLE + k.choices.pick(&[0, 1, 4, 8, 16, 32, 64, 128, 1024]);
            Value::new(
                Type::POINTER,
                format!("getelementptr (i8, ptr @arena, i32 {offset})"),
            )
        }
        _ => {
            // Two such arrays are a few elements or a few vectors apart, in either order.
            let factor = k.choices.pick(&[1, 3, 4, 8, 20, 52, 180]);
            let scaled = k.hidden(Type::int(32), format_args!("mul i32 %k, {factor}"));
            let mask = k.choices.pick(&[31, 255, 1023]);
            let offset = k.hidden(Type::int(32), format_args!("and {scaled}, {mask}"));
            let base = format!(
                "getelementptr (i8, ptr @arena, i32 {})",
                MIDDLE + k.choices.pick(&[0, 0, 64, 1024])
            );
            k.hidden(
                Type::POINTER,
                format_args!("getelementptr i8, ptr {base}, {offset}"),
            )
        }
    }
}
