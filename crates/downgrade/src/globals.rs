//! What globals and module flags say that a release does not know.

use planish_ir::{Align, Global, GlobalKind, Md, MdKind, Module, Release, Sanitizer, Type};

use crate::attributes::check_convention;
use crate::layout::OldLayout;
use crate::{Expressed, needs};

pub(crate) fn check_align(release: Release, align: Align) -> Expressed<()> {
    needs(
        release,
        if align.log2() > 29 { 14 } else { 0 },
        format_args!("an alignment of {}", align.bytes()),
    )
}

pub(crate) fn downgrade(
    module: &mut Module,
    release: Release,
    layout: &OldLayout,
) -> Expressed<()> {
    for id in module.globals().to_vec() {
        check(module, release, layout, module.global(id))
            .map_err(|cause| cause.within(module, id))?;
        let global = module.global_mut(id);
        match &mut global.kind {
            GlobalKind::Variable(variable) if release.predates(15) => {
                variable.sanitizers = Default::default()
            }
            GlobalKind::Function(function) if !function.defined && release.predates(10) => global
                .metadata
                .retain(|attachment| attachment.0 != MdKind::DBG),
            GlobalKind::IFunc(_) => global.metadata.clear(),
            _ => {}
        }
        let kept = module
            .global(id)
            .metadata
            .iter()
            .filter_map(|&(kind, md)| Some((kind, attachment(module, release, kind, md)?)));
        module.global_mut(id).metadata = kept.collect();
    }
    if release.predates(15) && !module.named_metadata(FLAGS).is_empty() {
        *module.named_metadata_mut(FLAGS) = module
            .named_metadata(FLAGS)
            .iter()
            .map(|&flag| without_minimum(module, flag))
            .collect();
    }
    Ok(())
}

fn check(module: &Module, release: Release, layout: &OldLayout, global: &Global) -> Expressed<()> {
    let since = |is_used: bool, version| if is_used { version } else { 0 };
    needs(release, since(global.partition.is_some(), 9), "a partition")?;
    check_align(release, global.align.unwrap_or_default())?;
    match &global.kind {
        GlobalKind::Variable(variable) => {
            needs(
                release,
                since(variable.code_model.is_some(), 18),
                "'code_model'",
            )?;
            needs(
                release,
                since(variable.sanitizers[Sanitizer::Memtag as usize], 15),
                "'sanitize_memtag'",
            )?;
            layout.check_value(module, global.value_type, true)
        }
        GlobalKind::Function(function) => {
            needs(
                release,
                since(global.address_space != 0, 8),
                "a function in an address space",
            )?;
            check_convention(release, function.convention)
        }
        _ => Ok(()),
    }
}

/// An attachment in the form that `release` checks for; `None` if it has none.
pub(crate) fn attachment(module: &Module, release: Release, kind: MdKind, md: Md) -> Option<Md> {
    let operands = module.tuple_operands(md);
    let says = |index: usize, text: &str| {
        operands
            .get(index)
            .and_then(|&word| module.as_md_text(word))
            == Some(text.as_bytes())
    };
    match kind {
        MdKind::PROF if says(0, "unknown") => None,
        MdKind::PROF if says(1, "expected") && release.predates(19) => {
            Some(module.tuple(&[&operands[..1], &operands[2..]].concat()))
        }
        MdKind::ASSIGN_ID if release.predates(16) => None,
        MdKind::ANNOTATION
            if release.predates(17) && operands.iter().any(|word| word.as_string().is_none()) =>
        {
            None
        }
        _ => Some(md),
    }
}

const FLAGS: &str = "llvm.module.flags";

/// A module flag that is merged as before LLVM 15, where taking the least was not among the ways.
fn without_minimum(module: &Module, flag: Md) -> Md {
    const MUST_AGREE: i64 = 1;
    const GREATEST: i64 = 7;
    const LEAST: u64 = 8;
    match *module.tuple_operands(flag) {
        [merge, key, value] if module.as_md_u64(merge) == Some(LEAST) => {
            let merge = if module.as_md_text(key) == Some(b"PIC Level") {
                GREATEST
            } else {
                MUST_AGREE
            };
            module.tuple(&[module.md_constant(module.int(Type::I32, merge)), key, value])
        }
        _ => flag,
    }
}
