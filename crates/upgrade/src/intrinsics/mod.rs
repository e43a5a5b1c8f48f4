//! Declarations of intrinsics get today's names and attributes, and calls of retired ones are rewritten.
//!
//! ```text
//! call void @llvm.memset.p0i8.i32(i8* %p, i8 0, i32 8, i32 4, i1 false)
//! call void @llvm.memset.p0.i32(ptr align 4 %p, i8 0, i32 8, i1 false)
//! ```
//!
//! A [`Rule`] applies only to a declaration of the signature that it states, and to calls whose
//! arguments have those types. An old declaration with any other use stays, for the verifier to judge.

mod generic;
mod lifetime;
mod rule;

use planish_fold::Build;
use planish_ir::{
    Attributes, Code, Constant, Editor, EntitySet, Function, FunctionRef, Global, GlobalId, GlobalKind,
    InstId, IntrinsicSpec, Module, Opcode, Program, SecondaryMap, Threads, Type, Value,
};

use rule::{Action, OldCall, Rule};

static RULES: [&[Rule]; 1] = [generic::RULES];

/// A declaration that will go.
struct Old {
    id: GlobalId,
    name: Vec<u8>,
    /// `None` if only the name is out of date.
    rule: Option<&'static Rule>,
    successor: Option<GlobalId>,
}

/// A declaration as it is today.
struct Current {
    name: Vec<u8>,
    ty: Type,
    spec: Option<IntrinsicSpec>,
}

impl Current {
    /// The name is completed from the type if the table has the intrinsic; `None` if they do not fit.
    fn new(module: &Module, name: &[u8], ty: Type) -> Option<Current> {
        let Some(spec) = IntrinsicSpec::lookup(name) else {
            return Some(Current { name: without_pointees(name), ty, spec: None });
        };
        let name = spec.function_name(module, &spec.overloads(module, ty)?).unwrap_or_else(|| name.into());
        Some(Current { name, ty, spec: Some(spec) })
    }

    fn complete(&self, module: &mut Module, id: GlobalId) {
        if let Some(spec) = self.spec {
            let attributes = spec.attributes(module, self.ty);
            let function = module.global_mut(id).as_function_mut().expect("a function");
            (function.intrinsic, function.attributes) = (spec.id, attributes);
        }
    }

    /// The declaration that takes the place of `old`; `None` if something else has its name.
    fn declare(&self, module: &mut Module, old: GlobalId) -> Option<GlobalId> {
        if let Some(known) = module.find_global(&self.name) {
            return (module.global(known).value_type == self.ty).then_some(known);
        }
        let old = module.global(old);
        let &Function { convention, attributes, .. } = old.as_function()?;
        let kept = Attributes { function: attributes.function, ..Attributes::default() };
        let attributes = if old.value_type == self.ty { attributes } else { kept };
        let function = GlobalKind::Function(Function { convention, attributes, ..Function::default() });
        let mut global = Global::new(function, self.ty, old.address_space);
        global.origin = old.origin;
        let id = module.add_global(&self.name, global);
        self.complete(module, id);
        Some(id)
    }
}

/// The name of an intrinsic that is in no table, with `p0i8` turned into `p0` and `v2p1f32` into `v2p1`.
fn without_pointees(name: &[u8]) -> Vec<u8> {
    fn after_number<'a>(word: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
        let rest = word.strip_prefix(prefix)?;
        Some(rest.iter().take_while(|byte| byte.is_ascii_digit()).count())
            .filter(|&digits| digits > 0)
            .map(|digits| &rest[digits..])
    }
    let words = name.split(|&byte| byte == b'.').map(|word| {
        let element = after_number(word, b"v").or_else(|| after_number(word, b"nxv")).unwrap_or(word);
        let is_type = |text: &&[u8]| {
            [b"i", b"f", b"v", b"a", b"p"].iter().any(|kind| after_number(text, *kind).is_some())
        };
        &word[..word.len() - after_number(element, b"p").filter(is_type).map_or(0, <[u8]>::len)]
    });
    words.collect::<Vec<_>>().join(&b'.')
}

/// An intrinsic could once return a named or a packed struct. Gives its type with a plain one.
fn with_literal_result(module: &Module, name: &[u8], ty: Type) -> Option<Type> {
    let signature = module.signature(ty);
    let plain = module.struct_type(&module.as_struct(signature.result)?.fields, false);
    let is_overload = match IntrinsicSpec::lookup(name) {
        Some(spec) => spec.overloads(module, ty).is_some(),
        None => {
            name.windows(3).any(|window| window == b".s_") || name.windows(4).any(|window| window == b".sl_")
        }
    };
    (plain != signature.result && !is_overload)
        .then(|| module.function_type(plain, &signature.params, signature.variadic))
}

/// Completes the declarations that are current, and gives the others, without their names.
fn declarations(module: &mut Module) -> Vec<Old> {
    let is_intrinsic = |&id: &GlobalId| {
        module.global(id).as_function().is_some_and(|function| !function.defined)
            && module.global_name(id).starts_with(b"llvm.")
    };
    let mut outdated = Vec::new();
    for id in module.globals().iter().copied().filter(is_intrinsic).collect::<Vec<_>>() {
        let (name, ty) = (module.global_name(id).to_vec(), module.global(id).value_type);
        let current = Current::new(module, &name, ty);
        let is_known = current.as_ref().is_some_and(|current| current.spec.is_some());
        let mut rules = RULES.iter().copied().flatten().filter(|_| !is_known);
        match (rules.find(|rule| rule.applies(module, &name, ty)), current) {
            (None, _) if let Some(plain) = with_literal_result(module, &name, ty) => {
                let successor = Current::new(module, &name, plain);
                module.rename_global(id, "");
                outdated
                    .push((Old { id, name, rule: Some(&generic::NAMED_RESULT), successor: None }, successor));
            }
            (None, Some(current)) if current.name == name => current.complete(module, id),
            (None, None) => {}
            (rule, current) => {
                let successor = rule.map_or(current, |rule| {
                    rule.successor(module, &name, ty).and_then(|(name, ty)| Current::new(module, &name, ty))
                });
                module.rename_global(id, "");
                outdated.push((Old { id, name, rule, successor: None }, successor));
            }
        }
    }
    let declare = |(old, successor): (Old, Option<Current>)| Old {
        successor: successor.and_then(|successor| successor.declare(module, old.id)),
        ..old
    };
    outdated.into_iter().map(declare).collect()
}

/// Whether `call` is a plain call of an old declaration, with arguments of its types.
fn is_well_typed(f: &Editor, call: InstId) -> bool {
    f.opcode(call) == Opcode::Call && f.callee(call).is_some() && {
        let params = &f.module.signature(f.call_site(call).function_type).params;
        let fits = |(&arg, &ty): (&Value, &Type)| f.ty(arg) == ty || ty == Type::METADATA;
        f.args(call).len() == params.len() && f.args(call).iter().zip(params).all(fits)
    }
}

fn upgrade_calls(f: &mut Editor, olds: &SecondaryMap<GlobalId, Option<&Old>>) {
    let mut markers = Vec::new();
    for inst in f.all_insts().collect::<Vec<_>>() {
        let Some(old) = f.operands(inst).first().and_then(|callee| olds[callee.as_global()?]) else {
            continue;
        };
        let Some(rule) = old.rule.filter(|_| is_well_typed(f, inst)) else { continue };
        let (args, ty) = (f.args(inst).into(), f.op(inst).ty);
        let mut call = OldCall { inst, name: &old.name["llvm.".len()..], args, ty, b: f.before(inst) };
        let result = match (&rule.action, old.successor) {
            (Action::Expand(expand), _) => expand(&mut call),
            (Action::Rearrange { arguments, .. }, Some(callee)) => call.rearranged(callee, arguments),
            (Action::Repack, Some(callee)) => call.repacked(callee),
            (Action::LifetimeMarker, _) => {
                markers.push((inst, old.name.starts_with(b"llvm.lifetime.start")));
                continue;
            }
            _ => None,
        };
        if let Some(result) = result.filter(|&result| ty == Type::VOID || f.ty(result) == ty) {
            if !f.operands(inst).contains(&result) {
                f.pass_name(inst, result);
            }
            f.replace(inst, result);
        }
    }
    lifetime::upgrade(f, &markers);
}

pub(crate) fn upgrade(program: &mut Program, threads: Threads) {
    let outdated = declarations(&mut program.module);
    if outdated.is_empty() {
        return;
    }
    let mut olds = SecondaryMap::<GlobalId, Option<&Old>>::new();
    outdated.iter().for_each(|old| olds[old.id] = Some(old));
    let old_of = |value: &Value| olds[value.as_global()?];
    let is_renamed = |old: &&Old| old.rule.is_none_or(|rule| matches!(rule.action, Action::Rename(_)));
    for body in program.bodies.values_mut().flatten() {
        body.map_values(|value| {
            old_of(&value).filter(is_renamed).and_then(|old| old.successor).map_or(value, Value::from)
        });
    }
    let wanted = |f: FunctionRef| f.all_operands().iter().any(|operand| old_of(operand).is_some());
    let in_bodies = program.edit_functions(
        threads,
        wanted,
        || (),
        |(), f| {
            upgrade_calls(f, &olds);
            f.all_insts()
                .flat_map(|inst| f.operands(inst))
                .filter_map(old_of)
                .map(|old| old.id)
                .collect::<Vec<_>>()
        },
    );
    let module = &program.module;
    let in_constants =
        module.all_constants().filter_map(|value| module.as_constant(value)).flat_map(Constant::operands);
    let in_globals = module.globals().iter().flat_map(|&id| module.global(id).operands());
    let mut used = EntitySet::<GlobalId>::new();
    used.extend(in_constants.copied().chain(in_globals).filter_map(Value::as_global));
    used.extend(in_bodies.into_iter().flatten());
    for old in outdated.iter().filter(|old| used.contains(old.id)) {
        program.module.rename_global(old.id, &old.name);
    }
    program.remove_globals(|id| olds[id].is_some() && !used.contains(id));
}
