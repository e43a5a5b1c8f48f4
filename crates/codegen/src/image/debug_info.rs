//! Adds the sections of the debug info, which are not loaded, and their relocations.

use planish_ir::Linkage;

use super::assembly::Assembler;
use super::{Contents, Place, Referent, RelocationKind, SectionFlags, SectionId};
use crate::code::FunctionCode;
use crate::debug::{self, Chunk, PlacedFunction, SectionKind, Target};
use crate::symbolic;

impl Assembler<'_> {
    pub(super) fn write_debug_info(
        &mut self,
        functions: &[FunctionCode],
        starts: &[Place],
    ) -> Result<(), String> {
        if !self.options.describes_source() || self.module.named_metadata("llvm.dbg.cu").is_empty()
        {
            return Ok(());
        }
        let placed: Vec<PlacedFunction> = functions
            .iter()
            .zip(starts)
            .map(|(code, &start)| PlacedFunction {
                start,
                size: code.instructions_end,
                info: code.debug_info.as_deref(),
            })
            .collect();
        let is_defined = |id| {
            self.place_of(symbolic::Target::Global(id)).is_some()
                || self.module.global(id).linkage == Linkage::Common
        };
        let sections = debug::write_sections(self.module, &placed, &is_defined)?;
        let mut ids = [None; SectionKind::ALL.len()];
        for section in &sections {
            let contents = match section.kind {
                SectionKind::Strings => Contents::Strings,
                _ => Contents::Bytes,
            };
            let id = self.add_section(
                section.name.as_bytes(),
                None,
                contents,
                SectionFlags::empty(),
            );
            ids[section.kind as usize] = Some(id);
        }
        for section in sections {
            self.fill_debug_section(section.kind, section.chunk, &ids);
        }
        Ok(())
    }

    fn fill_debug_section(&mut self, kind: SectionKind, chunk: Chunk, ids: &[Option<SectionId>]) {
        const ADDRESS: RelocationKind = RelocationKind::Absolute(8);
        let id_of = |kind: SectionKind| ids[kind as usize].expect("a section that is not empty");
        let section = self.image.section_mut(id_of(kind));
        section.size = chunk.bytes.len() as u64;
        section.bytes = chunk.bytes;
        section.relocations.reserve_exact(chunk.links.len());
        for link in chunk.links {
            let field = Place {
                section: id_of(kind),
                offset: link.position as u64,
            };
            match link.target {
                Target::Offset(other, offset) => {
                    let referent = Referent::Section(id_of(other));
                    self.image.relocate(
                        field,
                        RelocationKind::Absolute(4),
                        referent,
                        offset.into(),
                    );
                }
                Target::Code(place) => self.image.refer_to_place(field, ADDRESS, place, 0),
                Target::Global(id) => self.refer(field, ADDRESS, id, 0),
                Target::ThreadLocal(id) => {
                    self.refer(field, RelocationKind::ThreadBlockOffset, id, 0)
                }
            }
        }
    }
}
