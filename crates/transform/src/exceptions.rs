//! Changes to invokes.

use planish_ir::{
    About, CallSite, Code, Editor, InstId, Intrinsic, MdKind, Notes, Opcode, Position, Value,
};
use smallvec::SmallVec;

use crate::fold_branch;

/// Makes an invoke a call that goes on to the normal block. Its handler must do nothing that
/// matters.
pub fn demote_invoke(f: &mut Editor, invoke: InstId) {
    let module = f.module;
    let block = f.block_of(invoke);
    let operands = f.copy_operands(invoke);
    let (arguments, targets) = operands.split_at(operands.len() - 2);
    let old = *f.notes(invoke);
    let attachments = module.surviving_attachments(old.attachments, About::OUTCOME);
    let notes = Notes {
        // If the invoke closes a loop, the new branch does that from now on.
        attachments: module.with_attachment(attachments, MdKind::LOOP, None),
        ..old
    };
    let call = f.insert(
        Position::Before(invoke),
        module.call_op(Opcode::Call, f.call_site(invoke)),
        arguments,
        notes,
    );
    f.replace_uses(invoke, call.into());
    fold_branch(f, block, targets[0].block());
    f.erase_if_dead(call.into());
}

/// Erases an instruction and changes no edge: an invoke stays, and calls nothing.
pub fn erase_keeping_edges(f: &mut Editor, inst: InstId) {
    if f.opcode(inst) != Opcode::Invoke {
        return f.erase(inst);
    }
    let module = f.module;
    let callee = Intrinsic::DoNothing.spec().declare(module, &[]);
    let op = module.call_op(
        Opcode::Invoke,
        &CallSite::new(module.global(callee).value_type, Default::default()),
    );
    let block = f.block_of(inst);
    let mut operands = SmallVec::<[Value; 3]>::from_slice(&[callee.into()]);
    operands.extend(f.successors(block).map(Value::from));
    let notes = f.place_of(inst);
    f.keeping_edges(|f| {
        f.insert(Position::End(block), op, &operands, notes);
        f.erase(inst);
    });
}
