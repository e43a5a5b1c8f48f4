//! Inserts the steps of a plan, and erases the scalars that they replace.

use planish_analysis::can_sink_to_users;
use planish_builder::{Build, Builder};
use planish_ir::{Editor, InstId, Name, Position, Value};
use planish_transform::{apply_to_lanes, load_group, reduce_lanes, sink, store_group};
use smallvec::SmallVec;

use super::graph::{Ending, Kind};
use super::plan::Plan;
use super::reduction::Reduction;
use super::scalars::Fate;
use super::steps::{Action, Step};

/// Gives the value that the graph's ending now has, if it has one.
pub(super) fn apply(f: &mut Editor, plan: &Plan) -> Option<Value> {
    let mut values: Vec<Value> = Vec::with_capacity(plan.steps.len());
    for step in &plan.steps {
        let operands: SmallVec<[Value; 3]> = step
            .operands
            .iter()
            .map(|operand| values[operand.0])
            .collect();
        values.push(insert_step(f, plan, step, &operands));
    }

    for user in plan.scalars.delayed(f) {
        sink(f, can_sink_to_users(f, user).expect("a user that can wait"));
    }

    let mut result = None;
    for (step, &value) in plan.steps.iter().zip(&values) {
        let old = match step.action {
            Action::Extract { scalar, .. } => scalar,
            Action::End => {
                result = Some(value);
                plan.graph.ending.replaced()[0]
            }
            _ => continue,
        };
        f.pass_name(old, value);
        f.replace_uses(old, value);
    }

    let gone = plan
        .scalars
        .all
        .iter()
        .filter(|scalar| scalar.fate != Fate::Kept)
        .map(|scalar| scalar.inst);
    let mut operands = Vec::new();
    for inst in plan
        .graph
        .ending
        .replaced()
        .iter()
        .copied()
        .chain(gone.rev())
    {
        operands.extend_from_slice(f.operands(inst));
        f.erase(inst);
    }
    for operand in operands {
        f.erase_if_dead(operand);
    }
    result
}

fn insert_step(f: &mut Editor, plan: &Plan, step: &Step, operands: &[Value]) -> Value {
    let node = step.node.map(|id| &plan.graph.nodes[id]);
    let model: InstId = match (&step.action, node) {
        (&Action::Extract { scalar, .. }, _) => scalar,
        (_, Some(node)) => node.anchor,
        (_, None) => plan.graph.ending.replaced()[0],
    };
    let module = f.module;
    let vector_type = || module.vector_type(step.ty, step.lanes);
    let position = Position::Before(step.before);
    // What has left a loop claims no line in it.
    let place = f.place_of(if f.block_of(model) == f.block_of(step.before) {
        model
    } else {
        step.before
    });
    let mut builder = f.at(position, place);
    match (&step.action, node.map(|node| &node.kind)) {
        (&(Action::Constant(vector) | Action::Existing(vector)), _) => vector,
        (&Action::Splat(scalar), _) => builder.splat(vector_type(), scalar),
        (&Action::Insert { scalar, lane }, _) => builder.insert_element(operands[0], scalar, lane),
        (Action::Shuffle(mask), _) => builder.shuffle(operands[0], operands.get(1).copied(), mask),
        (&Action::Compute(operation), _) => apply_to_lanes(&mut builder, operation, operands),
        (&Action::Extract { lane, .. }, _) => builder.extract_element(operands[0], lane),
        (Action::Load, Some(Kind::Load(group))) => {
            load_group(f, group, position, vector_type()).into()
        }
        (Action::Store, Some(Kind::Store(group))) => {
            store_group(f, group, position, operands[0]).into()
        }
        (Action::Load | Action::Store, _) => unreachable!("an access has a group"),
        (Action::Phi, _) => f
            .add_phi(f.block_of(model), vector_type(), Name::NONE)
            .into(),
        (&Action::Incoming { from, .. }, _) => {
            f.add_incoming(operands[0].as_local().expect("a phi"), operands[1], from);
            operands[0]
        }
        (Action::End, _) => match &plan.graph.ending {
            Ending::Reduction(reduction) => reduce(&mut builder, reduction, operands[0]),
            _ => operands[0],
        },
    }
}

fn reduce(builder: &mut Builder, reduction: &Reduction, vector: Value) -> Value {
    let mut result = reduce_lanes(builder, reduction.operation, vector);
    for &term in &reduction.rest {
        let term = if reduction.hides_poison {
            builder.freeze(term)
        } else {
            term
        };
        result = apply_to_lanes(builder, reduction.operation, &[result, term]);
    }
    result
}
