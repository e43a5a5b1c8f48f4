//! The type of each global and constant, and whether it may be an operand.
//!
//! A constant is interned after its operands, so one pass in the order of their ids decides for
//! all. The module keeps constants that nothing uses, so a bad one is a fault only where it is
//! used.

use planish_ir::{
    ConstExpr, Constant, EntityRef, GlobalId, GlobalKind, HashMap, HashSet, Linkage, Module,
    Opcode, Type, Value, ValueKind, typing,
};
use smallvec::SmallVec;

use crate::Check;

/// What stands against using a value like any other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    Free,
    /// An intrinsic or inline assembly.
    OnlyCalled,
    /// A constant with the address of an intrinsic in it, which only `llvm.used` may have.
    HoldsIntrinsic,
    /// `llvm.used` and its like.
    Reserved,
    Removed,
    Malformed,
}

pub(crate) struct Constants {
    globals: Vec<(Type, Usage)>,
    interned: Vec<(Type, Usage)>,
    /// Why each malformed constant is so.
    causes: HashMap<Value, &'static str>,
}

pub(crate) const RESERVED_ARRAYS: [&[u8]; 4] = [
    b"llvm.global_ctors",
    b"llvm.global_dtors",
    b"llvm.used",
    b"llvm.compiler.used",
];

impl Constants {
    pub(crate) fn new(module: &Module) -> Constants {
        let describe = |index| {
            let (global, name) = (
                module.global(GlobalId::new(index)),
                module.global_name(GlobalId::new(index)),
            );
            let usage = match global.kind {
                GlobalKind::Absent => Usage::Removed,
                GlobalKind::Function(_) if name.starts_with(b"llvm.") => Usage::OnlyCalled,
                GlobalKind::Variable(_) if RESERVED_ARRAYS.contains(&name) => Usage::Reserved,
                _ => Usage::Free,
            };
            (global.pointer_type(), usage)
        };
        let globals = (0..module.global_count()).map(describe).collect();
        let interned = Vec::with_capacity(module.constant_count());
        let mut constants = Constants {
            globals,
            interned,
            causes: HashMap::default(),
        };
        for value in module.all_constants() {
            let usage = constants.usage_of_new(module, value);
            constants
                .interned
                .push((module.constant_type(value), usage));
        }
        constants
    }

    fn usage_of_new(&mut self, module: &Module, value: Value) -> Usage {
        let Some(constant) = module.as_constant(value) else {
            return Usage::Free;
        };
        let mut usage = if matches!(constant, Constant::InlineAsm(_)) {
            Usage::OnlyCalled
        } else {
            Usage::Free
        };
        let mut cause = own_fault(module, module.constant_type(value), constant);
        for &operand in constant.operands() {
            match self.describe(operand).1 {
                Usage::Free => {}
                Usage::OnlyCalled | Usage::HoldsIntrinsic => usage = Usage::HoldsIntrinsic,
                _ => cause = cause.or(self.objection(operand)),
            }
        }
        cause.map_or(usage, |cause| {
            self.causes.insert(value, cause);
            Usage::Malformed
        })
    }

    /// The type and the usage of anything but a local.
    #[inline]
    pub(crate) fn describe(&self, value: Value) -> (Type, Usage) {
        match value.kind() {
            ValueKind::SmallInt(int) => (Type::int(int.width()), Usage::Free),
            ValueKind::Global(id) => self.globals[id.index()],
            ValueKind::Constant(id) => self.interned[id.index()],
            ValueKind::Zero(ty) | ValueKind::Undef(ty) | ValueKind::Poison(ty) => (ty, Usage::Free),
            ValueKind::Block(_) => (Type::LABEL, Usage::Free),
            ValueKind::Local(_) | ValueKind::Pending(_) => (Type::VOID, Usage::Malformed),
        }
    }

    /// Why the value is no ordinary operand.
    pub(crate) fn objection(&self, value: Value) -> Option<&'static str> {
        Some(match self.describe(value).1 {
            Usage::Free => return None,
            Usage::OnlyCalled | Usage::HoldsIntrinsic => {
                "an intrinsic or inline assembly can only be called"
            }
            Usage::Reserved => "an array such as 'llvm.used' is for the linker, and cannot be used",
            Usage::Removed => "this uses a global that is not in the module",
            Usage::Malformed => self
                .causes
                .get(&value)
                .unwrap_or(&"a constant cannot refer to a local value"),
        })
    }

    pub(crate) fn check(&self, value: Value) -> Check {
        self.objection(value)
            .map_or(Ok(()), |cause| Err(crate::fault(format_args!("{cause}"))))
    }
}

fn own_fault(module: &Module, ty: Type, constant: &Constant) -> Option<&'static str> {
    let unless = |holds: bool, cause| (!holds).then_some(cause);
    let type_of = |value: Value| {
        if value.is_constant() {
            module.constant_type(value)
        } else {
            Type::VOID
        }
    };
    match *constant {
        Constant::Aggregate(ref members) => {
            let fits = |(index, &member): (u64, &Value)| {
                module.member_type(ty, index) == Some(type_of(member))
            };
            let complete = module.member_count(ty) == Some(members.len() as u64);
            unless(
                complete && (0..).zip(members).all(fits),
                "the members of a constant do not fit its type",
            )
        }
        Constant::Splat(lane) => unless(
            ty.is_vector() && type_of(lane) == module.scalar_type(ty),
            "a splat does not fit its type",
        ),
        Constant::Expr(ref expr) => expression_fault(
            module,
            expr,
            &expr
                .operands
                .iter()
                .map(|&part| type_of(part))
                .collect::<SmallVec<[_; 4]>>(),
        ),
        Constant::BlockAddress { function, .. } => unless(
            module.global(function).as_function().is_some(),
            "a block address must name a function",
        ),
        Constant::DsoLocalEquivalent(target) => unless(
            target
                .as_global()
                .is_some_and(|id| module.global(id).value_type.is_function()),
            "'dso_local_equivalent' takes a function, or an alias or an ifunc of one",
        ),
        Constant::PtrAuth([pointer, key, integer, address, deactivation]) => {
            let is_number = |value, ty| type_of(value) == ty && module.as_int(value).is_some();
            let pointers = [pointer, address, deactivation]
                .iter()
                .all(|&part| type_of(part).is_pointer());
            unless(
                pointers && is_number(key, Type::I32) && is_number(integer, Type::I64),
                "'ptrauth' takes a pointer, a constant 'i32', a constant 'i64', and then pointers",
            )
        }
        _ => None,
    }
}

fn expression_fault(module: &Module, expr: &ConstExpr, types: &[Type]) -> Option<&'static str> {
    if !planish_fold::is_expression_opcode(expr.op.opcode) {
        return Some("there are no constant expressions of this kind");
    }
    if expr.op.opcode == Opcode::Gep
        && types.len() > 1
        && module.fixed_alloc_size(expr.op.source_type()).is_none()
    {
        return Some("a constant getelementptr needs a type with a fixed size");
    }
    match typing::check_operation(module, expr.op, types, &expr.operands) {
        Ok(ty) => (ty != expr.op.ty)
            .then_some("a constant expression does not have the type of its result"),
        Err(cause) => Some(cause),
    }
}

/// Follows aliases to what they stand for. Each constant is visited once, however many aliases
/// share it.
#[derive(Default)]
pub(crate) struct Aliasees {
    open: HashSet<Value>,
    done: HashSet<Value>,
}

impl Aliasees {
    pub(crate) fn check(&mut self, module: &Module, alias: GlobalId, target: Value) -> Check {
        if module.global(alias).linkage == Linkage::AvailableExternally {
            let linkage = target.as_global().map(|id| module.global(id).linkage);
            ensure!(
                linkage == Some(Linkage::AvailableExternally),
                "an 'available_externally' alias needs such a target"
            );
            return Ok(());
        }
        self.open.clear();
        let mut pending = vec![(target, false)];
        while let Some((value, finished)) = pending.pop() {
            if finished {
                self.open.remove(&value);
                self.done.insert(value);
            } else if !self.done.contains(&value) {
                ensure!(self.open.insert(value), "aliases cannot form a cycle");
                pending.push((value, true));
                let parts = module
                    .as_constant(value)
                    .map_or(&[][..], Constant::operands);
                pending.extend(parts.iter().map(|&part| (part, false)));
                let Some(global) = value.as_global().map(|id| module.global(id)) else {
                    continue;
                };
                let is_defined =
                    !global.is_declaration() && global.linkage != Linkage::AvailableExternally;
                ensure!(is_defined, "an alias must stand for a definition");
                if let GlobalKind::Alias(next) = global.kind {
                    ensure!(
                        !global.linkage.is_overridable(),
                        "an alias cannot stand for one that the linker may replace"
                    );
                    pending.push((next, false));
                }
            }
        }
        Ok(())
    }
}
