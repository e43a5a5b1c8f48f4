//! Old forms of the metadata on instructions.
//!
//! ```text
//! !tbaa !{!"int", !0}                      !tbaa !{!1, !1, i64 0}
//! !{!"llvm.vectorizer.unroll", i32 4}      !{!"llvm.loop.interleave.count", i32 4}
//! ```
//!
//! Bodies are visited only if some interned list of attachments changes.

use planish_ir::{Attachments, HashMap, Md, MdKind, Module, Node, NodeKind, Origin, Program, Type};
use planish_verify::TbaaTypes;

use crate::Format;

/// Replaces or drops each attachment of each instruction. `map` must give the same answer each
/// time.
pub(crate) fn rewrite(
    program: &mut Program,
    mut map: impl FnMut(&Module, MdKind, Md) -> Option<Md>,
) {
    let module = &program.module;
    if module
        .all_attachments()
        .all(|(kind, md)| map(module, kind, md) == Some(md))
    {
        return;
    }
    let mut mapped: Vec<Option<Attachments>> = vec![None; module.attachments_count()];
    for body in program.bodies.values_mut().flatten() {
        for inst in body.all_insts().collect::<Vec<_>>() {
            let list = &mut body.notes_mut(inst).attachments;
            *list = *mapped[list.index()].get_or_insert_with(|| {
                module.map_attachments(*list, |kind, md| map(module, kind, md))
            });
        }
    }
}

/// A new node that holds itself, and then `operands`.
pub(crate) fn with_identity(module: &Module, operands: &[Md]) -> Md {
    module.add_node(|itself| Node {
        kind: NodeKind::Tuple,
        distinct: true,
        origin: Origin::UNKNOWN,
        operands: [&[itself], operands].concat().into(),
    })
}

/// Gives a warning for each kind of thing that had to be dropped or repaired.
pub(crate) fn upgrade(program: &mut Program, format: Format) -> Vec<String> {
    let (mut tags, mut types) = (HashMap::default(), TbaaTypes::default());
    let (mut loops, mut scopes) = (HashMap::default(), HashMap::default());
    rewrite(program, |module, kind, md| {
        let upgraded = match kind {
            MdKind::TBAA if format == Format::Text => access_tag(module, md),
            // Tags were not checked before LLVM 4.
            MdKind::TBAA => {
                let upgraded = || {
                    Some(access_tag(module, md).unwrap_or(md))
                        .filter(|&tag| types.check_tag(module, tag).is_ok())
                };
                return *tags.entry(md).or_insert_with(upgraded);
            }
            MdKind::LOOP if has_old_hints(module, md) => {
                Some(*loops.entry(md).or_insert_with(|| loop_hints(module, md)))
            }
            MdKind::ALIAS_SCOPE | MdKind::NOALIAS if format != Format::Text => {
                scope_list(module, kind, md, &mut scopes)
            }
            _ => None,
        };
        upgraded.or(Some(md))
    });
    let warnings = [
        (
            tags.values().any(Option::is_none),
            "ignoring malformed TBAA tags",
        ),
        (
            !scopes.is_empty(),
            "ignoring alias scopes that have no domain",
        ),
    ];
    warnings
        .iter()
        .filter(|warning| warning.0)
        .map(|warning| warning.1.into())
        .collect()
}

/// Before LLVM 3.4, an access was tagged with its type alone.
fn access_tag(module: &Module, tag: Md) -> Option<Md> {
    let offset = || module.md_constant(module.int(Type::I64, 0));
    match *module.tuple_operands(tag) {
        [] => None,
        [first, _, _, ..] if first.node_index().is_some() => None,
        [name, parent, is_constant] => {
            let ty = module.tuple(&[name, parent]);
            Some(module.tuple(&[ty, ty, offset(), is_constant]))
        }
        _ => Some(module.tuple(&[tag, tag, offset()])),
    }
}

/// What follows `llvm.vectorizer.` in the name of a hint from before LLVM 3.5.
fn old_hint(module: &Module, hint: Md) -> Option<&[u8]> {
    module
        .as_md_text(*module.tuple_operands(hint).first()?)?
        .strip_prefix(b"llvm.vectorizer.")
}

fn has_old_hints(module: &Module, id: Md) -> bool {
    module
        .tuple_operands(id)
        .iter()
        .any(|&hint| old_hint(module, hint).is_some())
}

fn loop_hints(module: &Module, id: Md) -> Md {
    let respell = |&hint: &Md| {
        let name = match old_hint(module, hint) {
            None => return hint,
            Some(b"unroll") => module.md_string("llvm.loop.interleave.count"),
            Some(rest) => module.md_string([b"llvm.loop.vectorize.", rest].concat()),
        };
        module.tuple(&[&[name], &module.tuple_operands(hint)[1..]].concat())
    };
    let hints: Vec<_> = module
        .tuple_operands(id)
        .iter()
        .filter(|&&hint| hint != id)
        .map(respell)
        .collect();
    with_identity(module, &hints)
}

/// Before LLVM 13, a scope without a domain was accepted and ignored. Its stand-in gets a domain of
/// its own, and another one for the other kind of attachment, so it separates no accesses either.
fn scope_list(
    module: &Module,
    kind: MdKind,
    list: Md,
    stand_ins: &mut HashMap<(MdKind, Md), Md>,
) -> Option<Md> {
    let lacks_domain = |scope: Md| match *module.tuple_operands(scope) {
        [itself] => itself == scope,
        [itself, name] => itself == scope && name.as_string().is_some(),
        _ => false,
    };
    let scopes = module.tuple_operands(list);
    scopes.iter().find(|&&scope| lacks_domain(scope))?;
    let new_scope = || with_identity(module, &[with_identity(module, &[])]);
    let repair = |&scope: &Md| match lacks_domain(scope) {
        true => *stand_ins.entry((kind, scope)).or_insert_with(new_scope),
        false => scope,
    };
    Some(module.tuple(&scopes.iter().map(repair).collect::<Vec<_>>()))
}
