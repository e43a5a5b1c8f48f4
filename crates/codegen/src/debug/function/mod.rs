//! Finds where a function's lines, scopes and variables are in its code.
//!
//! | File | Job |
//! |---|---|
//! | `lines` | The rows of the line table |
//! | `scopes` | The ranges of code of each block and each inlined call |
//! | `variables` | What the debug records say of each variable |
//! | `tracking` | Where a variable is, if that changes as the code runs |

pub(super) mod lines;
mod scopes;
mod tracking;
mod variables;

use std::ops::Range;

use planish_ir::{FunctionRef, InstId, Md, MdKind, Value};

use self::lines::LineProgram;
pub(super) use self::scopes::Scope;
use self::scopes::Scopes;
use super::Detail;
use crate::code::At;
use crate::flow::Flow;
use crate::machine::{Function, Span};

/// What the code from some offset on was written for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    /// The block at this position, or an edge from it. A block may be written more than once.
    Block(usize),
    /// An instruction. One that is not in that block stands for none.
    Inst(InstId),
}

/// Where a value of the IR is, by a distance from the frame's address.
#[derive(Clone, Copy)]
pub(crate) enum Home {
    /// The value is that address.
    Address(i64),
    /// The prologue stores a copy of the value there.
    EarlyCopy(i64),
    /// A copy is stored there when the code gets to the record.
    Copy(i64),
}

/// A function whose code is complete.
pub(crate) struct Emitted<'a> {
    pub(crate) f: FunctionRef<'a>,
    pub(crate) function: &'a Function,
    pub(crate) flow: &'a Flow,
    /// In the order of the code. The first is the entry block.
    pub(crate) sources: &'a [At<Source>],
    pub(crate) size: u32,
    /// For a value in a debug record before an instruction.
    pub(crate) home_of: &'a dyn Fn(InstId, Value) -> Option<Home>,
}

impl Emitted<'_> {
    /// The offset at which the code of an entry of `sources` ends.
    fn end_of(&self, position: usize) -> u32 {
        let next = self.sources.get(position + 1);
        next.map_or(self.size, |next| next.offset)
    }

    fn is_in_block(&self, inst: InstId, block: usize) -> bool {
        self.f.block_of(inst) == self.function.blocks[block].source
    }
}

#[derive(Clone, Copy)]
pub(super) enum Location {
    Unknown,
    /// In [`Locations::code`].
    Fixed(Span),
    /// In [`Locations::stretches`].
    Varying(Span),
    /// The offset of a label.
    Label(u32),
}

/// A variable or a label, of the function or of one inlined call.
pub(super) struct Variable {
    pub(super) node: Md,
    /// In [`FunctionInfo::scopes`].
    pub(super) scope: usize,
    /// Parameters count from one, and the rest have zero.
    pub(super) parameter: u16,
    pub(super) location: Location,
}

/// Where a variable is during a range of offsets.
pub(super) struct Stretch {
    pub(super) offsets: Range<u32>,
    /// In [`Locations::code`].
    pub(super) code: Span,
}

#[derive(Default)]
pub(super) struct Locations {
    /// DWARF's expressions.
    pub(super) code: Vec<u8>,
    pub(super) stretches: Vec<Stretch>,
}

pub(crate) struct FunctionInfo {
    pub(super) lines: LineProgram,
    /// Each comes after the one around it, and the first is the function's.
    pub(super) scopes: Vec<Scope>,
    /// The parameters come first, in their order.
    pub(super) variables: Vec<Variable>,
    pub(super) locations: Locations,
}

/// What a thread keeps from one function to the next.
#[derive(Default)]
pub(crate) struct Describer {
    scopes: Scopes,
    variables: variables::Memory,
}

impl Describer {
    pub(crate) fn describe(&mut self, emitted: &Emitted, detail: Detail) -> FunctionInfo {
        let f = emitted.f;
        let subprogram = f.module.global(f.id).attachment(MdKind::DBG);
        let subprogram = subprogram.expect("a function with debug info");
        self.scopes.start(subprogram);
        let lines = lines::find_lines(emitted, subprogram, &mut self.scopes);
        self.scopes.finish(emitted.size);
        let mut locations = Locations::default();
        let variables = if detail == Detail::Full {
            variables::find_variables(emitted, &self.scopes, &mut self.variables, &mut locations)
        } else {
            Vec::new()
        };
        FunctionInfo {
            lines,
            scopes: self.scopes.take(),
            variables,
            locations,
        }
    }
}

/// Clearing takes as long as a table is large, so a large one is not kept for smaller functions.
fn clear_table<Key, Entry>(table: &mut planish_ir::HashMap<Key, Entry>) {
    if table.capacity() > 8 * table.len() + 128 {
        *table = Default::default();
    }
    table.clear();
}
