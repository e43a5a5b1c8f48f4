//! Moves out of a loop what selection has added there to prepare vectors that do not change in it,
//! such as the count of a shift, or a mask with other lanes.

use super::table::{Family, Mnemonic, Spec};
use crate::machine::{Class, Exit, Function, Inst, Reg, Span, Traits};

/// Each result takes a register for the whole loop.
const MAX_HOISTED: usize = 4;

pub(crate) fn hoist_invariants(function: &mut Function) {
    for header in 1..function.blocks.len() {
        let Some(preheader) = preheader_of(function, header) else {
            continue;
        };
        let mut hoisted = 0;
        for position in function.blocks[header].insts.range() {
            if hoisted < MAX_HOISTED && is_invariant(function, header, &function.insts[position]) {
                move_up(function, position, preheader, header);
                hoisted += 1;
            }
        }
    }
}

/// For the header of a loop of one block, whose only way in is right before it.
fn preheader_of(function: &Function, header: usize) -> Option<usize> {
    let before = &function.blocks[header - 1];
    let is_entered_from_before = before.exit == Exit::Jump
        && before.edges.len() == 1
        && function.edges[before.edges.start()].to == header;
    let is_simple =
        function.blocks[header].innermost_loop.len() == 1 && function.edges_into(header).len() == 2;
    (is_simple && is_entered_from_before).then_some(header - 1)
}

fn is_invariant(function: &Function, header: usize, inst: &Inst) -> bool {
    let is_fixed = Traits::EFFECT
        | Traits::MEMORY
        | Traits::CONSTRAINED
        | Traits::READS_FLAGS
        | Traits::WRITES_FLAGS;
    let is_from_before = |&operand: &Reg| {
        operand.is_none()
            || (operand.is_virtual()
                && !function.is_constant(operand)
                && (function.value(operand).block as usize) < header)
    };
    inst.result.is_virtual()
        && function.kind(inst.result).class() == Class::Vector
        && !inst.has(is_fixed)
        && only_moves_bits(inst)
        && inst.uses.iter().all(is_from_before)
}

/// Arithmetic on floats depends on the rounding mode, which the loop may change.
fn only_moves_bits(inst: &Inst) -> bool {
    let spec = Spec::of(inst);
    spec.family == Family::Packed
        || matches!(
            spec.mnemonic,
            Mnemonic::Movd
                | Mnemonic::Movq
                | Mnemonic::Vextractf128
                | Mnemonic::Unpcklps
                | Mnemonic::Unpckhps
        )
}

/// To just before the jump that ends the preheader.
fn move_up(function: &mut Function, position: usize, preheader: usize, header: usize) {
    let [before, own] = [preheader, header].map(|block| function.blocks[block].insts);
    let result = function.insts[position].result;
    function.insts[before.end() - 1..=position].rotate_right(1);
    function.values[result.index()].block = preheader as u32;
    function.blocks[preheader].insts = Span::new(before.start()..before.end() + 1);
    function.blocks[header].insts = Span::new(own.start() + 1..own.end());
}
