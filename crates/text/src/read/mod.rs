//! Reads the top level of a file, and then the bodies, each on all threads.
//!
//! A large file is cut where a line seems to start an entity, and a body seems to end at the first
//! `}` that starts a line. Parsing confirms both guesses. If it does not, or finds any fault, the
//! file is read again in one piece and without guesses, which also gives the earliest fault.

mod attributes;
mod body;
mod calls;
mod cursor;
mod implicit;
mod instructions;
mod locals;
pub(crate) mod marks;
mod metadata;
mod outline;
mod parser;
mod templates;
mod top_level;
mod types;
mod use_lists;
mod values;

use std::ops::Range;
use std::sync::{LazyLock, Mutex, PoisonError};

use memchr::memmem::Finder;
use planish_ir::{
    Fault, GlobalId, HashMap, Module, Origin, Program, Read, ReadOptions, Threads, limits,
};

use crate::numbers::{Numbered, Numbers};
use cursor::Parsed;
use marks::{Marks, Spelling};
use outline::{BlockUse, BodySpan, Outline};
use parser::{Definitions, Names, Parser, fail};
use templates::Templates;

/// How much text a thread takes at a time. Smaller files are read without guesses.
const STRETCH_BYTES: usize = 32 << 10;
const BYTES_PER_THREAD: usize = 256 << 10;

static BODY_END: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\n}"));

pub fn read(source: &[u8], options: &ReadOptions) -> Result<Read, Fault> {
    let threads = options.threads.for_work(source.len(), BYTES_PER_THREAD);
    let attempt = |guess| {
        Reader {
            source,
            options,
            threads,
            guess,
            is_marking: false,
            names: Mutex::default(),
        }
        .read()
    };
    let outcome = if source.len() > STRETCH_BYTES {
        attempt(true).or_else(|_| attempt(false))
    } else {
        attempt(false)
    };
    outcome.map(|(read, ..)| read)
}

/// Like [`read`], with what it takes to rewrite the text.
pub(crate) fn read_marked(
    source: &[u8],
    options: &ReadOptions,
) -> Result<(Read, Numbers, Marks), Fault> {
    let reader = Reader {
        source,
        options,
        threads: Threads::ONE,
        guess: false,
        is_marking: true,
        names: Mutex::default(),
    };
    let (read, definitions, names) = reader.read()?;
    let numbered_type = |(id, named): (&cursor::Id, &parser::NamedType)| match *id {
        cursor::Id::Number(number) => Some((number, named.ty)),
        cursor::Id::Name(_) => None,
    };
    let numbers = Numbers {
        nodes: Numbered::new(
            definitions
                .metadata
                .all()
                .filter(|entry| entry.0 < metadata::FIRST_INLINE_KEY),
        ),
        groups: Numbered::new(definitions.groups.into_iter()),
        types: Numbered::new(names.types.iter().filter_map(numbered_type)),
        globals: Numbered::new(names.numbered_globals.into_iter()),
    };
    Ok((read, numbers, names.marks))
}

struct Reader<'a> {
    source: &'a [u8],
    options: &'a ReadOptions,
    threads: Threads,
    guess: bool,
    is_marking: bool,
    names: Mutex<Names<'a>>,
}

impl<'a> Reader<'a> {
    fn parser<'m>(
        &'m self,
        module: &'m Module,
        definitions: Option<&'m Definitions>,
    ) -> Parser<'a, 'm> {
        let mut parser = Parser::new(self.source, module, &self.names, definitions);
        parser.is_marking = self.is_marking;
        if definitions.is_some() && !self.is_marking {
            parser.templates = Templates::new(self.source.len());
        }
        parser
    }

    fn read(self) -> Parsed<(Read, Definitions, Names<'a>)> {
        if self.source.len() > limits::FILE_BYTES {
            return fail(
                Origin::UNKNOWN,
                format!("the input is larger than {} bytes", limits::FILE_BYTES),
            );
        }
        let mut program = Program::default();
        let module = &mut program.module;
        let mut outlines = self.top_level(module)?;
        let (definitions, spans) = outline::merge(
            module,
            &mut self.names.lock().unwrap_or_else(PoisonError::into_inner),
            &mut outlines,
        )?;
        module.settle();
        let module = &program.module;
        let weight = |span: &&(GlobalId, BodySpan)| span.1.end - span.1.start;
        let parser = || self.parser(module, Some(&definitions));
        let bodies: Vec<Parsed<_>> = self.threads.map_batched(
            spans.iter(),
            (weight, STRETCH_BYTES),
            parser,
            |parser, (id, span)| {
                let personality = parser.function_body(module.global(*id).value_type, span)?;
                personality
                    .into_iter()
                    .for_each(|value| parser.insert(span.start, Spelling::Personality(value)));
                Ok((
                    parser.body.clone(),
                    personality,
                    std::mem::take(&mut parser.outline.used_blocks),
                    parser.outline.typed_pointers,
                ))
            },
        );
        let mut used_blocks: Vec<_> = outlines
            .iter_mut()
            .flat_map(|outline| std::mem::take(&mut outline.used_blocks))
            .collect();
        for (&(id, _), body) in spans.iter().zip(bodies) {
            let (body, personality, mut blocks, typed_pointers) = body?;
            outlines[0].typed_pointers |= typed_pointers;
            program.set_body(id, Some(body));
            let function = program
                .module
                .global_mut(id)
                .as_function_mut()
                .expect("a function");
            function.personality = function.personality.or(personality);
            used_blocks.append(&mut blocks);
        }
        self.mark_addressed_blocks(&mut program, &definitions, &spans, &used_blocks)?;
        implicit::finish(&mut program.module);
        use_lists::check_counts(
            &program,
            outlines.iter().flat_map(|outline| &outline.use_counts),
        )?;
        let read = Read {
            program,
            obsolete_debug_info: outlines.iter().any(|outline| outline.obsolete_debug_info),
            old_syntax: definitions.typed_metadata
                || outlines.iter().any(|outline| outline.typed_pointers),
        };
        Ok((
            read,
            definitions,
            self.names
                .into_inner()
                .unwrap_or_else(PoisonError::into_inner),
        ))
    }

    fn top_level(&self, module: &mut Module) -> Parsed<Vec<Outline<'a>>> {
        module.source_filename = self.options.name.clone();
        module.triple = self.options.triple.clone().unwrap_or_default();
        module.set_layout(self.options.layout.clone().unwrap_or_default());
        let (mut header, start) = self.stretch(module, 0, |parser| {
            parser.at_prologue() && parser.peek() != b'%'
        })?;
        header.apply_target(module, self.options)?;
        module.infer_layout();
        let (prologue, start) = self.stretch(module, start, Parser::at_prologue)?;
        let step = if self.guess && self.threads != Threads::ONE {
            STRETCH_BYTES
        } else {
            self.source.len() + 1
        };
        let read_window = |(): &mut (), from: usize| {
            let first = if from == start {
                start
            } else {
                self.first_entity(from..from + step)?
            };
            let more = |parser: &Parser| {
                parser.position < self.source.len()
                    && (parser.position < from + step || !self.starts_entity(parser.position))
            };
            Some(
                self.stretch(module, first, more)
                    .map(|(outline, end)| (outline, first..end)),
            )
        };
        let stretches =
            self.threads
                .map((start..self.source.len()).step_by(step), || (), read_window);
        let (mut outlines, mut end) = (vec![header, prologue], start);
        for stretch in stretches.into_iter().flatten() {
            let (outline, span) = stretch?;
            // A type that is defined this late would be seen by some stretches and not by others.
            if std::mem::replace(&mut end, span.end) != span.start
                || step == STRETCH_BYTES && !outline.types.is_empty()
            {
                return fail(Origin::UNKNOWN, "a wrong cut");
            }
            outlines.push(outline);
        }
        outlines
            .iter_mut()
            .try_for_each(|outline| outline.apply_target(module, self.options))?;
        module.infer_layout();
        Ok(outlines)
    }

    /// Whether a line starts here, and seems to start an entity.
    fn starts_entity(&self, position: usize) -> bool {
        let line = self.source[position - 1..]
            .strip_prefix(b"\n")
            .unwrap_or_default();
        matches!(line, [b'@' | b'$', ..] | [b'!', b'0'..=b'9', ..]) || line.starts_with(b"define ")
    }

    /// The first place in the window where [`Reader::starts_entity`] holds.
    fn first_entity(&self, window: Range<usize>) -> Option<usize> {
        // Most of a body is passed over in blocks in which every line is indented or empty.
        const BLOCK: usize = 64;
        let end = window.end.min(self.source.len());
        let may_have_one = |&from: &usize| {
            self.source[from - 1..]
                .first_chunk::<{ BLOCK + 1 }>()
                .is_none_or(|block| {
                    let is_initial = |byte: u8| {
                        (byte == b'@') | (byte == b'$') | (byte == b'!') | (byte == b'd')
                    };
                    (0..BLOCK).fold(false, |found, at| {
                        found | (block[at] == b'\n') & is_initial(block[at + 1])
                    })
                })
        };
        let blocks = (window.start..end).step_by(BLOCK).filter(may_have_one);
        blocks
            .flat_map(|from| from..end.min(from + BLOCK))
            .find(|&position| self.starts_entity(position))
    }

    /// The entities from `start` on, for as long as `more` holds, and where they end.
    fn stretch<'m>(
        &'m self,
        module: &'m Module,
        start: usize,
        more: impl Fn(&Parser<'a, 'm>) -> bool,
    ) -> Parsed<(Outline<'a>, usize)> {
        let mut parser = self.parser(module, None);
        parser.seek(start);
        while more(&parser) {
            let Err(fault) = parser.entity(self.guess) else {
                continue;
            };
            // A fault in a body comes first, and is often the cause of this one.
            for definition in std::mem::take(&mut parser.outline.globals)
                .iter()
                .filter(|_| !self.guess)
            {
                definition
                    .body
                    .as_ref()
                    .map(|span| parser.function_body(definition.global.value_type, span))
                    .transpose()?;
            }
            return Err(fault);
        }
        Ok((parser.outline, parser.cursor.position))
    }

    /// Few functions have their labels' addresses taken, so those are simply parsed again.
    fn mark_addressed_blocks(
        &self,
        program: &mut Program,
        definitions: &Definitions,
        spans: &[(GlobalId, BodySpan)],
        uses: &[BlockUse<'a>],
    ) -> Parsed<()> {
        if let Some(stray) = uses
            .iter()
            .find(|used| program.bodies[used.function].is_none())
        {
            return fail(stray.origin, "only a function that is defined has blocks");
        }
        let mut by_function = HashMap::<GlobalId, Vec<&BlockUse>>::default();
        uses.iter()
            .for_each(|used| by_function.entry(used.function).or_default().push(used));
        let mut parser = self.parser(&program.module, Some(definitions));
        for (id, span, uses) in spans
            .iter()
            .filter_map(|(id, span)| Some((*id, span, by_function.get(id)?)))
        {
            parser.function_body(program.module.global(id).value_type, span)?;
            for used in uses {
                let Some(block) = parser.locals.block(&used.label) else {
                    return fail(
                        used.origin,
                        format!("the function has no block '%{}'", used.label),
                    );
                };
                program.bodies[id]
                    .as_mut()
                    .expect("a body")
                    .block_mut(block)
                    .address = Some(used.slot);
            }
        }
        Ok(())
    }
}
