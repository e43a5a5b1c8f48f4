//! Constant expressions that LLVM no longer has are folded, or else become instructions.
//!
//! ```text
//! ret i64 udiv (i64 ptrtoint (ptr @g to i64), i64 3)      %constexpr = udiv i64 ptrtoint (ptr @g to i64), 3
//!                                                         ret i64 %constexpr
//! ```
//!
//! A constant is interned after its operands, so one pass in the order of their ids rewrites them
//! all.

use planish_builder::Build;
use planish_ir::{
    Constant, Editor, EntitySet, Fault, FunctionRef, GlobalId, HashMap, HashSet, InstId, Module,
    Notes, Op, Opcode, Position, Program, Threads, Type, Value, limits,
};

use crate::names::Names;
use crate::{Format, comparisons, globals};

#[derive(Default)]
struct Rewritten {
    /// What each constant that holds a retired expression or a replaced global has become.
    results: HashMap<Value, Value>,
    /// Those of the results that still hold a retired expression.
    stuck: HashSet<Value>,
}

fn is_retired(module: &Module, value: Value) -> bool {
    module
        .as_expression(value)
        .is_some_and(|expr| match expr.op.opcode {
            Opcode::Gep => module.is_scalable(expr.op.source_type()),
            opcode => !planish_fold::is_expression_opcode(opcode),
        })
}

/// The globals that some constant, or some other global, refers to.
pub(crate) fn globals_in_constants(module: &Module) -> EntitySet<GlobalId> {
    let in_constants = module
        .all_constants()
        .filter_map(|value| module.as_constant(value))
        .flat_map(Constant::operands);
    let in_globals = module
        .globals()
        .iter()
        .flat_map(|&id| module.global(id).operands());
    let mut found = EntitySet::new();
    found.extend(
        in_constants
            .copied()
            .chain(in_globals)
            .filter_map(Value::as_global),
    );
    found
}

/// How hard to try for a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effort {
    None,
    Fold,
    /// Also spell comparisons out, since the place can hold no instruction.
    Spell,
}

impl Rewritten {
    fn new(module: &Module, replaced: &[(GlobalId, Value)], effort: Effort) -> Rewritten {
        let results = replaced
            .iter()
            .map(|&(id, value)| (id.into(), value))
            .collect();
        let mut rewritten = Rewritten {
            results,
            stuck: HashSet::default(),
        };
        for value in module
            .all_constants()
            .skip_while(|&value| replaced.is_empty() && !is_retired(module, value))
        {
            let operands = module
                .as_constant(value)
                .map_or(&[][..], Constant::operands);
            if is_retired(module, value)
                || operands
                    .iter()
                    .any(|part| rewritten.results.contains_key(part))
            {
                let operands: Vec<_> = operands
                    .iter()
                    .map(|&operand| rewritten.current(operand))
                    .collect();
                let result = rewritten.rebuild(module, value, &operands, effort);
                rewritten.results.insert(value, result);
            }
        }
        rewritten
    }

    fn rebuild(
        &mut self,
        module: &Module,
        value: Value,
        operands: &[Value],
        effort: Effort,
    ) -> Value {
        let holds_stuck = operands.iter().any(|operand| self.stuck.contains(operand));
        let expression = module
            .as_expression(value)
            .filter(|expr| effort != Effort::None && expr.in_range.is_none() && !holds_stuck);
        if let Some(folded) = expression.and_then(|expr| evaluate(module, expr.op, operands)) {
            return folded;
        }
        let comparison =
            expression.filter(|expr| effort == Effort::Spell && expr.op.opcode == Opcode::ICmp);
        if let Some(spelled) = comparison
            .and_then(|expr| comparisons::spell(module, expr.op, operands[0], operands[1]))
        {
            return spelled;
        }
        let rebuilt = module.rebuild_constant(value, module.constant_type(value), operands);
        if holds_stuck || is_retired(module, rebuilt) {
            self.stuck.insert(rebuilt);
        }
        rebuilt
    }

    fn current(&self, value: Value) -> Value {
        self.results.get(&value).copied().unwrap_or(value)
    }

    /// For the places that only describe a value, and can hold no instruction.
    fn current_or_poison(&self, module: &Module, value: Value) -> Value {
        Some(self.current(value))
            .filter(|current| !self.stuck.contains(current))
            .unwrap_or_else(|| Value::poison(module.constant_type(value)))
    }

    fn upgrade_metadata(&self, program: &mut Program) {
        let module = &mut program.module;
        for record in program
            .bodies
            .values_mut()
            .flatten()
            .flat_map(|body| body.records_mut())
        {
            record
                .values_mut()
                .for_each(|value| *value = self.current_or_poison(module, *value));
        }
        for index in 0..module.node_count() {
            let md = module.node_at(index);
            for position in 0..module.node_mut(md).operands.len() {
                let operand = module.node_mut(md).operands[position];
                if let Some(old) = module
                    .as_md_constant(operand)
                    .filter(|old| self.results.contains_key(old))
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
    let fold = |operands: &[Value]| {
        planish_fold::fold(module, op, operands).filter(|&folded| !is_retired(module, folded))
    };
    let is = |value, number| {
        module
            .as_splat_int(value)
            .is_some_and(|int| int.signed() == number)
    };
    match (op.opcode, operands) {
        (Opcode::Mul | Opcode::And, &[_, rhs]) if is(rhs, 0) => Some(rhs),
        (Opcode::Mul | Opcode::UDiv | Opcode::SDiv, &[lhs, rhs]) if is(rhs, 1) => Some(lhs),
        (Opcode::URem | Opcode::SRem, &[_, rhs]) if is(rhs, 1) => Some(module.zero(op.ty)),
        (Opcode::Or | Opcode::Shl | Opcode::LShr | Opcode::AShr, &[lhs, rhs]) if is(rhs, 0) => {
            Some(lhs)
        }
        (Opcode::And, &[lhs, rhs]) if is(rhs, -1) => Some(lhs),
        (Opcode::Or, &[_, rhs]) if is(rhs, -1) => Some(rhs),
        (Opcode::And, &[lhs, rhs]) if masks_aligned_address(module, lhs, rhs) == Some(true) => {
            Some(module.zero(op.ty))
        }
        // Operands such as `ptrtoint` of a GEP on null are numbers once the data layout is applied.
        _ => fold(operands).or_else(|| {
            fold(
                &operands
                    .iter()
                    .map(|&operand| with_layout(module, operand, 0))
                    .collect::<Vec<_>>(),
            )
        }),
    }
}

/// Whether the mask has only bits that the alignment of a variable keeps clear in its address.
fn masks_aligned_address(module: &Module, address: Value, mask: Value) -> Option<bool> {
    let cast = module
        .as_expression(address)
        .filter(|expr| expr.op.opcode == Opcode::PtrToInt)?;
    let variable = Some(module.global(cast.operands[0].as_global()?))
        .filter(|global| global.as_variable().is_some())?;
    Some(module.as_u64(mask)? < variable.align?.bytes())
}

fn with_layout(module: &Module, value: Value, depth: u32) -> Value {
    /// Expressions share operands, so following them to any depth could take exponential time.
    const DEEPEST: u32 = 4;
    let Some(expr) = module.as_expression(value).filter(|_| depth < DEEPEST) else {
        return value;
    };
    let operands: Vec<_> = expr
        .operands
        .iter()
        .map(|&operand| with_layout(module, operand, depth + 1))
        .collect();
    planish_fold::fold(module, expr.op, &operands).unwrap_or(value)
}

/// Turns the stuck constants of one body into instructions.
struct Expansion<'a, 'm> {
    rewritten: &'a Rewritten,
    f: &'a mut Editor<'m>,
    names: Names,
}

impl Expansion<'_, '_> {
    fn run(&mut self) {
        for inst in self.f.all_insts().collect::<Vec<_>>() {
            let is_phi = self.f.opcode(inst) == Opcode::Phi;
            if is_phi {
                self.split_edges(inst);
            }
            let mut on_edges = HashMap::default();
            for index in 0..self.f.operands(inst).len() {
                let mut value = self.rewritten.current(self.f.operand(inst, index));
                if self.rewritten.stuck.contains(&value) {
                    let user = if is_phi {
                        self.f.terminator(self.f.operand(inst, index + 1).block())
                    } else {
                        inst
                    };
                    value = *on_edges
                        .entry((user, value, if is_phi { 0 } else { index }))
                        .or_insert_with(|| self.expand(value, user, &mut HashMap::default()));
                }
                if value != self.f.operand(inst, index) {
                    self.f.replace_operand(inst, index, value);
                }
            }
        }
    }

    /// A division may trap, so an edge that carries a stuck constant gets a block of its own if it
    /// can.
    fn split_edges(&mut self, phi: InstId) {
        const EDGE: &str = "phi.constexpr";
        let to = self.f.block_of(phi);
        let is_stuck = |value| {
            self.rewritten
                .stuck
                .contains(&self.rewritten.current(value))
        };
        let sources: Vec<_> = planish_ir::Code::incoming(self.f, phi)
            .iter()
            .filter(|entry| is_stuck(entry.0))
            .map(|entry| entry.1)
            .collect();
        for from in sources {
            let f = &self.f;
            let is_plain = matches!(
                f.opcode(f.terminator(from)),
                Opcode::Br | Opcode::CondBr | Opcode::Switch
            );
            let is_new = f.name_text(f.block(from).name).starts_with(EDGE.as_bytes());
            if is_plain && !is_new && to != f.entry() && f.successors(from).any(|next| next == to) {
                let name = self.names.next(self.f, EDGE);
                let middle = self.f.split_edge(from, to, name);
                let before = self.f.previous_block(to);
                if before != middle {
                    self.f.move_block(middle, before);
                }
            }
        }
    }

    fn insert(&mut self, user: InstId, base: &'static str, op: Op, operands: &[Value]) -> Value {
        let notes = Notes {
            name: self.names.next(self.f, base),
            origin: self.f.notes(user).origin,
            ..Notes::default()
        };
        self.f
            .insert(Position::Before(user), op, operands, notes)
            .into()
    }

    /// Computes a constant before `user`. `done` holds the parts that are computed already.
    fn expand(&mut self, value: Value, user: InstId, done: &mut HashMap<Value, Value>) -> Value {
        let module = self.f.module;
        let Some(constant) = module
            .as_constant(value)
            .filter(|_| self.rewritten.stuck.contains(&value))
        else {
            return value;
        };
        if let Some(&known) = done.get(&value) {
            return known;
        }
        let mut parts: Vec<_> = constant
            .operands()
            .iter()
            .map(|&part| self.expand(part, user, done))
            .collect();
        let ty = module.constant_type(value);
        let lanes = module
            .fixed_lanes(ty)
            .filter(|&lanes| u64::from(lanes) <= limits::EXPANDED_ELEMENTS);
        let result = match (constant, lanes) {
            (Constant::Expr(expr), _) => self.insert(user, "constexpr", expr.op, &parts),
            (Constant::Splat(_), None) => self.f.before(user).splat(ty, parts[0]),
            (Constant::Aggregate(_) | Constant::Splat(_), _) => {
                parts.resize(lanes.map_or(parts.len(), |lanes| lanes as usize), parts[0]);
                let op = Op::new(
                    if ty.is_vector() {
                        Opcode::InsertElement
                    } else {
                        Opcode::InsertValue
                    },
                    ty,
                );
                (0..)
                    .zip(parts)
                    .fold(Value::poison(ty), |whole, (index, part)| {
                        self.insert(
                            user,
                            "constexpr.ins",
                            op,
                            &[whole, part, module.int(Type::I32, index)],
                        )
                    })
            }
            _ => value,
        };
        *done.entry(value).or_insert(result)
    }
}

/// Gives a warning if some variables are no longer initialised statically.
pub(crate) fn upgrade(
    program: &mut Program,
    format: Format,
    threads: Threads,
) -> Result<Option<String>, Fault> {
    let replaced = if format == Format::Text {
        Vec::new()
    } else {
        globals::weak_references(&program.module)
    };
    let rewritten = Rewritten::new(&program.module, &replaced, Effort::Spell);
    if rewritten.results.is_empty() {
        return Ok(None);
    }
    let mut computed = Vec::new();
    for id in program.module.globals().to_vec() {
        let global = program.module.global_mut(id);
        global.map_operands(|operand| rewritten.current(operand));
        computed.extend(
            global
                .operands()
                .any(|operand| rewritten.stuck.contains(&operand))
                .then_some(id),
        );
    }
    let warning = computed.first().map(|&id| {
        let name = program.module.display_name(id);
        format!("a constructor now computes {} initial values, such as that of '@{name}': LLVM no longer has their constant expressions", computed.len())
    });
    if warning.is_some() {
        globals::initialize_at_start(program, &computed)?;
    }
    rewritten.upgrade_metadata(program);
    // Whoever wrote bitcode had folded what it could, and LLVM folds nothing more in a body.
    let effort = if format == Format::Bitcode {
        Effort::None
    } else {
        Effort::Fold
    };
    let rewritten = Rewritten::new(&program.module, &replaced, effort);
    let wanted = |f: FunctionRef| {
        f.all_operands().iter().any(|operand| {
            rewritten.results.contains_key(operand) || rewritten.stuck.contains(operand)
        })
    };
    program.edit_functions(
        threads,
        wanted,
        || (),
        |(), f| {
            Expansion {
                rewritten: &rewritten,
                f,
                names: Names::default(),
            }
            .run()
        },
    );
    program.remove_globals(|id| rewritten.results.contains_key(&id.into()));
    Ok(warning)
}
