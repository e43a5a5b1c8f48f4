//! Copies an edited body into a compact one of exactly the size that it needs.

use super::Editor;
use crate::body::{Inst, NONE};
use crate::{BlockId, Body, EntityRef, HashMap, InstId, Name, Opcode, Value};

/// With more bytes of names than this for each instruction and block, most are of ones that have
/// gone.
const NAME_BYTES: usize = 48;

/// Copying this many operands, and taking back those that were too many, spares a branch on their
/// number.
const COPIED_OPERANDS: usize = 6;

impl Editor<'_> {
    /// The body that the editor is left with has no names, and is of no further use.
    pub(super) fn compacted(&mut self) -> Body {
        if self.back_edges.is_tracking() {
            self.write_loop_ids();
        }
        if self.body.names.len() > self.first_new_name {
            self.make_names_unique();
        }
        for index in 0..self.body.records.len() {
            if let Some(mut record) = self.body.records[index].record.take() {
                self.salvage(&mut record);
                self.body.records[index].record = Some(record);
            }
        }
        let (old, memory) = (&self.body, &mut self.memory);
        let (insts, operands) = number_in_order(old, &mut memory.renumbered);
        let mut new = Body {
            insts: Vec::with_capacity(insts),
            notes: Vec::with_capacity(insts),
            operands: Vec::with_capacity(operands + COPIED_OPERANDS),
            blocks: Vec::with_capacity(old.blocks().count()),
            ..Body::default()
        };
        copy_in_order(old, &mut new);
        let (renumbered, spare) = (&memory.renumbered[..], old.inst_count() + old.block_count());
        new.map_values(|value| {
            let place = value.place_among(old.inst_count(), spare);
            let bits =
                std::hint::select_unpredictable(place == spare, value.to_bits(), renumbered[place]);
            Value::from_bits(bits).expect("no use of what was erased")
        });
        if old.has_settled() {
            new.settled = vec![false; insts];
            for (&bits, &is_settled) in renumbered[..old.inst_count()].iter().zip(&old.settled) {
                if let Some(inst) = Value::from_bits(bits).and_then(Value::as_local) {
                    new.settled[inst.index()] = is_settled;
                }
            }
        }
        new.names = std::mem::take(&mut self.body.names);
        if new.names.len() > NAME_BYTES * (insts + new.block_count()) {
            drop_unused_names(&mut new);
        }
        new
    }

    /// Gives each new name that is taken a number. Names that the body came with never change.
    fn make_names_unique(&mut self) {
        let body = &self.body;
        let insts = body
            .params()
            .chain(body.all_insts())
            .map(|inst| (Value::from(inst), body.notes(inst).name));
        let named = insts.chain(
            body.blocks()
                .map(|block| (block.into(), body.block(block).name)),
        );
        let (new, old): (Vec<_>, Vec<_>) = named
            .filter(|entry| entry.1 != Name::NONE)
            .partition(|entry| entry.1.0 as usize > self.first_new_name);
        let mut stems = [false; 256];
        new.iter()
            .for_each(|entry| stems[stem_digest(body.name_text(entry.1))] = true);
        // Each name that a new one could come to be, with the last number that was tried after it.
        let mut taken = HashMap::<std::borrow::Cow<[u8]>, u32>::default();
        taken.reserve(2 * new.len());
        let texts = old.iter().map(|entry| body.name_text(entry.1));
        taken.extend(
            texts
                .filter(|text| stems[stem_digest(text)])
                .map(|text| (text.into(), 0)),
        );
        let mut renamed = Vec::new();
        for (owner, name) in new {
            let text = body.name_text(name);
            let Some(&last) = taken.get(text) else {
                taken.insert(text.into(), 0);
                continue;
            };
            let candidates =
                (last + 1..).map(|number| (number, [text, number.to_string().as_bytes()].concat()));
            let (number, free) = { candidates }
                .find(|candidate| !taken.contains_key(&candidate.1[..]))
                .expect("a free number");
            taken.insert(text.into(), number);
            taken.insert(free.clone().into(), 0);
            renamed.push((owner, free));
        }
        for (owner, text) in renamed {
            let name = self.body.add_name(&text);
            match owner.as_local() {
                Some(inst) => self.body.notes[inst.index()].name = name,
                None => self.body.blocks[owner.block().index()].name = name,
            }
        }
    }
}

/// A byte that is the same for names that differ only in the digits at their ends.
fn stem_digest(name: &[u8]) -> usize {
    let stem = &name[..name
        .iter()
        .rposition(|byte| !byte.is_ascii_digit())
        .map_or(0, |last| last + 1)];
    stem.iter()
        .rev()
        .take(4)
        .fold(stem.len(), |digest, &byte| 31 * digest + usize::from(byte))
        % 256
}

/// Lists the new value of each instruction and then of each block, as bits; zero if it has gone.
/// Gives the numbers of instructions and operands that stay.
fn number_in_order(old: &Body, renumbered: &mut Vec<u32>) -> (usize, usize) {
    renumbered.clear();
    renumbered.extend(old.params().map(|param| Value::from(param).to_bits()));
    renumbered.resize(old.inst_count() + old.block_count() + 1, 0);
    let (mut insts, mut operands) = (old.params().len(), 0);
    for (position, block) in old.blocks().enumerate() {
        renumbered[old.inst_count() + block.index()] =
            Value::from(BlockId::new(position)).to_bits();
        for inst in old.insts(block) {
            renumbered[inst.index()] = Value::from(InstId::new(insts)).to_bits();
            insts += 1;
            operands += old.insts[inst.index()].operand_count as usize;
        }
    }
    (insts, operands)
}

/// Leaves the old ids in the operands, and the old places in the names.
fn copy_in_order(old: &Body, new: &mut Body) {
    for param in old.params() {
        new.push_param(old.op(param).ty, old.notes(param).name);
    }
    for block in old.blocks() {
        let (copy, first) = (
            new.push_block(old.block(block).name),
            new.insts.len() as u32,
        );
        for inst in old.insts(block) {
            let (id, original) = (new.insts.len() as u32, &old.insts[inst.index()]);
            let first_operand = new.operands.len() as u32;
            match old.operands[original.slots().start..].first_chunk::<COPIED_OPERANDS>() {
                Some(operands) if original.slots().len() <= COPIED_OPERANDS => {
                    new.operands.extend_from_slice(operands);
                    new.operands
                        .truncate((first_operand + original.operand_count) as usize);
                }
                _ => new.operands.extend_from_slice(old.operands(inst)),
            }
            let (previous, next) = (id.wrapping_sub(1), id + 1);
            new.insts.push(Inst {
                first_operand,
                block: copy.as_u32(),
                previous,
                next,
                ..*original
            });
            new.notes.push(*old.notes(inst));
        }
        let ends = &mut new.blocks[copy.index()];
        (ends.address, ends.is_settled) = (old.block(block).address, old.block(block).is_settled);
        if let inside @ [_, ..] = &mut new.insts[first as usize..] {
            (ends.first, ends.last) = (first, first + inside.len() as u32 - 1);
            (inside[0].previous, inside[inside.len() - 1].next) = (NONE, NONE);
        }
        if old.has_records() {
            copy_records(old, block, new, first);
        }
    }
}

/// Copies the records of a block whose instructions have the ids from `first` on.
fn copy_records(old: &Body, block: BlockId, new: &mut Body, first: u32) {
    let mut held = NONE;
    for (inst, copy) in old.insts(block).zip(first..) {
        for (_, record) in old.records_before(inst) {
            let single = new.new_record(record.clone());
            held = new.join_records(held, single);
        }
        // No record may stand before a phi or a pad.
        if held != NONE && old.opcode(inst) != Opcode::Phi && !old.opcode(inst).is_pad() {
            new.set_record_tail(InstId::from_u32(copy), std::mem::replace(&mut held, NONE));
        }
    }
}

fn drop_unused_names(body: &mut Body) {
    let (old, mut kept) = (
        Body {
            names: std::mem::take(&mut body.names),
            ..Body::default()
        },
        Body::default(),
    );
    let names = body.notes.iter_mut().map(|notes| &mut notes.name);
    for name in names.chain(body.blocks.iter_mut().map(|block| &mut block.name)) {
        *name = kept.add_name(old.name_text(*name));
    }
    body.names = kept.names;
}
