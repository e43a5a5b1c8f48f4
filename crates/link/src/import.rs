//! Translates the ids of the source into those of the destination: constants, attributes and
//! bodies.

use planish_ir::{
    Attachments, Attr, AttrSet, Attributes, Attrs, Body, Bundle, CallSite, Comdat, ConstExpr,
    Constant, Global, GlobalId, GlobalKind, InlineAsm, IntrinsicSpec, Md, MdKind, Module, Op,
    Opcode, Origin, SecondaryMap, Symbol, Type, Value, ValueKind,
};

use crate::resolve::Plan;
use crate::types::{Structs, TypeMap};

pub(crate) struct Importer<'a> {
    pub(crate) source: &'a Module,
    types: TypeMap<'a>,
    /// A global that is not linked keeps an id that is never defined, which metadata takes for
    /// null.
    globals: SecondaryMap<GlobalId, Option<GlobalId>>,
    /// By [`Md::node_index`].
    pub(crate) nodes: Vec<Md>,
    constants: Vec<Option<Value>>,
    sets: Vec<Option<AttrSet>>,
    calls: Vec<Option<Op>>,
    attachments: Vec<Option<Attachments>>,
}

/// Whether the global is an intrinsic whose name may spell that of a struct.
pub(crate) fn is_named_by_types(module: &Module, id: GlobalId) -> bool {
    let name = module.global_name(id);
    name.starts_with(b"llvm.")
        && name.windows(2).any(|pair| pair == b"s_")
        && module.global(id).as_function().is_some()
        && IntrinsicSpec::lookup(name).is_some()
}

/// Looks `$index` up in the table `$table`, and fills it in with `$make` the first time.
macro_rules! memoized {
    ($table:expr, $index:expr, $make:expr) => {
        match $table[$index] {
            Some(known) => known,
            None => {
                let made = $make;
                *$table[$index].insert(made)
            }
        }
    };
}

impl<'a> Importer<'a> {
    pub(crate) fn new(
        source: &'a Module,
        module: &Module,
        plan: &Plan,
        structs: &'a mut Structs,
    ) -> Importer<'a> {
        let mut importer = Importer {
            source,
            types: TypeMap::new(source, module, structs),
            globals: SecondaryMap::new(),
            nodes: Vec::new(),
            constants: vec![None; source.constant_count()],
            sets: vec![None; source.attr_set_count()],
            calls: vec![None; source.call_site_count()],
            attachments: vec![None; source.attachments_count()],
        };
        for id in (0..source.global_count() as u32).map(GlobalId::from_u32) {
            let known = match is_named_by_types(source, id) {
                true => module.find_global(importer.name(module, id)),
                false => plan.counterparts[id],
            };
            importer.globals[id] =
                Some(known.unwrap_or_else(|| {
                    module.reserve_global(None, source.global(id).address_space)
                }));
        }
        importer
    }

    /// The name that the global should have in the destination.
    pub(crate) fn name(&mut self, module: &Module, id: GlobalId) -> Vec<u8> {
        let (source, name) = (self.source, self.source.global_name(id));
        let spec = is_named_by_types(source, id)
            .then(|| IntrinsicSpec::lookup(name))
            .flatten();
        let respelled = spec.and_then(|spec| {
            spec.function_name(
                module,
                &spec.overloads(module, self.ty(module, source.global(id).value_type))?,
            )
        });
        respelled.unwrap_or_else(|| name.into())
    }

    pub(crate) fn global(&self, id: GlobalId) -> GlobalId {
        self.globals[id].expect("an id for each global")
    }

    #[inline]
    pub(crate) fn ty(&mut self, module: &Module, ty: Type) -> Type {
        self.types.get(module, ty)
    }

    pub(crate) fn symbol(&self, module: &Module, symbol: Symbol) -> Symbol {
        module.symbol(self.source.text(symbol))
    }

    #[inline]
    pub(crate) fn value(&mut self, module: &Module, value: Value) -> Value {
        match value.kind() {
            ValueKind::Global(id) => self.global(id).into(),
            ValueKind::Zero(ty) => module.zero(self.ty(module, ty)),
            ValueKind::Undef(ty) => Value::undef(self.ty(module, ty)),
            ValueKind::Poison(ty) => Value::poison(self.ty(module, ty)),
            ValueKind::Constant(id) => {
                memoized!(self.constants, id.index(), self.constant(module, value))
            }
            _ => value,
        }
    }

    fn constant(&mut self, module: &Module, value: Value) -> Value {
        let source = self.source;
        let constant = source.as_constant(value).expect("an interned constant");
        let ty = self.ty(module, source.constant_type(value));
        let parts: Box<[Value]> = constant
            .operands()
            .iter()
            .map(|&part| self.value(module, part))
            .collect();
        let imported = match constant {
            Constant::Int(_) | Constant::WideInt(_) | Constant::Float(_) | Constant::Bytes(_) => {
                constant.clone()
            }
            Constant::Aggregate(_) => Constant::Aggregate(parts),
            Constant::Splat(_) => Constant::Splat(parts[0]),
            Constant::Expr(expr) => Constant::Expr(Box::new(ConstExpr {
                op: self.op(module, expr.op),
                operands: parts,
                ..**expr
            })),
            &Constant::BlockAddress { function, slot } => Constant::BlockAddress {
                function: self.global(function),
                slot,
            },
            Constant::DsoLocalEquivalent(_) => Constant::DsoLocalEquivalent(parts[0]),
            Constant::NoCfi(_) => Constant::NoCfi(parts[0]),
            Constant::PtrAuth(_) => Constant::PtrAuth(std::array::from_fn(|index| parts[index])),
            Constant::InlineAsm(asm) => {
                let [code, constraints] =
                    [asm.code, asm.constraints].map(|text| self.symbol(module, text));
                Constant::InlineAsm(Box::new(InlineAsm {
                    code,
                    constraints,
                    ..**asm
                }))
            }
            &Constant::Metadata(md) => Constant::Metadata(self.metadata(module, md)),
        };
        module.constant(ty, imported)
    }

    fn attr_set(&mut self, module: &Module, set: AttrSet) -> AttrSet {
        memoized!(self.sets, set.index(), {
            let (source, mut new) = (self.source, Attrs::default());
            let old = source.attrs(set);
            for (kind, value) in old.iter() {
                match (kind, old.range()) {
                    (Attr::Range, Some((lower, upper))) => {
                        new.set_range(self.value(module, lower), self.value(module, upper))
                    }
                    (Attr::Initializes, _) => new.set_initializes(module, &old.initializes(source)),
                    _ if kind.has_type() => new.set(
                        kind,
                        self.ty(module, Type::from_bits(value as u32))
                            .to_bits()
                            .into(),
                    ),
                    _ => new.set(kind, value),
                }
            }
            for &(key, value) in old.strings() {
                new.set_string(module, self.symbol(module, key), self.symbol(module, value));
            }
            module.attr_set(&new)
        })
    }

    fn attributes(&mut self, module: &Module, old: Attributes) -> Attributes {
        let params: Vec<_> = self
            .source
            .param_sets(old.params)
            .iter()
            .map(|&set| self.attr_set(module, set))
            .collect();
        Attributes {
            function: self.attr_set(module, old.function),
            result: self.attr_set(module, old.result),
            params: module.param_attrs(&params),
        }
    }

    fn call(&mut self, module: &Module, op: Op) -> Op {
        let site = self.source.call_site(op);
        let bundle = |bundle: &Bundle| Bundle {
            tag: self.symbol(module, bundle.tag),
            ..*bundle
        };
        let bundles = site.bundles.iter().map(bundle).collect();
        let (function_type, attributes) = (
            self.ty(module, site.function_type),
            self.attributes(module, site.attributes),
        );
        module.call_op(
            op.opcode,
            &CallSite {
                function_type,
                attributes,
                bundles,
                convention: site.convention,
            },
        )
    }

    fn op(&mut self, module: &Module, old: Op) -> Op {
        let op = old.with_type(self.ty(module, old.ty));
        match op.opcode {
            Opcode::Gep | Opcode::Alloca => op.with_source_type(self.ty(module, old.source_type())),
            Opcode::Load | Opcode::Store | Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw
                if op.access().is_atomic() =>
            {
                // The widest scope is sound in place of any other.
                let scope = module
                    .sync_scope(self.source.sync_scope_name(op.access().scope))
                    .unwrap_or(planish_ir::SyncScope::SYSTEM);
                op.with_access(planish_ir::Access {
                    scope,
                    ..op.access()
                })
            }
            opcode if opcode.is_call() => {
                let mut call =
                    memoized!(self.calls, old.call_site().index(), self.call(module, old));
                call.opcode = opcode;
                call.with_flags(old.flags).with_tail(old.tail())
            }
            _ => op,
        }
    }

    fn attachment_list(&mut self, module: &Module, list: &[(MdKind, Md)]) -> Vec<(MdKind, Md)> {
        list.iter()
            .map(|&(kind, md)| {
                (
                    module.md_kind_named(self.source.md_kind_name(kind)),
                    self.metadata(module, md),
                )
            })
            .collect()
    }

    /// The global without its body.
    pub(crate) fn header(&mut self, module: &Module, id: GlobalId) -> Global {
        let mut global = self.source.global(id).clone();
        global.map_operands(|operand| self.value(module, operand));
        match &mut global.kind {
            GlobalKind::Variable(variable) => {
                variable.attributes = self.attr_set(module, variable.attributes)
            }
            GlobalKind::Function(function) => {
                function.attributes = self.attributes(module, function.attributes);
                function.gc = function.gc.map(|name| self.symbol(module, name));
            }
            _ => {}
        }
        global.value_type = self.ty(module, global.value_type);
        [global.section, global.partition] =
            [global.section, global.partition].map(|name| Some(self.symbol(module, name?)));
        global.comdat = global.comdat.map(|comdat| Comdat {
            name: self.symbol(module, comdat.name),
            ..comdat
        });
        global.metadata = self.attachment_list(module, &global.metadata);
        global.origin = Origin::UNKNOWN;
        global
    }

    /// The globals that are linked must be defined by now.
    pub(crate) fn body(&mut self, module: &Module, body: &mut Body) {
        body.map_values(|value| self.value(module, value));
        body.map_ops(|op| self.op(module, op));
        for inst in body.all_insts().collect::<Vec<_>>() {
            let (notes, source) = (body.notes_mut(inst), self.source);
            notes.attachments = memoized!(
                self.attachments,
                notes.attachments.index(),
                module.intern_attachments(
                    &mut self.attachment_list(module, source.attachments(notes.attachments))
                )
            );
            (notes.location, notes.origin) =
                (self.metadata(module, notes.location), Origin::UNKNOWN);
        }
        for record in body.records_mut() {
            for value in record
                .values_mut()
                .filter(|value| module.names_removed_global(**value))
            {
                *value = Value::poison(module.constant_type(*value));
            }
            let of_assignment = record
                .assignment
                .iter_mut()
                .flat_map(|assignment| [&mut assignment.id, &mut assignment.address_expression]);
            for md in [
                &mut record.variable,
                &mut record.expression,
                &mut record.location,
            ]
            .into_iter()
            .chain(of_assignment)
            {
                *md = self.metadata(module, *md);
            }
        }
    }
}
