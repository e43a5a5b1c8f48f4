//! Compile units: what they list, their own entries, and their macros.

use gimli::constants as dw;
use planish_ir::{Field, Md, NodeKind};

use super::Writer;
use super::line_table::LineTable;
use super::sections::{Extent, Section, SectionKind, Target};
use super::tree::EntryId;
use crate::debug::{ADDRESS_BYTES, Detail, Version};

pub(super) struct Unit<'m> {
    pub(super) node: Md,
    pub(super) root: EntryId,
    pub(super) lines: LineTable<'m>,
    /// The code of its functions.
    pub(super) extents: Vec<Extent>,
}

impl Writer<'_> {
    pub(super) fn add_unit(&mut self, node: Md) {
        let number = self.units.len();
        if *self.unit_numbers.entry(node).or_insert(number) == number {
            self.units.push(Unit {
                node,
                root: self.tree.add_root(number),
                lines: LineTable::new(
                    self.module,
                    self.module.field(node, Field::File),
                    self.sections.version,
                ),
                extents: Vec::new(),
            });
        }
    }

    /// What is described even if no code uses it.
    pub(super) fn add_listed_nodes(&mut self) {
        let module = self.module;
        for number in 0..self.units.len() {
            let unit = self.units[number].node;
            if Detail::of_unit(module, unit) != Detail::Full {
                continue;
            }
            for list in [
                Field::Globals,
                Field::Enums,
                Field::RetainedTypes,
                Field::Imports,
            ] {
                for &listed in module.tuple_operands(module.field(unit, list)) {
                    let variable = module.field(listed, Field::Var).non_null();
                    self.entry_of(variable.unwrap_or(listed), number);
                }
            }
        }
    }

    pub(super) fn finish(mut self) -> Result<Vec<Section>, String> {
        for number in 0..self.units.len() {
            self.describe_unit(number)?;
        }
        let roots: Vec<EntryId> = self.units.iter().map(|unit| unit.root).collect();
        let offsets = self.tree.write(&roots, &mut self.sections);
        for (unit, offset) in self.units.iter().zip(offsets) {
            if !unit.extents.is_empty() {
                let header = Target::Offset(SectionKind::Entries, offset);
                self.sections.add_unit_ranges(header, &unit.extents);
            }
        }
        self.sections.finish()
    }

    /// All its files must be known by now, but for those of its macros.
    fn describe_unit(&mut self, number: usize) -> Result<(), String> {
        let module = self.module;
        let version = self.sections.version;
        let node = module.as_node(self.units[number].node).expect("a unit");
        let file = node.get(Field::File);
        let lines = self.sections.end_of(SectionKind::Lines);
        self.tree
            .open(self.units[number].root, dw::DW_TAG_compile_unit);
        self.text(dw::DW_AT_producer, node.get(Field::Producer));
        self.tree
            .nonzero(dw::DW_AT_language, self.number(node, Field::Language));
        self.text(dw::DW_AT_name, module.field(file, Field::Filename));
        self.tree.link(dw::DW_AT_stmt_list, lines);
        self.text(dw::DW_AT_comp_dir, module.field(file, Field::Directory));
        match self.units[number].extents[..] {
            [] => {}
            [only] => self.extent(only),
            ref several => {
                let base = self.tree.attribute(dw::DW_AT_low_pc, dw::DW_FORM_addr);
                base.extend(&[0; ADDRESS_BYTES as usize]);
                let list = self.sections.add_scattered_ranges(several);
                self.tree.link(dw::DW_AT_ranges, list);
            }
        }
        let macros = module.tuple_operands(node.get(Field::Macros));
        if !macros.is_empty() {
            let name = match version {
                Version::Four => dw::DW_AT_macro_info,
                Version::Five => dw::DW_AT_macros,
            };
            self.tree
                .link(name, self.sections.end_of(SectionKind::Macros));
            self.write_macros(number, macros, lines)?;
        }
        self.tree.close();
        self.units[number]
            .lines
            .write(&mut self.sections[SectionKind::Lines]);
        Ok(())
    }

    /// Both versions have the same four kinds of step, with the numbers that the nodes have.
    fn write_macros(&mut self, unit: usize, outermost: &[Md], lines: Target) -> Result<(), String> {
        const NAMES_LINE_TABLE: u8 = 2;
        let module = self.module;
        if self.sections.version == Version::Five {
            self.sections[SectionKind::Macros].extend(&[5, 0, NAMES_LINE_TABLE]);
            self.sections[SectionKind::Macros].link(lines);
        }
        let mut open_files = vec![outermost.iter()];
        while let Some(rest) = open_files.last_mut() {
            self.spend(1)?;
            let section = &mut self.sections[SectionKind::Macros];
            let Some(node) = rest.next().and_then(|&next| module.as_node(next)) else {
                open_files.pop();
                section.push(if open_files.is_empty() {
                    0
                } else {
                    dw::DW_MACRO_end_file.0
                });
                continue;
            };
            section.push(module.number(node.get(Field::Type)) as u8);
            section.number(module.number(node.get(Field::Line)));
            if node.kind == NodeKind::MacroFile {
                section.number(self.units[unit].lines.file_number(node.get(Field::File)));
                open_files.push(module.tuple_operands(node.get(Field::Nodes)).iter());
            } else {
                let parts =
                    [Field::Name, Field::Value].map(|field| module.as_md_text(node.get(field)));
                let parts: Vec<&[u8]> = parts.into_iter().flatten().collect();
                section.text(&parts.join(&b' '));
            }
        }
        Ok(())
    }
}
