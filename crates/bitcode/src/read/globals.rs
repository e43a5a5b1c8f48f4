//! The records of variables, functions, aliases and ifuncs.

use planish_ir::{
    Attr, CallingConv, CodeModel, Comdat, ComdatKind, DllStorage, Function, Global, GlobalId,
    GlobalKind, Module, Symbol, TlsModel, Type, Value, Variable, Visibility, typing,
};

use super::attributes::modernize;
use super::scope::{Scope, Tables};
use super::stream::{
    Decoded, Fields, OrInvalid, address_space, decode_align, require, text, valid_name,
};
use super::types::Typed;
use crate::format::codes::module as code;
use crate::format::words::{LINKAGES, TLS_MODELS, UNNAMED_ADDRESSES};

/// What the records of globals refer to, and what they leave for later.
#[derive(Default)]
pub(super) struct Globals<'a> {
    /// The string table.
    pub(super) strings: &'a [u8],
    pub(super) sections: Vec<Symbol>,
    pub(super) collectors: Vec<Symbol>,
    comdats: Vec<Comdat>,
    /// The number of the value of each operand of a global, in the order of
    /// [`Global::map_operands`].
    operands: Vec<(GlobalId, [Option<u64>; 3])>,
    /// The globals whose linkage put them in a comdat of their own name, as before LLVM 3.6.
    implicit_comdats: Vec<GlobalId>,
    /// The functions that have bodies, in the order of those, each with its type.
    pub(super) definitions: Vec<(GlobalId, Typed)>,
}

/// A global while its record is read.
struct Draft<'r> {
    fields: Fields<'r>,
    global: Global,
    linkage: u64,
    operands: [Option<u64>; 3],
    has_implicit_comdat: bool,
}

/// Stands for an operand of a global until the constants have been read.
const LATER: Value = Value::FALSE;

/// The attribute that gave a function the section of a pragma, before LLVM 19.
const OLD_SECTION: &str = "implicit-section-name";

/// The entry of a table that a number counts to from one; zero is none.
fn optional<T: Copy>(table: &[T], number: u64) -> Decoded<Option<T>> {
    let entry = |index: u64| {
        table
            .get(index as usize)
            .copied()
            .or_invalid("a global has a property that is not defined")
    };
    number.checked_sub(1).map(entry).transpose()
}

impl Draft<'_> {
    fn linkage(&mut self) -> Decoded<()> {
        self.linkage = self.fields.take()?;
        self.global.linkage = LINKAGES
            .meaning(self.linkage)
            .or_invalid("a linkage is unknown")?;
        Ok(())
    }

    fn visibility(&mut self) {
        let visibility = Visibility::ALL
            .get(self.fields.or_zero() as usize)
            .filter(|_| !self.global.linkage.is_local());
        self.global.visibility = visibility.copied().unwrap_or_default();
    }

    /// Before LLVM 3.5, `dllimport` and `dllexport` were linkages 5 and 6.
    fn dll_storage(&mut self) {
        let number = self
            .fields
            .optional()
            .unwrap_or(self.linkage.wrapping_sub(4));
        let storage = DllStorage::ALL.get(number.wrapping_sub(1) as usize);
        self.global.dll_storage = storage.copied().filter(|_| !self.global.linkage.is_local());
    }

    fn thread_local(&mut self) {
        let model = self.fields.or_zero();
        self.global.thread_local =
            (model != 0).then(|| TLS_MODELS.meaning(model).unwrap_or(TlsModel::General));
    }

    fn unnamed_addr(&mut self) {
        self.global.unnamed_addr = UNNAMED_ADDRESSES.meaning(self.fields.or_zero());
    }

    fn dso_local(&mut self) {
        self.global.dso_local = self.fields.or_zero() == 1;
    }

    /// An operand that is numbered from one.
    fn operand(&mut self, position: usize) -> Option<Value> {
        self.operands[position] = self.fields.or_zero().checked_sub(1);
        self.operands[position].map(|_| LATER)
    }
}

impl Globals<'_> {
    /// A string of the string table, from its offset and its length; `None` if it is empty.
    fn any_string(&self, module: &Module, fields: &mut Fields) -> Decoded<Option<Symbol>> {
        let (offset, length) = (fields.or_zero() as usize, fields.or_zero() as usize);
        if length == 0 {
            return Ok(None);
        }
        let string = self
            .strings
            .get(offset..)
            .and_then(|rest| rest.get(..length));
        Ok(Some(module.symbol(
            string.or_invalid("a name is not in the string table")?,
        )))
    }

    /// Such a string that is a name.
    fn string(&self, module: &Module, fields: &mut Fields) -> Decoded<Option<Symbol>> {
        let name = self.any_string(module, fields)?;
        valid_name(name.map_or(&[][..], |name| module.text(name)))?;
        Ok(name)
    }

    pub(super) fn comdat(
        &mut self,
        module: &Module,
        version: u64,
        mut fields: Fields,
    ) -> Decoded<()> {
        let listed = if version >= 2 {
            self.string(module, &mut fields)?
        } else {
            None
        };
        let kind = optional(&ComdatKind::ALL, fields.take()?)?.unwrap_or(ComdatKind::Any);
        let length = if version >= 2 { 0 } else { fields.take()? };
        let name = listed.unwrap_or(module.symbol(valid_name(text(fields.several(length)?))?));
        self.comdats.push(Comdat { name, kind });
        Ok(())
    }

    pub(super) fn define(
        &mut self,
        module: &mut Module,
        tables: &Tables,
        scope: &mut Scope,
        code: u32,
        mut fields: Fields,
    ) -> Decoded<()> {
        let name = if tables.version >= 2 {
            self.string(module, &mut fields)?
        } else {
            None
        };
        let mut held = tables.types.get(fields.take()?)?;
        let mut global = Global::new(
            GlobalKind::Absent,
            Type::VOID,
            module.layout().program_space,
        );
        // Before LLVM 3.7 a record had the type of the global itself, which is a pointer.
        let has_pointer_type = match code {
            code::VARIABLE => fields.0.first().is_some_and(|bits| bits & 2 == 0),
            code::FUNCTION => held.ty.is_pointer(),
            _ => code == code::OLD_ALIAS,
        };
        if has_pointer_type {
            global.address_space = held
                .ty
                .address_space()
                .or_invalid("a global is no pointer")?;
            held = tables.types.pointee(held.written)?;
        }
        global.value_type = held.ty;
        let mut draft = Draft {
            fields,
            global,
            linkage: 0,
            operands: [None; 3],
            has_implicit_comdat: false,
        };
        draft.global.kind = match code {
            code::VARIABLE => GlobalKind::Variable(self.variable(module, tables, &mut draft)?),
            code::FUNCTION => {
                GlobalKind::Function(self.function(module, tables, held, &mut draft)?)
            }
            _ => self.alias(module, code, &mut draft)?,
        };
        let id = module.reserve_global(name, draft.global.address_space);
        require(
            module.global(id).kind == GlobalKind::Absent,
            "two globals have one name",
        )?;
        scope.define(
            id.into(),
            Typed {
                ty: draft.global.pointer_type(),
                written: held.written.pointer(),
            },
        );
        self.operands
            .extend(Some((id, draft.operands)).filter(|entry| entry.1 != [None; 3]));
        self.implicit_comdats
            .extend(draft.has_implicit_comdat.then_some(id));
        self.definitions.extend(
            draft
                .global
                .as_function()
                .filter(|function| function.defined)
                .map(|_| (id, held)),
        );
        module.define(id, draft.global);
        Ok(())
    }

    fn placement(&self, draft: &mut Draft) -> Decoded<()> {
        draft.global.align = decode_align(draft.fields.take()?)?;
        draft.global.section = optional(&self.sections, draft.fields.take()?)?;
        draft.visibility();
        Ok(())
    }

    fn membership(&self, draft: &mut Draft) -> Decoded<()> {
        draft.dll_storage();
        draft.has_implicit_comdat =
            draft.fields.is_empty() && matches!(draft.linkage, 1 | 4 | 10 | 11);
        optional(&self.comdats, draft.fields.or_zero()).map(|comdat| draft.global.comdat = comdat)
    }

    fn variable(&self, module: &Module, tables: &Tables, draft: &mut Draft) -> Decoded<Variable> {
        let ty = draft.global.value_type;
        require(
            typing::is_member_type(ty) && ty != Type::X86_AMX,
            "a variable cannot have this type",
        )?;
        let bits = draft.fields.take()?;
        if bits & 2 != 0 {
            draft.global.address_space = address_space(bits >> 2)?;
        }
        let mut variable = Variable {
            constant: bits & 1 != 0,
            initializer: draft.operand(0),
            ..Variable::default()
        };
        draft.linkage()?;
        self.placement(draft)?;
        draft.thread_local();
        draft.unnamed_addr();
        variable.externally_initialized = draft.fields.or_zero() != 0;
        self.membership(draft)?;
        variable.attributes = tables
            .attributes
            .list(module, draft.fields.or_zero(), 0)?
            .function;
        draft.dso_local();
        draft.global.partition = self.any_string(module, &mut draft.fields)?;
        let sanitizers = draft.fields.or_zero();
        variable.sanitizers = std::array::from_fn(|bit| sanitizers >> bit & 1 != 0);
        variable.code_model = optional(&CodeModel::ALL, draft.fields.or_zero())?;
        Ok(variable)
    }

    fn function(
        &self,
        module: &Module,
        tables: &Tables,
        typed: Typed,
        draft: &mut Draft,
    ) -> Decoded<Function> {
        require(typed.ty.is_function(), "a function has no function type")?;
        let (signature, types) = (module.signature(typed.ty), &tables.types);
        let convention = draft.fields.take()?;
        require(
            convention <= CallingConv::MAX.into(),
            "a calling convention is unknown",
        )?;
        let (convention, defined) = (CallingConv(convention as u16), draft.fields.take()? == 0);
        draft.linkage()?;
        let mut attributes =
            tables
                .attributes
                .list(module, draft.fields.take()?, signature.params.len())?;
        if types.has_typed_pointers {
            let param = |index| types.parameter(typed.written, index);
            let params = signature
                .params
                .iter()
                .enumerate()
                .map(|(index, &ty)| (ty, param(index)));
            attributes = modernize(module, types, attributes, signature.result, params)?;
            if let (CallingConv::X86_INTERRUPT, Ok(frame)) = (convention, types.pointee(param(0))) {
                let by_value = |attrs: &mut planish_ir::Attrs| {
                    attrs.set(Attr::ByVal, frame.ty.to_bits().into())
                };
                attributes.params = module.change_param(attributes.params, 0, by_value);
            }
        }
        self.placement(draft)?;
        if let Some(align) = module.attrs(attributes.function).align() {
            draft.global.align = draft.global.align.or(Some(align));
            attributes.function =
                module.change_attrs(attributes.function, |attrs| attrs.remove(Attr::Align));
        }
        if let Some(section) = module
            .attrs(attributes.function)
            .string(module, OLD_SECTION)
        {
            draft.global.section = Some(module.symbol(section));
            attributes.function = module.change_attrs(attributes.function, |attrs| {
                attrs.remove_string(module, OLD_SECTION)
            });
        }
        let gc = optional(&self.collectors, draft.fields.or_zero())?;
        draft.unnamed_addr();
        let prologue = draft.operand(2);
        self.membership(draft)?;
        let (prefix, personality) = (draft.operand(1), draft.operand(0));
        draft.dso_local();
        if let Some(space) = draft.fields.optional() {
            draft.global.address_space = address_space(space)?;
        }
        draft.global.partition = self.any_string(module, &mut draft.fields)?;
        Ok(Function {
            defined,
            convention,
            attributes,
            gc,
            prefix,
            prologue,
            personality,
            ..Function::default()
        })
    }

    fn alias(&self, module: &Module, code: u32, draft: &mut Draft) -> Decoded<GlobalKind> {
        if code != code::OLD_ALIAS {
            draft.global.address_space = address_space(draft.fields.take()?)?;
        }
        draft.operands[0] = Some(draft.fields.take()?);
        draft.linkage()?;
        draft.visibility();
        if code != code::IFUNC {
            draft.dll_storage();
            draft.thread_local();
            draft.unnamed_addr();
        }
        draft.dso_local();
        draft.global.partition = self.any_string(module, &mut draft.fields)?;
        Ok(if code == code::IFUNC {
            GlobalKind::IFunc(LATER)
        } else {
            GlobalKind::Alias(LATER)
        })
    }

    /// Gives the globals their operands and their comdats, once all constants and names are known.
    pub(super) fn complete(&self, module: &mut Module, scope: &Scope) -> Decoded<()> {
        for &(id, numbers) in &self.operands {
            let operands: Vec<_> = numbers
                .into_iter()
                .flatten()
                .map(|number| scope.operand(number))
                .collect::<Decoded<_>>()?;
            let fits = match module.global(id).kind {
                GlobalKind::Variable(_) => operands[0].ty == module.global(id).value_type,
                GlobalKind::Function(_) => true,
                _ => operands[0].ty.is_pointer(),
            };
            let is_data = operands
                .iter()
                .all(|operand| module.as_inline_asm(operand.value).is_none());
            require(
                fits && is_data,
                "a global is given a value of the wrong type",
            )?;
            let mut values = operands.into_iter();
            module
                .global_mut(id)
                .map_operands(|later| values.next().map_or(later, |operand| operand.value));
        }
        let has_comdats = !module.triple.is_apple() && !module.triple.has(&["macho", "aix"]);
        for &id in self.implicit_comdats.iter().filter(|_| has_comdats) {
            let global = module.global_mut(id);
            global.comdat = global.name().map(|name| Comdat {
                name,
                kind: ComdatKind::Any,
            });
        }
        Ok(())
    }
}
