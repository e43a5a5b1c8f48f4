//! Turns machine code back into AT&T's syntax.
//!
//! Unwind tables, jump tables and debug info hold offsets into the code. So an instruction is given
//! as text only where an assembler is sure to make as many bytes of it again.

use iced_x86::{
    Code, ConstantOffsets, Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, Mnemonic,
    OpKind, Register, SymbolResolver, SymbolResult,
};
use planish_ir::HashMap;

/// An address that no instruction has. The formatter writes [`BLANK`] for it.
const MARKED_ADDRESS: u64 = 1 << 60;
const BLANK: &str = "\0";
/// A long branch over fewer bytes might fit the short form, if others within it shrink too.
const SURELY_FAR: u64 = 512;

/// The field of an instruction that a symbol can stand in.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    /// In the section.
    pub(crate) offset: u64,
    pub(crate) is_branch: bool,
    /// Where it leads, if it counts from the end of the instruction.
    pub(crate) target: Option<u64>,
}

pub(crate) struct Decoded {
    instruction: Instruction,
    pub(crate) length: u64,
    pub(crate) field: Option<Field>,
    /// Whether its first byte is a prefix that changes nothing, and that an assembler would drop.
    pub(crate) is_padded: bool,
    /// Whether all other bytes are those that an assembler would choose.
    has_usual_prefixes: bool,
    has_long_vex: bool,
    sizes: ConstantOffsets,
}

struct Blanks;

impl SymbolResolver for Blanks {
    fn symbol(
        &mut self,
        instruction: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let is_address = matches!(
            instruction.op_kind(operand?),
            OpKind::Memory | OpKind::NearBranch64
        );
        (is_address && address == MARKED_ADDRESS).then(|| SymbolResult::with_str(address, BLANK))
    }
}

pub(crate) struct Disassembler {
    formatter: GasFormatter,
    /// Whether each mnemonic is one that any assembler knows.
    is_common: HashMap<Mnemonic, bool>,
    scratch: String,
}

/// The instruction that some bytes start with, which are at this offset of their section.
pub(crate) fn decode(bytes: &[u8], offset: u64) -> Option<Decoded> {
    let mut decoder = Decoder::with_ip(64, bytes, offset, DecoderOptions::NONE);
    let instruction = decoder.decode();
    if instruction.is_invalid() {
        return None;
    }
    let bytes = &bytes[..instruction.len()];
    let sizes = decoder.get_constant_offsets(&instruction);
    let prefix_count = bytes.iter().take_while(|&&byte| is_prefix(byte)).count();
    let is_needless = |position: usize| {
        let without = [&bytes[..position], &bytes[position + 1..]].concat();
        Decoder::with_ip(64, &without, offset + 1, DecoderOptions::NONE).decode() == instruction
    };
    Some(Decoded {
        instruction,
        length: bytes.len() as u64,
        field: field_of(&instruction, &sizes),
        is_padded: prefix_count > 0 && is_needless(0),
        has_usual_prefixes: !(1..prefix_count).any(is_needless),
        has_long_vex: could_be_short_vex(&bytes[prefix_count..]),
        sizes,
    })
}

fn is_prefix(byte: u8) -> bool {
    matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3)
}

/// Assemblers exchange operands where that lets them use the VEX prefix of two bytes, which has
/// only the first map of opcodes.
fn could_be_short_vex(bytes: &[u8]) -> bool {
    matches!(*bytes, [0xc4, map, ..] if map & 0x1f == 1)
}

fn field_of(instruction: &Instruction, sizes: &ConstantOffsets) -> Option<Field> {
    if instruction.op0_kind() == OpKind::NearBranch64 {
        return Some(Field {
            offset: instruction.ip() + sizes.immediate_offset() as u64,
            is_branch: true,
            target: Some(instruction.near_branch64()),
        });
    }
    let is_relative = instruction.is_ip_rel_memory_operand();
    (sizes.displacement_size() == 4).then(|| Field {
        offset: instruction.ip() + sizes.displacement_offset() as u64,
        is_branch: false,
        target: is_relative.then(|| instruction.ip_rel_memory_address()),
    })
}

impl Decoded {
    /// `has_symbol` says whether its field has one.
    fn has_shortest_address(&self, has_symbol: bool) -> bool {
        let instruction = &self.instruction;
        let base = instruction.memory_base();
        let has_memory = instruction.op_kinds().any(|kind| kind == OpKind::Memory);
        if !matches!(
            instruction.segment_prefix(),
            Register::None | Register::FS | Register::GS
        ) {
            return false;
        }
        if !has_memory || has_symbol || !base.is_gpr() {
            return self.sizes.displacement_size() != 8;
        }
        let shortest = match instruction.memory_displacement64() as i64 {
            0 if !matches!(base, Register::RBP | Register::R13) => 0,
            -128..128 => 1,
            _ => 4,
        };
        self.sizes.displacement_size() == shortest
    }

    /// Whether no other opcode does the same in fewer bytes.
    fn has_shortest_opcode(&self) -> bool {
        use Mnemonic::*;
        let instruction = &self.instruction;
        let is_accumulator = |register: Register| {
            register.full_register() == Register::RAX && register != Register::AH
        };
        let first = instruction.op0_register();
        let is_in_register = instruction.op0_kind() == OpKind::Register;
        let immediate = instruction.op_count().checked_sub(1).and_then(|last| {
            let unused = 64 - 8 * self.sizes.immediate_size() as u32;
            let bits = instruction.try_immediate(last).ok()?;
            Some((bits as i64).wrapping_shl(unused).wrapping_shr(unused))
        });
        let is_long = self.sizes.immediate_size() > 1;
        let fits_byte = immediate.is_some_and(|number| i8::try_from(number).is_ok());
        // The forms for the accumulator have no byte that names it.
        let names_accumulator = is_in_register && is_accumulator(first) && self.has_operand_byte();
        match (instruction.mnemonic(), immediate) {
            (Add | Or | Adc | Sbb | And | Sub | Xor | Cmp, Some(_)) if is_long => {
                !fits_byte && !names_accumulator
            }
            (Add | Or | Adc | Sbb | And | Sub | Xor | Cmp, Some(_)) => {
                !(names_accumulator && first.size() == 1)
            }
            (Test, Some(_)) => !names_accumulator,
            (Imul | Push, Some(_)) => !(is_long && fits_byte),
            (Mov, Some(_)) => !is_in_register || first.size() == 8 || !self.has_operand_byte(),
            (Rol | Ror | Rcl | Rcr | Shl | Shr | Sar, Some(_)) => {
                self.sizes.immediate_size() == 0 || instruction.immediate8() != 1
            }
            (Int, Some(number)) => number != 3,
            (Xchg, _) => {
                !is_in_register
                    || !(is_accumulator(first) || is_accumulator(instruction.op1_register()))
            }
            (Nop, _) => self.length == 1,
            (Push | Pop, _) => {
                !is_in_register || !matches!(instruction.code(), Code::Push_rm64 | Code::Pop_rm64)
            }
            (Movq | Vmovq, _) if instruction.op_kinds().any(|it| it == OpKind::Memory) => {
                !matches!(
                    instruction.code(),
                    Code::Movq_xmm_rm64
                        | Code::Movq_rm64_xmm
                        | Code::VEX_Vmovq_xmm_rm64
                        | Code::VEX_Vmovq_rm64_xmm
                )
            }
            _ => true,
        }
    }

    /// For an instruction on one general register and an immediate: whether a byte after the opcode
    /// names the register.
    fn has_operand_byte(&self) -> bool {
        let register = self.instruction.op0_register();
        let has_rex = register.size() == 8
            || register.full_register().number() >= 8
            || (Register::SPL..=Register::DIL).contains(&register);
        let prefixes = usize::from(has_rex) + usize::from(register.size() == 2);
        self.sizes.immediate_offset() > prefixes + 1
    }
}

impl Disassembler {
    pub(crate) fn new() -> Disassembler {
        let mut formatter = GasFormatter::with_options(Some(Box::new(Blanks)), None);
        let options = formatter.options_mut();
        options.set_first_operand_char_index(8);
        options.set_space_after_operand_separator(true);
        options.set_rip_relative_addresses(true);
        options.set_signed_immediate_operands(true);
        options.set_uppercase_hex(false);
        options.set_show_branch_size(false);
        options.set_use_pseudo_ops(false);
        Disassembler {
            formatter,
            is_common: HashMap::default(),
            scratch: String::new(),
        }
    }

    /// Whether [`Disassembler::write`] gives text that assembles to as many bytes.
    pub(crate) fn can_write(&mut self, decoded: &Decoded, has_symbol: bool) -> bool {
        let instruction = &decoded.instruction;
        let mnemonic = instruction.mnemonic();
        let is_common = self.is_common.entry(mnemonic);
        let is_common = *is_common.or_insert_with(|| super::asm::is_known(mnemonic));
        (is_common || instruction.is_jcc_short_or_near())
            && decoded.has_usual_prefixes
            && decoded.has_shortest_address(has_symbol)
            && decoded.has_shortest_opcode()
    }

    /// `symbol` is what the field holds. The assembler may find it nearby if `is_defined_here`.
    pub(crate) fn write(
        &mut self,
        decoded: &Decoded,
        symbol: Option<&str>,
        is_defined_here: bool,
        out: &mut String,
    ) {
        let mut instruction = decoded.instruction;
        let is_long_jump = instruction.is_jmp_near() || instruction.is_jcc_near();
        let distance = instruction.near_branch64().abs_diff(instruction.next_ip());
        if is_long_jump && is_defined_here && distance < SURELY_FAR {
            out.push_str("{disp32} ");
        }
        if decoded.has_long_vex {
            out.push_str("{vex3} ");
        }
        let Some(symbol) = symbol else {
            return self.formatter.format(&instruction, out);
        };
        if decoded.field.is_some_and(|field| field.is_branch) {
            instruction.set_near_branch64(MARKED_ADDRESS);
        } else {
            instruction.set_memory_displacement64(MARKED_ADDRESS);
        }
        self.scratch.clear();
        self.formatter.format(&instruction, &mut self.scratch);
        let (before, after) = self.scratch.split_once(BLANK).expect("a marked address");
        out.extend([before, symbol, after]);
    }
}
