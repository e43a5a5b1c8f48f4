//! The program that gives a debugger the line of each instruction of a function.

use gimli::constants as dw;
use planish_ir::{Field, InstId, Md, Module};
use smallvec::SmallVec;

use super::scopes::Scopes;
use super::{Emitted, Source};
use crate::image::{write_signed, write_unsigned};

/// One byte can advance the line by `LINE_BASE` and by so many steps more, and the address too.
pub(in crate::debug) const LINE_BASE: i8 = -5;
pub(in crate::debug) const LINE_RANGE: u8 = 14;
/// The first such byte.
pub(in crate::debug) const OPCODE_BASE: u8 = 13;

/// A block that more edges lead to starts a statement in any case.
const MAX_COMPARED_JUMPS: usize = 8;

/// The program lacks its first step, which sets the address.
#[derive(Default)]
pub(in crate::debug) struct LineProgram {
    pub(in crate::debug) bytes: Vec<u8>,
    /// Files get their numbers later, so the steps that name them are left out too.
    pub(in crate::debug) file_changes: Vec<FileChange>,
}

pub(in crate::debug) struct FileChange {
    /// How many bytes come before it.
    pub(in crate::debug) position: usize,
    pub(in crate::debug) file: Md,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Position {
    file: Md,
    line: u64,
    column: u64,
    discriminator: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// A debugger may stop here.
    Statement,
    /// The first statement, where a breakpoint on the function goes.
    AfterPrologue,
    Continuation,
}

/// Writes rows, and knows what the debugger's machine holds after them.
struct Encoder {
    program: LineProgram,
    offset: u32,
    position: Position,
    is_statement: bool,
}

impl Encoder {
    fn new(file: Md) -> Encoder {
        Encoder {
            program: LineProgram {
                bytes: Vec::with_capacity(64),
                file_changes: vec![FileChange { position: 0, file }],
            },
            offset: 0,
            position: Position {
                file,
                line: 1,
                column: 0,
                discriminator: 0,
            },
            is_statement: true,
        }
    }

    fn add_row(&mut self, offset: u32, position: Position, role: Role) {
        if position == self.position && role == Role::Continuation {
            return;
        }
        let old = std::mem::replace(&mut self.position, position);
        let LineProgram {
            bytes,
            file_changes,
        } = &mut self.program;
        if position.file != old.file {
            file_changes.push(FileChange {
                position: bytes.len(),
                file: position.file,
            });
        }
        if position.column != old.column {
            bytes.push(dw::DW_LNS_set_column.0);
            write_unsigned(bytes, position.column);
        }
        if position.discriminator != 0 {
            let length = 2 + position.discriminator.ilog2() / 7;
            bytes.extend([0, length as u8, dw::DW_LNE_set_discriminator.0]);
            write_unsigned(bytes, position.discriminator);
        }
        if self.is_statement == (role == Role::Continuation) {
            self.is_statement = !self.is_statement;
            bytes.push(dw::DW_LNS_negate_stmt.0);
        }
        if role == Role::AfterPrologue {
            bytes.push(dw::DW_LNS_set_prologue_end.0);
        }
        self.advance(offset, position.line as i64 - old.line as i64);
    }

    /// Ends a row.
    fn advance(&mut self, offset: u32, mut lines: i64) {
        let bytes = &mut self.program.bytes;
        if !(0..LINE_RANGE.into()).contains(&(lines - i64::from(LINE_BASE))) {
            bytes.push(dw::DW_LNS_advance_line.0);
            write_signed(bytes, std::mem::take(&mut lines));
        }
        let in_place = OPCODE_BASE + (lines - i64::from(LINE_BASE)) as u8;
        let distance = u64::from(offset - std::mem::replace(&mut self.offset, offset));
        match u8::try_from(u64::from(in_place) + distance * u64::from(LINE_RANGE)) {
            Ok(combined) => bytes.push(combined),
            Err(_) => {
                bytes.push(dw::DW_LNS_advance_pc.0);
                write_unsigned(bytes, distance);
                bytes.push(in_place);
            }
        }
    }

    fn finish(mut self, size: u32) -> LineProgram {
        let bytes = &mut self.program.bytes;
        bytes.push(dw::DW_LNS_advance_pc.0);
        write_unsigned(bytes, (size - self.offset).into());
        bytes.extend([0, 1, dw::DW_LNE_end_sequence.0]);
        self.program
    }
}

/// Decides which rows there are, and which of them are statements.
struct Rows<'a> {
    emitted: &'a Emitted<'a>,
    encoder: Encoder,
    scopes: &'a mut Scopes,
    /// Of the last row that has a line. None in the prologue.
    statement: Option<Position>,
    /// The blocks that have started since that row.
    new_blocks: SmallVec<[usize; 8]>,
}

impl Rows<'_> {
    fn add(&mut self, offset: u32, location: Md) {
        let module = self.emitted.f.module;
        let node = module.as_node(location).expect("a location");
        let scope = node.get(Field::Scope);
        self.scopes
            .enter(module, scope, node.get(Field::InlinedAt), offset);
        let scope = module.as_node(scope).expect("a scope");
        let position = Position {
            file: scope.get(Field::File),
            line: module.number(node.get(Field::Line)),
            column: module.number(node.get(Field::Column)),
            discriminator: module.number(scope.get(Field::Discriminator)),
        };
        if position.line == 0 {
            return self.add_without_line(offset);
        }
        let role = match self.statement.replace(position) {
            None => Role::AfterPrologue,
            Some(last) if last.line != position.line || last.file != position.file => {
                Role::Statement
            }
            Some(_) if self.is_entered_from_other_line(position.line) => Role::Statement,
            Some(_) => Role::Continuation,
        };
        self.new_blocks.clear();
        self.encoder.add_row(offset, position, role);
    }

    /// Stepping stops only at statements, so one must be wherever a jump comes to a line.
    fn is_entered_from_other_line(&self, line: u64) -> bool {
        let Emitted { f, function, .. } = self.emitted;
        let is_other = |&edge: &usize| {
            let jump = f.terminator(function.blocks[function.edges[edge].from].source);
            let own = f
                .module
                .number(f.module.field(f.notes(jump).location, Field::Line));
            own != 0 && own != line
        };
        self.new_blocks.iter().any(|&block| {
            let edges = function.edges_into(block);
            edges.len() > MAX_COMPARED_JUMPS || edges.iter().any(is_other)
        })
    }

    /// For code that belongs to no one line. Before the first statement, that is the prologue.
    fn add_without_line(&mut self, offset: u32) {
        if self.statement.is_some() {
            let position = Position {
                file: self.encoder.position.file,
                line: 0,
                column: 0,
                discriminator: 0,
            };
            self.encoder.add_row(offset, position, Role::Continuation);
        }
    }
}

/// Also gives each scope its code. An instruction without a location continues the one before it in
/// its block.
pub(super) fn find_lines(emitted: &Emitted, subprogram: Md, scopes: &mut Scopes) -> LineProgram {
    let module = emitted.f.module;
    let opening = opening_of(module, subprogram);
    let mut rows = Rows {
        emitted,
        encoder: Encoder::new(opening.file),
        scopes,
        statement: None,
        new_blocks: SmallVec::new(),
    };
    rows.encoder.add_row(0, opening, Role::Statement);
    let function = emitted.function;
    let mut block = 0;
    // None where a block starts.
    let mut last_location = None;
    for (position, source) in emitted.sources.iter().enumerate().skip(1) {
        let inst = match source.what {
            Source::Inst(inst) => inst,
            Source::Block(next) => {
                rows.new_blocks.push(next);
                block = next;
                last_location = None;
                function.insts[function.blocks[block].insts.start()].source
            }
        };
        if emitted.end_of(position) == source.offset {
            continue;
        }
        let location = location_in(emitted, inst, block);
        if location.is_null() {
            if last_location.is_none() {
                rows.add_without_line(source.offset);
            }
        } else if last_location != Some(location) {
            rows.add(source.offset, location);
        }
        last_location = Some(location);
        rows.scopes.note_block(block);
    }
    rows.encoder.finish(emitted.size)
}

fn location_in(emitted: &Emitted, inst: InstId, block: usize) -> Md {
    if emitted.is_in_block(inst, block) {
        emitted.f.notes(inst).location
    } else {
        Md::NULL
    }
}

/// The line on which a function's body starts.
fn opening_of(module: &Module, subprogram: Md) -> Position {
    let line = module.field(subprogram, Field::ScopeLine).non_null();
    Position {
        file: module.field(subprogram, Field::File),
        line: module.number(line.unwrap_or_else(|| module.field(subprogram, Field::Line))),
        column: 0,
        discriminator: 0,
    }
}
