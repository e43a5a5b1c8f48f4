//! Checks each row of the table of instructions against the decoder.
//!
//! First the shapes of operands that a row has are found, with plain registers and a plain address.
//! Then each shape must encode with every other register and address too.

use super::matching::{Role, VARIANTS, Variant, orders_of};
use super::names::RegisterPart;
use super::operands::Operand;
use super::spelling::Reading;
use crate::machine::{Address, Reg};
use crate::x86::features::Features;
use crate::x86::registers::{FS, GS, R8, R12, R13, R15, RAX, RBP, RCX, RSP, VECTOR, xmm};
use crate::x86::table::{Family, Form, Immediate, Memory, Spec};

fn general(number: u32, size: u8) -> Operand {
    Operand::Register(RegisterPart::low(Reg::physical(number), size))
}

fn vector(number: u32, size: u8) -> Operand {
    Operand::Register(RegisterPart::low(xmm(number), size))
}

/// A gather has a vector for an index.
fn is_gather(spec: &Spec) -> bool {
    spec.name.contains("gather")
}

/// What may be at a position, in a row.
fn candidates(spec: &Spec, position: u32) -> Vec<Operand> {
    let mut address = Address::based_on(RAX);
    if is_gather(spec) {
        address.index = xmm(9);
    }
    let number = position + 1;
    let mut all = vec![Operand::Memory(address, None)];
    match spec.family {
        _ if spec.form == Form::Stacked => all = vec![Operand::Stacked(0), Operand::Stacked(3)],
        _ if spec.form == Form::Blend || spec.form == Form::Fused => {
            all.extend([vector(number, 16), vector(number, 32)]);
        }
        Family::General | Family::Fixed => all.extend([1, 2, 4, 8].map(|it| general(number, it))),
        Family::Bits => all.extend([general(number, 4), general(number, 8)]),
        _ => all.extend(
            [4, 8]
                .map(|it| general(number, it))
                .into_iter()
                .chain([16, 32].map(|it| vector(number, it))),
        ),
    }
    all
}

/// All lists of operands that the row might take.
fn shapes(variant: &Variant) -> Vec<Vec<Operand>> {
    let spec = variant.spec;
    let uses_vex = spec.uses_vex(variant.features);
    let counts = match spec.form {
        Form::Bare => 0..=0,
        Form::Single | Form::Short => 1..=1,
        Form::Update | Form::Arithmetic | Form::Stacked => 1..=2,
        Form::Blend => 4..=4,
        Form::Merging | Form::Binary | Form::Fused if uses_vex => 3..=3,
        Form::Pair if uses_vex => 2..=3,
        _ => 2..=2,
    };
    let mut all = Vec::new();
    for count in counts {
        let mut lists = vec![Vec::new()];
        for position in 0..count {
            let candidates = candidates(spec, position);
            let extend = |list: &Vec<Operand>| -> Vec<_> {
                candidates
                    .iter()
                    .map(|&it| [&list[..], &[it]].concat())
                    .collect()
            };
            lists = lists.iter().flat_map(extend).collect();
        }
        let last = match spec.pinned {
            RCX => Some(general(1, 1)),
            _ if spec.immediate != Immediate::None => Some(Operand::Immediate(5)),
            _ if spec.form == Form::Arithmetic && count == 1 => Some(Operand::Immediate(5)),
            _ => None,
        };
        lists.iter_mut().for_each(|list| list.extend(last));
        all.extend(lists);
    }
    all
}

fn addresses() -> Vec<Address> {
    let mut all = Vec::new();
    let offsets = [0, 1, -128, 127, 128, -129, 0x1234_5678];
    for (turn, base) in [RAX, RSP, RBP, R8, R12, R13, Reg::NONE]
        .into_iter()
        .enumerate()
    {
        for (shift, index) in [Reg::NONE, RBP, R12, R15].into_iter().enumerate() {
            let mut address = Address::based_on(base);
            address.index = index;
            address.shift = shift as u8;
            address.offset = offsets[(turn * shift + shift) % offsets.len()];
            address.segment = [0, 0, 0, FS, GS][(turn + shift) % 5];
            all.push(address);
        }
    }
    all
}

/// What may take the place of an operand.
fn alternatives(spec: &Spec, operand: Operand, size: u8) -> Vec<Operand> {
    const NUMBERS: [u32; 7] = [0, 4, 5, 7, 8, 12, 15];
    match operand {
        Operand::Register(part) if VECTOR.contains(part.register) => {
            NUMBERS.map(|it| vector(it, part.size)).into()
        }
        Operand::Register(part) => NUMBERS.map(|it| general(it, part.size)).into(),
        Operand::Stacked(0) => Vec::new(),
        Operand::Stacked(_) => (1..8).map(Operand::Stacked).collect(),
        Operand::Memory(..) if is_gather(spec) => {
            let indexed = |(address, number)| Address {
                index: xmm(number),
                ..address
            };
            let all = addresses()
                .into_iter()
                .zip(NUMBERS.into_iter().cycle())
                .map(indexed);
            all.map(|it| Operand::Memory(it, None)).collect()
        }
        Operand::Memory(..) => addresses()
            .into_iter()
            .map(|it| Operand::Memory(it, None))
            .collect(),
        Operand::Immediate(_) => {
            let numbers: &[i64] = match size {
                _ if spec.immediate == Immediate::Byte => &[0, 1, 127, 255],
                1 => &[0, 127, -128],
                2 => &[0, 127, 128, -128, -129, 0x7fff, -0x8000],
                _ => &[0, 127, 128, -128, -129, 0x7fff_ffff, -0x8000_0000],
            };
            numbers.iter().copied().map(Operand::Immediate).collect()
        }
    }
}

/// The sizes that the selector may give a row.
fn required_sizes(spec: &Spec, variant: &Variant) -> Vec<u8> {
    match spec.family {
        Family::General if spec.has_byte_form => vec![1, 2, 4, 8],
        Family::General if spec.memory == Memory::Share(1) => vec![4, 8],
        Family::Bits => vec![4, 8],
        Family::Packed | Family::Float if variant.features.contains(Features::AVX) => {
            let is_only_short = ["dppd", "phminposuw", "aesimc", "aeskeygenassist"]
                .contains(&spec.name)
                || spec.name.contains("str");
            match spec.memory {
                Memory::Share(_) if !is_only_short => vec![16, 32],
                _ => vec![16],
            }
        }
        _ => Vec::new(),
    }
}

/// Says whether the row has this shape, in this size and with this order of operands.
fn check_shape(
    variant: &Variant,
    mut reading: Reading,
    order: &[Role],
    size: u8,
) -> Result<bool, String> {
    let spec = variant.spec;
    let Some(found) = variant.attempt(&reading, order, size) else {
        return Ok(false);
    };
    // Loads are folded by what the table says is read.
    let stated = spec
        .mnemonic
        .for_features(size, variant.features)
        .memory_size;
    let has_memory = reading
        .operands
        .iter()
        .any(|it| matches!(it, Operand::Memory(..)));
    let is_selected = size != 2 || spec.has_byte_form;
    if has_memory && is_selected && stated != 0 && found.memory_size != stated.into() {
        return Err(format!("reads {} bytes, not {stated}", found.memory_size));
    }
    for position in 0..reading.operands.len() - usize::from(spec.pinned == RCX) {
        let plain = reading.operands[position];
        for other in alternatives(spec, plain, size) {
            reading.operands[position] = other;
            if variant.attempt(&reading, order, size).is_none() {
                return Err(format!("fails in size {size} with {:?}", reading.operands));
            }
        }
        reading.operands[position] = plain;
    }
    Ok(true)
}

fn check(name: &str, variant: &Variant) -> Result<(), String> {
    let spec = variant.spec;
    let mut sizes = Vec::new();
    for operands in shapes(variant) {
        for &size in variant.sizes() {
            for order in orders_of(spec.form) {
                let reading = Reading {
                    name: name.into(),
                    operands: operands.clone(),
                    size: None,
                };
                if check_shape(variant, reading, order, size)? {
                    sizes.push(size);
                }
            }
        }
    }
    let mut required = required_sizes(spec, variant).into_iter();
    match required.find(|size| !sizes.contains(size)) {
        Some(size) => Err(format!("has no form of size {size}")),
        None if sizes.is_empty() => Err("has no form".into()),
        None => Ok(()),
    }
}

#[test]
fn every_row_decodes_to_its_name_and_its_operands() {
    let mut faults = Vec::new();
    for (name, variants) in VARIANTS.iter() {
        for variant in variants {
            if let Err(cause) = check(name, variant) {
                faults.push(format!("{name} of the row {}: {cause}", variant.spec.name));
            }
        }
    }
    faults.sort();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
