//! How control leaves a block: jumps, branches and switches.

use super::Emitter;
use super::edges::Placement;
use crate::buffer::Label;
use crate::debug::Source;
use crate::machine::{Address, Anchor, Exit, FIRST, Inst, Reg, SECOND, Traits};
use crate::switches::{Bounds, Destination, Step, Switch};
use crate::x86::registers::{Condition, R10, R11};
use crate::x86::table::Mnemonic;

/// A block that ends in a computed jump is copied to where it is jumped to, if it has at most so
/// many instructions. Each copy is then predicted on its own.
const MAX_COPIED_DISPATCH: usize = 8;
/// The same for a block that returns, with the registers that it restores.
const MAX_COPIED_RETURN: usize = 3;

impl Emitter<'_> {
    pub(super) fn write_exit(&mut self, position: usize) {
        let block = &self.function.blocks[position];
        let end = &self.function.insts[block.insts.end() - 1];
        let first_edge = block.edges.start();
        match block.exit {
            Exit::Leave if Mnemonic::of(end) == Mnemonic::End => {
                self.encode(Mnemonic::Ud2.sized(0))
            }
            Exit::Leave => {}
            Exit::Jump => {
                self.write_edge(first_edge);
                self.jump_to_block(self.memory.plan.target(self.function, first_edge));
            }
            Exit::Branch => {
                for edge in block.edges.range() {
                    if self.memory.plan.placements[edge] == Placement::BeforeBranch {
                        self.write_edge(edge);
                    }
                }
                self.write_branch(Condition(end.condition), [first_edge, first_edge + 1]);
            }
            Exit::Switch(index) => self.write_switch(&self.function.switches[index as usize], end),
            Exit::Indirect => self.encode(Mnemonic::JmpIndirect.sized(8).second(end.uses[SECOND])),
        }
    }

    pub(super) fn jump_to_block(&mut self, target: usize) {
        if self.next != Some(Label(target)) && self.is_worth_copying(target) {
            self.note_source(Source::Block(target));
            self.write_body(target);
        } else {
            self.jump(Label(target));
        }
    }

    fn is_worth_copying(&self, position: usize) -> bool {
        let block = &self.function.blocks[position];
        let limit = match block.exit {
            Exit::Indirect => MAX_COPIED_DISPATCH,
            Exit::Leave if self.context.is_optimizing => {
                MAX_COPIED_RETURN.saturating_sub(self.frame.pushed.len())
            }
            _ => return false,
        };
        block.insts.len() <= limit
            && block.predecessors.len() > 1
            && block.insts.len() + self.allocation.edits_in(block.insts).len() <= limit
            && !self.function.insts[block.insts]
                .iter()
                .any(|inst| inst.has(Traits::CALL))
    }

    fn jump(&mut self, target: Label) {
        if self.next != Some(target) {
            self.memory.buffer.branch(None, target);
        }
    }

    pub(super) fn branch(&mut self, condition: Condition, target: Label) {
        match condition {
            Condition::UNORDERED_OR_NOT_EQUAL => {
                self.branch(Condition::NOT_EQUAL, target);
                self.branch(Condition::PARITY, target);
            }
            Condition::ORDERED_AND_EQUAL => {
                let after = self.memory.buffer.new_label();
                self.branch(Condition::NOT_EQUAL, after);
                self.branch(Condition::NO_PARITY, target);
                self.memory.buffer.bind(after);
            }
            _ => self.memory.buffer.branch(Some(condition.0), target),
        }
    }

    /// If neither target comes next, the likelier one is branched to, and the other is jumped to.
    fn write_branch(&mut self, condition: Condition, edges: [usize; 2]) {
        let [if_true, if_false] = edges.map(|edge| self.label_of_edge(edge));
        let [true_frequency, false_frequency] =
            edges.map(|edge| self.function.edges[edge].frequency);
        let is_inverted = self.next == Some(if_true)
            || (self.next != Some(if_false) && false_frequency > true_frequency);
        if is_inverted {
            self.branch(!condition, if_false);
            self.jump(if_true);
        } else {
            self.branch(condition, if_true);
            self.jump(if_false);
        }
    }

    /// The steps have r10 for the value less a bound, and r11 for anything else.
    fn write_switch(&mut self, switch: &Switch, end: &Inst) {
        let value = end.uses[FIRST];
        let size = end.size;
        let labels: Vec<Label> = (0..switch.label_count)
            .map(|_| self.memory.buffer.new_label())
            .collect();
        let label_of = |emitter: &Self, destination| match destination {
            Destination::Edge(edge) => emitter.label_of_edge(edge),
            Destination::Label(number) => labels[number],
        };
        let mut steps = &switch.steps[..];
        while let Some(step) = steps.split_off_first() {
            let (condition, destination) = match *step {
                Step::Label(number) => {
                    self.memory.buffer.bind(labels[number]);
                    continue;
                }
                Step::Jump(to) if steps.is_empty() => return self.jump(label_of(self, to)),
                Step::Jump(to) => {
                    self.memory.buffer.branch(None, label_of(self, to));
                    continue;
                }
                Step::JumpIfAtLeast(pivot, to) => {
                    self.compare_with(value, size, pivot);
                    (Condition::GREATER_OR_EQUAL, to)
                }
                Step::JumpIfWithin(bounds, to) => (self.test_bounds(value, size, bounds), to),
                Step::Rebase(bounds, otherwise) => {
                    self.rebase(value, size, bounds.low);
                    let Some(to) = otherwise else { continue };
                    self.compare_with(R10, size, bounds.extent() as i64);
                    (Condition::ABOVE, to)
                }
                Step::JumpIfBitSet(mask, to) => {
                    self.load_number(R11, mask as i64);
                    self.encode(Mnemonic::Bt.sized(8).first(R10).second(R11));
                    (Condition::BELOW, to)
                }
                Step::JumpThroughTable(ref edges) => {
                    self.jump_through_table(edges);
                    continue;
                }
            };
            let target = label_of(self, destination);
            if let [Step::Jump(otherwise)] = *steps
                && self.next == Some(target)
            {
                return self.branch(!condition, label_of(self, otherwise));
            }
            self.branch(condition, target);
        }
    }

    fn test_bounds(&mut self, value: Reg, size: u8, bounds: Bounds) -> Condition {
        if bounds.extent() == 0 {
            self.compare_with(value, size, bounds.low);
            return Condition::EQUAL;
        }
        self.rebase(value, size, bounds.low);
        self.compare_with(R10, size, bounds.extent() as i64);
        Condition::BELOW_OR_EQUAL
    }

    fn compare_with(&mut self, register: Reg, size: u8, number: i64) {
        let compare = Mnemonic::Cmp.sized(size);
        if size == 4 || i32::try_from(number).is_ok() {
            return self.write_inst(compare.second(register).immediate(number as i32), true);
        }
        self.load_number(R11, number);
        self.encode(compare.first(register).second(R11));
    }

    fn rebase(&mut self, value: Reg, size: u8, low: i64) {
        let offset = low.wrapping_neg();
        if offset == 0 {
            self.encode(Mnemonic::Mov.sized(size).to(R10).second(value));
        } else if size == 4 || i32::try_from(offset).is_ok() {
            self.encode(
                Mnemonic::Lea
                    .sized(size)
                    .to(R10)
                    .memory(Address::based_on(value).plus(offset as i32)),
            );
        } else {
            self.load_number(R10, offset);
            self.encode(Mnemonic::Add.sized(8).to(R10).first(R10).second(value));
        }
    }

    /// Each entry is the distance from the table to an edge.
    fn jump_through_table(&mut self, edges: &[usize]) {
        let table = self.memory.buffer.new_label();
        self.memory.tables.push((table, edges.to_vec()));
        self.load_address_of_label(R11, table);
        let entry = Address {
            index: R10,
            shift: 2,
            ..Address::based_on(R11)
        };
        self.encode(Mnemonic::Movsxd.sized(8).to(R10).memory(entry));
        self.encode(Mnemonic::Add.sized(8).to(R10).first(R10).second(R11));
        self.encode(Mnemonic::JmpIndirect.sized(8).second(R10));
    }

    pub(super) fn load_address_of_label(&mut self, register: Reg, label: Label) {
        let inst = Mnemonic::Lea
            .sized(8)
            .to(register)
            .memory(Address::at(Anchor::Block(0)));
        let buffer = &mut self.memory.buffer;
        crate::x86::encode::encode(&inst, self.context.features, &mut buffer.bytes);
        buffer.set_distance(buffer.mark_before(4), buffer.mark(), label);
    }

    pub(super) fn write_tables(&mut self) {
        for (label, edges) in std::mem::take(&mut self.memory.tables) {
            let start = self.memory.buffer.mark();
            self.memory.buffer.bind(label);
            for edge in edges {
                let target = self.label_of_edge(edge);
                let buffer = &mut self.memory.buffer;
                buffer.set_distance(buffer.mark(), start, target);
                buffer.bytes.extend([0; 4]);
            }
        }
    }
}
