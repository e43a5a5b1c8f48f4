//! Drops debug info that is too old to upgrade, or broken.

use planish_ir::{Body, EntityRef, HashMap, InstId, Md, MdKind, Module, NodeKind, Program};

use crate::{DebugInfo, Source, attachments};

/// The `Debug Info Version` of every release since LLVM 3.7.
const VERSION: u64 = 3;

/// Gives a warning if anything was dropped.
pub(crate) fn drop_if_obsolete(program: &mut Program, source: Source) -> Option<String> {
    let module = &program.module;
    let version = module
        .module_flag("Debug Info Version")
        .and_then(|md| module.as_md_u64(md))
        .unwrap_or(0);
    let stays = source.debug_info == DebugInfo::Kept
        || source.debug_info == DebugInfo::ByVersion && version == VERSION;
    if stays || !strip_debug_info(program) {
        return None;
    }
    Some(match version {
        VERSION => "ignoring debug info in a form that is too old to upgrade".into(),
        _ => format!("ignoring debug info with an invalid version ({version})"),
    })
}

/// Removes all debug info, and says whether there was any.
pub fn strip_debug_info(program: &mut Program) -> bool {
    let module = &mut program.module;
    let named = std::mem::take(module.all_named_metadata_mut());
    let (doomed, kept): (Vec<_>, _) = named.into_iter().partition(|entry| {
        module.text(entry.0).starts_with(b"llvm.dbg.") || module.text(entry.0) == b"llvm.gcov"
    });
    *module.all_named_metadata_mut() = kept;
    let mut found = !doomed.is_empty();
    for id in module.globals().to_vec() {
        found |= module
            .global_mut(id)
            .metadata
            .extract_if(.., |entry| entry.0 == MdKind::DBG)
            .count()
            > 0;
    }
    for body in program.bodies.values_mut().flatten() {
        found |= strip_body(body);
    }
    let (allocation_site, mut loops) = (
        program.module.md_kind_named("heapallocsite"),
        HashMap::default(),
    );
    attachments::rewrite(program, |module, kind, md| match kind {
        MdKind::LOOP => *loops
            .entry(md)
            .or_insert_with(|| loop_without_locations(module, md)),
        _ => (kind != MdKind::ASSIGN_ID && kind != allocation_site).then_some(md),
    });
    found
}

fn strip_body(body: &mut Body) -> bool {
    let mut found = body.has_records();
    body.remove_records();
    for inst in (0..body.inst_count()).map(InstId::new) {
        found |= !std::mem::take(&mut body.notes_mut(inst).location).is_null();
    }
    found
}

/// `None` if the loop's node says nothing but where the loop is.
fn loop_without_locations(module: &Module, id: Md) -> Option<Md> {
    let is_location = |md: Md| module.node_kind(md) == Some(NodeKind::Location);
    let operands = module.tuple_operands(id);
    if !operands.iter().any(|&md| is_location(md)) {
        return Some(id);
    }
    let properties: Vec<_> = operands
        .iter()
        .copied()
        .filter(|&md| md != id && !is_location(md))
        .collect();
    (!properties.is_empty()).then(|| attachments::with_identity(module, &properties))
}
