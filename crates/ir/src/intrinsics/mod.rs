//! Intrinsic functions: their names, types and attributes.

mod reserved;
mod table;
mod targets;

use smallvec::SmallVec;

pub use reserved::{Reserved, is_invokable};
use table::Properties;
pub use table::{Family, Intrinsic};

use crate::{
    Attr, AttrSet, Attributes, Attrs, Captures, Function, Global, GlobalId, GlobalKind,
    MemoryEffects, Module, Type, TypeData, VectorType,
};

/// The types that an intrinsic's name is completed with.
pub type Overloads = SmallVec<[Type; 3]>;

/// What the language says about one intrinsic.
#[derive(Clone, Copy)]
pub struct IntrinsicSpec {
    /// Between `llvm.` and the overloads, in two parts.
    name: [&'static str; 2],
    signature: &'static str,
    class: table::Class,
    pub id: Option<Intrinsic>,
}

/// `name`, then `name` without its last word, and so on.
fn prefixes(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(name), |name| {
        name.iter()
            .rposition(|&byte| byte == b'.')
            .map(|dot| &name[..dot])
    })
}

impl Intrinsic {
    /// The intrinsic that a function of this name is, whatever its overloads.
    pub fn from_function_name(name: &[u8]) -> Option<Intrinsic> {
        let name = name.strip_prefix(b"llvm.")?;
        let (intrinsic, length) = prefixes(name)
            .find_map(|prefix| Some((Intrinsic::from_name(prefix)?, prefix.len())))?;
        (length == name.len() || intrinsic.spec().is_overloaded()).then_some(intrinsic)
    }

    pub fn spec(self) -> IntrinsicSpec {
        let (signature, class) = table::NAMED[self as usize];
        IntrinsicSpec {
            name: ["", self.name()],
            signature,
            class,
            id: Some(self),
        }
    }

    pub fn overloads(self, module: &Module, function_type: Type) -> Option<Overloads> {
        self.spec().overloads(module, function_type)
    }

    #[inline]
    pub fn family(self) -> Family {
        table::FAMILY[self as usize]
    }

    #[inline]
    pub fn is_reduction(self) -> bool {
        matches!(self.family(), Family::IntReduction | Family::FloatReduction)
    }

    /// Whether its arguments and its result all have one float type.
    #[inline]
    pub fn is_float_function(self) -> bool {
        matches!(self.family(), Family::Float | Family::Transcendental)
    }

    /// Whether it multiplies fixed-point numbers.
    pub fn is_fixed_product(self) -> bool {
        use Intrinsic::*;
        matches!(self, SMulFix | UMulFix | SMulFixSat | UMulFixSat)
    }

    /// Whether its result depends on its arguments alone, and it has no effect.
    #[inline]
    pub fn is_speculatable(self) -> bool {
        let class = table::NAMED[self as usize].1;
        class.memory == MemoryEffects::NONE && class.attrs.contains(&Attr::Speculatable)
    }

    /// Whether it is arithmetic in which each lane of the result depends on that lane of the
    /// arguments.
    #[inline]
    pub fn is_lanewise(self) -> bool {
        self.has(Properties::LANEWISE)
    }

    /// Whether poison in a lane of any argument always makes that lane of the result poison.
    #[inline]
    pub fn propagates_poison(self) -> bool {
        self.has(Properties::PROPAGATES_POISON)
    }

    /// Whether the first two arguments can be exchanged.
    #[inline]
    pub fn is_commutative(self) -> bool {
        self.has(Properties::COMMUTATIVE)
    }

    /// Whether processors have no instruction for it, so that it becomes a call.
    #[inline]
    pub fn is_library_maths(self) -> bool {
        self.has(Properties::LIBRARY_MATHS)
    }

    #[inline]
    fn has(self, property: Properties) -> bool {
        table::PROPERTIES[self as usize].contains(property)
    }

    /// Which argument makes the call volatile.
    #[inline]
    pub fn volatile_flag(self) -> Option<usize> {
        use Intrinsic::*;
        match self {
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline | MemsetPattern
            | MatrixStore => Some(3),
            MatrixLoad => Some(2),
            _ => None,
        }
    }

    #[inline]
    pub fn is_lifetime_marker(self) -> bool {
        matches!(self, Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd)
    }

    /// `memcpy` or `memmove`, but not their atomic forms: destination, source, length, volatile.
    #[inline]
    pub fn is_copy(self) -> bool {
        matches!(
            self,
            Intrinsic::Memcpy | Intrinsic::MemcpyInline | Intrinsic::Memmove
        )
    }

    /// `memset`, but not its atomic or pattern forms: destination, byte, length, volatile.
    #[inline]
    pub fn is_fill(self) -> bool {
        matches!(self, Intrinsic::Memset | Intrinsic::MemsetInline)
    }
}

impl IntrinsicSpec {
    /// The intrinsic that a function of this name is, whatever its overloads.
    pub fn lookup(name: &[u8]) -> Option<IntrinsicSpec> {
        Intrinsic::from_function_name(name)
            .map(Intrinsic::spec)
            .or_else(|| {
                let name = name.strip_prefix(b"llvm.")?;
                table::FAMILIES.iter().chain(targets::FAMILIES).find_map(
                    |&(prefix, members, signature, class)| {
                        let rest = name.strip_prefix(prefix.as_bytes())?;
                        members.split(' ').find_map(|member| {
                            let spec = IntrinsicSpec {
                                name: [prefix, member],
                                signature,
                                class,
                                id: None,
                            };
                            let suffix = rest.strip_prefix(member.as_bytes())?;
                            (suffix.is_empty() || (suffix[0] == b'.' && spec.is_overloaded()))
                                .then_some(spec)
                        })
                    },
                )
            })
    }

    /// A signature alone, to match function types against.
    pub fn unnamed(signature: &'static str) -> IntrinsicSpec {
        IntrinsicSpec {
            name: ["", ""],
            signature,
            class: table::UNKNOWN,
            id: None,
        }
    }

    /// Whether the first word of a name is that of some intrinsic of LLVM, now or formerly.
    pub fn may_exist(name: &[u8]) -> bool {
        let first_word = |name: &'static str| name.split('.').next().unwrap_or(name).as_bytes();
        let word = name.split(|&byte| byte == b'.').nth(1).unwrap_or_default();
        let is_in_family =
            |&(prefix, members, ..): &(&'static str, &'static str, _, _)| match prefix {
                "" => members.split(' ').any(|member| first_word(member) == word),
                _ => first_word(prefix) == word,
            };
        table::OTHER_FIRST_WORDS
            .split(' ')
            .any(|other| other.as_bytes() == word)
            || Intrinsic::ALL
                .iter()
                .any(|intrinsic| first_word(intrinsic.name()) == word)
            || table::FAMILIES
                .iter()
                .chain(targets::FAMILIES)
                .any(is_in_family)
    }

    pub fn is_overloaded(&self) -> bool {
        self.signature
            .bytes()
            .any(|letter| letter.is_ascii_uppercase())
    }

    /// The result, then each parameter: its type, and the rest of its word.
    fn words(&self) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        self.signature
            .split(' ')
            .filter(|&word| word != "...")
            .map(|word| word.split_once(':').unwrap_or((word, "")))
    }

    /// The overloads that give this function type, if any do.
    pub fn overloads(&self, module: &Module, function_type: Type) -> Option<Overloads> {
        let signature = module.signature(function_type);
        if self.words().count() != 1 + signature.params.len() {
            return None;
        }
        let mut overloads = Overloads::new();
        for ((word, _), &ty) in self
            .words()
            .zip(std::iter::once(&signature.result).chain(&signature.params))
        {
            match struct_words(word) {
                Some(mut words) => words
                    .by_ref()
                    .zip(module.subtypes(ty))
                    .try_for_each(|(word, ty)| bind(module, word, ty, &mut overloads))?,
                None => bind(module, word, ty, &mut overloads)?,
            }
        }
        (self.function_type(module, &overloads)? == function_type).then_some(overloads)
    }

    /// `None` if overloads are missing, or do not suit the signature.
    pub fn function_type(&self, module: &Module, overloads: &[Type]) -> Option<Type> {
        let types: SmallVec<[Type; 8]> = self
            .words()
            .map(|word| word_type(module, word.0, overloads))
            .collect::<Option<_>>()?;
        Some(module.function_type(types[0], &types[1..], self.signature.ends_with("...")))
    }

    /// The full name of the function; `None` if an overload contains a struct without a name.
    pub fn function_name(&self, module: &Module, overloads: &[Type]) -> Option<Vec<u8>> {
        let mut name = ["llvm.", self.name[0], self.name[1]].concat().into_bytes();
        for &ty in overloads {
            name.push(b'.');
            mangle(module, ty, &mut name)?;
        }
        Some(name)
    }

    pub fn attributes(&self, module: &Module, function_type: Type) -> Attributes {
        const TAME: &[Attr] = &[
            Attr::NoCallback,
            Attr::NoFree,
            Attr::NoSync,
            Attr::NoUnwind,
            Attr::WillReturn,
        ];
        let mut function =
            Attrs::of(&[self.class.attrs, if self.class.tame { TAME } else { &[] }].concat());
        if self.class.memory != MemoryEffects::UNKNOWN {
            function.set_memory(self.class.memory);
        }
        let mut sets: SmallVec<[AttrSet; 8]> = self
            .words()
            .map(|word| parameter_attributes(module, word.1))
            .collect();
        let result = module.scalar_type(module.signature(function_type).result);
        if matches!(self.id, Some(Intrinsic::SCmp | Intrinsic::UCmp)) && result != Type::I1 {
            sets[0] = module.change_attrs(sets[0], |attrs| {
                attrs.set_range(module.int(result, -1), module.int(result, 2))
            });
        }
        Attributes {
            function: module.attr_set(&function),
            result: sets[0],
            params: module.param_attrs(&sets[1..]),
        }
    }

    /// The declaration with these overloads, which is requested if the module has none.
    ///
    /// # Panics
    /// If the overloads do not suit the intrinsic.
    pub fn declare(&self, module: &Module, overloads: &[Type]) -> GlobalId {
        let name = self
            .function_name(module, overloads)
            .expect("overloads that have names");
        let ty = self
            .function_type(module, overloads)
            .expect("overloads that suit the intrinsic");
        // A variable may have the name, and so may a function of another type that nothing calls.
        let fits = |global: &Global| global.as_function().is_some() && global.value_type == ty;
        module.request_fitting(&name, fits, || {
            let function = Function {
                intrinsic: self.id,
                attributes: self.attributes(module, ty),
                ..Function::default()
            };
            Global::new(
                GlobalKind::Function(function),
                ty,
                module.layout().program_space,
            )
        })
    }
}

fn struct_words(word: &str) -> Option<std::str::Split<'_, char>> {
    Some(word.strip_prefix('{')?.strip_suffix('}')?.split(','))
}

/// Takes `ty` as the next overload, if `word` is the first to name that.
fn bind(module: &Module, word: &str, ty: Type, overloads: &mut Overloads) -> Option<()> {
    let &[class @ b'A'..=b'Z', slot] = word.as_bytes() else {
        return Some(());
    };
    if usize::from(slot - b'0') == overloads.len() {
        overloads.push(ty);
    }
    let scalar = module.scalar_type(ty);
    let fits = match class {
        b'I' => scalar.is_int(),
        b'F' => scalar.is_float(),
        b'Q' => scalar.is_pointer(),
        b'P' => ty.is_pointer(),
        b'V' => ty.is_vector(),
        _ => true,
    };
    fits.then_some(())
}

fn word_type(module: &Module, word: &str, overloads: &[Type]) -> Option<Type> {
    if let Some(words) = struct_words(word) {
        let fields: Overloads = words
            .map(|word| word_type(module, word, overloads))
            .collect::<Option<_>>()?;
        return Some(module.struct_type(&fields, false));
    }
    let overload = |slot: u8| overloads.get(usize::from(slot - b'0')).copied();
    Some(match *word.as_bytes() {
        [b'A'..=b'Z', slot] => overload(slot)?,
        [b'b', slot] => module.with_element(overload(slot)?, Type::I1),
        [b'e', slot] => module.scalar_type(overload(slot)?),
        [b'h', slot] => {
            let whole = module
                .as_vector(overload(slot)?)
                .filter(|vector| vector.lanes % 2 == 0)?;
            module.any_vector_type(VectorType {
                lanes: whole.lanes / 2,
                ..whole
            })
        }
        [b'i', ..] => Type::int(word[1..].parse().ok()?),
        [b'p', space] => Type::pointer((space - b'0').into()),
        _ => match word {
            "void" => Type::VOID,
            "ptr" => Type::PTR,
            "md" => Type::METADATA,
            "token" => Type::TOKEN,
            _ => Type::float(crate::FloatKind::from_name(word)?),
        },
    })
}

fn parameter_attributes(module: &Module, marks: &str) -> AttrSet {
    let mut attrs = Attrs::default();
    for mark in marks.split_terminator(':') {
        match mark {
            "nc" => attrs.set(Attr::Captures, Captures::NONE.to_bits()),
            "imm" => attrs.add(Attr::ImmArg),
            "alone" => attrs.add(Attr::NoAlias),
            "in" => attrs.add(Attr::ReadOnly),
            "out" => attrs.add(Attr::WriteOnly),
            "none" => attrs.add(Attr::ReadNone),
            _ if let Some((lower, upper)) = mark.split_once("..") => {
                let [lower, upper] = [lower, upper].map(|bound| {
                    module.int(
                        Type::I32,
                        bound.parse().expect("a bound in the table of intrinsics"),
                    )
                });
                attrs.set_range(lower, upper);
            }
            name => {
                attrs.add(Attr::from_name(name).expect("an attribute in the table of intrinsics"))
            }
        }
    }
    module.attr_set(&attrs)
}

/// Appends the spelling that a type has in the name of an intrinsic.
pub fn mangle(module: &Module, ty: Type, out: &mut Vec<u8>) -> Option<()> {
    let (head, tail): (Vec<u8>, &str) = match module.type_data(ty) {
        Some(TypeData::Named(named)) => ([b"s_", module.text(named.name?), b"s"].concat(), ""),
        Some(TypeData::Struct(_)) => ("sl_".into(), "s"),
        Some(TypeData::Function(signature)) => (
            "f_".into(),
            if signature.variadic { "varargf" } else { "f" },
        ),
        Some(TypeData::Array { length, .. }) => (format!("a{length}").into(), ""),
        Some(TypeData::Vector(vector)) => (
            format!(
                "{}v{}",
                if vector.scalable { "nx" } else { "" },
                vector.lanes
            )
            .into(),
            "",
        ),
        Some(TypeData::Target(target)) => ([b"t", module.text(target.name)].concat(), "t"),
        None => (mangle_scalar(ty).into(), ""),
    };
    out.extend(head);
    for member in module
        .subtypes(ty)
        .filter(|_| module.as_named_struct(ty).is_none())
    {
        out.extend(ty.is_target().then_some(b'_'));
        mangle(module, member, out)?;
    }
    for int in module
        .as_target_type(ty)
        .iter()
        .flat_map(|target| &target.ints)
    {
        out.extend(format!("_{int}").bytes());
    }
    out.extend(tail.bytes());
    Some(())
}

fn mangle_scalar(ty: Type) -> String {
    match (ty.int_width(), ty.address_space(), ty.float_kind(), ty) {
        (Some(width), ..) => format!("i{width}"),
        (_, Some(space), ..) => format!("p{space}"),
        (_, _, Some(kind), _) => {
            ["f16", "bf16", "f32", "f64", "f80", "f128", "ppcf128"][kind as usize].into()
        }
        (.., Type::VOID) => "isVoid".into(),
        (.., Type::X86_AMX) => "x86amx".into(),
        _ => "Metadata".into(),
    }
}
