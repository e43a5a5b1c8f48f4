//! Writes an image as a relocatable ELF file for x86-64.
//!
//! The sections are in this order: the groups, the image's own, their relocations, and the tables
//! of symbols and of names.

use object::LittleEndian;
use object::elf;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use planish_ir::Visibility;

use super::{
    Binding, Contents, Definition, Image, Referent, Relaxation, RelocationKind, Section,
    SectionFlags, Symbol, SymbolKind,
};

pub(super) const RELOCATIONS_PREFIX: &[u8] = b".rela";
/// The names of the sections that the image does not have. They follow its own names.
const EXTRA_NAMES: [&str; 4] = [".group", ".symtab", ".symtab_shndx", ".strtab"];
/// A section is at a multiple of its alignment in the file, up to this.
const MAX_FILE_ALIGN: u64 = 16;

const BLANK_SYMBOL: Sym = Sym {
    section: None,
    st_name: 0,
    st_info: elf::SymbolInfo(0),
    st_other: elf::SymbolOther(0),
    st_shndx: elf::SHN_UNDEF,
    st_value: 0,
    st_size: 0,
};

struct Writer<'i> {
    image: &'i Image,
    encoder: Encoder<LittleEndian>,
    file: Vec<u8>,
    /// Without the first, which is empty.
    headers: Vec<SectionHeader>,
    /// For each symbol and for each section, its number in the table of symbols. Zero for none.
    symbol_numbers: Vec<u32>,
    section_numbers: Vec<u32>,
}

impl Image {
    pub fn to_elf(&self) -> Vec<u8> {
        let encoder = Encoder::new(LittleEndian, true, elf::EM_X86_64);
        let size = |section: &Section| section.bytes.len() + 24 * section.relocations.len() + 160;
        let mut file = Vec::with_capacity(
            self.sections.iter().map(size).sum::<usize>()
                + self.names.len()
                + 24 * self.symbols.len()
                + 1024,
        );
        file.resize(encoder.file_header_size() as usize, 0);
        let writer = Writer {
            image: self,
            encoder,
            file,
            headers: Vec::new(),
            symbol_numbers: vec![0; self.symbols.len()],
            section_numbers: vec![0; self.sections.len()],
        };
        writer.write()
    }
}

impl Writer<'_> {
    fn write(mut self) -> Vec<u8> {
        let image = self.image;
        let relocated = image
            .sections
            .iter()
            .filter(|it| !it.relocations.is_empty())
            .count();
        let symbol_table = self.index_of_section(image.sections.len()) + relocated as u32;
        let symbols = self.number_symbols();
        self.write_groups(symbol_table);
        for section in &image.sections {
            self.add_section(header_of(section), &section.bytes);
        }
        self.write_relocations(symbol_table);
        self.write_symbols(&symbols, symbol_table);
        let names = SectionHeader {
            sh_name: self.extra_name(".strtab"),
            ..self.encoder.strtab_section_header()
        };
        self.add_section(
            names,
            &[&image.names[..], EXTRA_NAMES.join("\0").as_bytes(), &[0]].concat(),
        );
        self.finish()
    }

    fn index_of_section(&self, position: usize) -> u32 {
        (1 + self.image.groups.len() + position) as u32
    }

    fn extra_name(&self, name: &str) -> u32 {
        let before = EXTRA_NAMES.iter().take_while(|&&it| it != name);
        (self.image.names.len() + before.map(|it| it.len() + 1).sum::<usize>()) as u32
    }

    fn add_section(&mut self, mut header: SectionHeader, bytes: &[u8]) {
        self.align(header.sh_addralign.min(MAX_FILE_ALIGN));
        header.sh_offset = self.file.len() as u64;
        if header.sh_type != elf::SHT_NOBITS {
            header.sh_size = bytes.len() as u64;
        }
        self.file.extend_from_slice(bytes);
        self.headers.push(header);
    }

    fn align(&mut self, bytes: u64) {
        self.file
            .resize(self.file.len().next_multiple_of(bytes as usize), 0);
    }

    /// The entries of the table after the empty one. The local ones come first.
    fn number_symbols(&mut self) -> Vec<Sym> {
        let image = self.image;
        // For a start, any number but zero says that something refers to it.
        for relocation in image
            .sections
            .iter()
            .flat_map(|section| &section.relocations)
        {
            match relocation.referent {
                Referent::Symbol(id) => self.symbol_numbers[id.0 as usize] = 1,
                Referent::Section(id) => self.section_numbers[id.0 as usize] = 1,
            }
        }
        let mut entries = vec![Sym {
            st_name: image.source_file.0,
            st_info: elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_FILE),
            st_shndx: elf::SHN_ABS,
            ..BLANK_SYMBOL
        }];
        for position in 0..image.sections.len() {
            if self.section_numbers[position] != 0 {
                entries.push(Sym {
                    section: Some(self.index_of_section(position)),
                    st_info: elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_SECTION),
                    ..BLANK_SYMBOL
                });
                self.section_numbers[position] = entries.len() as u32;
            }
        }
        for wants_local in [true, false] {
            for (position, symbol) in image.symbols.iter().enumerate() {
                let is_local = matches!(symbol.binding, Binding::Private | Binding::Local);
                if is_local == wants_local
                    && (symbol.binding != Binding::Private || self.symbol_numbers[position] != 0)
                {
                    entries.push(self.entry_of(symbol));
                    self.symbol_numbers[position] = entries.len() as u32;
                }
            }
        }
        entries
    }

    fn entry_of(&self, symbol: &Symbol) -> Sym {
        let binding = match symbol.binding {
            Binding::Private | Binding::Local => elf::STB_LOCAL,
            Binding::Global => elf::STB_GLOBAL,
            Binding::Weak => elf::STB_WEAK,
        };
        let kind = match symbol.kind {
            SymbolKind::Unknown => elf::STT_NOTYPE,
            SymbolKind::Function => elf::STT_FUNC,
            SymbolKind::Object => elf::STT_OBJECT,
            SymbolKind::ThreadLocal => elf::STT_TLS,
            SymbolKind::Resolver => elf::STT_GNU_IFUNC,
        };
        let visibility = match symbol.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let mut entry = Sym {
            st_name: symbol.name.0,
            st_info: elf::SymbolInfo::new(binding, kind),
            st_other: elf::SymbolOther::default().with_visibility(visibility),
            st_size: symbol.size,
            ..BLANK_SYMBOL
        };
        match symbol.definition {
            Definition::Elsewhere => {}
            Definition::At(place) => {
                entry.section = Some(self.index_of_section(place.section.0 as usize));
                entry.st_value = place.offset;
            }
            Definition::Common(align) => {
                entry.st_shndx = elf::SHN_COMMON;
                entry.st_value = align.bytes();
            }
            Definition::OfGroup(group) => entry.section = Some(1 + group.0),
        }
        entry
    }

    fn write_groups(&mut self, symbol_table: u32) {
        let image = self.image;
        let flags = |is_deduplicated| {
            if is_deduplicated {
                elf::GRP_COMDAT.0
            } else {
                0
            }
        };
        let mut words: Vec<Vec<u32>> = image
            .groups
            .iter()
            .map(|group| vec![flags(group.is_deduplicated)])
            .collect();
        let mut relocation_indices = self.index_of_section(image.sections.len())..;
        for (position, section) in image.sections.iter().enumerate() {
            let relocations = if section.relocations.is_empty() {
                None
            } else {
                relocation_indices.next()
            };
            if let Some(group) = section.group {
                words[group.0 as usize].push(self.index_of_section(position));
                words[group.0 as usize].extend(relocations);
            }
        }
        for (group, words) in image.groups.iter().zip(words) {
            let header = SectionHeader {
                sh_name: self.extra_name(".group"),
                sh_link: symbol_table,
                sh_info: self.symbol_numbers[group.signature.0 as usize],
                ..self.encoder.comdat_section_header()
            };
            let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
            self.add_section(header, &bytes);
        }
    }

    fn write_relocations(&mut self, symbol_table: u32) {
        let mut bytes = Vec::new();
        for (position, section) in self
            .image
            .sections
            .iter()
            .enumerate()
            .filter(|(_, it)| !it.relocations.is_empty())
        {
            bytes.clear();
            for relocation in &section.relocations {
                let entry = Rel {
                    r_offset: relocation.offset,
                    r_sym: match relocation.referent {
                        Referent::Symbol(id) => self.symbol_numbers[id.0 as usize],
                        Referent::Section(id) => self.section_numbers[id.0 as usize],
                    },
                    r_type: relocation_type(relocation.kind),
                    r_addend: relocation.addend,
                };
                self.encoder.relocation(&mut bytes, true, &entry);
            }
            let header = SectionHeader {
                sh_name: section.name.0 - RELOCATIONS_PREFIX.len() as u32,
                sh_flags: if section.group.is_some() {
                    elf::SHF_INFO_LINK | elf::SHF_GROUP
                } else {
                    elf::SHF_INFO_LINK
                },
                sh_link: symbol_table,
                sh_info: self.index_of_section(position),
                ..self.encoder.relocation_section_header(true)
            };
            self.add_section(header, &bytes);
        }
    }

    /// With very many sections, their numbers go to a second table.
    fn write_symbols(&mut self, symbols: &[Sym], own_index: u32) {
        let mut bytes = Vec::with_capacity((symbols.len() + 1) * self.encoder.sym_size() as usize);
        self.encoder.null_symbol(&mut bytes);
        let long_indices: Vec<Option<u32>> = symbols
            .iter()
            .map(|symbol| self.encoder.symbol(&mut bytes, symbol))
            .collect();
        let has_long_indices = long_indices.iter().any(Option::is_some);
        let local_count =
            1 + symbols.partition_point(|symbol| symbol.st_info.st_bind() == elf::STB_LOCAL);
        let name_table = own_index + if has_long_indices { 2 } else { 1 };
        let header = SectionHeader {
            sh_name: self.extra_name(".symtab"),
            ..self
                .encoder
                .symtab_section_header(name_table, local_count as u32)
        };
        self.add_section(header, &bytes);
        if has_long_indices {
            let header = SectionHeader {
                sh_name: self.extra_name(".symtab_shndx"),
                ..self.encoder.symtab_shndx_section_header(own_index)
            };
            let indices = [None].into_iter().chain(long_indices);
            let bytes: Vec<u8> = indices
                .flat_map(|index| index.unwrap_or(0).to_le_bytes())
                .collect();
            self.add_section(header, &bytes);
        }
    }

    /// Writes the headers. The last section has the names.
    fn finish(mut self) -> Vec<u8> {
        self.align(8);
        let layout = FileHeaderLayout {
            e_shoff: self.file.len() as u64,
            section_num: self.headers.len() as u32 + 1,
            shstrtab_index: self.headers.len() as u32,
            ..FileHeaderLayout::default()
        };
        self.encoder.null_section_header(&mut self.file, &layout);
        for header in &self.headers {
            self.encoder.section_header(&mut self.file, header);
        }
        let is_extended = self
            .image
            .symbols
            .iter()
            .any(|symbol| symbol.kind == SymbolKind::Resolver)
            || self
                .image
                .sections
                .iter()
                .any(|section| section.flags.contains(SectionFlags::RETAINED));
        let header = FileHeader {
            os_abi: if is_extended {
                elf::ELFOSABI_GNU
            } else {
                elf::ELFOSABI_NONE
            },
            e_type: elf::ET_REL,
            e_machine: elf::EM_X86_64,
            ..FileHeader::default()
        };
        self.encoder
            .file_header(&mut &mut self.file[..], &header, &layout)
            .expect("a header without segments");
        self.file
    }
}

fn header_of(section: &Section) -> SectionHeader {
    let is_text = matches!(section.contents, Contents::Strings | Contents::Libraries);
    let flags = [
        (section.flags.contains(SectionFlags::LOADED), elf::SHF_ALLOC),
        (
            section.flags.contains(SectionFlags::WRITABLE),
            elf::SHF_WRITE,
        ),
        (
            section.flags.contains(SectionFlags::EXECUTABLE),
            elf::SHF_EXECINSTR,
        ),
        (
            section.flags.contains(SectionFlags::THREAD_LOCAL),
            elf::SHF_TLS,
        ),
        (
            section.flags.contains(SectionFlags::RETAINED),
            elf::SHF_GNU_RETAIN,
        ),
        (section.group.is_some(), elf::SHF_GROUP),
        (is_text, elf::SHF_MERGE | elf::SHF_STRINGS),
    ];
    SectionHeader {
        sh_name: section.name.0,
        sh_type: match section.contents {
            Contents::Bytes | Contents::Strings => elf::SHT_PROGBITS,
            Contents::Zeros => elf::SHT_NOBITS,
            Contents::Constructors => elf::SHT_INIT_ARRAY,
            Contents::Destructors => elf::SHT_FINI_ARRAY,
            Contents::EarlyConstructors => elf::SHT_PREINIT_ARRAY,
            Contents::Notes => elf::SHT_NOTE,
            Contents::Unwinding => elf::SHT_X86_64_UNWIND,
            Contents::Libraries => elf::SHT_LLVM_DEPENDENT_LIBRARIES,
        },
        sh_flags: flags
            .into_iter()
            .filter(|&(is_set, _)| is_set)
            .fold(elf::SectionFlags(0), |all, (_, flag)| all | flag),
        sh_size: section.size,
        sh_addralign: section.align.bytes(),
        sh_entsize: is_text.into(),
        ..SectionHeader::default()
    }
}

fn relocation_type(kind: RelocationKind) -> elf::RelocationType {
    match kind {
        RelocationKind::Absolute(1) => elf::R_X86_64_8,
        RelocationKind::Absolute(2) => elf::R_X86_64_16,
        RelocationKind::Absolute(4) => elf::R_X86_64_32,
        RelocationKind::Absolute(_) => elf::R_X86_64_64,
        RelocationKind::AbsoluteSigned32 => elf::R_X86_64_32S,
        RelocationKind::Relative(1) => elf::R_X86_64_PC8,
        RelocationKind::Relative(2) => elf::R_X86_64_PC16,
        RelocationKind::Relative(4) => elf::R_X86_64_PC32,
        RelocationKind::Relative(_) => elf::R_X86_64_PC64,
        RelocationKind::Call => elf::R_X86_64_PLT32,
        RelocationKind::TableEntry(Relaxation::Plain) => elf::R_X86_64_GOTPCRELX,
        RelocationKind::TableEntry(Relaxation::Prefixed) => elf::R_X86_64_REX_GOTPCRELX,
        RelocationKind::ThreadOffset => elf::R_X86_64_TPOFF32,
        RelocationKind::ThreadOffsetEntry => elf::R_X86_64_GOTTPOFF,
        RelocationKind::ThreadLookup => elf::R_X86_64_TLSGD,
        RelocationKind::ThreadBlockOffset => elf::R_X86_64_DTPOFF64,
    }
}
