//! Writes a module as LLVM 22 spells and orders it, since users' tests match its text.
//!
//! Pieces of the module are printed on all threads, and written in order as they are ready.

mod allowance;
mod attributes;
mod body;
mod buffer;
mod constants;
mod excerpts;
mod globals;
mod metadata;
mod numbering;
mod older;
pub(crate) mod statements;
mod types;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Mutex, OnceLock, PoisonError};

use planish_ir::{GlobalId, HashMap, InstId, Module, Program, Release, Threads, Type, Value};

use allowance::Allowance;
use body::BodyPrinter;
use buffer::Buffer;
pub use excerpts::Excerpts;
use numbering::Numbering;

/// About how many lines make a piece, and are worth a thread.
const PIECE_LINES: usize = 2000;
const LINES_PER_THREAD: usize = 4000;

/// Text that is made when it is first needed, by dense index. Indices past its size are not kept.
#[derive(Default)]
struct Spellings(Vec<OnceLock<Box<[u8]>>>);

impl Spellings {
    fn new(count: usize) -> Spellings {
        Spellings(std::iter::repeat_with(OnceLock::new).take(count).collect())
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>, index: usize, spell: impl FnOnce(&mut Vec<u8>)) {
        let Some(cell) = self.0.get(index) else {
            return spell(out);
        };
        match cell.get() {
            Some(text) => out.put(text),
            None => {
                let start = out.len();
                spell(out);
                _ = cell.set(out[start..].into());
            }
        }
    }
}

/// Spells the parts of one module, with the numbers that they have in the whole.
pub struct Printer<'p> {
    module: &'p Module,
    /// `None` where only types are spelled.
    program: Option<&'p Program>,
    /// The module must have been downgraded for an older one.
    release: Release,
    numbering: Numbering,
    allowance: Allowance<'p>,
    types: Spellings,
    globals: Spellings,
    attr_sets: Spellings,
    function_comments: Spellings,
    attachments: Spellings,
    /// The label of each block whose address is taken, by function and slot.
    addressed_blocks: OnceLock<HashMap<(GlobalId, u32), Vec<u8>>>,
}

enum Piece<'a> {
    Text(fn(&Printer, &mut Vec<u8>)),
    Globals(&'a [GlobalId]),
    Nodes(std::ops::Range<usize>),
}

impl<'p> Printer<'p> {
    /// Takes time in proportion to the whole module.
    pub fn new(program: &'p Program, threads: Threads) -> Printer<'p> {
        let module = &program.module;
        Printer {
            module,
            program: Some(program),
            release: Release::CURRENT,
            numbering: Numbering::new(program, threads),
            allowance: Allowance::new(Some(program)),
            types: Spellings::new(module.type_count()),
            globals: Spellings::new(module.global_count()),
            attr_sets: Spellings::new(module.attr_set_count()),
            function_comments: Spellings::new(module.attr_set_count()),
            attachments: Spellings::new(module.attachments_count()),
            addressed_blocks: OnceLock::new(),
        }
    }

    /// A printer that keeps no spellings, and so costs nothing to make.
    fn unspelled(
        module: &'p Module,
        program: Option<&'p Program>,
        numbering: Numbering,
    ) -> Printer<'p> {
        let (types, globals, attr_sets, function_comments, attachments, addressed_blocks) =
            Default::default();
        Printer {
            module,
            program,
            release: Release::CURRENT,
            numbering,
            allowance: Allowance::new(program),
            types,
            globals,
            attr_sets,
            function_comments,
            attachments,
            addressed_blocks,
        }
    }

    /// A type, for a message.
    pub fn type_text(module: &Module, ty: Type) -> String {
        text(|out| Printer::unspelled(module, None, Numbering::default()).ty(out, ty))
    }

    /// A constant after its type.
    pub fn constant_text(&self, value: Value) -> String {
        text(|out| self.typed_constant(out, value))
    }

    /// The definition or declaration of a global.
    pub fn global_text(&self, id: GlobalId) -> String {
        text(|out| self.global(out, id, &mut body::Scratch::default()))
            .trim()
            .into()
    }

    /// One instruction of a function, without its indentation.
    pub fn instruction_text(&self, function: GlobalId, inst: InstId) -> String {
        let Some(f) = self.program.and_then(|program| program.function(function)) else {
            return String::new();
        };
        text(|out| BodyPrinter::new(self, f, &mut body::Scratch::default()).instruction(out, inst))
            .trim()
            .into()
    }

    fn lines(&self, id: GlobalId) -> usize {
        2 + self
            .program
            .and_then(|program| program.bodies[id].as_ref())
            .map_or(0, |body| body.inst_count())
    }

    fn pieces<'a>(&self, lists: &'a [Vec<GlobalId>; 4]) -> Vec<Piece<'a>> {
        let mut pieces = vec![Piece::Text(|printer, out| printer.header(out))];
        for (kind, list) in lists.iter().enumerate().filter(|list| !list.1.is_empty()) {
            if kind < 3 {
                pieces.push(Piece::Text(|_, out| out.push(b'\n')));
            }
            let (mut start, mut lines) = (0, 0);
            for (index, &id) in list.iter().enumerate() {
                lines += self.lines(id);
                if lines >= PIECE_LINES || index + 1 == list.len() {
                    pieces.push(Piece::Globals(&list[start..=index]));
                    (start, lines) = (index + 1, 0);
                }
            }
        }
        pieces.push(Piece::Text(|printer, out| printer.trailer(out)));
        let (nodes, step) = (self.numbering.nodes.len(), PIECE_LINES / 2);
        pieces.extend(
            (0..nodes)
                .step_by(step)
                .map(|start| Piece::Nodes(start..nodes.min(start + step))),
        );
        pieces
    }
}

fn text(print: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    print(&mut out);
    String::from_utf8_lossy(&out).into()
}

/// Passes numbered pieces on in order.
struct Sequencer<W> {
    sink: W,
    next: usize,
    early: BTreeMap<usize, Vec<u8>>,
    /// The bytes of all pieces so far.
    length: usize,
    status: io::Result<()>,
}

impl<W: Write> Sequencer<W> {
    fn accept(&mut self, index: usize, text: &mut Vec<u8>, allowance: &Allowance) {
        self.length += text.len();
        if allowance.is_exceeded(self.length) {
            if self.status.is_ok() {
                self.status = Err(allowance.error());
            }
            return text.clear();
        }
        if index != self.next {
            self.early.insert(
                index,
                std::mem::replace(text, Vec::with_capacity(text.len())),
            );
            return;
        }
        loop {
            if self.status.is_ok() {
                self.status = self.sink.write_all(text);
            }
            self.next += 1;
            let Some(waiting) = self.early.remove(&self.next) else {
                return text.clear();
            };
            *text = waiting;
        }
    }
}

/// Writes the module for `release`. `name` goes in the `ModuleID` comment.
pub fn write(
    program: &Program,
    name: &str,
    release: Release,
    threads: Threads,
    sink: impl Write + Send,
) -> io::Result<()> {
    let printer = Printer {
        release,
        ..Printer::new(program, threads)
    };
    let lists = program.module.globals_by_kind();
    let pieces = printer.pieces(&lists);
    let threads = threads.for_work(pieces.len() * PIECE_LINES, 2 * LINES_PER_THREAD);
    let mut sink = io::BufWriter::with_capacity(32 << 10, sink);
    if !name.is_empty() {
        writeln!(
            sink,
            "; ModuleID = '{}'",
            name.replace(char::is_control, "?")
        )?;
    }
    let sequencer = Mutex::new(Sequencer {
        sink,
        next: 0,
        early: BTreeMap::new(),
        length: 0,
        status: Ok(()),
    });
    threads.map(
        pieces.into_iter().enumerate(),
        <(Vec<u8>, body::Scratch)>::default,
        |(out, scratch), (index, piece)| {
            match piece {
                _ if printer.allowance.was_exceeded() => {}
                Piece::Text(print) => print(&printer, out),
                Piece::Globals(ids) => ids.iter().for_each(|&id| printer.global(out, id, scratch)),
                Piece::Nodes(numbers) => printer.numbering.nodes[numbers]
                    .iter()
                    .for_each(|&md| printer.node_definition(out, md)),
            }
            sequencer
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .accept(index, out, &printer.allowance);
        },
    );
    let Sequencer {
        mut sink, status, ..
    } = sequencer
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    status.and_then(|()| sink.flush())
}

/// Prints each item, with a separator between them.
#[inline]
fn separated<T>(
    out: &mut Vec<u8>,
    separator: &str,
    items: impl IntoIterator<Item = T>,
    mut print: impl FnMut(&mut Vec<u8>, T),
) {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.put(separator);
        }
        print(out, item);
    }
}
