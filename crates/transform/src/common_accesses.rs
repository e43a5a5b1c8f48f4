//! Does the loads or the stores of several arms once, outside the arms.

use planish_analysis::{CommonLoad, CommonStore};
use planish_ir::{About, Code, Editor, InstId, Name, Notes, Position, Value};
use smallvec::SmallVec;

use crate::motion::move_to;
use crate::{add_phi_of, merge};

/// Stores once, at the start of the join.
///
/// ```text
/// a: %p = getelementptr i32, ptr %y, i64 %i       join: %v = phi i32 [ 1, %a ], [ 2, %b ]
///    store i32 1, ptr %p                                %p = getelementptr i32, ptr %y, i64 %i
/// b: %q = getelementptr i32, ptr %y, i64 %i             store i32 %v, ptr %p
///    store i32 2, ptr %q
/// ```
pub fn sink_stores(f: &mut Editor, permit: CommonStore) {
    let CommonStore { stores, join, .. } = permit;
    let kept = stores[0];
    let start = f.first_non_phi(join).expect("a terminator");
    let old_addresses = operands_at(f, &stores, 1);
    let address = compute_once(f, &old_addresses, start);

    let values = operands_at(f, &stores, 0);
    let mut value = values[0];
    if values.iter().any(|&other| other != value) {
        let sources = stores.iter().map(|&store| f.block_of(store));
        let entries: SmallVec<[_; 4]> = values.iter().copied().zip(sources).collect();
        value = add_phi_of(f, join, f.ty(value), Name::NONE, entries).into();
    }

    move_to(f, kept, Position::Before(start), About::empty());
    f.replace_operand(kept, 0, value);
    f.replace_operand(kept, 1, address);
    for &other in &stores[1..] {
        merge(f, kept, other);
        f.erase(other);
    }
    for old in old_addresses {
        f.erase_if_dead(old);
    }
}

/// Loads once, before the branch.
///
/// ```text
/// br i1 %c, label %a, label %b                    %p = getelementptr i32, ptr %x, i64 %i
/// a: %p = getelementptr i32, ptr %x, i64 %i       %u = load i32, ptr %p
///    %u = load i32, ptr %p                        br i1 %c, label %a, label %b
/// b: %q = getelementptr i32, ptr %x, i64 %i
///    %v = load i32, ptr %q
/// ```
pub fn hoist_loads(f: &mut Editor, permit: CommonLoad) {
    let CommonLoad { loads, branch, .. } = permit;
    let kept = loads[0];
    let address = compute_once(f, &operands_at(f, &loads, 0), branch);
    move_to(f, kept, Position::Before(branch), About::empty());
    let old_address = f.operand(kept, 0);
    f.replace_operand(kept, 0, address);
    f.erase_if_dead(old_address);
    for &other in &loads[1..] {
        merge(f, kept, other);
        f.replace_uses(other, kept.into());
        f.erase_with_operands(other);
    }
}

fn operands_at(f: &Editor, insts: &[InstId], index: usize) -> SmallVec<[Value; 4]> {
    insts.iter().map(|&inst| f.operand(inst, index)).collect()
}

/// A value before `at` that stands for all of these, which a permit has found to be computed alike.
/// That also bounds the depth. Those that come right after the block of `at` give way to it.
fn compute_once(f: &mut Editor, values: &[Value], at: InstId) -> Value {
    // One of them may be above `at` already, but with flags that the others lack.
    if values.iter().all(|&value| value == values[0]) {
        return values[0];
    }
    let as_inst = |&value: &Value| f.as_inst(value).expect("an instruction");
    let originals: SmallVec<[InstId; 4]> = values.iter().map(as_inst).collect();
    let model = originals[0];
    let mut operands = SmallVec::<[Value; 4]>::new();
    for index in 0..f.operands(model).len() {
        operands.push(compute_once(f, &operands_at(f, &originals, index), at));
    }
    let notes = Notes {
        name: Name::NONE,
        ..*f.notes(model)
    };
    let copy = f.insert(Position::Before(at), f.op(model), &operands, notes);
    for &original in &originals[1..] {
        merge(f, copy, original);
    }
    for original in originals {
        if f.is_placed(original) && f.only_predecessor(f.block_of(original)) == Some(f.block_of(at))
        {
            f.pass_name(original, copy.into());
            f.replace(original, copy.into());
        }
    }
    copy.into()
}
