//! Gives every value of an illegal type a legal one, in bodies and in signatures.
//!
//! | Type | Becomes |
//! |---|---|
//! | `i3`, `i24` | `i8`, `i32`, with the upper bits clear |
//! | `i100` | `[2 x i64]`, lowest limb first, with the upper bits clear |
//! | `<5 x float>`, `<2 x ptr>` | `[5 x float]`, `[2 x ptr]` |
//! | `[0 x i32]` | `{}` |

use planish_builder::Build;
use planish_ir::{
    Attr, Attributes, Code, Editor, Fault, HashMap, InstId, Module, Op, Opcode, Type, Value,
};

use super::{LIMITS, limbs};
use crate::builtins::computes_with_arguments;
use crate::legality::{Legality, container};
use crate::refuse;

struct Retyper<'a> {
    module: &'a Module,
    legality: &'a mut Legality,
    known: HashMap<Type, Type>,
}

impl Retyper<'_> {
    fn ty(&mut self, ty: Type) -> Type {
        let module = self.module;
        if self.legality.is_legal(module, ty) {
            return ty;
        }
        if let Some(&known) = self.known.get(&ty) {
            return known;
        }
        let members: Vec<_> = module.subtypes(ty).map(|member| self.ty(member)).collect();
        let legal = match (ty.int_width(), module.member_count(ty)) {
            (Some(bits), _) => limbs::representation(module, bits),
            (_, Some(0)) => module.struct_type(&[], false),
            (_, Some(length)) if !ty.is_struct() => module.array_type(members[0], length),
            _ => module.struct_type(&members, false),
        };
        self.known.insert(ty, legal);
        legal
    }

    fn signature(&mut self, ty: Type) -> Type {
        let signature = self.module.signature(ty);
        let params: Vec<_> = signature
            .params
            .iter()
            .map(|&param| self.ty(param))
            .collect();
        self.module
            .function_type(self.ty(signature.result), &params, signature.variadic)
    }

    /// The attributes without those that describe a value whose type changes.
    fn attributes(&mut self, mut attributes: Attributes, function_type: Type) -> Attributes {
        let (module, signature) = (self.module, self.module.signature(function_type));
        let forget = |attrs: &mut planish_ir::Attrs| attrs.retain(|kind| kind == Attr::NoUndef);
        for (index, &param) in signature.params.iter().enumerate() {
            if self.ty(param) != param {
                attributes.params = module.change_param(attributes.params, index, forget);
            }
        }
        if self.ty(signature.result) != signature.result {
            attributes.result = module.change_attrs(attributes.result, forget);
        }
        attributes
    }

    fn constant(&mut self, value: Value) -> Option<Value> {
        let (module, old) = (self.module, self.module.constant_type(value));
        let new = self.ty(old);
        if new == old {
            return Some(value);
        }
        if module.is_zero(value) || value.is_undef_or_poison() {
            return Some(module.zero(new));
        }
        if let Some(bits) = old.int_width() {
            let mut digits = module.as_big_uint(value)?.to_u64_digits();
            digits.resize(bits.div_ceil(64) as usize, 0);
            let limbs: Vec<_> = digits
                .iter()
                .map(|&digit| module.int(container(bits), digit as i64))
                .collect();
            return Some(if new.is_int() {
                limbs[0]
            } else {
                module.aggregate(new, &limbs)
            });
        }
        let members =
            (0..module.member_count(old)?).map(|index| self.constant(module.member(value, index)?));
        Some(module.aggregate(new, &members.collect::<Option<Vec<_>>>()?))
    }

    /// Changes the types of an instruction and of its constants. That is all that a move needs.
    fn relabel(&mut self, f: &mut Editor, inst: InstId) -> Option<()> {
        let (op, mut operands) = (f.op(inst), f.copy_operands(inst));
        for operand in operands.iter_mut().filter(|operand| operand.is_constant()) {
            *operand = self.constant(*operand)?;
        }
        let ty = self.ty(op.ty);
        let op = match op.opcode {
            Opcode::Call => self.module.change_call_site(op, |site| {
                site.attributes = self.attributes(site.attributes, site.function_type);
                site.function_type = self.signature(site.function_type);
            }),
            Opcode::ExtractElement | Opcode::InsertElement => {
                let index = operands.last_mut()?;
                *index = self
                    .module
                    .int(Type::I32, self.module.as_u64(*index)? as i64);
                Op::new(
                    if op.opcode == Opcode::ExtractElement {
                        Opcode::ExtractValue
                    } else {
                        Opcode::InsertValue
                    },
                    ty,
                )
            }
            _ => op.with_type(ty).with_flags(Default::default()),
        };
        f.replace_with(inst, op, &operands);
        Some(())
    }
}

pub(super) fn body(f: &mut Editor, legality: &mut Legality) -> Result<(), Fault> {
    let module = f.module;
    // Each instruction that has to change, with the old types of its result and its first operand.
    let mut affected = Vec::new();
    for inst in f.params().chain(f.all_insts()) {
        let types = || {
            f.operands(inst)
                .iter()
                .map(|&operand| f.ty(operand))
                .chain([f.op(inst).ty])
        };
        if !types().all(|ty| legality.is_legal(module, ty)) {
            types()
                .try_for_each(|ty| LIMITS.check(module, ty))
                .map_err(|cause| refuse(f, inst, &cause))?;
            if f.opcode(inst) == Opcode::Call && computes_with_arguments(module, f.operand(inst, 0))
            {
                return Err(refuse(
                    f,
                    inst,
                    "the builtin is declared with types that OpenCL lacks",
                ));
            }
            affected.push((inst, f.op(inst).ty, types().next().expect("a type")));
        }
    }
    let mut retyper = Retyper {
        module,
        legality,
        known: HashMap::default(),
    };
    for &(inst, ..) in &affected {
        retyper
            .relabel(f, inst)
            .ok_or_else(|| refuse(f, inst, "one of its constants has no form in SPIR-V"))?;
    }
    for (inst, result, first) in affected {
        let opcode = f.opcode(inst);
        if opcode.is_int_binary()
            || matches!(
                opcode,
                Opcode::ICmp | Opcode::Trunc | Opcode::ZExt | Opcode::SExt
            )
        {
            let [from, to] =
                [first, result].map(|ty| ty.int_width().expect("vectors were taken apart"));
            let value = limbs::compute(&mut f.before(inst), inst, from, to);
            f.replace(inst, value);
        } else if opcode == Opcode::Bitcast && first != result {
            return Err(refuse(
                f,
                inst,
                "SPIR-V has no floats but half, float and double",
            ));
        } else if let (Opcode::Param | Opcode::Call, Some(bits @ ..64)) =
            (opcode, result.int_width())
        {
            clear_upper_bits(f, inst, bits);
        }
    }
    Ok(())
}

/// A value from another module may be extended in any way.
fn clear_upper_bits(f: &mut Editor, inst: InstId, bits: u32) {
    if f.op(inst).ty != Type::int(bits) {
        let position = f
            .after_definition(inst.into())
            .expect("a place after a parameter or a call");
        let cleared =
            f.at(position, f.place_of(inst))
                .binary_by(Opcode::And, inst.into(), !(-1 << bits));
        f.replace_uses(inst, cleared);
        f.replace_operand(cleared.as_local().expect("an instruction"), 0, inst.into());
    }
}

pub(super) fn signatures(module: &mut Module) {
    let mut retyper = Retyper {
        module,
        legality: &mut Legality::default(),
        known: HashMap::default(),
    };
    let mut changes = Vec::new();
    for &id in module.globals() {
        let global = module.global(id);
        if let Some(function) = global
            .as_function()
            .filter(|function| function.intrinsic.is_none())
            && module
                .subtypes(global.value_type)
                .any(|ty| retyper.ty(ty) != ty)
        {
            changes.push((
                id,
                retyper.signature(global.value_type),
                retyper.attributes(function.attributes, global.value_type),
            ));
        }
    }
    for (id, ty, attributes) in changes {
        let global = module.global_mut(id);
        global.value_type = ty;
        global.as_function_mut().expect("a function").attributes = attributes;
    }
}
