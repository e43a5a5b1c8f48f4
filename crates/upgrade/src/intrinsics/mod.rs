//! Declarations of intrinsics get today's names and attributes, and calls of retired ones are
//! rewritten.
//!
//! ```text
//! call void @llvm.memset.p0i8.i32(i8* %p, i8 0, i32 8, i32 4, i1 false)
//! call void @llvm.memset.p0.i32(ptr align 4 %p, i8 0, i32 8, i1 false)
//! ```
//!
//! A [`Rule`] applies only to a declaration of the signature that it states, and to calls whose
//! arguments have those types. An old declaration with any other use stays, for the verifier to
//! judge.

mod amdgpu;
mod arm;
mod generic;
mod lifetime;
mod nvvm;
mod order;
mod rule;
mod x86;

use planish_builder::Build;
use planish_ir::{
    Attributes, Code, Editor, EntityRef, Function, FunctionRef, Global, GlobalId, GlobalKind,
    InstId, IntrinsicSpec, Module, Opcode, Program, SecondaryMap, Threads, Type, Value,
};

use crate::Format;
use crate::names::Names;
use rule::{Action, OldCall, Rule};

static RULES: [&[Rule]; 5] = [
    generic::RULES,
    nvvm::RULES,
    amdgpu::RULES,
    x86::RULES,
    arm::RULES,
];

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
    /// The name is completed from the type if the table has the intrinsic; `None` if they do not
    /// fit.
    fn new(module: &Module, name: &[u8], ty: Type) -> Option<Current> {
        let Some(spec) = IntrinsicSpec::lookup(name) else {
            return Some(Current {
                name: without_pointees(name),
                ty,
                spec: None,
            });
        };
        let name = spec
            .function_name(module, &spec.overloads(module, ty)?)
            .unwrap_or_else(|| name.into());
        Some(Current {
            name,
            ty,
            spec: Some(spec),
        })
    }

    /// What LLVM 22 leaves behind for an old lifetime marker: `llvm.lifetime.start.i64(i64)`, never
    /// called. It is made here too, so that both read a file as the same module.
    fn misdeclared_marker(name: &[u8], ty: Type) -> Current {
        let end = if name.starts_with(b"llvm.lifetime.start") {
            "start"
        } else {
            "end"
        };
        Current {
            name: format!("llvm.lifetime.{end}.i64").into(),
            ty,
            spec: None,
        }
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
        let &Function {
            convention,
            attributes,
            ..
        } = old.as_function()?;
        let function = if self.name.starts_with(b"llvm.lifetime.") {
            Default::default()
        } else {
            attributes.function
        };
        let kept = Attributes {
            function,
            ..Attributes::default()
        };
        let attributes = if old.value_type == self.ty {
            attributes
        } else {
            kept
        };
        let function = GlobalKind::Function(Function {
            convention,
            attributes,
            ..Function::default()
        });
        let mut global = Global::new(function, self.ty, old.address_space);
        global.origin = old.origin;
        let id = module.add_global(&self.name, global);
        self.complete(module, id);
        Some(id)
    }
}

/// The name of an intrinsic that is in no table, with `p0i8` turned into `p0` and `v2p1f32` into
/// `v2p1`.
fn without_pointees(name: &[u8]) -> Vec<u8> {
    fn after_number<'a>(word: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
        let rest = word.strip_prefix(prefix)?;
        Some(rest.iter().take_while(|byte| byte.is_ascii_digit()).count())
            .filter(|&digits| digits > 0)
            .map(|digits| &rest[digits..])
    }
    let words = name.split(|&byte| byte == b'.').map(|word| {
        let element = after_number(word, b"v")
            .or_else(|| after_number(word, b"nxv"))
            .unwrap_or(word);
        let is_type = |text: &&[u8]| {
            [b"i", b"f", b"v", b"a", b"p"]
                .iter()
                .any(|kind| after_number(text, *kind).is_some())
        };
        &word[..word.len()
            - after_number(element, b"p")
                .filter(is_type)
                .map_or(0, <[u8]>::len)]
    });
    words.collect::<Vec<_>>().join(&b'.')
}

/// An intrinsic could once return a named or a packed struct. Gives its type with a plain one.
fn with_literal_result(module: &Module, name: &[u8], ty: Type) -> Option<Type> {
    let signature = module.signature(ty);
    let plain = module.struct_type(&module.as_struct(signature.result)?.fields, false);
    let needs_plain = match IntrinsicSpec::lookup(name) {
        Some(spec) => spec.overloads(module, ty).is_none(),
        None => [&b"llvm.arm."[..], b"llvm.aarch64.", b"llvm.x86."]
            .iter()
            .any(|target| name.starts_with(target)),
    };
    (plain != signature.result && needs_plain)
        .then(|| module.function_type(plain, &signature.params, signature.variadic))
}

/// What is to become of a declaration.
enum Verdict {
    /// `None` if it is malformed.
    Stays(Option<Current>),
    /// With the rule for its calls, unless only its name is out of date.
    Goes(Option<&'static Rule>, Option<Current>),
}

fn judge(module: &Module, name: &[u8], ty: Type) -> Verdict {
    let current = Current::new(module, name, ty);
    let is_current = current
        .as_ref()
        .is_some_and(|current| current.spec.is_some() && current.name == name);
    if let Some(rule) = RULES
        .iter()
        .copied()
        .flatten()
        .take_while(|_| !is_current)
        .find(|rule| rule.applies(module, name, ty))
    {
        let successor = rule
            .successor(module, name, ty)
            .and_then(|(name, ty)| match rule.action {
                Action::LifetimeMarker => Some(Current::misdeclared_marker(&name, ty)),
                _ => Current::new(module, &name, ty),
            });
        return Verdict::Goes(Some(rule), successor);
    }
    match (with_literal_result(module, name, ty), current) {
        (Some(plain), _) => Verdict::Goes(
            Some(&generic::NAMED_RESULT),
            Current::new(module, name, plain),
        ),
        (None, Some(current)) if current.name != name => Verdict::Goes(None, Some(current)),
        (None, current) => Verdict::Stays(current),
    }
}

/// Completes the declarations that are current, and gives the others, which lose their names.
fn declarations(module: &mut Module) -> Vec<Old> {
    let is_intrinsic = |&id: &GlobalId| {
        module
            .global(id)
            .as_function()
            .is_some_and(|function| !function.defined)
            && module.global_name(id).starts_with(b"llvm.")
    };
    let mut outdated = Vec::new();
    for id in module
        .globals()
        .iter()
        .copied()
        .filter(is_intrinsic)
        .collect::<Vec<_>>()
    {
        let name = module.global_name(id).to_vec();
        match judge(module, &name, module.global(id).value_type) {
            Verdict::Stays(current) => current
                .iter()
                .for_each(|current| current.complete(module, id)),
            Verdict::Goes(rule, successor) => {
                module.rename_global(id, "");
                outdated.push((
                    Old {
                        id,
                        name,
                        rule,
                        successor: None,
                    },
                    successor,
                ));
            }
        }
    }
    let declare = |(old, successor): (Old, Option<Current>)| Old {
        successor: successor.and_then(|successor| successor.declare(module, old.id)),
        ..old
    };
    outdated.into_iter().map(declare).collect()
}

/// Whether `call` is a plain call, with arguments of the types that the rule states.
fn is_well_typed(f: &Editor, call: InstId, old: &Old, rule: &Rule) -> bool {
    // An expansion needs nothing of the declaration, so the call may have a type of its own.
    let suits_rule = || {
        matches!(rule.action, Action::Expand(_))
            && rule.applies(f.module, &old.name, f.call_site(call).function_type)
    };
    f.opcode(call) == Opcode::Call && (f.callee(call).is_some() || suits_rule()) && {
        let params = &f.module.signature(f.call_site(call).function_type).params;
        let fits = |(&arg, &ty): (&Value, &Type)| f.ty(arg) == ty || ty == Type::METADATA;
        f.args(call).len() == params.len() && f.args(call).iter().zip(params).all(fits)
    }
}

/// Rewrites one call, and says whether that worked. What was built comes right after the call.
fn upgrade_call(
    f: &mut Editor,
    inst: InstId,
    old: &Old,
    action: &Action,
    names: &mut Names,
) -> bool {
    let (args, ty, first_new) = (f.args(inst).into(), f.op(inst).ty, f.inst_count());
    let b = f.at(f.after(inst), f.place_of(inst));
    let mut call = OldCall {
        inst,
        name: &old.name["llvm.".len()..],
        args,
        ty,
        b,
        names,
    };
    let result = match (action, old.successor) {
        (Action::Expand(expand), _) => expand(&mut call),
        (Action::Rearrange { arguments, .. }, Some(callee)) => call.rearranged(callee, arguments),
        (Action::Repack, Some(callee)) => call.repacked(callee),
        _ => None,
    };
    let Some(result) = result.filter(|&result| f.use_count(inst) == 0 || f.ty(result) == ty) else {
        (first_new..f.inst_count())
            .rev()
            .for_each(|index| f.erase(InstId::new(index)));
        return false;
    };
    if matches!(action, Action::Rearrange { .. }) {
        f.pass_name(inst, result);
    }
    f.replace(
        inst,
        if ty == Type::VOID || f.ty(result) == ty {
            result
        } else {
            Value::poison(ty)
        },
    );
    true
}

/// Gives each old declaration with each one that its calls now use.
fn upgrade_calls(
    f: &mut Editor,
    olds: &SecondaryMap<GlobalId, Option<&Old>>,
) -> Vec<(GlobalId, GlobalId)> {
    let (mut markers, mut made, mut names) = (Vec::new(), Vec::new(), Names::default());
    for inst in f.all_insts().collect::<Vec<_>>() {
        let Some(old) = f
            .operands(inst)
            .first()
            .and_then(|callee| olds[callee.as_global()?])
        else {
            continue;
        };
        let Some(rule) = old.rule.filter(|rule| is_well_typed(f, inst, old, rule)) else {
            continue;
        };
        let first_new = f.inst_count();
        if matches!(rule.action, Action::LifetimeMarker) {
            markers.push((inst, old.name.starts_with(b"llvm.lifetime.start")));
        } else if upgrade_call(f, inst, old, &rule.action, &mut names) {
            made.extend(
                (first_new..f.inst_count()).map(|index| (Value::from(old.id), InstId::new(index))),
            );
        }
    }
    lifetime::upgrade(f, &markers, &mut made);
    made.into_iter()
        .filter_map(|(old, inst)| Some((old.as_global()?, f.callee(inst)?.0)))
        .collect()
}

/// Removes the declarations that are made only because LLVM 22 makes them, and that nothing can
/// call.
pub fn drop_leftovers(program: &mut Program) {
    let mut leftovers = ["llvm.lifetime.start.i64", "llvm.lifetime.end.i64"]
        .map(|name| program.module.find_global(name))
        .to_vec();
    let in_constants = crate::constants::globals_in_constants(&program.module);
    let is_used = |id: GlobalId| {
        in_constants.contains(id)
            || program
                .functions()
                .any(|f| f.all_operands().contains(&id.into()))
    };
    leftovers.retain(|id| id.is_some_and(|id| !is_used(id)));
    program.remove_globals(|id| leftovers.contains(&Some(id)));
}

pub(crate) fn upgrade(program: &mut Program, format: Format, threads: Threads) {
    let first_new = program.module.global_count();
    let outdated = declarations(&mut program.module);
    if outdated.is_empty() {
        return;
    }
    let mut olds = SecondaryMap::<GlobalId, Option<&Old>>::new();
    outdated.iter().for_each(|old| olds[old.id] = Some(old));
    let old_of = |value: &Value| olds[value.as_global()?];
    let is_renamed = |old: &&Old| {
        old.rule
            .is_none_or(|rule| matches!(rule.action, Action::Rename(_)))
    };
    for body in program.bodies.values_mut().flatten() {
        body.map_values(|value| {
            old_of(&value)
                .filter(is_renamed)
                .and_then(|old| old.successor)
                .map_or(value, Value::from)
        });
    }
    let wanted = |f: FunctionRef| {
        f.all_operands()
            .iter()
            .any(|operand| old_of(operand).is_some())
    };
    let (needed, left): (Vec<_>, Vec<Vec<_>>) = program
        .edit_functions(
            threads,
            wanted,
            || (),
            |(), f| {
                let needed = upgrade_calls(f, &olds);
                (
                    needed,
                    f.all_insts()
                        .flat_map(|inst| f.operands(inst))
                        .filter_map(old_of)
                        .map(|old| old.id)
                        .collect(),
                )
            },
        )
        .into_iter()
        .unzip();
    order::arrange(
        &mut program.module,
        format,
        &outdated,
        needed.into_iter().flatten(),
        first_new,
    );
    let mut used = crate::constants::globals_in_constants(&program.module);
    used.extend(left.into_iter().flatten());
    for old in outdated.iter().filter(|old| used.contains(old.id)) {
        program.module.rename_global(old.id, &old.name);
    }
    program.remove_globals(|id| olds[id].is_some() && !used.contains(id));
}
