//! Gives each type of the source one of the destination.
//!
//! Structs with the same fields become one, whatever their names, as in LLVM. So a call in one
//! module has the very type of the definition in the other, even if the two disagree on
//! `%struct.S.1`.

use planish_ir::{
    GlobalId, HashMap, Module, Origin, StructBody, TargetType, Type, TypeData, VectorType,
};

/// The first struct of the destination with each list of fields, packed or not.
pub(crate) struct Structs(HashMap<(Box<[Type]>, bool), Type>);

/// The structs that have names, in an order that does not depend on thread timing.
fn named_structs(module: &Module) -> Vec<Type> {
    let key = |ty| {
        let named = module.as_named_struct(ty)?;
        Some((
            named.body.get().map(|body| body.1),
            module.text(named.name?),
        ))
    };
    let mut structs: Vec<_> = module
        .all_structs()
        .filter(|&ty| key(ty).is_some())
        .collect();
    structs.sort_by_key(|&ty| key(ty));
    structs
}

impl Structs {
    pub(crate) fn of(module: &Module) -> Structs {
        let entry = |ty| {
            module
                .as_struct(ty)
                .map(|body| ((body.fields.clone(), body.packed), ty))
        };
        Structs(
            named_structs(module)
                .into_iter()
                .rev()
                .filter_map(entry)
                .collect(),
        )
    }

    /// The struct that stands for one with this name and these fields.
    fn define(&mut self, module: &Module, name: Option<&[u8]>, body: StructBody) -> Type {
        let count = module.type_count();
        let namesake = name.map(|name| module.named_struct(module.symbol(name)));
        // Fields that hold nothing opaque cannot hold the struct itself.
        let is_complete = body.fields.iter().all(|&field| module.is_sized(field));
        let is_new = |ty: Type| ty.index() >= Some(count);
        let key = (body.fields.clone(), body.packed);
        let ty = match (namesake, self.0.get(&key)) {
            (Some(ty), _) if module.as_struct(ty) == Some(&body) => ty,
            (Some(ty), _) if module.as_struct(ty).is_none() && !is_new(ty) && is_complete => ty,
            (_, Some(&same)) => same,
            (Some(ty), None) if is_new(ty) => ty,
            (Some(_), None) => {
                let suffixed = |suffix| {
                    module.named_struct(module.symbol(
                        [name.unwrap_or_default(), format!(".{suffix}").as_bytes()].concat(),
                    ))
                };
                (self.0.len()..)
                    .map(suffixed)
                    .find(|&ty| is_new(ty))
                    .expect("a free name")
            }
            (None, None) => module.unnamed_struct(),
        };
        module.set_struct_body(ty, body, Origin::UNKNOWN);
        self.0.entry(key).or_insert(ty);
        ty
    }
}

/// Whether a type is an opaque struct, and the other module has fields for its name.
fn has_namesake(module: &Module, ty: Type, other: &Module) -> bool {
    let opaque = module
        .as_named_struct(ty)
        .filter(|named| named.body.get().is_none());
    let name = opaque.and_then(|named| other.find_symbol(module.text(named.name?)));
    name.is_some_and(|name| other.as_struct(other.named_struct(name)).is_some())
}

pub(crate) fn gains_fields(module: &Module, source: &Module) -> bool {
    module
        .all_structs()
        .any(|ty| has_namesake(module, ty, source))
}

/// An opaque struct takes the fields of its namesake, which may be another type. So the variables
/// that are declared with it get a type that promises no size and no alignment either.
pub(crate) fn keep_sizes_unknown(module: &mut Module, other: &Module) {
    let has_namesake = |&id: &GlobalId| has_namesake(module, module.global(id).value_type, other);
    for id in module
        .globals()
        .iter()
        .copied()
        .filter(has_namesake)
        .collect::<Vec<_>>()
    {
        module.global_mut(id).value_type = module.array_type(Type::I8, 0);
    }
}

pub(crate) struct TypeMap<'a> {
    source: &'a Module,
    structs: &'a mut Structs,
    /// By [`Type::index`].
    known: Vec<Option<Type>>,
}

impl<'a> TypeMap<'a> {
    pub(crate) fn new(
        source: &'a Module,
        module: &Module,
        structs: &'a mut Structs,
    ) -> TypeMap<'a> {
        let mut map = TypeMap {
            source,
            structs,
            known: vec![None; source.type_count()],
        };
        named_structs(source)
            .into_iter()
            .for_each(|ty| _ = map.get(module, ty));
        map
    }

    #[inline]
    pub(crate) fn get(&mut self, module: &Module, ty: Type) -> Type {
        let Some(index) = ty.index() else { return ty };
        self.known[index].unwrap_or_else(|| {
            let made = self.make(module, ty);
            *self.known[index].insert(made)
        })
    }

    fn make(&mut self, module: &Module, ty: Type) -> Type {
        let source = self.source;
        let parts: Box<[Type]> = source
            .subtypes(ty)
            .map(|part| self.get(module, part))
            .collect();
        match source.type_data(ty).expect("an interned type") {
            &TypeData::Vector(vector) => module.any_vector_type(VectorType {
                element: parts[0],
                ..vector
            }),
            &TypeData::Array { length, .. } => module.array_type(parts[0], length),
            TypeData::Struct(body) => module.struct_type(&parts, body.packed),
            TypeData::Function(signature) => {
                module.function_type(parts[0], &parts[1..], signature.variadic)
            }
            TypeData::Target(target) => module.target_type(&TargetType {
                name: module.symbol(source.text(target.name)),
                types: parts,
                ints: target.ints.clone(),
            }),
            TypeData::Named(named) => {
                match (
                    named.name.map(|name| source.text(name)),
                    source.as_struct(ty),
                ) {
                    (name, Some(body)) => self.structs.define(
                        module,
                        name,
                        StructBody {
                            fields: parts,
                            packed: body.packed,
                        },
                    ),
                    (Some(name), None) => module.named_struct(module.symbol(name)),
                    (None, None) => module.unnamed_struct(),
                }
            }
        }
    }
}
