//! The functions that `run --jit` offers when the command is linked statically, and so can neither
//! look up its own symbols nor open a library.

#![allow(unsafe_code, reason = "the C library's functions are declared here")]

use planish::JitOptions;

/// The name and the address of each function. Nothing here calls them, so their types do not matter.
macro_rules! functions {
    ($($name:ident)*) => {{
        unsafe extern "C" {
            $(fn $name();)*
        }
        [$((stringify!($name), $name as *const () as usize),)*]
    }};
}

/// The same for a function of `math.h` with each of its suffixes.
macro_rules! maths {
    ($($name:ident)*) => {
        [$(maths!(@ $name ""), maths!(@ $name "f"), maths!(@ $name "l"),)*]
    };
    (@ $name:ident $suffix:literal) => {{
        unsafe extern "C" {
            #[link_name = concat!(stringify!($name), $suffix)]
            fn function();
        }
        (concat!(stringify!($name), $suffix), function as *const () as usize)
    }};
}

unsafe extern "C" {
    static stdin: usize;
    static stdout: usize;
    static stderr: usize;
}

#[allow(clashing_extern_declarations, reason = "only addresses are taken")]
pub(crate) fn offer(options: &mut JitOptions) {
    let library = functions! {
        malloc calloc realloc aligned_alloc posix_memalign free
        memcpy memmove mempcpy memset memcmp bcmp memchr
        strlen strnlen strcmp strncmp strcasecmp strncasecmp strchr strrchr strstr strspn strcspn
        strpbrk strcpy stpcpy strncpy strcat strncat strdup strndup strtok strerror
        atoi atol atoll atof strtol strtoll strtoul strtoull strtof strtod strtold
        toupper tolower __ctype_b_loc __ctype_toupper_loc __ctype_tolower_loc
        printf vprintf fprintf vfprintf sprintf vsprintf snprintf vsnprintf perror
        scanf fscanf sscanf __isoc99_scanf __isoc99_fscanf __isoc99_sscanf
        puts fputs putchar putc fputc fwrite fflush getchar getc fgetc fgets ungetc fread
        fopen fclose fseek ftell rewind feof ferror setvbuf remove rename
        open close read write getenv time clock clock_gettime gettimeofday signal raise
        abs labs llabs div ldiv qsort bsearch rand srand __errno_location
        exit _Exit _exit abort __assert_fail __cxa_atexit __stack_chk_fail
        setjmp _setjmp __sigsetjmp longjmp _longjmp siglongjmp
        pthread_create pthread_join pthread_mutex_init pthread_mutex_lock pthread_mutex_unlock
        _Unwind_Resume _Unwind_RaiseException __gcc_personality_v0
    };
    let maths = maths! {
        sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 exp10 expm1 log log2 log10 log1p
        pow sqrt cbrt hypot fabs copysign fmin fmax fma fmod remainder frexp ldexp modf
        floor ceil trunc rint nearbyint round roundeven lround llround lrint llrint
    };
    let arithmetic = functions! {
        __divti3 __modti3 __udivti3 __umodti3 __powisf2 __powidf2 __powixf2 __powitf2
        __addtf3 __subtf3 __multf3 __divtf3 __eqtf2 __gttf2 __getf2 __lttf2 __letf2 __unordtf2
        __extendsftf2 __extenddftf2 __extendxftf2 __trunctfsf2 __trunctfdf2 __trunctfxf2
        __floatditf __floatunditf __floattisf __floattidf __floattixf __floattitf
        __floatuntisf __floatuntidf __floatuntixf __floatuntitf
        __fixtfdi __fixunstfdi __fixsfti __fixdfti __fixxfti __fixtfti
        __fixunssfti __fixunsdfti __fixunsxfti __fixunstfti
        __mulsc3 __muldc3 __mulxc3 __divsc3 __divdc3 __divxc3
    };
    let [(_, new), (_, delete)] = functions!(malloc free);
    let others = [
        ("stdin", &raw const stdin as usize),
        ("stdout", &raw const stdout as usize),
        ("stderr", &raw const stderr as usize),
        ("_Znwm", new),
        ("_Znam", new),
        ("_ZdlPv", delete),
        ("_ZdaPv", delete),
        ("_ZdlPvm", delete),
        ("_ZdaPvm", delete),
    ];
    for (name, address) in [&library[..], &maths, &arithmetic, &others].concat() {
        options.symbols.insert(name.into(), address);
    }
}
