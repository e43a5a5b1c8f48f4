//! Declares functions as an older release has them.
//!
//! Such a declaration may need the name of the one that it replaces. So it has a mark after its
//! name until [`replace`] has removed those.

use planish_builder::Builder;
use planish_ir::{
    AttrSet, Attributes, CallSite, Code, DebugIntrinsic, Function, Global, GlobalId, GlobalKind,
    InstId, Module, Program, Release, Type, Value,
};
use smallvec::SmallVec;

/// No name in the input has a zero byte.
const MARK: u8 = 0;

/// The name of a function that is declared, if it is an intrinsic's.
pub(crate) fn intrinsic_name(module: &Module, id: GlobalId) -> Option<&str> {
    let name = module.global_name(id).strip_prefix(b"llvm.")?;
    str::from_utf8(name)
        .ok()
        .filter(|_| module.global(id).as_function().is_some())
}

fn declaration(module: &Module, ty: Type, attributes: Attributes) -> Global {
    Global::new(
        GlobalKind::Function(Function {
            attributes,
            ..Function::default()
        }),
        ty,
        module.layout().program_space,
    )
}

/// `attributes` must follow from the name, since the first thread that asks decides.
pub(crate) fn declare(module: &Module, name: &[u8], ty: Type, attributes: Attributes) -> GlobalId {
    module.request_declaration(&[name, &[MARK]].concat(), || {
        declaration(module, ty, attributes)
    })
}

/// A call of the intrinsic `name` in place of `call`. `source` says which argument of that, if any,
/// each new one takes its attributes from.
pub(crate) fn call_old(
    b: &mut Builder,
    call: InstId,
    name: &str,
    result: Type,
    args: &[Value],
    source: impl Fn(usize) -> Option<usize>,
) -> Value {
    let (module, op, site) = (b.module, b.f.op(call), b.f.call_site(call));
    let params: SmallVec<[Type; 6]> = args.iter().map(|&argument| b.f.ty(argument)).collect();
    let function_type = module.function_type(result, &params, false);
    // Every release gives the declaration of an intrinsic its own attributes.
    let callee = declare(
        module,
        name.as_bytes(),
        function_type,
        Attributes::default(),
    );
    let set = |index| {
        source(index).map_or(AttrSet::EMPTY, |old| {
            module.param_set(site.attributes.params, old)
        })
    };
    let sets: SmallVec<[AttrSet; 6]> = (0..args.len()).map(set).collect();
    let attributes = Attributes {
        params: module.param_attrs(&sets),
        result: AttrSet::EMPTY,
        ..site.attributes
    };
    let new = module.call_op(
        op.opcode,
        &CallSite {
            function_type,
            attributes,
            ..site.clone()
        },
    );
    let bundled = b.f.bundles(call).flat_map(|bundle| bundle.1);
    let operands: SmallVec<[Value; 6]> = [callee.into()]
        .into_iter()
        .chain(args.iter().chain(bundled).copied())
        .collect();
    let new = b.insert(
        if result == op.ty {
            new.with_flags(op.flags).with_tail(op.tail())
        } else {
            new
        },
        &operands,
    );
    b.f.set_attachments(new, b.f.notes(call).attachments);
    new.into()
}

/// Removes the intrinsics that `is_replaced` picks, which nothing calls any more, and gives the new
/// declarations their names.
pub(crate) fn replace(program: &mut Program, is_replaced: impl Fn(&Module, GlobalId) -> bool) {
    let module = &program.module;
    let is_marked = |id: GlobalId| module.global_name(id).last() == Some(&MARK);
    let (marked, others): (Vec<_>, Vec<_>) =
        module.globals().iter().partition(|&&id| is_marked(id));
    let name = |id: GlobalId| {
        module
            .global_name(id)
            .strip_suffix(&[MARK])
            .unwrap_or_default()
            .to_vec()
    };
    let marked: Vec<_> = marked.into_iter().map(|id| (id, name(id))).collect();
    let replaced: planish_ir::HashSet<GlobalId> = others
        .into_iter()
        .filter(|&id| is_replaced(module, id))
        .collect();
    program.remove_globals(|id| replaced.contains(&id));
    let mut merged = planish_ir::HashMap::<Value, Value>::default();
    for (id, name) in marked {
        match program.module.find_global(&name) {
            Some(existing) => _ = merged.insert(id.into(), existing.into()),
            None => program.module.rename_global(id, name),
        }
    }
    // The module may have declared the old intrinsic too, if LLVM 22 still has it.
    if !merged.is_empty() {
        program
            .bodies
            .values_mut()
            .flatten()
            .for_each(|body| body.map_values(|value| merged.get(&value).copied().unwrap_or(value)));
        program.remove_globals(|id| merged.contains_key(&id.into()));
    }
}

/// Declares the intrinsics that the writers call in place of debug records.
pub(crate) fn declare_debug_intrinsics(program: &mut Program, release: Release) {
    let mut is_used = [false; DebugIntrinsic::COUNT];
    let records = program
        .bodies
        .values_mut()
        .flatten()
        .flat_map(|body| body.records_mut());
    records.for_each(|record| {
        is_used[DebugIntrinsic::for_record(record.kind) as usize] = release.has_debug_intrinsics()
    });
    for intrinsic in DebugIntrinsic::ALL
        .into_iter()
        .filter(|&intrinsic| is_used[intrinsic as usize])
    {
        let count = match intrinsic {
            DebugIntrinsic::Label => 1,
            DebugIntrinsic::Assign => 6,
            _ => 3,
        };
        let module = &program.module;
        let ty = module.function_type(Type::VOID, &[Type::METADATA; 6][..count], false);
        module.request_declaration(intrinsic.name().as_bytes(), || {
            declaration(module, ty, Attributes::default())
        });
    }
    program.module.list_requested();
}
