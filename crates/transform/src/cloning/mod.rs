//! Copies code within a function. `planish_analysis` says what may be copied.

mod blocks;
mod region;
mod scopes;

use planish_analysis::declared_scopes;
use planish_ir::{BlockId, DebugRecord, Editor, HashMap, InstId, Notes, Position, Value};
use smallvec::SmallVec;

pub use blocks::Copies;
pub use region::clone_region;
pub use scopes::{Scopes, confine_scopes};

/// Makes one copy of some code, and knows what stands for each of its values and blocks there.
#[derive(Default)]
pub struct Copier {
    values: HashMap<Value, Value>,
    scopes: Scopes,
}

impl Copier {
    /// What stands for a value in the copy. One from outside stands for itself.
    pub fn get(&self, value: Value) -> Value {
        if value.is_constant() {
            value
        } else {
            *self.values.get(&value).unwrap_or(&value)
        }
    }

    pub fn block(&self, original: BlockId) -> BlockId {
        self.get(original.into()).block()
    }

    /// Has `copy` stand for `original` in all that is copied from now on.
    pub fn map(&mut self, original: Value, copy: Value) {
        self.values.insert(original, copy);
    }

    fn operands(&self, f: &Editor, inst: InstId) -> SmallVec<[Value; 8]> {
        f.operands(inst)
            .iter()
            .map(|&operand| self.get(operand))
            .collect()
    }

    /// Copies an instruction that comes after all that it uses. If it declares alias scopes, the
    /// copy and the copies after it get new ones.
    pub fn copy(&mut self, f: &mut Editor, inst: InstId, at: Position) -> InstId {
        let mut operands = self.operands(f, inst);
        if let Some(list) = declared_scopes(f, inst) {
            self.scopes.add(f.module, list, false);
            operands[1] = self.scopes.argument(f.module, list);
        }
        self.copy_with(f, inst, at, &operands)
    }

    /// Copies an instruction and the debug records before it.
    fn copy_with(
        &mut self,
        f: &mut Editor,
        inst: InstId,
        at: Position,
        operands: &[Value],
    ) -> InstId {
        let old = *f.notes(inst);
        let attachments = self.scopes.attachments(f.module, old.attachments);
        let notes = Notes {
            name: f.derived_name(old.name, format_args!("")),
            attachments,
            ..old
        };
        let copy = f.insert(at, f.op(inst), operands, notes);
        let records: Vec<DebugRecord> = f
            .records_before(inst)
            .map(|(_, record)| record.clone())
            .collect();
        for mut record in records {
            for value in record.values_mut() {
                *value = self.get(f.current_value(*value));
            }
            f.add_record(copy, record);
        }
        self.map(inst.into(), copy.into());
        copy
    }
}
