//! Defines variables, and declares functions.

use planish_ir::{EntityRef, Fault, GlobalId, GlobalKind, HashSet, Linkage, Module, Type, Value};
use planish_pointee::Typed;
use spirv::{BuiltIn, Capability, Decoration, LinkageType, Op, StorageClass};

use super::{Assembler, Defined, Section, parameter_decorations};
use crate::builtins::{function_behind, variable_name};
use crate::grammar::{alignment, string_words};
use crate::{Context, is_kernel, refuse_global};

/// Whether a global is a variable of the program, and no note to the compiler.
pub(crate) fn is_data(module: &Module, id: GlobalId) -> bool {
    let global = module.global(id);
    global.as_variable().is_some()
        && !module.global_name(id).starts_with(b"llvm.")
        && global
            .section
            .is_none_or(|section| module.text(section) != b"llvm.metadata")
        && variable_name(module, id).is_none()
}

pub(crate) fn variable_type(context: &Context, variable: BuiltIn) -> Type {
    let (module, size) = (&context.program.module, context.target.size);
    match variable {
        BuiltIn::GlobalLinearId | BuiltIn::LocalInvocationIndex => size,
        BuiltIn::WorkDim => Type::I32,
        _ if variable >= BuiltIn::SubgroupEqMask => module.vector_type(Type::I32, 4),
        _ if variable >= BuiltIn::SubgroupSize => Type::I32,
        _ => module.vector_type(size, 3),
    }
}

/// The variables that the initialiser of one names.
fn named_by(module: &Module, id: GlobalId) -> Vec<GlobalId> {
    let mut pending: Vec<Value> = module.global(id).operands().collect();
    let (mut seen, mut named) = (HashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if value.as_small_int().is_some()
            || !seen.insert(value)
            || function_behind(module, value).is_some()
        {
            continue;
        }
        match value.as_global().map(|id| (id, &module.global(id).kind)) {
            Some((_, &GlobalKind::Alias(aliasee))) => pending.push(aliasee),
            Some((id, _)) => named.push(id),
            None => pending.extend(
                module
                    .as_constant(value)
                    .iter()
                    .flat_map(|constant| constant.operands()),
            ),
        }
    }
    named
}

impl Assembler<'_> {
    /// Defines each variable after those that its initialiser names. Imports wait until they are
    /// used.
    pub(super) fn define_variables(&mut self) -> Result<(), Fault> {
        let module = self.module;
        let mut is_open = vec![false; module.global_count()];
        for &root in module
            .globals()
            .iter()
            .filter(|&&id| is_data(module, id) && !module.global(id).is_declaration())
        {
            let mut stack = vec![(root, None)];
            while let Some((id, named)) = stack.pop() {
                let refuse = |cause: String| refuse_global(module, id, &cause);
                match named {
                    _ if self.global_id(id).is_some() => {}
                    None if std::mem::replace(&mut is_open[id.index()], true) => {
                        return Err(refuse(
                            "its initialiser leads back to it, and SPIR-V defines before it uses"
                                .into(),
                        ));
                    }
                    None => {
                        let named = named_by(module, id);
                        stack.push((id, Some(named.clone())));
                        stack.extend(named.into_iter().map(|other| (other, None)));
                    }
                    Some(named) => {
                        let own = self.variable(id).map_err(refuse)?;
                        self.mentions.insert(
                            own,
                            named
                                .into_iter()
                                .filter_map(|other| self.global_id(other))
                                .collect(),
                        );
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn variable(&mut self, id: GlobalId) -> Defined {
        if let Some(known) = self.global_id(id) {
            return Ok(known);
        }
        let (module, global) = (self.module, self.module.global(id));
        let Some(variable) = global.as_variable().filter(|_| is_data(module, id)) else {
            return Err(format!(
                "@{} has no address in SPIR-V",
                module.display_name(id)
            ));
        };
        let class = match self.context.target.storage_class(global.address_space) {
            _ if global.thread_local.is_some() => {
                return Err("OpenCL has no thread-local variables".into());
            }
            Some(StorageClass::Input) if variable.initializer.is_some() => {
                return Err("an input has no initialiser".into());
            }
            Some(StorageClass::Generic) => StorageClass::CrossWorkgroup,
            Some(class) => class,
            None => {
                return Err(format!(
                    "OpenCL has no address space {}",
                    global.address_space
                ));
            }
        };
        let held = self
            .context
            .pointees
            .of_constant(module, id.into())
            .pointee()
            .expect("a pointer");
        let ty = self.pointer_type(class, held)?;
        let initializer = variable
            .initializer
            .filter(|value| !value.is_undef_or_poison());
        let initializer = initializer
            .map(|value| self.constant(value, held))
            .transpose()?;
        let result = self.define(
            Op::Variable,
            Some(ty),
            &[&[class as u32], initializer.as_slice()].concat(),
        )?;
        self.variables.insert(result, class == StorageClass::Input);
        if variable.constant {
            self.decorate(result, Decoration::Constant, &[])?;
        }
        self.decorate(
            result,
            Decoration::Alignment,
            &[alignment(
                global.align.unwrap_or(module.abi_align(global.value_type)),
            )],
        )?;
        self.introduce(id, result)
    }

    /// The id of a function. One without a body is declared too.
    pub(super) fn function(&mut self, id: GlobalId) -> Defined {
        if let Some(known) = self.global_id(id) {
            return Ok(known);
        }
        let (module, pointees, result) = (self.module, &self.context.pointees, self.fresh_id());
        let [returned, signature] = [
            self.value_type(pointees.result(module, id))?,
            self.ty(Typed::function(id))?,
        ];
        if module.global(id).is_declaration() {
            self.write(
                Section::Imports,
                Op::Function,
                &[&[returned, result, 0, signature]],
            )?;
            for (index, decorations) in parameter_decorations(self.context, id).enumerate() {
                let operands = [
                    self.ty(pointees.parameter(module, id, index))?,
                    self.fresh_id(),
                ];
                self.write(Section::Imports, Op::FunctionParameter, &[&operands])?;
                for (decoration, operand) in decorations? {
                    self.decorate(operands[1], decoration, operand.as_slice())?;
                }
            }
            self.write(Section::Imports, Op::FunctionEnd, &[])?;
        }
        self.introduce(id, result)
    }

    /// Gives a global its id, its name and its linkage.
    fn introduce(&mut self, id: GlobalId, result: u32) -> Defined {
        let (global, name) = (self.module.global(id), self.module.global_name(id));
        self.globals[id.index()] = Some(result);
        self.name(result, name);
        for (decoration, operand) in super::decorations::of_global(self.module, id)? {
            self.decorate(result, decoration, operand.as_slice())?;
        }
        const LINK_ONCE: &str = "SPV_KHR_linkonce_odr";
        let linkage = match global.linkage {
            _ if global.is_declaration() => LinkageType::Import,
            Linkage::Private | Linkage::Internal => return Ok(result),
            _ if name.is_empty() || is_kernel(self.module, id) => return Ok(result),
            Linkage::LinkOnceOdr | Linkage::WeakOdr if self.context.target.allows(LINK_ONCE) => {
                self.extensions.insert(LINK_ONCE);
                LinkageType::LinkOnceODR
            }
            _ => LinkageType::Export,
        };
        self.link(result, name, linkage)
    }

    fn link(&mut self, id: u32, name: &[u8], linkage: LinkageType) -> Defined {
        self.require(Capability::Linkage)?;
        self.decorate(
            id,
            Decoration::LinkageAttributes,
            &[string_words(name), vec![linkage as u32]].concat(),
        )
        .map(|()| id)
    }

    /// A builtin variable.
    pub(super) fn input(&mut self, variable: BuiltIn) -> Defined {
        if let Some(&id) = self.inputs.get(&variable) {
            return Ok(id);
        }
        if variable >= BuiltIn::SubgroupEqMask {
            self.require(Capability::GroupNonUniformBallot)?;
        }
        let ty = self.pointer_type(
            StorageClass::Input,
            Typed::new(variable_type(self.context, variable)),
        )?;
        let id = self.define(Op::Variable, Some(ty), &[StorageClass::Input as u32])?;
        self.inputs.insert(variable, id);
        self.variables.insert(id, true);
        self.decorate(id, Decoration::BuiltIn, &[variable as u32])?;
        self.decorate(id, Decoration::Constant, &[])?;
        let name = format!("__spirv_BuiltIn{variable:?}");
        self.name(id, name.as_bytes());
        self.link(id, name.as_bytes(), LinkageType::Import)
    }
}
