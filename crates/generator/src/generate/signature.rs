//! The types and attributes of the functions that a module defines.

use super::builder::{Builder, Object, Value};
use super::promises::{self, Conduct, Usage};
use super::types::Type;
use super::{Module, memory};
use crate::Choices;

/// How many bytes a function may access through a parameter.
const PARAMETER_ROOM: u32 = 32;

#[derive(Clone)]
pub(super) struct Parameter {
    pub(super) ty: Type,
    pub(super) attributes: String,
    pub(super) usage: Usage,
}

impl Parameter {
    fn random(choices: &mut Choices, module: &Module, ty: Type) -> Parameter {
        let (attributes, usage) = if ty != Type::POINTER {
            (number_attribute(choices, module, ty), Usage::Any)
        } else if choices.one_in(module.promise_odds.min(4)) || choices.one_in(3) {
            let (attributes, usage) = choices.pick(promises::POINTER_PARAMETERS);
            (attributes.into(), usage)
        } else {
            (String::new(), Usage::Any)
        };
        Parameter {
            ty,
            attributes,
            usage,
        }
    }

    fn has(&self, attribute: &str) -> bool {
        self.attributes.contains(attribute)
    }

    fn align(&self) -> u32 {
        if self.has("align 4") { 4 } else { 1 }
    }

    /// What a call must say of the parameter too, or else all its attributes.
    fn attributes_at_call(&self, repeats_all: bool) -> &str {
        match self.attributes.find("byval") {
            Some(start) => &self.attributes[start..],
            None if repeats_all => &self.attributes,
            None => "",
        }
    }
}

fn number_attribute(choices: &mut Choices, module: &Module, ty: Type) -> String {
    if choices.one_in(2 * module.promise_odds) {
        choices.pick(&promises::number_attributes(ty))
    } else {
        choices.maybe(5, "noundef").into()
    }
}

/// Which memory a function accesses, apart from its stack slots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    All,
    Arguments,
    ReadsArguments,
}

#[derive(Clone)]
pub(super) struct Signature {
    pub(super) number: u32,
    linkage: &'static str,
    pub(super) result: Type,
    result_attributes: String,
    /// The first is an integer.
    pub(super) params: Vec<Parameter>,
    pub(super) reach: Reach,
    /// Whether no function of the module calls it, so that its pointers are mostly to separate
    /// objects.
    is_last: bool,
    /// Is known once the body is written.
    pub(super) conduct: Conduct,
}

impl Signature {
    pub(super) fn random(
        choices: &mut Choices,
        module: &Module,
        number: u32,
        is_last: bool,
    ) -> Signature {
        let mut params = vec![Parameter::random(choices, module, module.types[0])];
        for _ in 0..choices.below(5) {
            let ty = if choices.one_in(3) {
                Type::POINTER
            } else {
                choices.pick(&module.types)
            };
            params.push(Parameter::random(choices, module, ty));
        }
        let result = Some(choices.pick(&module.types))
            .filter(|&ty| ty != Type::POINTER)
            .unwrap_or(Type::BOOL);
        if result == params[0].ty && !is_last && choices.one_in(4 * module.promise_odds) {
            params[0].attributes = "returned".into();
        }
        let reach = if !is_last && choices.one_in(4) {
            choices.pick(&[Reach::Arguments, Reach::ReadsArguments])
        } else {
            Reach::All
        };
        for param in params.iter_mut().filter(|param| param.ty == Type::POINTER) {
            if reach == Reach::ReadsArguments && param.usage != Usage::Source {
                (param.attributes, param.usage) = (String::new(), Usage::Source);
            }
        }
        Signature {
            number,
            linkage: if is_last {
                ""
            } else {
                choices.pick(&["internal ", "internal ", "", "linkonce_odr "])
            },
            result,
            result_attributes: if choices.one_in(2) {
                number_attribute(choices, module, result)
            } else {
                String::new()
            },
            params,
            reach,
            is_last,
            conduct: Conduct::empty(),
        }
    }

    pub(super) fn params(&self) -> impl Iterator<Item = Value> {
        self.params.iter().enumerate().map(|(index, param)| {
            let value = Value::new(param.ty, format!("%a{index}"));
            if param.ty != Type::POINTER {
                return value;
            }
            let object = if self.is_last || param.has("noalias") {
                Object::Parameter(index)
            } else {
                Object::Global
            };
            Value {
                room: PARAMETER_ROOM,
                align: param.align(),
                object,
                ..value
            }
        })
    }

    pub(super) fn returns_first_parameter(&self) -> bool {
        self.params[0].has("returned")
    }

    pub(super) fn has_noalias_parameter(&self) -> bool {
        self.params.iter().any(|param| param.has("noalias"))
    }

    /// All of the definition before its personality, for a body with this conduct.
    pub(super) fn header(
        &self,
        choices: &mut Choices,
        module: &Module,
        conduct: Conduct,
    ) -> String {
        let mut attributes = vec![choices.pick(promises::FUNCTION_HINTS)];
        for &(attribute, ruled_out) in promises::FUNCTION_ATTRIBUTES {
            if !conduct.intersects(ruled_out) && choices.one_in(module.promise_odds.min(8)) {
                attributes.push(attribute);
            }
        }
        attributes.push(match self.reach {
            Reach::Arguments => choices.maybe(2, "memory(argmem: readwrite)"),
            Reach::ReadsArguments => choices.pick(&["", "memory(argmem: read)", "memory(read)"]),
            Reach::All => "",
        });
        if conduct.contains(Conduct::IS_CONVERGENT) {
            attributes.push("convergent");
        }
        if !module.subnormal_mode.is_empty() && !choices.one_in(6) {
            attributes.push(if choices.one_in(6) {
                choices.pick(promises::SUBNORMAL_MODES)
            } else {
                module.subnormal_mode
            });
        }
        let declared = |(value, param): (Value, &Parameter)| {
            format!("{} {} {}", param.ty, param.attributes, value.text)
        };
        let params: Vec<_> = self.params().zip(&self.params).map(declared).collect();
        let Signature {
            linkage,
            result_attributes,
            result,
            number,
            ..
        } = self;
        format!(
            "{linkage}{result_attributes} {result} @f{number}({}) {}",
            params.join(", "),
            attributes.join(" ")
        )
    }

    /// What follows `call` or `invoke`.
    pub(super) fn call(&self, f: &mut Builder, arguments: &[Value]) -> String {
        let repeats_all = f.makes_promise();
        let passed = |(value, param): (&Value, &Parameter)| {
            format!(
                "{} {} {}",
                param.ty,
                param.attributes_at_call(repeats_all),
                value.text
            )
        };
        let arguments: Vec<_> = arguments.iter().zip(&self.params).map(passed).collect();
        let result_attributes = if f.choices.one_in(3) {
            number_attribute(f.choices, f.module, self.result)
        } else {
            String::new()
        };
        f.conduct |= self.conduct;
        format!(
            "{result_attributes} {} @f{}({})",
            self.result,
            self.number,
            arguments.join(", ")
        )
    }

    pub(super) fn arguments(&self, f: &mut Builder) -> Vec<Value> {
        let mut arguments: Vec<Value> = Vec::new();
        for param in &self.params {
            let is_pointer = param.ty == Type::POINTER;
            let fits = |value: &Value| {
                value.ty == Type::POINTER
                    && value.room >= PARAMETER_ROOM
                    && value.align >= param.align()
            };
            let argument = if is_pointer && self.has_noalias_parameter() {
                // The callee may use any variable by its name, so those are no use here.
                let is_apart = |value: &Value| {
                    matches!(value.object, Object::Local | Object::Parameter(_))
                        && arguments.iter().all(|other| other.object != value.object)
                };
                f.find(|value| fits(value) && is_apart(value))
                    .unwrap_or_else(|| memory::filled_slot(f, PARAMETER_ROOM))
            } else if is_pointer {
                f.find(fits).unwrap_or_else(|| f.spare_memory.clone())
            } else {
                f.existing(param.ty, 2)
            };
            arguments.push(argument);
        }
        arguments
    }
}
