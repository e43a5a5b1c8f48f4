//! Writes the table in which a personality routine finds a function's landing pads. The routines of
//! C++, Rust, D and others all read GCC's format:
//!
//! ```text
//! header
//! call sites      a range of code, its landing pad, and its first action
//! actions         a number for the landing pad, and the next action
//! types           from the last to the first
//! filters         lists of the numbers of types
//! ```

use planish_ir::{Align, GlobalId, HashMap};

use super::assembly::Assembler;
use super::sections::Usage;
use super::unwinding::INDIRECT;
use super::{Place, RelocationKind, write_signed, write_unsigned};
use crate::code::{Clause, FunctionCode};

/// In place of an encoding, this says that a field is left out.
const OMITTED: u8 = 0xff;
const UNSIGNED_OF_ANY_LENGTH: u8 = 0x01;

#[derive(Default)]
struct Actions<'c> {
    bytes: Vec<u8>,
    filters: Vec<u8>,
    known: HashMap<&'c [Clause], u64>,
}

impl<'c> Actions<'c> {
    /// One more than the offset of the first action, or zero for a pad that only cleans up.
    fn of(&mut self, clauses: &'c [Clause]) -> u64 {
        if matches!(clauses, [] | [Clause::Cleanup]) {
            return 0;
        }
        *self.known.entry(clauses).or_insert_with(|| {
            let first = self.bytes.len() as u64 + 1;
            for (position, clause) in clauses.iter().enumerate() {
                let number = match clause {
                    Clause::Cleanup => 0,
                    Clause::Catch(ty) => i64::from(*ty),
                    Clause::Filter(types) => {
                        let number = -1 - self.filters.len() as i64;
                        for &ty in types.iter().chain(&[0]) {
                            write_unsigned(&mut self.filters, ty.into());
                        }
                        number
                    }
                };
                write_signed(&mut self.bytes, number);
                // The distance from this byte to the next action, or zero for none.
                self.bytes.push(u8::from(position + 1 < clauses.len()));
            }
            first
        })
    }
}

impl Assembler<'_> {
    /// Gives the personality routine and the place of the table, if the function needs one.
    pub(super) fn write_exceptions(
        &mut self,
        code: &FunctionCode,
    ) -> Result<Option<(GlobalId, Place)>, String> {
        let exceptions = &code.exceptions;
        if exceptions.invokes.is_empty() {
            return Ok(None);
        }
        let personality = self
            .module
            .global(code.id)
            .as_function()
            .and_then(|it| it.personality?.as_global());
        let personality = personality.ok_or("its personality must be a function")?;
        let mut actions = Actions::default();
        let sites = call_sites(code, &mut actions);

        let mut rest = vec![UNSIGNED_OF_ANY_LENGTH];
        write_unsigned(&mut rest, sites.len() as u64);
        rest.extend(sites);
        rest.extend(actions.bytes);
        rest.resize(rest.len() + 4 * exceptions.types.len(), 0);
        // Landing pads count from the start of the function.
        let mut table = vec![OMITTED];
        if exceptions.types.is_empty() && actions.filters.is_empty() {
            table.push(OMITTED);
        } else {
            table.push(INDIRECT);
            write_unsigned(&mut table, rest.len() as u64);
        }
        table.extend(rest);
        let end_of_types = table.len() as u64;
        table.extend(actions.filters);

        let section = self.section_of(code.id, Usage::Exceptions)?;
        let place = self.image.append(section, &table, Align::ONE);
        for (number, ty) in (1..).zip(&exceptions.types) {
            if let Some(id) = *ty {
                let pointer = self.pointer_to(id);
                self.image.refer_to_place(
                    place.plus(end_of_types - 4 * number),
                    RelocationKind::Relative(4),
                    pointer,
                    0,
                );
            }
        }
        Ok(Some((personality, place)))
    }
}

/// An exception from code that is in no range ends the program, so the gaps are listed too.
fn call_sites<'c>(code: &'c FunctionCode, actions: &mut Actions<'c>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut add = |start: u32, end: u32, landing_pad: u32, action: u64| {
        if start < end {
            for number in [
                start.into(),
                (end - start).into(),
                landing_pad.into(),
                action,
            ] {
                write_unsigned(&mut bytes, number);
            }
        }
    };
    let mut covered = 0;
    for invoke in &code.exceptions.invokes {
        add(covered, invoke.start, 0, 0);
        add(
            invoke.start,
            invoke.end,
            invoke.landing_pad,
            actions.of(&code.exceptions.clauses[invoke.clauses]),
        );
        covered = invoke.end;
    }
    add(covered, code.instructions_end, 0, 0);
    bytes
}
