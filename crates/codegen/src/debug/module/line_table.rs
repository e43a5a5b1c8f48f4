//! A unit's part of `.debug_line`: its files, and the programs of its functions.

use gimli::constants as dw;
use planish_ir::{Field, HashMap, Md, Module};

use super::sections::{Chunk, Target};
use crate::debug::function::lines::{LINE_BASE, LINE_RANGE, LineProgram, OPCODE_BASE};
use crate::debug::{ADDRESS_BYTES, Version};
use crate::image::Place;

/// How many operands each standard opcode has.
const OPERAND_COUNTS: [u8; OPCODE_BASE as usize - 1] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const MD5_KIND: u64 = 1;

pub(super) struct LineTable<'m> {
    module: &'m Module,
    version: Version,
    /// The unit's own is the first.
    files: Vec<Md>,
    positions: HashMap<Md, usize>,
    /// Several nodes may have the same directory and name.
    positions_by_path: HashMap<[Md; 2], usize>,
    programs: Chunk,
}

impl<'m> LineTable<'m> {
    pub(super) fn new(module: &'m Module, own_file: Md, version: Version) -> LineTable<'m> {
        let mut table = LineTable {
            module,
            version,
            files: Vec::new(),
            positions: [(Md::NULL, 0)].into_iter().collect(),
            positions_by_path: HashMap::default(),
            programs: Chunk::default(),
        };
        table.add_file(own_file);
        table
    }

    pub(super) fn file_number(&mut self, file: Md) -> u64 {
        let known = self.positions.get(&file).copied();
        let position = known.unwrap_or_else(|| self.add_file(file));
        match self.version {
            Version::Four => position as u64 + 1,
            Version::Five => position as u64,
        }
    }

    fn add_file(&mut self, file: Md) -> usize {
        let module = self.module;
        let path = [Field::Directory, Field::Filename].map(|field| module.field(file, field));
        let position = *self
            .positions_by_path
            .entry(path)
            .or_insert(self.files.len());
        if position == self.files.len() {
            self.files.push(file);
        } else if module
            .field(self.files[position], Field::Checksum)
            .is_null()
        {
            self.files[position] = file;
        }
        self.positions.insert(file, position);
        position
    }

    pub(super) fn add_program(&mut self, start: Place, program: &LineProgram) {
        self.programs
            .extend(&[0, 1 + ADDRESS_BYTES, dw::DW_LNE_set_address.0]);
        self.programs.link(Target::Code(start));
        let mut copied = 0;
        for change in &program.file_changes {
            let number = self.file_number(change.file);
            self.programs
                .extend(&program.bytes[copied..change.position]);
            self.programs.push(dw::DW_LNS_set_file.0);
            self.programs.number(number);
            copied = change.position;
        }
        self.programs.extend(&program.bytes[copied..]);
    }

    pub(super) fn write(&self, section: &mut Chunk) {
        let version = self.version;
        let length = section.start_length();
        section.extend(&(version as u16).to_le_bytes());
        if version == Version::Five {
            section.extend(&[ADDRESS_BYTES, 0]);
        }
        let header_length = section.start_length();
        // Instructions have any length and one operation, and rows start as statements.
        section.extend(&[1, 1, 1, LINE_BASE as u8, LINE_RANGE, OPCODE_BASE]);
        section.extend(&OPERAND_COUNTS);
        let listing = Listing::new(self.module, &self.files);
        match version {
            Version::Four => listing.write_plain(section),
            Version::Five => listing.write_described(section),
        }
        section.end_length(header_length);
        section.append(&self.programs);
        section.end_length(length);
    }
}

/// The files with their directories. Directory zero is the one that the compiler ran in.
struct Listing<'a> {
    module: &'a Module,
    files: &'a [Md],
    directories: Vec<Md>,
    directory_numbers: HashMap<Md, u64>,
}

impl<'a> Listing<'a> {
    fn new(module: &'a Module, files: &'a [Md]) -> Listing<'a> {
        let mut directories = Vec::new();
        let mut directory_numbers: HashMap<Md, u64> = HashMap::default();
        for &file in files {
            let directory = module.field(file, Field::Directory);
            directory_numbers.entry(directory).or_insert_with(|| {
                if directory.is_null() && !directories.is_empty() {
                    return 0;
                }
                directories.push(directory);
                directories.len() as u64 - 1
            });
        }
        Listing {
            module,
            files,
            directories,
            directory_numbers,
        }
    }

    fn text(&self, string: Md) -> &'a [u8] {
        self.module.as_md_text(string).unwrap_or_default()
    }

    /// An empty name would end the list.
    fn name(&self, string: Md) -> &'a [u8] {
        match self.text(string) {
            [] | [0, ..] => b"<unknown>",
            name => name,
        }
    }

    fn write_path(&self, file: Md, section: &mut Chunk) {
        section.text(self.name(self.module.field(file, Field::Filename)));
        section.number(self.directory_numbers[&self.module.field(file, Field::Directory)]);
    }

    fn write_plain(&self, section: &mut Chunk) {
        for &directory in &self.directories[1..] {
            section.text(self.name(directory));
        }
        section.push(0);
        for &file in self.files {
            self.write_path(file, section);
            // Its time and its size are unknown.
            section.extend(&[0, 0]);
        }
        section.push(0);
    }

    /// DWARF 5 says what the columns are, and lists directory zero too.
    fn write_described(&self, section: &mut Chunk) {
        let field = |file: &Md, field| self.module.field(*file, field);
        let is_md5 = |file| self.module.number(field(file, Field::ChecksumKind)) == MD5_KIND;
        let has_checksums = self.files.iter().all(is_md5);
        let has_sources = self
            .files
            .iter()
            .any(|file| !field(file, Field::Source).is_null());
        let mut columns = vec![(dw::DW_LNCT_path, dw::DW_FORM_string)];
        write_columns(&columns, self.directories.len(), section);
        for &directory in &self.directories {
            section.text(self.text(directory));
        }
        columns.push((dw::DW_LNCT_directory_index, dw::DW_FORM_udata));
        columns.extend(has_checksums.then_some((dw::DW_LNCT_MD5, dw::DW_FORM_data16)));
        columns.extend(has_sources.then_some((dw::DW_LNCT_LLVM_source, dw::DW_FORM_string)));
        write_columns(&columns, self.files.len(), section);
        for file in self.files {
            self.write_path(*file, section);
            if has_checksums {
                let digits = String::from_utf8_lossy(self.text(field(file, Field::Checksum)));
                let checksum = u128::from_str_radix(&digits, 16).expect("a verified checksum");
                section.extend(&checksum.to_be_bytes());
            }
            if has_sources {
                section.text(self.text(field(file, Field::Source)));
            }
        }
    }
}

fn write_columns(columns: &[(dw::DwLnct, dw::DwForm)], rows: usize, section: &mut Chunk) {
    section.push(columns.len() as u8);
    for (content, form) in columns {
        section.number(content.0.into());
        section.number(form.0.into());
    }
    section.number(rows as u64);
}
