//! The JIT, as a user of the library sees it.

#![cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

use std::sync::Mutex;

use planish::{Error, Jit, JitOptions, Module};

fn load_with(text: &str, options: &JitOptions) -> Result<Jit, Error> {
    unsafe { text.parse::<Module>().unwrap().into_jit(options) }
}

fn load(text: &str) -> Jit {
    load_with(text, &JitOptions::default()).unwrap()
}

fn giving(name: &str, address: *const ()) -> JitOptions {
    let mut options = JitOptions::default();
    options.symbols.insert(name.into(), address as usize);
    options
}

fn call(jit: &Jit, name: &str) -> i64 {
    unsafe { jit.function::<extern "C" fn() -> i64>(name) }.unwrap()()
}

fn refusal(text: &str, options: &JitOptions) -> String {
    let error = load_with(text, options).unwrap_err();
    assert!(!error.is_internal(), "{error}");
    error.cause().into()
}

/// Such as `r-xp`.
fn permissions(address: usize) -> Option<String> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    maps.lines().find_map(|line| {
        let mut fields = line.split(['-', ' ']).take(2);
        let [start, end] =
            [(); 2].map(|()| usize::from_str_radix(fields.next().unwrap(), 16).unwrap());
        (start..end)
            .contains(&address)
            .then(|| line.split(' ').nth(1).unwrap().into())
    })
}

const USES_LABS: &str = "
    declare i64 @labs(i64)
    define i64 @f() {
      %a = call i64 @labs(i64 -5)
      ret i64 %a
    }";

#[test]
fn given_symbols_come_before_those_of_the_host() {
    extern "C" fn double(number: i64) -> i64 {
        2 * number
    }
    assert_eq!(call(&load(USES_LABS), "f"), 5);
    assert_eq!(
        call(
            &load_with(USES_LABS, &giving("labs", double as _)).unwrap(),
            "f"
        ),
        -10
    );
}

#[test]
fn without_host_symbols_only_the_compilers_are_found() {
    let mut options = JitOptions::default();
    options.host_symbols = false;
    assert!(refusal(USES_LABS, &options).contains("the symbol 'labs' is not found"));
    let divides = "
        @big = global i128 129127208515966861312
        @small = global i128 18446744073709551616
        define i64 @f() {
          %a = load i128, ptr @big
          %b = load i128, ptr @small
          %c = sdiv i128 %a, %b
          %d = trunc i128 %c to i64
          ret i64 %d
        }";
    assert_eq!(call(&load_with(divides, &options).unwrap(), "f"), 7);
}

#[test]
fn libraries_are_searched() {
    let text = "
        declare i32 @ilogb(double)
        define i64 @f() {
          %a = call i32 @ilogb(double 1024.0)
          %b = sext i32 %a to i64
          ret i64 %b
        }";
    let mut options = JitOptions::default();
    options.host_symbols = false;
    options.libraries = vec!["libm.so.6".into()];
    assert_eq!(call(&load_with(text, &options).unwrap(), "f"), 10);
    options.libraries = vec!["libnonesuch.so".into()];
    assert!(refusal(text, &options).contains("the library 'libnonesuch.so' cannot be opened"));
}

#[test]
fn missing_symbols_are_named_unless_they_are_weak_or_unused() {
    let text = "
        declare void @unused()
        declare extern_weak void @optional()
        @pointers = global [3 x ptr] [ptr @optional, ptr @first, ptr @second]
        declare void @first()
        @second = external global i8";
    let cause = refusal(text, &JitOptions::default());
    assert!(
        cause.ends_with("the symbols 'first', 'second' are not found"),
        "{cause}"
    );
    let mut options = giving("first", 16 as _);
    options.symbols.insert("second".into(), 32);
    let jit = load_with(text, &options).unwrap();
    assert_eq!(
        unsafe { *jit.address("pointers").unwrap().cast::<[usize; 3]>() },
        [0, 16, 32]
    );
}

#[test]
fn variables_have_their_values_and_alignments() {
    let jit = load(
        "@aligned = global i32 7, align 65536
         @shared = common global [100000 x i8] zeroinitializer, align 64
         @inner = internal global i32 1",
    );
    let aligned = jit.address("aligned").unwrap();
    assert_eq!(
        (aligned as usize % 65536, unsafe { *aligned.cast::<i32>() }),
        (0, 7)
    );
    let shared = unsafe { &mut *jit.address("shared").unwrap().cast::<[u8; 100_000]>() };
    assert!(shared.iter().all(|&byte| byte == 0));
    shared.fill(1);
    assert_eq!(
        jit.address("inner").unwrap_err().cause(),
        "the module does not export 'inner'"
    );
    assert!(load("").address("anything").is_err());
}

#[test]
fn no_page_is_writable_and_executable() {
    let jit = load("@v = global i64 0\n define void @f() { ret void }");
    assert_eq!(
        permissions(jit.address("f").unwrap() as usize).unwrap(),
        "r-xp"
    );
    assert_eq!(
        permissions(jit.address("v").unwrap() as usize).unwrap(),
        "rw-p"
    );
    let mixed = r#"
        @v = global i64 1, section "both"
        define void @f() section "both" { ret void }"#;
    assert!(
        refusal(mixed, &JitOptions::default())
            .contains("'both' would be both writable and executable")
    );
}

#[test]
fn constructors_and_destructors_run_in_order() {
    static NOTES: Mutex<Vec<i32>> = Mutex::new(Vec::new());
    extern "C" fn note(number: i32) {
        NOTES.lock().unwrap().push(number);
    }
    let mut text = String::from(
        "@llvm.global_ctors = appending global [3 x { i32, ptr, ptr }] [
           { i32, ptr, ptr } { i32 65535, ptr @register, ptr null },
           { i32, ptr, ptr } { i32 1000, ptr @f2, ptr null },
           { i32, ptr, ptr } { i32 200, ptr @f1, ptr null }]
         @llvm.global_dtors = appending global [2 x { i32, ptr, ptr }] [
           { i32, ptr, ptr } { i32 200, ptr @f6, ptr null },
           { i32, ptr, ptr } { i32 1000, ptr @f5, ptr null }]
         @__dso_handle = external hidden global i8
         declare void @note(i32)
         declare i32 @atexit(ptr)
         declare i32 @__cxa_atexit(ptr, ptr, ptr)
         define internal void @register() {
           call i32 @atexit(ptr @f4)
           call i32 @__cxa_atexit(ptr @f3, ptr null, ptr @__dso_handle)
           ret void
         }\n",
    );
    for number in 1..=6 {
        text += &format!(
            "define internal void @f{number}() {{ call void @note(i32 {number})\n ret void }}\n"
        );
    }
    let jit = load_with(&text, &giving("note", note as _)).unwrap();
    assert_eq!(*NOTES.lock().unwrap(), [1, 2]);
    drop(jit);
    assert_eq!(*NOTES.lock().unwrap(), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_panic_unwinds_through_and_runs_cleanups() {
    extern "C-unwind" fn fail() {
        std::panic::resume_unwind(Box::new(42));
    }
    let text = "
        @cleanups = global i64 0
        declare void @fail()
        declare i32 @__gcc_personality_v0(...)
        define internal void @inner() noinline {
          call void @fail()
          store volatile i64 100, ptr @cleanups
          ret void
        }
        define void @f() personality ptr @__gcc_personality_v0 {
          invoke void @inner() to label %done unwind label %pad
        done:
          ret void
        pad:
          %exception = landingpad { ptr, i32 } cleanup
          atomicrmw add ptr @cleanups, i64 1 monotonic
          resume { ptr, i32 } %exception
        }";
    // The second module is likely to get the addresses of the first.
    for level in [0, 2] {
        let mut options = giving("fail", fail as _);
        options.level = level;
        let jit = load_with(text, &options).unwrap();
        let f = *unsafe { jit.function::<extern "C-unwind" fn()>("f") }.unwrap();
        let payload = std::panic::catch_unwind(|| f()).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&42));
        assert_eq!(
            unsafe { *jit.address("cleanups").unwrap().cast::<i64>() },
            1
        );
    }
}

#[test]
fn an_ifunc_is_resolved_and_has_one_address() {
    let jit = load(
        "@chosen = ifunc i64 (), ptr @choose
         @pointer = global ptr @chosen
         define internal i64 @nine() { ret i64 9 }
         define internal ptr @choose() { ret ptr @nine }
         define i64 @f() {
           %a = call i64 @chosen()
           %b = add i64 %a, 1
           ret i64 %b
         }",
    );
    assert_eq!((call(&jit, "chosen"), call(&jit, "f")), (9, 10));
    let stored = unsafe { *jit.address("pointer").unwrap().cast::<usize>() };
    assert_eq!(stored, jit.address("chosen").unwrap() as usize);
}

#[test]
fn each_thread_and_module_has_its_own_variables() {
    let text = "
        @step = global i64 5
        @count = thread_local global i64 0, align 256
        @pointer = internal thread_local(localexec) global ptr @step
        define i64 @next() {
          %pointer = call ptr @llvm.threadlocal.address(ptr @pointer)
          %place = load ptr, ptr %pointer
          %step = load i64, ptr %place
          %old = load i64, ptr @count
          %new = add i64 %old, %step
          store i64 %new, ptr @count
          ret i64 %new
        }";
    let first = load(text);
    assert_eq!(call(&first, "next"), 5);
    for round in 2..12 {
        let second = load(text);
        assert_eq!(
            (call(&second, "next"), call(&first, "next")),
            (5, 5 * round)
        );
    }
    let in_other_thread = std::thread::scope(|scope| scope.spawn(|| call(&first, "next")).join());
    assert_eq!(in_other_thread.unwrap(), 5);
    let count = first.address("count").unwrap();
    assert_eq!(
        (count as usize % 256, unsafe { *count.cast::<i64>() }),
        (0, 55)
    );

    let foreign = "@other = external thread_local global i64\n define ptr @f() { ret ptr @other }";
    assert!(refusal(foreign, &JitOptions::default()).contains("thread-local variable 'other'"));
}

#[test]
fn a_handler_for_the_end_of_a_thread_outlives_the_drop() {
    static SEEN: Mutex<i64> = Mutex::new(0);
    extern "C" fn note(number: i64) {
        *SEEN.lock().unwrap() = number;
    }
    let text = "
        @value = thread_local global i64 0
        @__dso_handle = external hidden global i8
        declare i32 @__cxa_thread_atexit_impl(ptr, ptr, ptr)
        declare void @note(i64)
        define internal void @end(ptr %unused) {
          %value = load i64, ptr @value
          call void @note(i64 %value)
          ret void
        }
        define i64 @f() {
          store i64 3, ptr @value
          call i32 @__cxa_thread_atexit_impl(ptr @end, ptr null, ptr @__dso_handle)
          ret i64 0
        }";
    let work = move || call(&load_with(text, &giving("note", note as _)).unwrap(), "f");
    std::thread::spawn(work).join().unwrap();
    assert_eq!(*SEEN.lock().unwrap(), 3);
}

#[test]
fn a_named_section_has_a_start_and_a_stop() {
    let jit = load(
        r#"@a = constant i64 1, section "list"
           @other = constant i64 2, section "unlisted"
           @b = constant i64 3, section "list"
           @llvm.used = appending global [1 x ptr] [ptr @b], section "llvm.metadata"
           @__start_list = external global i8
           @__stop_list = external global i8
           define i64 @size() {
             ret i64 sub (i64 ptrtoint (ptr @__stop_list to i64), i64 ptrtoint (ptr @__start_list to i64))
           }"#,
    );
    assert_eq!(call(&jit, "size"), 16);
}

#[test]
fn perf_gets_one_line_for_each_function() {
    let mut options = JitOptions::default();
    options.perf_map = true;
    let text =
        r#"define void @f() { ret void } define internal void @"two\0Alines"() { ret void }"#;
    let jit = load_with(text, &options).unwrap();
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let address = jit.address("f").unwrap() as usize;
    assert!(
        map.contains(&format!("{address:x} 1 f\n")) && map.ends_with(" 1 two lines\n"),
        "{map}"
    );
    drop(jit);
    assert_eq!(permissions(address).unwrap(), "---p");
}

#[test]
fn another_target_is_refused() {
    let text = r#"target triple = "aarch64-unknown-linux-gnu""#;
    assert!(refusal(text, &JitOptions::default()).contains("aarch64"));
    assert!(
        text.parse::<Module>()
            .unwrap()
            .ready_for_jit(&Default::default())
            .is_err()
    );
}

#[test]
fn fields_do_not_move_after_optimising() {
    let text = "
        @pair = global { i32, i64 } { i32 1, i64 2 }
        define i64 @f() {
          %second = getelementptr { i32, i64 }, ptr @pair, i32 0, i32 1
          %value = load i64, ptr %second
          ret i64 %value
        }";
    let compile = |has_target: bool| {
        let mut module: Module = text.parse().unwrap();
        if has_target {
            module.default_to_native();
        }
        module.optimize(&"instcombine".parse().unwrap()).unwrap();
        unsafe { module.into_jit(&Default::default()) }
    };
    assert_eq!(call(&compile(true).unwrap(), "f"), 2);
    assert!(
        compile(false)
            .unwrap_err()
            .cause()
            .contains("optimised without a data layout")
    );
}
