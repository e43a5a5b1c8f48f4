//! Gives a path a `ret` of its own, where that lets a call become a jump, or spares it the frame.
//!
//! ```text
//! %r = tail call i32 @f()             %r = tail call i32 @f()
//! br label %end                       ret i32 %r
//! end:
//! %v = phi i32 [ %r, ... ], ...
//! ret i32 %v
//! ```

use planish_ir::{
    BlockId, Code, Editor, EntitySet, InstId, Intrinsic, Name, Opcode, Position, TailKind, Value,
};

/// How many paths without a call get a copy.
const MAX_EARLY_RETURNS: usize = 4;
/// Taking an edge from a block is linear in the number of its predecessors.
const MAX_PREDECESSORS: usize = 512;

fn ends_lifetime(f: &Editor, inst: InstId) -> bool {
    f.intrinsic(inst) == Some(Intrinsic::LifetimeEnd)
}

pub(super) fn copy_returns(f: &mut Editor) {
    let only_returns = |&block: &BlockId| {
        let is_free =
            |inst| matches!(f.opcode(inst), Opcode::Phi | Opcode::Ret) || ends_lifetime(f, inst);
        f.opcode(f.terminator(block)) == Opcode::Ret
            && (2..MAX_PREDECESSORS).contains(&f.predecessor_count(block))
            && f.insts(block).all(is_free)
    };
    let ends: Vec<BlockId> = f.blocks().filter(only_returns).collect();
    if ends.is_empty() {
        return;
    }
    let before_calls = blocks_before_calls(f);
    for end in ends {
        let mut sources: Vec<BlockId> = f.predecessors(end).collect();
        sources.sort_unstable();
        sources.dedup();
        let has_late_source = sources.iter().any(|&source| !before_calls.contains(source));
        let mut early_returns = if has_late_source {
            MAX_EARLY_RETURNS
        } else {
            0
        };
        for source in sources {
            let opcode = f.opcode(f.terminator(source));
            if opcode == Opcode::Br && ends_in_tail_call(f, source, end) {
                return_from(f, source, end);
            } else if early_returns > 0
                && before_calls.contains(source)
                && matches!(opcode, Opcode::Br | Opcode::CondBr)
            {
                early_returns -= 1;
                let own = if opcode == Opcode::Br {
                    source
                } else {
                    f.split_edge(source, end, Name::NONE)
                };
                return_from(f, own, end);
            }
        }
    }
}

/// The blocks at whose ends no call has been made and no loop has been entered.
fn blocks_before_calls(f: &Editor) -> EntitySet<BlockId> {
    let is_call = |inst| f.opcode(inst).is_call() && f.intrinsic(inst).is_none();
    let mut found = EntitySet::new();
    for &block in f.dominator_tree().order() {
        if f.predecessors(block).all(|source| found.contains(source))
            && !f.insts(block).any(is_call)
        {
            found.insert(block);
        }
    }
    found
}

/// What `end` returns when it is reached from `source`.
fn result_from(f: &Editor, source: BlockId, end: BlockId) -> Option<Value> {
    let result = *f.operands(f.terminator(end)).first()?;
    match f
        .defined_by(result, Opcode::Phi)
        .filter(|&phi| f.block_of(phi) == end)
    {
        Some(phi) => f.incoming(phi).value_for(source),
        None => Some(result),
    }
}

fn ends_in_tail_call(f: &Editor, source: BlockId, end: BlockId) -> bool {
    let Some(last) = f
        .insts_backwards(source)
        .skip(1)
        .find(|&inst| !ends_lifetime(f, inst))
    else {
        return false;
    };
    f.opcode(last) == Opcode::Call
        && f.op(last).tail() == TailKind::Tail
        && f.intrinsic(last).is_none()
        && result_from(f, source, end).is_none_or(|result| result == last.into())
}

/// `source` ends in a plain branch to `end`.
fn return_from(f: &mut Editor, source: BlockId, end: BlockId) {
    let model = f.terminator(end);
    let result = result_from(f, source, end);
    f.erase(f.terminator(source));
    f.insert(
        Position::End(source),
        f.op(model),
        result.as_slice(),
        f.place_of(model),
    );
    f.remove_incoming(end, source);
}
