//! Constant expressions that LLVM no longer has are folded, or else become instructions.
//!
//! ```text
//! ret i64 udiv (i64 ptrtoint (ptr @g to i64), i64 3)      %constexpr = udiv i64 ptrtoint (ptr @g to i64), 3
//!                                                         ret i64 %constexpr
//! ```
//!
//! A constant is interned after its operands, so one pass in the order of their ids folds them all.

use planish_fold::{Build, Builder};
use planish_ir::{
    Constant, Editor, Fault, FunctionRef, HashMap, HashSet, InstId, Module, Op, Opcode, Position, Program,
    Threads, Type, Value,
};

#[derive(Default)]
struct Retired {
    /// What each constant that holds a retired expression has become.
    folded: HashMap<Value, Value>,
    /// Those of the results that still hold one.
    stuck: HashSet<Value>,
}

fn is_retired(module: &Module, value: Value) -> bool {
    module.as_expression(value).is_some_and(|expr| !planish_fold::is_expression_opcode(expr.op.opcode))
}

impl Retired {
    fn fold_all(module: &Module) -> Retired {
        let mut retired = Retired::default();
        for value in module.all_constants().skip_while(|&value| !is_retired(module, value)) {
            let operands = module.as_constant(value).map_or(&[][..], Constant::operands);
            if is_retired(module, value) || operands.iter().any(|part| retired.folded.contains_key(part)) {
                let operands: Vec<_> = operands.iter().map(|&operand| retired.current(operand)).collect();
                let folded = retired.fold(module, value, &operands);
                retired.folded.insert(value, folded);
            }
        }
        retired
    }

    fn fold(&mut self, module: &Module, value: Value, operands: &[Value]) -> Value {
        let holds_stuck = operands.iter().any(|operand| self.stuck.contains(operand));
        let expression = module.as_expression(value).filter(|expr| expr.in_range.is_none() && !holds_stuck);
        if let Some(folded) = expression.and_then(|expr| evaluate(module, expr.op, operands)) {
            return folded;
        }
        let rebuilt = module.rebuild_constant(value, module.constant_type(value), operands);
        if holds_stuck || is_retired(module, rebuilt) {
            self.stuck.insert(rebuilt);
        }
        rebuilt
    }

    fn current(&self, value: Value) -> Value {
        self.folded.get(&value).copied().unwrap_or(value)
    }

    /// For the places that only describe a value, and can hold no instruction.
    fn current_or_poison(&self, module: &Module, value: Value) -> Value {
        Some(self.current(value))
            .filter(|current| !self.stuck.contains(current))
            .unwrap_or_else(|| Value::poison(module.constant_type(value)))
    }

    fn upgrade_body(&self, f: &mut Editor) {
        for inst in f.all_insts().collect::<Vec<_>>() {
            let mut on_edges = HashMap::default();
            for index in 0..f.operands(inst).len() {
                let mut value = self.current(f.operand(inst, index));
                if self.stuck.contains(&value) && f.opcode(inst) == Opcode::Phi {
                    let position = edge_position(f, inst, index);
                    value = *on_edges.entry((f.operand(inst, index + 1), value)).or_insert_with(|| {
                        self.expand(&mut f.at(position, Default::default()), value, &mut HashMap::default())
                    });
                } else if self.stuck.contains(&value) {
                    let mut builder = f.at(Position::Before(inst), Default::default());
                    value = self.expand(&mut builder, value, &mut HashMap::default());
                }
                if value != f.operand(inst, index) {
                    f.set_operand(inst, index, value);
                }
            }
        }
    }

    /// Computes a constant with instructions. `done` holds the parts that are computed already.
    fn expand(&self, b: &mut Builder, value: Value, done: &mut HashMap<Value, Value>) -> Value {
        let module = b.module;
        let Some(constant) = module.as_constant(value).filter(|_| self.stuck.contains(&value)) else {
            return value;
        };
        if let Some(&known) = done.get(&value) {
            return known;
        }
        let parts: Vec<_> = constant.operands().iter().map(|&part| self.expand(b, part, done)).collect();
        let ty = module.constant_type(value);
        let result = match constant {
            Constant::Expr(expr) => named(b, "constexpr", expr.op, &parts),
            Constant::Splat(_) => b.splat(ty, parts[0]),
            Constant::Aggregate(_) => {
                let opcode = if ty.is_vector() { Opcode::InsertElement } else { Opcode::InsertValue };
                (0..).zip(parts).fold(Value::poison(ty), |whole, (index, part)| {
                    named(
                        b,
                        "constexpr.ins",
                        Op::new(opcode, ty),
                        &[whole, part, module.int(Type::I32, index)],
                    )
                })
            }
            _ => value,
        };
        *done.entry(value).or_insert(result)
    }

    fn upgrade_metadata(&self, module: &mut Module) {
        for index in 0..module.node_count() {
            let md = module.node_at(index);
            for position in 0..module.node_mut(md).operands.len() {
                let operand = module.node_mut(md).operands[position];
                if let Some(old) = module.as_md_constant(operand).filter(|old| self.folded.contains_key(old))
                {
                    module.node_mut(md).operands[position] =
                        module.md_constant(self.current_or_poison(module, old));
                }
            }
        }
    }
}

/// A constant without retired expressions that has the result of the operation, if one is known.
fn evaluate(module: &Module, op: Op, operands: &[Value]) -> Option<Value> {
    planish_fold::fold(module, op, operands).filter(|&folded| !is_retired(module, folded)).or_else(|| {
        // Operands such as `ptrtoint` of a GEP on null are numbers once the data layout is applied.
        let simpler: Vec<_> = operands.iter().map(|&operand| with_layout(module, operand)).collect();
        planish_fold::fold(module, op, &simpler).filter(|&folded| !is_retired(module, folded))
    })
}

fn with_layout(module: &Module, value: Value) -> Value {
    /// Expressions share operands, so following them to any depth could take exponential time.
    const DEPTH: u32 = 6;
    fn visit(module: &Module, value: Value, depth: u32) -> Value {
        let Some(expr) = module.as_expression(value).filter(|_| depth < DEPTH) else { return value };
        let operands: Vec<_> =
            expr.operands.iter().map(|&operand| visit(module, operand, depth + 1)).collect();
        planish_fold::fold(module, expr.op, &operands).unwrap_or(value)
    }
    visit(module, value, 0)
}

fn named(b: &mut Builder, name: &str, op: Op, operands: &[Value]) -> Value {
    let inst = b.insert(op, operands);
    b.f.notes_mut(inst).name = b.f.new_name(name.as_bytes());
    inst.into()
}

/// Where the incoming value at `index` of a phi is computed. A division may trap, so the edge gets a
/// block of its own if it can have one.
fn edge_position(f: &mut Editor, phi: InstId, index: usize) -> Position {
    const EDGE: &[u8] = b"phi.constexpr";
    let (mut from, to) = (f.operand(phi, index + 1).block(), f.block_of(phi));
    let splittable = matches!(f.opcode(f.terminator(from)), Opcode::Br | Opcode::CondBr | Opcode::Switch);
    if splittable && f.name_text(f.block(from).name) != EDGE && f.successors(from).any(|next| next == to) {
        let name = f.new_name(EDGE);
        from = f.split_edge(from, to, name);
        if to != f.entry() {
            f.move_block(from, f.previous_block(to));
        }
    }
    Position::Before(f.terminator(from))
}

pub(crate) fn upgrade(program: &mut Program, threads: Threads) -> Result<(), Fault> {
    let retired = Retired::fold_all(&program.module);
    if retired.folded.is_empty() {
        return Ok(());
    }
    for id in program.module.globals().to_vec() {
        let global = program.module.global_mut(id);
        global.map_operands(|operand| retired.current(operand));
        if global.operands().any(|operand| retired.stuck.contains(&operand)) {
            let cause =
                "this global needs a constant expression that LLVM no longer has, and that does not fold";
            return Err(Fault::new(global.origin, cause));
        }
    }
    for record in program.bodies.values_mut().flatten().flat_map(|body| body.records_mut()) {
        record.values_mut().for_each(|value| *value = retired.current_or_poison(&program.module, *value));
    }
    retired.upgrade_metadata(&mut program.module);
    let wanted = |f: FunctionRef| f.all_operands().iter().any(|operand| retired.folded.contains_key(operand));
    program.edit_functions(threads, wanted, || (), |(), f| retired.upgrade_body(f));
    Ok(())
}
