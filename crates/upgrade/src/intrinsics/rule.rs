//! What the tables of retired intrinsics are made of.

use planish_builder::Builder;
use planish_ir::{
    Align, Attr, AttrSet, Attributes, Code, Function, Global, GlobalId, GlobalKind, InstId,
    Intrinsic, IntrinsicSpec, Module, Opcode, Type, Value, typing,
};
use smallvec::SmallVec;

use crate::names::Names;

/// One or more retired intrinsics that are upgraded alike.
pub(super) struct Rule {
    /// What all names start with, after `llvm.`.
    prefix: &'static str,
    /// The rest of each name, with spaces between. More words may follow in a declaration, unless
    /// the member ends in `$`.
    members: &'static str,
    /// As in the table of current intrinsics. A `*` at the end stands for any further types.
    signature: &'static str,
    pub(super) action: Action,
}

/// In a new name, `*` stands for the rest of the old one after the rule's prefix.
pub(super) enum Action {
    /// The same arguments go to an intrinsic of this name.
    Rename(&'static str),
    Rearrange {
        name: &'static str,
        arguments: &'static [Argument],
    },
    /// Builds what a call computes, and gives its result: anything, if it has none. With `None`,
    /// the call stays, and what was built is removed.
    Expand(fn(&mut OldCall) -> Option<Value>),
    /// The fields of the result are moved into the struct type that the old call gave.
    Repack,
    /// See [`super::lifetime`].
    LifetimeMarker,
}

/// An argument of a new call, by the positions of those of the old one.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    Old(usize),
    Int(Type, i64),
    /// A null of the type of an old argument.
    NullLike(usize),
    /// A pointer, with an `align` attribute from the second argument. Zero gives none.
    Aligned(usize, usize),
}

pub(super) const fn rule(
    prefix: &'static str,
    members: &'static str,
    signature: &'static str,
    action: Action,
) -> Rule {
    Rule {
        prefix,
        members,
        signature,
        action,
    }
}

impl Rule {
    fn rest<'a>(&self, name: &'a [u8]) -> Option<&'a [u8]> {
        name.strip_prefix(b"llvm.")?
            .strip_prefix(self.prefix.as_bytes())
    }

    pub(super) fn applies(&self, module: &Module, name: &[u8], ty: Type) -> bool {
        let Some(rest) = self.rest(name) else {
            return false;
        };
        let is_member = |member: &str| match member.strip_suffix('$') {
            Some(whole) => rest == whole.as_bytes(),
            None => matches!(rest.strip_prefix(member.as_bytes()), Some([] | [b'.', ..])),
        };
        let fits = |words, ty| {
            IntrinsicSpec::unnamed(words)
                .overloads(module, ty)
                .is_some()
        };
        self.members.split(' ').any(is_member)
            && match self.signature.strip_suffix(" *") {
                Some(words) => {
                    let signature = module.signature(ty);
                    let params = signature.params.get(..words.matches(' ').count());
                    params.is_some_and(|params| {
                        fits(words, module.function_type(signature.result, params, false))
                    })
                }
                None => self.signature == "*" || fits(self.signature, ty),
            }
    }

    /// The name and the type of the intrinsic that takes the place of this one, if any does.
    pub(super) fn successor(
        &self,
        module: &Module,
        name: &[u8],
        ty: Type,
    ) -> Option<(Vec<u8>, Type)> {
        let old = module.signature(ty);
        let (pattern, params): (_, Vec<_>) = match self.action {
            Action::Rename(pattern) => (pattern, old.params.to_vec()),
            Action::LifetimeMarker => ("lifetime.*", old.params[..1].to_vec()),
            Action::Rearrange { name, arguments } => {
                let param = |argument: &Argument| match *argument {
                    Argument::Old(index)
                    | Argument::NullLike(index)
                    | Argument::Aligned(index, _) => old.params[index],
                    Argument::Int(ty, _) => ty,
                };
                (name, arguments.iter().map(param).collect())
            }
            Action::Expand(_) | Action::Repack => return None,
        };
        let parts: Vec<_> = pattern.split('*').map(str::as_bytes).collect();
        let name = [b"llvm.".to_vec(), parts.join(self.rest(name)?)].concat();
        Some((
            name,
            module.function_type(old.result, &params, old.variadic),
        ))
    }
}

/// A call of a retired intrinsic, whose arguments have the types that its rule states.
pub(super) struct OldCall<'e, 'm> {
    /// Builds right after the call, so that the debug records before it stay before what replaces
    /// it.
    pub(super) b: Builder<'e, 'm>,
    pub(super) inst: InstId,
    /// Without its `llvm.`.
    pub(super) name: &'e [u8],
    pub(super) args: SmallVec<[Value; 8]>,
    pub(super) ty: Type,
    pub(super) names: &'e mut Names,
}

impl OldCall<'_, '_> {
    /// Whether the name holds this text.
    pub(super) fn says(&self, text: &str) -> bool {
        self.name
            .windows(text.len())
            .any(|window| window == text.as_bytes())
    }

    /// An argument that is a constant integer.
    pub(super) fn immediate(&self, index: usize) -> Option<u64> {
        self.b.module.as_u64(self.args[index])
    }

    /// The alignment that an atomic operation on the result's type has by default.
    pub(super) fn natural_align(&self) -> Align {
        Align::from_log2(self.b.module.store_size(self.ty).max(1).ilog2())
    }

    /// Names a value that the expansion has made.
    pub(super) fn named(&mut self, value: Value, name: &'static str) -> Option<Value> {
        if let Some(inst) = value.as_local().filter(|_| !self.args.contains(&value)) {
            self.b.f.notes_mut(inst).name = self.names.next(self.b.f, name);
        }
        Some(value)
    }

    /// A cast, if there is such a one between these types.
    pub(super) fn cast(&mut self, opcode: Opcode, value: Value, ty: Type) -> Option<Value> {
        typing::cast_is_valid(self.b.module, opcode, self.b.f.ty(value), ty)
            .then(|| self.b.cast(opcode, value, ty))
    }

    /// A call, which is not folded.
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        overloads: &[Type],
        args: &[Value],
    ) -> Value {
        self.b
            .call(intrinsic.spec().declare(self.b.module, overloads), args)
            .into()
    }

    /// A call of an intrinsic by its name. One that is in no table gets the old one's function
    /// attributes.
    pub(super) fn target_intrinsic(
        &mut self,
        name: &str,
        result: Type,
        args: &[Value],
    ) -> Option<Value> {
        let (module, name) = (self.b.module, format!("llvm.{name}"));
        let ty = module.function_type(
            result,
            &args.iter().map(|&arg| self.b.f.ty(arg)).collect::<Vec<_>>(),
            false,
        );
        let old = self.b.f.callee(self.inst)?.1.attributes.function;
        let callee = match IntrinsicSpec::lookup(name.as_bytes()) {
            Some(spec) => spec.declare(module, &spec.overloads(module, ty)?),
            None => module.request_declaration(name.as_bytes(), || {
                let function = Function {
                    attributes: Attributes {
                        function: old,
                        ..Attributes::default()
                    },
                    ..Function::default()
                };
                Global::new(
                    GlobalKind::Function(function),
                    ty,
                    module.layout().program_space,
                )
            }),
        };
        (module.global(callee).value_type == ty).then(|| self.b.call(callee, args).into())
    }

    /// The result of an expansion that has none.
    pub(super) fn done(&self) -> Option<Value> {
        Some(Value::FALSE)
    }

    pub(super) fn repacked(&mut self, callee: GlobalId) -> Option<Value> {
        let arguments: Vec<_> = (0..self.args.len()).map(Argument::Old).collect();
        let result = self.rearranged(callee, &arguments)?;
        let fields = 0..self.b.module.member_count(self.ty)? as u32;
        Some(fields.fold(Value::poison(self.ty), |whole, index| {
            let field = self.b.extract_value(result, &[index]);
            self.b.insert_value(whole, field, &[index])
        }))
    }

    /// Calls `callee`. The arguments that stay keep their attributes, and the call keeps its own.
    pub(super) fn rearranged(&mut self, callee: GlobalId, arguments: &[Argument]) -> Option<Value> {
        let (module, old) = (self.b.module, self.b.f.op(self.inst));
        let set = |index: usize| module.param_set(module.call_site(old).attributes.params, index);
        let place = |argument: &Argument| {
            Some(match *argument {
                Argument::Old(index) => (self.args[index], set(index)),
                Argument::Int(ty, value) => (module.int(ty, value), AttrSet::EMPTY),
                Argument::NullLike(index) => {
                    (module.zero(self.b.f.ty(self.args[index])), AttrSet::EMPTY)
                }
                Argument::Aligned(index, align) if self.immediate(align)? == 0 => {
                    (self.args[index], set(index))
                }
                Argument::Aligned(index, align) => {
                    let bytes = Align::new(self.immediate(align)?)?.bytes();
                    (
                        self.args[index],
                        module.change_attrs(set(index), |attrs| attrs.set(Attr::Align, bytes)),
                    )
                }
            })
        };
        let (args, sets): (Vec<_>, Vec<_>) = arguments.iter().map(place).collect::<Option<_>>()?;
        let call = self.b.call(callee, &args);
        let op = module.change_call_site(self.b.f.op(call), |site| {
            site.attributes = module.call_site(old).attributes;
            site.attributes.params = module.param_attrs(&sets);
        });
        self.b.f.replace_op(call, op.with_flags(old.flags));
        self.b
            .f
            .set_attachments(call, self.b.f.notes(self.inst).attachments);
        Some(call.into())
    }
}
