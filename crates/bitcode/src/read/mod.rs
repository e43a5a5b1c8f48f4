//! Reads the module's own records and blocks in order, and then the bodies on all threads.
//!
//! A block says how long it is, so bodies are stepped over at first. The reader checks what the
//! form of text would have guaranteed; the verifier does the rest.

mod attributes;
mod body;
mod calls;
mod constants;
mod debug_nodes;
mod globals;
mod instructions;
mod memory;
mod metadata;
mod old_debug_info;
mod old_layout;
mod scope;
mod stream;
mod types;

use planish_ir::{
    BlockId, DataLayout, Fault, HashMap, Module, Origin, Program, Read, ReadOptions, SyncScope,
    Triple, limits,
};

use crate::format::codes::{block, minor, module as code};
use crate::format::{MAGIC, PRODUCER, WRAPPER_MAGIC};
use body::BodyReader;
use globals::Globals;
use scope::{Findings, Loader, Scope, Tables};
use stream::{
    Block, BlockInfo, Decoded, Entry, Fields, OrInvalid, Span, invalid, require, text, valid_name,
};
use types::TypeTable;

/// How much bitcode is worth a thread, and how much a thread takes at a time.
const BYTES_PER_THREAD: usize = 24 << 10;
const BYTES_PER_BATCH: usize = 8 << 10;

/// Whether the bytes start with the magic number of bitcode, or of its wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&WRAPPER_MAGIC)
}

pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Read, Fault> {
    if bytes.len() > limits::FILE_BYTES {
        return invalid(format!(
            "the input is larger than {} bytes",
            limits::FILE_BYTES
        ));
    }
    let mut producer = Vec::new();
    let program = unwrap(bytes)
        .and_then(|bytes| read_file(bytes, options, &mut producer))
        .map_err(|fault| {
            let source = format!(
                " from {}",
                String::from_utf8_lossy(&producer).escape_debug()
            );
            Fault::new(
                Origin::UNKNOWN,
                format!(
                    "invalid bitcode{}: {fault}",
                    if producer.is_empty() { "" } else { &source }
                ),
            )
        })?;
    Ok(Read {
        program,
        obsolete_debug_info: false,
        old_syntax: false,
    })
}

/// The bitcode without its wrapper.
fn unwrap(mut bytes: &[u8]) -> Decoded<&[u8]> {
    if bytes.starts_with(&WRAPPER_MAGIC) {
        let word = |index: usize| {
            bytes
                .as_chunks()
                .0
                .get(index)
                .map(|&word| u32::from_le_bytes(word) as usize)
        };
        let inside = || bytes.get(word(2)?..)?.get(..word(3)?);
        bytes = inside().or_invalid("the wrapper is cut short")?;
    }
    require(bytes.starts_with(&MAGIC), "the magic number is missing").map(|()| bytes)
}

fn read_file(bytes: &[u8], options: &ReadOptions, producer: &mut Vec<u8>) -> Decoded<Program> {
    let (mut file, mut record) = (Block::bare(bytes, Span::file(bytes)), Vec::new());
    let (mut module, mut strings) = (None, &[][..]);
    loop {
        let span = match file.next(&mut record) {
            Ok(Entry::Block(span)) => span,
            Err(fault) if module.is_none() => return Err(fault),
            // Archivers pad their members, with anything.
            _ => break,
        };
        let mut block = Block::bare(bytes, span);
        match span.id {
            block::MODULE => require(
                module.replace(span).is_none(),
                "the file holds more than one module",
            )?,
            block::IDENTIFICATION | block::STRINGS => {
                while let Some(code) = block.next_record(&mut record)? {
                    match (span.id, code) {
                        (block::STRINGS, minor::TEXT) => strings = block.blob,
                        (block::IDENTIFICATION, minor::PRODUCER) => *producer = text(&record),
                        (block::IDENTIFICATION, minor::EPOCH) => {
                            require(record == [0], "its epoch is unknown")?
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    let mut reader = Reader {
        options,
        program: Program::default(),
        tables: Tables {
            bytes,
            ..Tables::default()
        },
        scope: Scope::default(),
        globals: Globals::default(),
        bodies: Vec::new(),
        layout: Some(String::new()),
        keeps_layout: producer.starts_with(PRODUCER.as_bytes()),
    };
    reader.globals.strings = strings;
    reader.program.module.source_filename = options.name.clone();
    reader.top_level(Block::bare(
        bytes,
        module.or_invalid("the file holds no module")?,
    ))?;
    reader.finish()
}

struct Reader<'a> {
    options: &'a ReadOptions,
    program: Program,
    tables: Tables<'a>,
    scope: Scope,
    globals: Globals<'a>,
    bodies: Vec<Span>,
    /// The data layout as it is written, until the module has been given it.
    layout: Option<String>,
    /// What planish wrote may have been optimised for its layout, so that is not brought up to
    /// date.
    keeps_layout: bool,
}

impl Reader<'_> {
    fn top_level(&mut self, mut block: Block) -> Decoded<()> {
        let mut record = Vec::new();
        loop {
            match block.next(&mut record)? {
                Entry::Record(code) => self.record(code, Fields(&record))?,
                Entry::Block(span) => self.block(span)?,
                Entry::End => return self.settle_target(),
            }
        }
    }

    /// Gives the module its triple and its layout, before the first global needs them.
    fn settle_target(&mut self) -> Decoded<()> {
        let (Some(written), module) = (self.layout.take(), &mut self.program.module) else {
            return Ok(());
        };
        let upgraded = if self.keeps_layout {
            written
        } else {
            old_layout::upgrade(&module.triple, &written)
        };
        if let Some(triple) = &self.options.triple {
            module.triple = triple.clone();
        }
        module.set_layout(
            self.options
                .layout
                .clone()
                .map_or_else(|| DataLayout::parse(&upgraded), Ok)
                .or_else(invalid)?,
        );
        module.infer_layout();
        Ok(())
    }

    fn record(&mut self, code: u32, mut fields: Fields) -> Decoded<()> {
        let module = &mut self.program.module;
        let string = || String::from_utf8_lossy(&text(fields.0)).into_owned();
        match code {
            code::TRIPLE | code::DATA_LAYOUT if self.layout.is_none() => {
                return invalid("the target is named too late");
            }
            code::TRIPLE => module.triple = Triple::new(&string()),
            code::DATA_LAYOUT => self.layout = Some(string()),
            code::SOURCE_FILENAME => module.source_filename = text(fields.0),
            code::ASSEMBLY => {
                module.inline_asm = text(fields.0);
                module.inline_asm.extend(
                    fields
                        .0
                        .last()
                        .is_some_and(|&last| last != b'\n'.into())
                        .then_some(b'\n'),
                );
            }
            code::SECTION => self.globals.sections.push(module.symbol(text(fields.0))),
            code::COLLECTOR => self.globals.collectors.push(module.symbol(text(fields.0))),
            code::COMDAT => self.globals.comdat(module, self.tables.version, fields)?,
            code::VERSION => {
                self.tables.version = fields.take()?;
                require(
                    self.tables.version <= 2,
                    "the version of the module is unknown",
                )?;
            }
            code::VARIABLE | code::FUNCTION | code::ALIAS | code::OLD_ALIAS | code::IFUNC => {
                self.settle_target()?;
                self.globals.define(
                    &mut self.program.module,
                    &self.tables,
                    &mut self.scope,
                    code,
                    fields,
                )?;
            }
            _ => {}
        }
        Ok(())
    }

    fn block(&mut self, span: Span) -> Decoded<()> {
        let (module, tables) = (&self.program.module, &mut self.tables);
        let block = tables.info.open(tables.bytes, span);
        match span.id {
            block::FUNCTION => self.bodies.push(span),
            block::INFO => tables.info = BlockInfo::read(tables.bytes, span)?,
            block::TYPES => {
                require(self.scope.values.is_empty(), "the types come too late")?;
                tables.types = TypeTable::read(module, block)?
            }
            block::ATTRIBUTE_GROUPS => {
                tables
                    .attributes
                    .read_groups(module, &tables.types, block)?
            }
            block::ATTRIBUTE_LISTS => tables.attributes.read_lists(module, block)?,
            block::BUNDLE_TAGS => {
                tables.bundle_tags = strings(block)?
                    .iter()
                    .map(|tag| module.symbol(tag))
                    .collect()
            }
            block::SYNC_SCOPES => tables.sync_scopes = sync_scopes(module, &strings(block)?)?,
            block::NAMES if tables.version < 2 => self.names(span)?,
            block::CONSTANTS | block::METADATA | block::METADATA_KINDS => {
                self.settle_target()?;
                let mut loader = Loader {
                    module: &self.program.module,
                    tables: &self.tables,
                    scope: &mut self.scope,
                };
                let block = self.tables.open(span);
                if span.id == block::CONSTANTS {
                    loader.constants(block)
                } else {
                    loader.metadata(block)
                }?;
                require(self.scope.promised.is_empty(), "a value is not defined")?;
                self.tables
                    .kinds
                    .extend(self.scope.findings.kinds.drain(..));
                self.scope.findings.fill_nodes(&mut self.program.module);
            }
            _ => {}
        }
        Ok(())
    }

    /// The names of globals, as they were given before LLVM 5.
    fn names(&mut self, span: Span) -> Decoded<()> {
        let (mut block, mut record) = (self.tables.open(span), Vec::new());
        while let Some(code) = block.next_record(&mut record)? {
            if let (minor::VALUE_NAME, [id, name @ ..])
            | (minor::FUNCTION_NAME, [id, _, name @ ..]) = (code, &record[..])
            {
                let global = self
                    .scope
                    .operand(*id)?
                    .value
                    .as_global()
                    .or_invalid("a constant has a name")?;
                self.program
                    .module
                    .rename_global(global, valid_name(text(name))?);
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Decoded<Program> {
        self.globals
            .complete(&mut self.program.module, &self.scope)?;
        require(
            self.bodies.len() == self.globals.definitions.len(),
            "the functions and their bodies differ in number",
        )?;
        self.program.module.settle();
        let module = &self.program.module;
        if self.tables.sync_scopes.is_empty() {
            self.tables.sync_scopes = sync_scopes(module, &[b"singlethread".into(), Vec::new()])?;
        }
        let threads = self.options.threads.for_work(
            self.bodies.iter().map(|span| span.bytes()).sum(),
            BYTES_PER_THREAD,
        );
        let bodies = threads.map_batched(
            self.bodies.iter().zip(&self.globals.definitions),
            (|job: &(&Span, _)| job.0.bytes(), BYTES_PER_BATCH),
            || BodyReader::new(module, &self.tables, &self.scope),
            |reader, (&span, &(id, typed))| {
                reader.read(id, typed, span).or_else(|fault| {
                    invalid(format!(
                        "in '@{}': {fault}",
                        module.display_name(id).escape_debug()
                    ))
                })
            },
        );
        let mut all = std::mem::take(&mut self.scope.findings);
        for (&(id, _), body) in self.globals.definitions.iter().zip(bodies) {
            let body = body?;
            self.program.bodies[id] = Some(body.body);
            let global = self.program.module.global_mut(id);
            global.metadata.extend(body.attachments);
            global.as_function_mut().into_iter().for_each(|function| {
                function.personality = function.personality.or(body.personality)
            });
            if let Some(mut findings) = body.findings {
                findings.fill_nodes(&mut self.program.module);
                all.addressed_blocks.append(&mut findings.addressed_blocks);
                all.old.reversed.append(&mut findings.old.reversed);
            }
        }
        all.apply(&mut self.program)?;
        self.program.module.settle();
        Ok(self.program)
    }
}

impl Findings {
    fn fill_nodes(&mut self, module: &mut Module) {
        self.unfilled
            .drain(..)
            .for_each(|(md, node)| *module.node_mut(md) = node);
    }

    fn apply(self, program: &mut Program) -> Decoded<()> {
        for (function, slot) in self.addressed_blocks {
            let body = program.bodies[function]
                .as_mut()
                .filter(|body| (slot as usize) < body.block_count());
            body.or_invalid("an address names a block that does not exist")?
                .block_mut(BlockId::from_u32(slot))
                .address = Some(slot);
        }
        let module = &mut program.module;
        let attached = self.attachments.iter().map(|entry| &entry.2);
        let mut nodes = self
            .named_metadata
            .iter()
            .flat_map(|entry| &entry.1)
            .chain(attached);
        require(
            nodes.all(|md| md.node_index().is_some()),
            "a metadata node is needed, and something else is given",
        )?;
        self.attachments
            .into_iter()
            .for_each(|(global, kind, md)| module.global_mut(global).metadata.push((kind, md)));
        let (named, mut positions) = (module.all_named_metadata_mut(), HashMap::default());
        for (name, mut nodes) in self.named_metadata {
            let position = *positions.entry(name).or_insert(named.len());
            named.resize_with(named.len().max(position + 1), || (name, Vec::new()));
            named[position].1.append(&mut nodes);
        }
        self.old.relink(module);
        old_debug_info::move_local_imports(module);
        Ok(())
    }
}

/// The text of each record.
fn strings(mut block: Block) -> Decoded<Vec<Vec<u8>>> {
    let (mut record, mut strings) = (Vec::new(), Vec::new());
    while block.next_record(&mut record)?.is_some() {
        strings.push(text(&record));
    }
    Ok(strings)
}

fn sync_scopes(module: &Module, names: &[Vec<u8>]) -> Decoded<Vec<SyncScope>> {
    names
        .iter()
        .map(|name| {
            module
                .sync_scope(name)
                .or_invalid("there are too many scopes")
        })
        .collect()
}
