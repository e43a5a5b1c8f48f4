//! Writes `.eh_frame`: for each function, how to find its caller from any instruction.
//!
//! The format is DWARF's call frame information, as the Linux Standard Base extends it. Functions
//! that have the same personality routine share a common entry.

use planish_ir::{Align, Fault, GlobalId, HashMap};
use planish_legalize::refuse_global;

use super::assembly::Assembler;
use super::{
    Contents, Place, RelocationKind, SectionFlags, SectionId, write_signed, write_unsigned,
};
use crate::code::{At, FrameRule, FunctionCode};
use crate::x86::{RETURN_ADDRESS_COLUMN, STACK_POINTER_COLUMN};

/// How a pointer is written: as a distance from its own place, in four bytes.
const RELATIVE: u8 = 0x1b;
/// The same, for a word that holds the pointer.
pub(super) const INDIRECT: u8 = 0x9b;

const ADVANCE: u8 = 0x40;
const ADVANCE_BY_BYTE: u8 = 0x02;
const ADVANCE_BY_WORD: u8 = 0x04;
const SAVED: u8 = 0x80;
const RESTORE: u8 = 0xc0;
const DEFINE_FRAME: u8 = 0x0c;
const DEFINE_FRAME_OFFSET: u8 = 0x0e;

/// Registers are saved at multiples of this.
const SLOT_BYTES: u32 = 8;

impl Assembler<'_> {
    pub(super) fn write_unwinding(
        &mut self,
        functions: &[FunctionCode],
        starts: &[Place],
    ) -> Result<(), Fault> {
        let mut common_entries: HashMap<Option<GlobalId>, Place> = HashMap::default();
        let mut section = None;
        let mut entry = Vec::new();
        for (code, &start) in functions.iter().zip(starts) {
            let section = *section.get_or_insert_with(|| {
                self.named_section(
                    b".eh_frame",
                    None,
                    Contents::Unwinding,
                    SectionFlags::LOADED,
                )
            });
            let handling = self
                .write_exceptions(code)
                .map_err(|cause| refuse_global(self.module, code.id, &cause))?;
            let (personality, table) = handling.unzip();
            let common = *common_entries
                .entry(personality)
                .or_insert_with(|| self.write_common_entry(section, personality));

            // After its length: the distance to the common entry, the start and the size of the
            // code, and the length of what follows before the rules.
            let to_common = self.image.section(section).size + 4 - common.offset;
            entry.clear();
            for word in [0, to_common as u32, 0, code.instructions_end] {
                entry.extend(word.to_le_bytes());
            }
            entry.extend_from_slice(if table.is_some() {
                &[4, 0, 0, 0, 0]
            } else {
                &[0]
            });
            write_rules(&code.frame_rules, &mut entry);
            let place = self.add_entry(section, &mut entry);
            self.image
                .refer_to_place(place.plus(8), RelocationKind::Relative(4), start, 0);
            if let Some(table) = table {
                self.image
                    .refer_to_place(place.plus(17), RelocationKind::Relative(4), table, 0);
            }
        }
        Ok(())
    }

    /// Pads an entry, and writes its length to its first four bytes.
    fn add_entry(&mut self, section: SectionId, entry: &mut Vec<u8>) -> Place {
        entry.resize(entry.len().next_multiple_of(4), 0);
        let length = entry.len() as u32 - 4;
        entry[..4].copy_from_slice(&length.to_le_bytes());
        self.image.append(section, entry, Align::from_log2(2))
    }

    fn write_common_entry(&mut self, section: SectionId, personality: Option<GlobalId>) -> Place {
        const VERSION: u8 = 1;
        let mut entry = vec![0; 8];
        entry.push(VERSION);
        // Each letter stands for a field: a personality routine, and how an entry names its table
        // of exceptions and its code.
        entry.extend_from_slice(if personality.is_some() {
            b"zPLR\0"
        } else {
            b"zR\0"
        });
        write_unsigned(&mut entry, 1);
        write_signed(&mut entry, -i64::from(SLOT_BYTES));
        entry.push(RETURN_ADDRESS_COLUMN);
        let personality_field = entry.len() as u64 + 2;
        entry.extend_from_slice(if personality.is_some() {
            &[7, INDIRECT, 0, 0, 0, 0, RELATIVE, RELATIVE]
        } else {
            &[1, RELATIVE]
        });
        entry.extend([
            DEFINE_FRAME,
            STACK_POINTER_COLUMN,
            SLOT_BYTES as u8,
            SAVED | RETURN_ADDRESS_COLUMN,
            1,
        ]);
        let place = self.add_entry(section, &mut entry);
        if let Some(personality) = personality {
            let pointer = self.pointer_to(personality);
            self.image.refer_to_place(
                place.plus(personality_field),
                RelocationKind::Relative(4),
                pointer,
                0,
            );
        }
        place
    }
}

fn write_rules(rules: &[At<FrameRule>], bytes: &mut Vec<u8>) {
    let mut position = 0;
    let mut frame_register = STACK_POINTER_COLUMN;
    for rule in rules {
        match rule.offset - std::mem::replace(&mut position, rule.offset) {
            0 => {}
            step @ ..0x40 => bytes.push(ADVANCE | step as u8),
            step @ ..0x100 => bytes.extend([ADVANCE_BY_BYTE, step as u8]),
            step => {
                bytes.push(ADVANCE_BY_WORD);
                bytes.extend(step.to_le_bytes());
            }
        }
        match rule.what {
            FrameRule::FrameAddress { register, offset } => {
                if std::mem::replace(&mut frame_register, register) == register {
                    bytes.push(DEFINE_FRAME_OFFSET);
                } else {
                    bytes.extend([DEFINE_FRAME, register]);
                }
                write_unsigned(bytes, offset.into());
            }
            FrameRule::Saved { register, below } => {
                bytes.push(SAVED | register);
                write_unsigned(bytes, (below / SLOT_BYTES).into());
            }
            FrameRule::Unchanged { register } => bytes.push(RESTORE | register),
        }
    }
}
