//! Copies an edited body into a compact one of exactly the size that it needs.

use super::Editor;
use crate::body::NONE;
use crate::{BlockId, Body, EntityRef, HashMap, InstId, Name, Notes, Opcode, Value};

impl Editor<'_> {
    pub(super) fn compacted(&mut self) -> Body {
        if self.body.names.len() > self.first_new_name {
            self.make_names_unique();
        }
        for index in 0..self.body.records.len() {
            if let Some(mut record) = self.body.records[index].record.take() {
                self.salvage(&mut record);
                self.body.records[index].record = Some(record);
            }
        }
        let old = &self.body;
        // New ids: those of instructions, then those of blocks.
        let renumbered = &mut self.memory.renumbered;
        renumbered.clear();
        renumbered.extend(0..old.param_count);
        renumbered.resize(old.inst_count() + old.block_count(), NONE);
        let (mut insts, mut blocks, mut operands) = (old.param_count as usize, 0, 0);
        for block in old.blocks() {
            renumbered[old.inst_count() + block.index()] = blocks;
            blocks += 1;
            for inst in old.insts(block) {
                renumbered[inst.index()] = insts as u32;
                insts += 1;
                operands += old.operands(inst).len();
            }
        }
        let mut new = Body {
            insts: Vec::with_capacity(insts),
            notes: Vec::with_capacity(insts),
            operands: Vec::with_capacity(operands),
            blocks: Vec::with_capacity(blocks as usize),
            names: Vec::with_capacity(old.names.len()),
            ..Body::default()
        };
        copy_in_order(old, &mut new);
        let lookup = |index: usize| {
            Some(renumbered[index]).filter(|&id| id != NONE).expect("no use of what was erased")
        };
        new.map_values(|value| match (value.as_local(), value.as_block()) {
            (Some(inst), _) => Value::from(InstId::from_u32(lookup(inst.index()))),
            (_, Some(block)) => BlockId::from_u32(lookup(old.inst_count() + block.index())).into(),
            _ => value,
        });
        new.names.shrink_to_fit();
        new
    }

    /// Gives each new name that is taken a number. Names that the body came with never change.
    fn make_names_unique(&mut self) {
        let body = &self.body;
        let insts =
            body.params().chain(body.all_insts()).map(|inst| (Value::from(inst), body.notes(inst).name));
        let named = insts.chain(body.blocks().map(|block| (block.into(), body.block(block).name)));
        let (new, old): (Vec<_>, Vec<_>) = named
            .filter(|entry| entry.1 != Name::NONE)
            .partition(|entry| entry.1.0 as usize > self.first_new_name);
        if new.is_empty() {
            return;
        }
        // Each name in use, with the last number that was tried after it.
        let mut taken = HashMap::<std::borrow::Cow<[u8]>, u32>::default();
        taken.reserve(old.len() + new.len());
        taken.extend(old.iter().map(|entry| (body.name_text(entry.1).into(), 0)));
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

/// Leaves the old ids in the operands.
fn copy_in_order(old: &Body, new: &mut Body) {
    for param in old.params() {
        let name = new.add_name(old.inst_name(param));
        new.push_param(old.op(param).ty, name);
    }
    for block in old.blocks() {
        let name = new.add_name(old.name_text(old.block(block).name));
        let copy = new.push_block(name);
        new.blocks[copy.index()].address = old.block(block).address;
        // No record may stand before a phi or a pad.
        let mut held = Vec::new();
        for inst in old.insts(block) {
            let op = old.op(inst);
            if old.has_records() {
                held.extend(old.records_before(inst).map(|(_, record)| record));
                if op.opcode != Opcode::Phi && !op.opcode.is_pad() {
                    held.drain(..).for_each(|record| new.push_record(record.clone()));
                }
            }
            new.operands.extend_from_slice(old.operands(inst));
            let name = new.add_name(old.inst_name(inst));
            new.push_inst(op, Notes { name, ..*old.notes(inst) });
        }
    }
}
