//! What old modules may have on calls and branches that is no longer allowed. It is dropped.

use planish_ir::{
    Bundle, Code, EntityRef, FunctionRef, InstId, MdKind, Module, Op, Opcode, Program,
};

/// Whether a branch has weights, but not one for each way that it can go.
fn has_stray_weights(f: FunctionRef, inst: InstId) -> bool {
    let operands = f
        .attachment(inst, MdKind::PROF)
        .map_or(&[][..], |md| f.module.tuple_operands(md));
    let ways = match f.opcode(inst) {
        _ if operands.first().and_then(|&name| f.module.as_md_text(name))
            != Some(b"branch_weights") =>
        {
            return false;
        }
        Opcode::Call => 1,
        Opcode::Select => 2,
        Opcode::Br | Opcode::CondBr | Opcode::Switch | Opcode::IndirectBr => {
            f.successors(f.block_of(inst)).count()
        }
        _ => return false,
    };
    operands
        .iter()
        .filter(|operand| operand.as_string().is_none())
        .count()
        != ways
}

/// The call without a `clang.arc.attachedcall` bundle that names no function.
fn without_empty_attached_call(module: &Module, op: Op) -> Op {
    if !op.opcode.is_call() || !op.has_bundles() {
        return op;
    }
    let stays = |bundle: &Bundle| {
        bundle.operands > 0 || module.text(bundle.tag) != b"clang.arc.attachedcall"
    };
    module.change_call_site(op, |site| {
        site.bundles = site.bundles.iter().copied().filter(stays).collect()
    })
}

pub(crate) fn upgrade(program: &mut Program) {
    let module = &program.module;
    if module
        .all_attachments()
        .any(|entry| entry.0 == MdKind::PROF)
    {
        let stray = |f: FunctionRef| {
            (0..f.inst_count())
                .map(InstId::new)
                .filter(|&inst| {
                    f.attachment(inst, MdKind::PROF).is_some() && has_stray_weights(f, inst)
                })
                .map(|inst| (f.id, inst))
                .collect::<Vec<_>>()
        };
        for (id, inst) in program.functions().flat_map(stray).collect::<Vec<_>>() {
            if let Some(body) = &mut program.bodies[id] {
                let list = &mut body.notes_mut(inst).attachments;
                *list = module.with_attachment(*list, MdKind::PROF, None);
            }
        }
    }
    if module.find_symbol("clang.arc.attachedcall").is_some() {
        for body in program.bodies.values_mut().flatten() {
            body.map_ops(|op| without_empty_attached_call(module, op));
        }
    }
}
