//! Listing, adding and changing the functions, variables and named types of a module.

use planish_ir::{
    self as inner, Attr, AttrUse, Body, Crash, EditorMemory, Global, GlobalId, GlobalKind,
    IntrinsicSpec,
};

use super::constant::find_global;
use super::function::Contents;
use super::{Checked, Constant, Editor, Function, Linkage, Signature, Type, text};
use crate::{Error, Module};

/// A global variable, apart from what it holds.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Variable {
    /// The name, without its `@`.
    pub name: String,
    /// The type of what it holds.
    pub ty: Type,
    /// The address space that it is in.
    pub address_space: u32,
    /// Whether it is never written.
    pub constant: bool,
    /// Who can see it.
    pub linkage: Linkage,
}

impl Variable {
    /// An external variable in address space 0 that may be written.
    pub fn new(name: &str, ty: Type) -> Variable {
        Variable {
            name: name.into(),
            ty,
            address_space: 0,
            constant: false,
            linkage: Linkage::External,
        }
    }

    fn lower(&self, module: &inner::Module, initializer: Option<Constant>) -> Checked<Global> {
        check_name(&self.name)?;
        if module.find_global(&self.name).is_some() {
            return Err(format!("the module has a '@{}' already", self.name));
        }
        Type::Pointer(self.address_space).lower(module)?;
        let ty = self.ty.lower_sized(module)?;
        let initializer = initializer
            .map(|constant| constant.lower(module, ty))
            .transpose()?;
        let variable = inner::Variable {
            initializer,
            constant: self.constant,
            ..Default::default()
        };
        let mut global = Global::new(GlobalKind::Variable(variable), ty, self.address_space);
        global.linkage = self.linkage;
        Ok(global)
    }
}

fn check_name(name: &str) -> Checked<()> {
    if name.is_empty() || name.contains('\0') {
        Err(format!("{name:?} cannot name a global"))
    } else {
        Ok(())
    }
}

/// The function of this name and signature, which is requested if the module has none.
pub(super) fn declare(
    module: &inner::Module,
    name: &str,
    signature: &Signature,
) -> Checked<GlobalId> {
    check_name(name)?;
    let (ty, convention) = signature.lower(module)?;
    let id = match IntrinsicSpec::lookup(name.as_bytes()) {
        Some(spec) => {
            let overloads = spec
                .overloads(module, ty)
                .filter(|types| spec.function_name(module, types).is_some());
            spec.declare(
                module,
                &overloads.ok_or_else(|| format!("'@{name}' cannot have this signature"))?,
            )
        }
        None => module.request_declaration(name.as_bytes(), || {
            let function = inner::Function {
                convention,
                ..Default::default()
            };
            Global::new(
                GlobalKind::Function(function),
                ty,
                module.layout().program_space,
            )
        }),
    };
    let global = module.global(id);
    match global.as_function() {
        Some(function) if global.value_type == ty && function.convention == convention => Ok(id),
        _ => Err(format!("the module's '@{name}' has another signature")),
    }
}

/// Looking at a module.
impl Module {
    fn function_with_id(&self, id: GlobalId) -> Option<Function<'_>> {
        let (module, body) = (&self.program.module, self.program.bodies[id].as_deref());
        module
            .global(id)
            .as_function()
            .map(|_| Function::new(module, id, Contents::Shared(body)))
    }

    /// The functions that are defined or declared, in their order.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.program
            .module
            .globals()
            .iter()
            .filter_map(|&id| self.function_with_id(id))
    }

    /// The function of this name, without its `@`.
    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        self.function_with_id(self.program.module.find_global(name)?)
    }

    /// The global variables, in their order.
    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        let module = &self.program.module;
        module.globals().iter().filter_map(|&id| {
            let global = module.global(id);
            Some(Variable {
                constant: global.as_variable()?.constant,
                name: text(module.global_name(id)),
                ty: Type::lift(module, global.value_type),
                address_space: global.address_space,
                linkage: global.linkage,
            })
        })
    }

    /// What a [`Type::Named`] stands for: a [`Type::Struct`] or a [`Type::PackedStruct`].
    pub fn struct_body(&self, name: &str) -> Option<Type> {
        let module = &self.program.module;
        Type::lift_fields(module, module.named_struct(module.find_symbol(name)?))
    }

    /// The distance in bytes between the elements of an array of this type, if that is known.
    pub fn size_of(&self, ty: &Type) -> Option<u64> {
        self.program
            .module
            .fixed_alloc_size(ty.lower_sized(&self.program.module).ok()?)
    }
}

/// Adding to a module, and changing it.
impl Module {
    fn change<Out>(
        &mut self,
        work: impl FnOnce(&mut inner::Module) -> Checked<Out>,
    ) -> Result<Out, Error> {
        self.usable()?;
        let outcome = Error::guard(&self.name, || {
            work(&mut self.program.module).map_err(Error::new)
        });
        self.conclude(outcome)
    }

    /// Keeps the declarations that a change has made if it has succeeded, and otherwise takes them
    /// back.
    fn conclude<Out>(&mut self, outcome: Result<Out, Error>) -> Result<Out, Error> {
        if outcome.is_ok() {
            self.is_edited = true;
            self.program.module.list_requested();
        } else {
            self.program.module.discard_requested();
        }
        outcome
    }

    /// Lends an editor on `body` to `work`, and makes the result the function's body if that
    /// succeeds.
    fn replace_body<Out>(
        &mut self,
        id: GlobalId,
        mut body: Body,
        work: impl FnOnce(&mut Editor) -> Result<Out, Error>,
    ) -> Result<Out, Error> {
        let module = &self.program.module;
        let edit = || {
            inner::Editor::edit(module, id, &mut body, &mut EditorMemory::default(), |f| {
                Editor::lend(f, work)
            })
        };
        let context = || format!("the edit of '@{}'", module.display_name(id));
        let outcome = Error::guard(&self.name, || Crash::during(context, edit));
        if outcome.is_ok() {
            self.program.set_body(id, Some(body));
        }
        self.conclude(outcome)
    }

    /// Gives a name to a [`Type::Struct`] or a [`Type::PackedStruct`], and returns the
    /// [`Type::Named`].
    pub fn define_struct(&mut self, name: &str, body: &Type) -> Result<Type, Error> {
        self.change(|module| body.define(module, name))
            .map(|()| Type::Named(name.into()))
    }

    /// Adds a variable. Without an initialiser, it is defined elsewhere.
    ///
    /// ```
    /// use planish::ir::{Linkage, Type, Variable};
    ///
    /// let mut module = planish::Module::new("text", "");
    /// let mut greeting = Variable::new("greeting", Type::I8.array(3));
    /// (greeting.constant, greeting.linkage) = (true, Linkage::Private);
    /// module.add_variable(&greeting, Some("hi\0".into()))?;
    /// assert!(module.to_text().contains(r#"@greeting = private constant [3 x i8] c"hi\00""#));
    /// # Ok::<(), planish::Error>(())
    /// ```
    pub fn add_variable(
        &mut self,
        variable: &Variable,
        initializer: Option<Constant>,
    ) -> Result<(), Error> {
        self.change(|module| {
            let global = variable.lower(module, initializer)?;
            module.add_global(&variable.name, global);
            Ok(())
        })
    }

    /// Declares a function, unless the module has it already. An intrinsic gets its attributes, and
    /// its name is completed from the signature: `llvm.fabs` may become `llvm.fabs.f32`.
    pub fn declare(&mut self, name: &str, signature: &Signature) -> Result<(), Error> {
        self.change(|module| declare(module, name, signature))
            .map(drop)
    }

    /// Defines a function that is new or only declared. `build` starts in its first block, which is
    /// empty. If it fails or panics, the module is as it was.
    pub fn define<Out>(
        &mut self,
        name: &str,
        signature: &Signature,
        build: impl FnOnce(&mut Editor) -> Result<Out, Error>,
    ) -> Result<Out, Error> {
        let was_declared = self.program.module.find_global(name);
        if name.starts_with("llvm.")
            || was_declared.is_some_and(|id| self.program.bodies[id].is_some())
        {
            self.usable()?;
            return Err(Error::new(format!(
                "'@{name}' is defined already, or is an intrinsic"
            )));
        }
        let id = self.change(|module| declare(module, name, signature))?;
        let module = &self.program.module;
        let body = Body::with_params(&module.signature(module.global(id).value_type).params);
        let outcome = self.replace_body(id, body, build);
        if outcome.is_err() && was_declared.is_none() {
            self.program.remove_globals(|other| other == id);
        }
        outcome
    }

    /// Changes a function that is defined. If `work` fails or panics, the module is as it was.
    pub fn edit<Out>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut Editor) -> Result<Out, Error>,
    ) -> Result<Out, Error> {
        self.usable()?;
        let id = find_global(&self.program.module, name).map_err(Error::new)?;
        let body = self.program.bodies[id]
            .as_deref()
            .ok_or_else(|| Error::new(format!("'@{name}' has no body")))?;
        self.replace_body(id, body.clone(), work)
    }

    /// Changes who can see a function or a variable.
    pub fn set_linkage(&mut self, name: &str, linkage: Linkage) -> Result<(), Error> {
        self.change(|module| {
            find_global(module, name).map(|id| module.global_mut(id).linkage = linkage)
        })
    }

    /// Gives a function an attribute that is one word, such as `alwaysinline`, `convergent` or
    /// `nounwind`.
    pub fn add_attribute(&mut self, function: &str, attribute: &str) -> Result<(), Error> {
        self.change(|module| {
            let kind = Attr::from_name(attribute)
                .filter(|kind| kind.usage().contains(AttrUse::FUNCTION) && !kind.has_value())
                .ok_or_else(|| {
                    format!("'{attribute}' is no attribute of functions that is one word")
                })?;
            let id = find_global(module, function)?;
            let header = module
                .global(id)
                .as_function()
                .ok_or_else(|| format!("'@{function}' is no function"))?;
            let attributes =
                module.change_attrs(header.attributes.function, |attrs| attrs.add(kind));
            module
                .global_mut(id)
                .as_function_mut()
                .expect("a function")
                .attributes
                .function = attributes;
            Ok(())
        })
    }
}
