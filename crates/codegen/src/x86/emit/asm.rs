//! Inline assembly, which has been assembled but for its branches and its anchors.

use super::Emitter;
use crate::buffer::Label;
use crate::x86::asm::inline::{Piece, Statement};

impl Emitter<'_> {
    pub(super) fn write_statement(&mut self, statement: &Statement) {
        let labels: Vec<Label> = (0..statement.label_count)
            .map(|_| self.memory.buffer.new_label())
            .collect();
        for piece in &statement.pieces {
            let buffer = &mut self.memory.buffer;
            match *piece {
                Piece::Label(label) => buffer.bind(labels[label]),
                Piece::Bytes(ref bytes) => buffer.bytes.extend(bytes),
                Piece::Anchored(anchored) => self.encode_for(anchored.inst, anchored.features),
                Piece::Branch(condition, label) => {
                    buffer.branch(condition.map(|it| it.0), labels[label]);
                }
                Piece::ToGlobal(transfer, id) => {
                    let call = transfer.write(id, &mut buffer.bytes);
                    self.relocate(4, call.kind, call.referent, call.addend);
                }
                Piece::Align(bytes) => buffer.align(bytes),
            }
        }
    }
}
