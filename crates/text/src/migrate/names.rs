//! Keeps the names of values, and names those that an upgrade adds, so that no number shifts.

use planish_ir::{Body, HashMap, HashSet, InstId, Program, Type};

use super::printed::Statements;

/// The name of the result of each statement.
pub(super) struct LocalNames(HashMap<usize, Vec<u8>>);

fn results(body: &Body) -> Vec<InstId> {
    body.all_insts()
        .filter(|&inst| body.op(inst).ty != Type::VOID)
        .collect()
}

impl LocalNames {
    pub(super) fn note(program: &mut Program, statements: &Statements) -> LocalNames {
        let mut names = LocalNames(HashMap::default());
        for f in program.functions() {
            let named = |inst| {
                Some((
                    statements.of(f.notes(inst).origin)?,
                    f.inst_name(inst).to_vec(),
                ))
            };
            names
                .0
                .extend(results(f.body).into_iter().filter_map(named));
        }
        names.restore(program, statements);
        names
    }

    /// The last value that came from a statement gets the name that the statement has lost.
    pub(super) fn restore(&self, program: &mut Program, statements: &Statements) {
        for body in program.bodies.values_mut().flatten() {
            let of_values = body
                .params()
                .chain(body.all_insts())
                .map(|inst| body.inst_name(inst));
            let of_blocks = body
                .blocks()
                .map(|block| body.name_text(body.block(block).name));
            let mut taken: HashSet<Vec<u8>> =
                of_values.chain(of_blocks).map(<[u8]>::to_vec).collect();
            for inst in results(body).into_iter().rev() {
                let old = statements
                    .of(body.notes(inst).origin)
                    .and_then(|index| self.0.get(&index));
                if let Some(old) = old.filter(|&old| taken.insert(old.clone())) {
                    body.notes_mut(inst).name = body.add_name(old);
                }
            }
            let mut fresh = (0..)
                .map(|number| format!("upgraded{number}").into_bytes())
                .filter(|name| !taken.contains(name));
            for inst in results(body) {
                if body.inst_name(inst).is_empty() {
                    body.notes_mut(inst).name = body.add_name(&fresh.next().expect("a free name"));
                }
            }
        }
    }
}
