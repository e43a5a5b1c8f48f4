//! The `%names` of one body. A use before the definition is a pending value until the body ends.

use std::borrow::Cow;

use planish_ir::{BlockId, HashMap, Origin, Type, Value};

use super::cursor::{Id, Parsed};
use super::parser::{Parser, fail};

#[derive(Clone, Copy)]
struct Slot {
    /// `None` until the name is seen; pending until it is defined.
    value: Option<Value>,
    ty: Type,
    first_use: Origin,
}

const UNSEEN: Slot = Slot {
    value: None,
    ty: Type::VOID,
    first_use: Origin::UNKNOWN,
};

#[derive(Default)]
pub(super) struct Locals<'a> {
    /// By number. The key of one is twice its number.
    numbered: Vec<Slot>,
    /// The key of one is one more than twice its index.
    named: Vec<Slot>,
    indices: HashMap<Cow<'a, [u8]>, u32>,
    /// Higher numbers are kept like names, so that a gap costs nothing. Zero outside a body.
    dense_limit: u32,
    next_number: u32,
    undefined: usize,
    /// How often a load or a GEP in this body has had the syntax of LLVM 3.7 and later.
    pub(super) named_pointees: usize,
    pub(super) is_variadic: bool,
}

impl<'a> Locals<'a> {
    pub(super) fn reset(&mut self, text_length: usize) {
        // Clearing takes time in proportion to the capacity, which one huge body could have raised.
        if self.indices.capacity() > text_length {
            self.indices = HashMap::default();
        }
        self.indices.clear();
        self.numbered.clear();
        self.named.clear();
        (self.dense_limit, self.next_number, self.undefined) =
            (64 + (text_length / 4).min(1 << 27) as u32, 0, 0);
        self.named_pointees = 0;
    }

    #[inline(always)]
    fn slot(&mut self, id: Id<'a>) -> (u32, &mut Slot) {
        match id {
            Id::Number(number) if number < self.dense_limit => {
                if number as usize >= self.numbered.len() {
                    self.numbered.resize(number as usize + 16, UNSEEN);
                }
                (2 * number, &mut self.numbered[number as usize])
            }
            _ => self.named_slot(id),
        }
    }

    fn named_slot(&mut self, id: Id<'a>) -> (u32, &mut Slot) {
        // No name has a zero byte.
        let name = match id {
            Id::Name(name) => name,
            Id::Number(number) => format!("\0{number}").into_bytes().into(),
        };
        let index = *self.indices.entry(name).or_insert_with(|| {
            self.named.push(UNSEEN);
            self.named.len() as u32 - 1
        });
        (2 * index + 1, &mut self.named[index as usize])
    }

    /// The value that a pending one has turned out to be.
    #[inline]
    pub(super) fn resolve(&self, value: Value) -> Value {
        let slot =
            |key: u32| if key.is_multiple_of(2) { &self.numbered } else { &self.named }[key as usize / 2];
        value
            .as_pending()
            .and_then(|key| slot(key).value)
            .unwrap_or(value)
    }

    pub(super) fn block(&mut self, label: &Id<'a>) -> Option<BlockId> {
        self.slot(label.clone()).1.value?.as_block()
    }

    /// Where the first name that was never defined is used.
    pub(super) fn first_undefined(&self) -> Option<Origin> {
        let slots = self
            .numbered
            .iter()
            .chain(&self.named)
            .filter(|slot| slot.value.is_some_and(|value| value.as_pending().is_some()));
        (self.undefined > 0).then(|| slots.map(|slot| slot.first_use).min())?
    }
}

impl<'a> Parser<'a, '_> {
    /// `%name`, used as a value of type `ty`.
    #[inline]
    pub(super) fn local(&mut self, ty: Type) -> Parsed<Value> {
        let origin = self.origin();
        let id = self.id()?;
        self.templates.note(origin, ty);
        self.local_named(id, ty, origin)
    }

    #[inline(always)]
    pub(super) fn local_named(&mut self, id: Id<'a>, ty: Type, origin: Origin) -> Parsed<Value> {
        let (key, slot) = self.locals.slot(id);
        match slot.value {
            Some(value) if slot.ty == ty => Ok(value),
            Some(_) => {
                let found = slot.ty;
                self.mismatch(origin, &self.name_at(origin), found, ty)
            }
            None => {
                *slot = Slot {
                    value: Some(Value::pending(key)),
                    ty,
                    first_use: origin,
                };
                self.locals.undefined += 1;
                if self.locals.dense_limit == 0 {
                    fail(origin, "there are no local values outside a function")
                } else {
                    Ok(Value::pending(key))
                }
            }
        }
    }

    /// The `%name` that is written at `origin`, for a message.
    #[cold]
    pub(super) fn name_at(&self, origin: Origin) -> String {
        let mut cursor = self.cursor;
        cursor.position = origin.offset().unwrap_or(0);
        cursor
            .id()
            .map_or_else(|_| "this value".into(), |id| format!("'%{id}'"))
    }

    /// Gives a value or a block its name or, without one, the next number.
    #[inline]
    pub(super) fn define_local(
        &mut self,
        id: Option<Id<'a>>,
        value: Value,
        ty: Type,
        origin: Origin,
    ) -> Parsed<()> {
        let next = self.locals.next_number;
        let id = match id {
            Some(Id::Name(name)) if !name.is_empty() => Id::Name(name),
            Some(Id::Number(number)) if number < next => {
                return fail(
                    origin,
                    format!("expected the number '%{next}' or a higher one"),
                );
            }
            Some(Id::Number(number)) => Id::Number(number),
            _ => Id::Number(next),
        };
        if let Id::Number(number) = id {
            self.locals.next_number = number.saturating_add(1);
            if self.is_marking {
                self.name_by_number(value, number);
            }
        }
        let slot = self.locals.slot(id).1;
        let before = *slot;
        (slot.value, slot.ty) = (Some(value), ty);
        match before.value {
            None => Ok(()),
            Some(known) if known.as_pending().is_none() => {
                fail(origin, "this name is defined twice in the function")
            }
            Some(_) if before.ty != ty => self.mismatch(
                before.first_use,
                &self.name_at(before.first_use),
                ty,
                before.ty,
            ),
            Some(_) => {
                self.locals.undefined -= 1;
                Ok(())
            }
        }
    }
}
