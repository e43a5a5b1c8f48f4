//! Gives every type, constant and attribute the form that it has in an older release.
//!
//! ```text
//! define float @f(ptr %p) {            define float @f(float* %p) {
//!   store i32 0, ptr %p                  %1 = bitcast float* %p to i32*
//!   %x = load float, ptr %p              store i32 0, i32* %1
//!                                        %x = load float, float* %p
//! ```
//!
//! Before LLVM 15 each pointer gets the pointee that `planish_pointee` deduces, and is cast where a
//! use needs another. Everything is worked out from the module as it was; globals and the bodies of
//! structs change last.

mod body;
mod calls;
mod constants;
mod types;

use std::cell::RefCell;

use planish_ir::{
    AttrSet, Attributes, Global, GlobalId, GlobalKind, HashMap, Md, Module, Program, Release,
    StructBody, Threads, Type, Value,
};
use planish_pointee::{Hints, Pointees, Typed};

use crate::declarations::{self, intrinsic_name};
use crate::layout::OldLayout;
use crate::{Expressed, attributes};
use body::Plan;

/// What all threads share.
#[derive(Clone, Copy)]
struct Target<'a> {
    release: Release,
    layout: &'a OldLayout,
    /// `None` where pointers stay opaque.
    pointees: Option<&'a Pointees>,
}

/// What one thread has converted.
#[derive(Default)]
struct Memory {
    types: HashMap<Type, Type>,
    deduced: HashMap<Typed, Type>,
    /// By pointee and address space.
    pointers: RefCell<HashMap<(Type, u32), Type>>,
    /// What a call becomes, by what it would be without regard to its callee and its attributes.
    calls: HashMap<Plan, Plan>,
    /// Each with its new type.
    constants: HashMap<Value, (Value, Type)>,
    attributes: HashMap<Attributes, Attributes>,
    /// The named structs that have been met and whose members have not been converted.
    structs: Vec<Type>,
}

struct Retyper<'a> {
    module: &'a Module,
    target: Target<'a>,
    memory: &'a mut Memory,
}

/// An intrinsic has one declaration for each way in which it is called.
struct IntrinsicsAreBuiltins<'m>(&'m Module);

impl Hints for IntrinsicsAreBuiltins<'_> {
    fn is_builtin(&self, function: GlobalId) -> bool {
        is_redeclared(self.0, function)
    }
}

/// Whether the function is an intrinsic whose type has pointers in it.
fn is_redeclared(module: &Module, id: GlobalId) -> bool {
    let ty = module.global(id).value_type;
    let is_pointer = |ty| module.scalar_type(ty).is_pointer();
    intrinsic_name(module, id).is_some()
        && module
            .subtypes(ty)
            .any(|part| is_pointer(part) || module.subtypes(part).any(is_pointer))
}

pub(crate) fn retype(
    program: &mut Program,
    release: Release,
    layout: &OldLayout,
    threads: Threads,
) -> Expressed<()> {
    let pointees = release
        .has_typed_pointers()
        .then(|| planish_pointee::deduce(program, &IntrinsicsAreBuiltins(&program.module)));
    let target = Target {
        release,
        layout,
        pointees: pointees.as_ref(),
    };
    let is_kept = |module: &Module, id| pointees.is_none() || !is_redeclared(module, id);
    let (mut memory, module) = (Memory::default(), &program.module);
    let mut retyper = Retyper {
        module,
        target,
        memory: &mut memory,
    };
    let convert = |&id: &GlobalId| {
        retyper
            .global(id)
            .map(|global| (id, global))
            .map_err(|cause| cause.within(module, id))
    };
    let globals: Vec<_> = module
        .globals()
        .iter()
        .filter(|&&id| is_kept(module, id))
        .map(convert)
        .collect::<Expressed<_>>()?;
    let bodies = program.edit_functions(
        threads,
        |_| true,
        Memory::default,
        |memory, f| {
            let mut retyper = Retyper {
                module: f.module,
                target,
                memory,
            };
            retyper
                .body(f)
                .map(|()| std::mem::take(&mut memory.structs))
                .map_err(|cause| cause.within(f.module, f.id))
        },
    );
    for structs in bodies {
        memory.structs.append(&mut structs?);
    }
    let mut retyper = Retyper {
        module: &program.module,
        target,
        memory: &mut memory,
    };
    let (nodes, structs) = (retyper.metadata(), retyper.struct_bodies()?);
    declarations::replace(program, |module, id| !is_kept(module, id));
    let module = &mut program.module;
    nodes
        .into_iter()
        .for_each(|(md, operands)| module.node_mut(md).operands = operands);
    structs
        .into_iter()
        .for_each(|(ty, body)| module.replace_struct_body(ty, body));
    globals
        .into_iter()
        .for_each(|(id, global)| *module.global_mut(id) = global);
    for id in module
        .globals()
        .to_vec()
        .into_iter()
        .filter(|_| pointees.is_some())
    {
        module.global_mut(id).typed_pointer = Some(module.typed_pointer(
            module.global(id).value_type,
            module.global(id).address_space,
        ));
    }
    Ok(())
}

impl Retyper<'_> {
    fn global(&mut self, id: GlobalId) -> Expressed<Global> {
        let mut global = self.module.global(id).clone();
        global.value_type = self.value_type(id)?;
        let itself = self.pointer(global.value_type, global.address_space);
        match &mut global.kind {
            GlobalKind::Variable(variable) => {
                variable.attributes = self.attribute_set(variable.attributes, true)?;
                variable.initializer = variable
                    .initializer
                    .map(|value| self.constant_as(value, global.value_type))
                    .transpose()?;
            }
            GlobalKind::Function(function) => {
                function.attributes = self.attributes(function.attributes)?;
                for data in [
                    &mut function.personality,
                    &mut function.prefix,
                    &mut function.prologue,
                ]
                .into_iter()
                .flatten()
                {
                    *data = self.constant(*data)?.0;
                }
            }
            GlobalKind::Alias(target) => *target = self.constant_as(*target, itself)?,
            GlobalKind::IFunc(resolver) => {
                let resolves = self.module.function_type(itself, &[], false);
                *resolver =
                    self.constant_as(*resolver, self.pointer(resolves, global.address_space))?
            }
            GlobalKind::Absent => {}
        }
        Ok(global)
    }

    fn attribute_set(&mut self, set: AttrSet, on_function: bool) -> Expressed<AttrSet> {
        let module = self.module;
        let mut attrs = attributes::downgrade(module, self.target.release, set, on_function)?;
        for (kind, bits) in attrs
            .clone()
            .iter()
            .filter(|attribute| attribute.0.has_type())
        {
            let ty = Type::from_bits(bits as u32);
            self.target
                .layout
                .check_value(module, ty, kind == planish_ir::Attr::ByVal)?;
            attrs.set(kind, self.ty(ty)?.to_bits().into());
        }
        Ok(module.attr_set(&attrs))
    }

    fn attributes(&mut self, old: Attributes) -> Expressed<Attributes> {
        if let Some(&known) = self.memory.attributes.get(&old) {
            return Ok(known);
        }
        let sets = self
            .module
            .param_sets(old.params)
            .iter()
            .map(|&set| self.attribute_set(set, false));
        let sets: Vec<AttrSet> = sets.collect::<Expressed<_>>()?;
        let params = self.module.param_attrs(&sets);
        if self
            .module
            .attrs(old.result)
            .has(planish_ir::Attr::AlignStack)
        {
            crate::needs(
                self.target.release,
                21,
                "the attribute 'alignstack' on a result",
            )?;
        }
        let new = Attributes {
            function: self.attribute_set(old.function, true)?,
            result: self.attribute_set(old.result, false)?,
            params,
        };
        self.memory.attributes.insert(old, new);
        Ok(new)
    }

    /// A constant that metadata cannot keep becomes null.
    fn metadata_operand(&mut self, md: Md) -> Md {
        match self
            .module
            .as_md_constant(md)
            .filter(|&value| !self.module.names_removed_global(value))
        {
            Some(value) => self
                .constant(value)
                .map_or(Md::NULL, |(value, _)| self.module.md_constant(value)),
            None => md,
        }
    }

    /// The nodes that hold constants which change, each with its new operands.
    fn metadata(&mut self) -> Vec<(Md, Box<[Md]>)> {
        let module = self.module;
        let convert = |md| {
            let old = &module.as_node(md)?.operands;
            let new = old
                .iter()
                .any(|&operand| self.metadata_operand(operand) != operand);
            new.then(|| {
                (
                    md,
                    old.iter()
                        .map(|&operand| self.metadata_operand(operand))
                        .collect(),
                )
            })
        };
        (0..module.node_count())
            .map(|index| module.node_at(index))
            .filter_map(convert)
            .collect()
    }

    /// The new members of every named struct that is used.
    fn struct_bodies(&mut self) -> Expressed<Vec<(Type, StructBody)>> {
        let (mut bodies, mut seen, mut next) = (Vec::new(), planish_ir::HashSet::default(), 0);
        while let Some(&ty) = self.memory.structs.get(next) {
            next += 1;
            if let Some(body) = self.module.as_struct(ty).filter(|_| seen.insert(ty)) {
                bodies.push((
                    ty,
                    StructBody {
                        fields: self.members(ty)?.into(),
                        packed: body.packed,
                    },
                ));
            }
        }
        Ok(bodies)
    }
}
