//! The functions of the C and C++ libraries that passes know by name, apart from those on floats.

use planish_ir::{GlobalId, Module, Type, keywords};

use super::system::Availability;
use crate::Target;

macro_rules! functions {
    ($($variant:ident $name:literal $prototype:literal $availability:ident,)*) => {
        keywords! {
            /// A library function that behaves as its standard says.
            pub enum LibFunction { $($variant = $name),* }
        }

        /// The result, then the parameters: `v`oid, `p`ointer, `i`nt, `l`ong or long long,
        /// si`z`e_t. A `.` stands for any more.
        static PROTOTYPES: [&str; LibFunction::COUNT] = [$($prototype),*];
        static AVAILABILITY: [Availability; LibFunction::COUNT] = [$(Availability::$availability),*];
    };
}

functions! {
    Malloc "malloc" "pz" Standard,
    Calloc "calloc" "pzz" Standard,
    Realloc "realloc" "ppz" Standard,
    AlignedAlloc "aligned_alloc" "pzz" Posix,
    Reallocarray "reallocarray" "ppzz" Gnu,
    Memalign "memalign" "pzz" Gnu,
    PosixMemalign "posix_memalign" "ipzz" Posix,
    Valloc "valloc" "pz" Posix,
    Strdup "strdup" "pp" Standard,
    Strndup "strndup" "ppz" Posix,
    Free "free" "vp" Standard,
    New "_Znwm" "pz" Standard,
    NewArray "_Znam" "pz" Standard,
    New32 "_Znwj" "pz" Standard,
    NewArray32 "_Znaj" "pz" Standard,
    Delete "_ZdlPv" "vp" Standard,
    DeleteArray "_ZdaPv" "vp" Standard,
    DeleteSized "_ZdlPvm" "vpz" Standard,
    DeleteArraySized "_ZdaPvm" "vpz" Standard,
    Memset "memset" "ppiz" Standard,
    Memcpy "memcpy" "pppz" Standard,
    Memcmp "memcmp" "ippz" Standard,
    Bcmp "bcmp" "ippz" Bsd,
    Memchr "memchr" "ppiz" Standard,
    MemsetChecked "__memset_chk" "ppizz" Standard,
    MemcpyChecked "__memcpy_chk" "pppzz" Standard,
    Strcpy "strcpy" "ppp" Standard,
    Strncpy "strncpy" "pppz" Standard,
    Strcat "strcat" "ppp" Standard,
    Strncat "strncat" "pppz" Standard,
    Memmove "memmove" "pppz" Standard,
    Mempcpy "mempcpy" "pppz" Gnu,
    Memrchr "memrchr" "ppiz" Gnu,
    MemmoveChecked "__memmove_chk" "pppzz" Standard,
    Stpcpy "stpcpy" "ppp" Posix,
    Strlen "strlen" "zp" Standard,
    Strnlen "strnlen" "zpz" Standard,
    Wcslen "wcslen" "zp" Standard,
    Strcmp "strcmp" "ipp" Standard,
    Strncmp "strncmp" "ippz" Standard,
    Strchr "strchr" "ppi" Standard,
    Strrchr "strrchr" "ppi" Standard,
    Strstr "strstr" "ppp" Standard,
    Strpbrk "strpbrk" "ppp" Standard,
    Strspn "strspn" "zpp" Standard,
    Strcspn "strcspn" "zpp" Standard,
    Atoi "atoi" "ip" Standard,
    Atol "atol" "lp" Standard,
    Atoll "atoll" "lp" Standard,
    Strtol "strtol" "lppi" Standard,
    Strtoll "strtoll" "lppi" Standard,
    Strtoul "strtoul" "lppi" Standard,
    Strtoull "strtoull" "lppi" Standard,
    Abs "abs" "ii" Standard,
    Labs "labs" "ll" Standard,
    Llabs "llabs" "ll" Standard,
    Ffs "ffs" "ii" Posix,
    Ffsl "ffsl" "il" Bsd,
    Ffsll "ffsll" "il" Bsd,
    IsDigit "isdigit" "ii" Standard,
    IsAscii "isascii" "ii" Standard,
    ToAscii "toascii" "ii" Standard,
    Puts "puts" "ip" Standard,
    Printf "printf" "ip." Standard,
    Sprintf "sprintf" "ipp." Standard,
    Fwrite "fwrite" "zpzzp" Standard,
}

impl LibFunction {
    /// The function whose name and type a global has, if the target's library has it.
    pub fn declared_as(module: &Module, id: GlobalId) -> Option<LibFunction> {
        let function = LibFunction::from_name(module.global_name(id))?;
        (function.has_type(module, module.global(id).value_type) && function.exists(module))
            .then_some(function)
    }

    pub(super) fn exists(self, module: &Module) -> bool {
        AVAILABILITY[self as usize].includes(&module.triple)
    }

    fn has_type(self, module: &Module, function_type: Type) -> bool {
        let signature = module.signature(function_type);
        let prototype = PROTOTYPES[self as usize];
        let letters = prototype.trim_end_matches('.');
        let types = std::iter::once(signature.result).chain(signature.params.iter().copied());
        signature.variadic == prototype.ends_with('.')
            && letters.len() == 1 + signature.params.len()
            && letters
                .bytes()
                .zip(types)
                .all(|(letter, ty)| is_type(module, letter, ty))
    }
}

fn is_type(module: &Module, letter: u8, ty: Type) -> bool {
    match letter {
        b'v' => ty == Type::VOID,
        b'p' => ty.is_pointer(),
        b'i' => ty == Type::int(Target::of(module).int_width),
        b'l' => ty == Type::I32 || ty == Type::I64,
        _ => ty == Type::int(module.index_width(Type::PTR)),
    }
}
