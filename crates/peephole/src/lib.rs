//! Applies the peephole rules in `rules/`, which `docs/rules.md` explains.
//!
//! ```text
//! %sum = add i32 %x, 1
//! %more = add i32 %sum, 2         %more = add i32 %x, 3
//! ```
//!
//! The build script compiles the rules to one decision tree. `search` walks it, `numbers` and
//! `facts` evaluate guards, and `result` fills a `plan`; only [`rewrite`] changes the function.
//! Each call takes constant time, apart from the facts that it asks for.

mod facts;
mod node;
mod numbers;
mod plan;
mod registers;
mod result;
mod search;
mod tables;
mod views;

use planish_analysis::Facts;
use planish_builder::Build;
use planish_ir::{Editor, InstId, Module, Op, Opcode, Value};

pub use facts::is_fit_width;
use node::Node;
use search::{Goal, Search};

/// A constant or an existing value that refines `op` on `operands`: one of them, or something that
/// they are computed from, with the flags that those instructions have now.
///
/// The operands need not be those of an instruction. For a call, the first is the callee. `at` says
/// where the facts are to hold.
#[inline]
pub fn simplify(
    f: &Editor,
    facts: &Facts,
    op: Op,
    operands: &[Value],
    at: InstId,
) -> Option<Value> {
    match Node::of(f, op, operands) {
        Some(node) => Search::new(f, facts, at).find(&node, Goal::EXISTING_VALUE),
        None => fold_other(f, op, operands),
    }
}

/// Applies the first rule that fits `inst`, those of [`simplify`] first, and says whether there was
/// one.
///
/// `inst` is then erased, or has its constant operand moved to the right. Operands that this leaves
/// dead stay.
pub fn rewrite(f: &mut Editor, facts: &Facts, inst: InstId) -> bool {
    let (op, operands) = (f.op(inst), f.operands(inst));
    let Some(node) = Node::of(f, op, operands) else {
        return fold_other(f, op, operands)
            .map(|constant| f.replace(inst, constant))
            .is_some();
    };
    let mut search = Search::new(f, facts, inst);
    let goal = Goal {
        rules: tables::ALL_RULES,
        released: operands,
        exists: true,
    };
    let Some(found) = search.find(&node, goal) else {
        return order_operands(f, inst, &node);
    };
    let plan = search.plan;
    let result = plan.emit(&mut f.before(inst), found);
    if let Some((new, made)) = plan.get(found).zip(result.as_local()) {
        f.pass_name(inst, result);
        // Branch weights and accuracy hold for the same kind of operation on the same condition.
        if op.opcode != Opcode::Call
            && new.operator == node.operator
            && (op.opcode != Opcode::Select || new.operands[0] == node.operands[0])
        {
            f.set_attachments(made, f.notes(inst).attachments);
        }
    }
    f.replace(inst, result);
    true
}

/// Gives `inst` the order of operands that `node` has.
fn order_operands(f: &mut Editor, inst: InstId, node: &Node) -> bool {
    let op = f.op(inst);
    let first = usize::from(op.opcode == Opcode::Call);
    let differs = op.opcode != Opcode::ExtractValue && f.operand(inst, first) != node.operands[0];
    if differs {
        f.swap_operands(inst, first, first + 1);
        let swapped = match op.opcode {
            Opcode::Call => with_swapped_attributes(f.module, op),
            opcode if opcode.is_compare() => op.swapped_compare(),
            _ => op,
        };
        f.replace_op(inst, swapped);
    }
    differs
}

/// The call with the attributes of its first two arguments exchanged: what they promise is about
/// the values.
fn with_swapped_attributes(module: &Module, call: Op) -> Op {
    module.change_call_site(call, |site| {
        let mut sets = module.param_sets(site.attributes.params).to_vec();
        sets.resize(sets.len().max(2), Default::default());
        sets.swap(0, 1);
        site.attributes.params = module.param_attrs(&sets);
    })
}

/// Folds what rules do not know.
#[inline]
fn fold_other(f: &Editor, op: Op, operands: &[Value]) -> Option<Value> {
    if !(op.opcode.is_pure() || op.opcode == Opcode::Call)
        || !operands.iter().all(|operand| operand.is_constant())
    {
        return None;
    }
    match op.opcode {
        Opcode::Call => planish_fold::fold_call_in(
            f,
            node::called_intrinsic(f, op, operands)?,
            op.flags,
            op.ty,
            &operands[1..],
        ),
        _ => planish_fold::fold_in(f, op, operands),
    }
}
