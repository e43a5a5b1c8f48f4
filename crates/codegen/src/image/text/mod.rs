//! Writes an image as assembly for x86-64, which GNU's assembler and LLVM's both take.
//!
//! Functions are disassembled, and all else is data. Each section assembles to the same size as in
//! the image, with everything at the same offset.

mod contents;
mod names;

use std::fmt::Write;

use planish_ir::{HashMap, Visibility};

use self::names::Names;
use super::{
    Binding, Contents, Definition, GroupId, Image, Section, SectionFlags, SectionId, SymbolId,
    SymbolKind,
};
use crate::x86::disassembly::Disassembler;

struct Printer<'i> {
    image: &'i Image,
    names: Names,
    disassembler: Disassembler,
    /// By section.
    outlines: Vec<contents::Outline>,
    text: String,
}

/// Adds an indented line.
macro_rules! statement {
    ($printer:expr, $($format:tt)*) => {{
        $printer.text.push('\t');
        _ = writeln!($printer.text, $($format)*);
    }};
}
use statement;

impl Image {
    /// Fails for a name that assemblers cannot read.
    pub fn to_assembly(&self) -> Result<String, String> {
        let names = Names::of(self)?;
        let mut printer = Printer {
            image: self,
            outlines: contents::outline(self, &names),
            names,
            disassembler: Disassembler::new(),
            text: String::new(),
        };
        statement!(
            printer,
            ".file\t{}",
            names::quote(self.name(self.source_file))
        );
        let mut uses: HashMap<(String, Option<GroupId>), usize> = HashMap::default();
        for (id, section) in (0..).map(SectionId).zip(&self.sections) {
            let name = names::spell_section(self.name(section.name))?;
            let earlier = uses.entry((name.clone(), section.group)).or_default();
            printer.start_section(section, &name, *earlier);
            *earlier += 1;
            printer.write_contents(id);
        }
        printer.text.push('\n');
        for (id, symbol) in (0..).map(SymbolId).zip(&self.symbols) {
            if matches!(
                symbol.definition,
                Definition::Elsewhere | Definition::Common(_)
            ) {
                printer.describe(id);
            }
        }
        Ok(printer.text)
    }
}

impl Printer<'_> {
    /// So many sections before it have the same name and group.
    fn start_section(&mut self, section: &Section, name: &str, namesakes: usize) {
        let is_text = matches!(section.contents, Contents::Strings | Contents::Libraries);
        let letters = [
            (section.flags.contains(SectionFlags::LOADED), "a"),
            (section.flags.contains(SectionFlags::WRITABLE), "w"),
            (section.flags.contains(SectionFlags::EXECUTABLE), "x"),
            (section.flags.contains(SectionFlags::THREAD_LOCAL), "T"),
            (section.flags.contains(SectionFlags::RETAINED), "R"),
            (is_text, "MS"),
            (section.group.is_some(), "G"),
        ];
        let letters: String = letters
            .iter()
            .filter(|(is_set, _)| *is_set)
            .map(|(_, it)| *it)
            .collect();
        let mut details = String::from(match section.contents {
            Contents::Bytes => "@progbits",
            Contents::Strings => "@progbits,1",
            Contents::Zeros => "@nobits",
            Contents::Constructors => "@init_array",
            Contents::Destructors => "@fini_array",
            Contents::EarlyConstructors => "@preinit_array",
            Contents::Notes => "@note",
            Contents::Unwinding => "@unwind",
            // GNU's assembler has no name for this type.
            Contents::Libraries => "@0x6fff4c04,1",
        });
        if let Some(group) = section.group.map(|id| &self.image.groups[id.0 as usize]) {
            details += &format!(",{}", self.names.symbols[group.signature.0 as usize]);
            if group.is_deduplicated {
                details += ",comdat";
            }
        }
        if namesakes > 0 {
            details += &format!(",unique,{namesakes}");
        }
        self.text.push('\n');
        statement!(self, ".section\t{name},\"{letters}\",{details}");
        if section.align.log2() > 0 {
            statement!(self, ".p2align\t{}", section.align.log2());
        }
    }

    /// All about a symbol but its place.
    fn describe(&mut self, id: SymbolId) {
        let symbol = self.image.symbol(id);
        let name = &self.names.symbols[id.0 as usize];
        match symbol.binding {
            Binding::Private if symbol.kind != SymbolKind::Resolver => return,
            Binding::Private | Binding::Local => {}
            Binding::Global => statement!(self, ".globl\t{name}"),
            Binding::Weak => statement!(self, ".weak\t{name}"),
        }
        match symbol.visibility {
            Visibility::Default => {}
            Visibility::Hidden => statement!(self, ".hidden\t{name}"),
            Visibility::Protected => statement!(self, ".protected\t{name}"),
        }
        let kind = match symbol.kind {
            SymbolKind::Unknown => None,
            SymbolKind::Function => Some("function"),
            SymbolKind::Object => Some("object"),
            SymbolKind::ThreadLocal => Some("tls_object"),
            SymbolKind::Resolver => Some("gnu_indirect_function"),
        };
        if let Some(kind) = kind {
            statement!(self, ".type\t{name}, @{kind}");
        }
        let size = symbol.size;
        match symbol.definition {
            Definition::At(_) => statement!(self, ".size\t{name}, {size}"),
            Definition::Common(align) => {
                statement!(self, ".comm\t{name}, {size}, {}", align.bytes())
            }
            Definition::Elsewhere | Definition::OfGroup(_) => {}
        }
    }
}
