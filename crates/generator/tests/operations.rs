//! Compares what the constant folder and the interpreter compute with LLVM 22's `opt` and `lli`.
//!
//! The two share their arithmetic, so neither can show a mistake of the other. The code that
//! decides whether `nsw` or `nuw` holds is tested through the intrinsics that report overflow.

use std::fmt::Write;
use std::process::{Command, ExitCode};

use fastrand::Rng;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use planish::Module;

/// `T` is the operands' type and `R` the result's; `A`, `B` and `C` are operands.
struct Operation {
    ty: &'static str,
    result: &'static str,
    code: String,
}

const INTEGERS: [&str; 8] = ["i1", "i7", "i8", "i32", "i64", "i65", "i128", "i192"];
const FLOATS: [&str; 6] = ["half", "bfloat", "float", "double", "x86_fp80", "fp128"];
const SAMPLES: usize = 6;

fn width(ty: &str) -> u32 {
    let float = FLOATS
        .iter()
        .position(|float| *float == ty)
        .map(|index| [16, 16, 32, 64, 80, 128][index]);
    float.unwrap_or_else(|| ty[1..].parse().unwrap())
}

/// Each template, with each of its words in place of `#`.
fn expand(ty: &'static str, result: &'static str, templates: &[(&str, &str)]) -> Vec<Operation> {
    let operations = |&(template, words): &(&str, &str)| {
        let code = |word| {
            template
                .replace('#', word)
                .replace('T', ty)
                .replace('R', result)
        };
        words
            .split(' ')
            .map(|word| Operation {
                ty,
                result,
                code: code(word),
            })
            .collect::<Vec<_>>()
    };
    templates.iter().flat_map(operations).collect()
}

fn integer_operations(ty: &'static str) -> Vec<Operation> {
    const OVERFLOWS: &str = "sadd uadd ssub usub smul umul";
    let mut all = expand(
        ty,
        ty,
        &[
            ("%r = # T A, B", "add sub mul shl lshr ashr and or xor"),
            // LLVM gives a value to the overflowing division of one bit.
            (
                "%r = # T A, B",
                if ty == "i1" {
                    "udiv urem"
                } else {
                    "udiv urem sdiv srem"
                },
            ),
            (
                "%r = call T @llvm.#(T A, T B)",
                "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat",
            ),
            ("%r = call T @llvm.#(T A, T B, T C)", "fshl fshr"),
            ("%r = call T @llvm.#(T A, i1 false)", "abs ctlz cttz"),
            ("%r = call T @llvm.#(T A, i1 true)", "abs ctlz cttz"),
            (
                "%r = call T @llvm.#(T A)",
                if width(ty).is_multiple_of(16) {
                    "ctpop bitreverse bswap"
                } else {
                    "ctpop bitreverse"
                },
            ),
        ],
    );
    all.extend(expand(
        ty,
        "i1",
        &[
            ("%r = icmp # T A, B", "eq ne ult ule ugt uge slt sle sgt sge"),
            (
                "%p = call { T, i1 } @llvm.#.with.overflow(T A, T B)\n%r = extractvalue { T, i1 } %p, 1",
                OVERFLOWS,
            ),
        ],
    ));
    all.extend(expand(
        ty,
        "i8",
        &[("%r = call R @llvm.#(T A, T B)", "scmp ucmp")],
    ));
    all.extend(expand(
        ty,
        "i33",
        &[(
            "%r = # T A to R",
            if width(ty) < 33 { "zext sext" } else { "trunc" },
        )],
    ));
    all.extend(
        FLOATS
            .iter()
            .flat_map(|result| expand(ty, result, &[("%r = # T A to R", "sitofp uitofp")])),
    );
    all
}

fn float_operations(ty: &'static str) -> Vec<Operation> {
    let mut all = expand(
        ty,
        ty,
        &[
            ("%r = # T A, B", "fadd fsub fmul fdiv frem"),
            ("%r = # T A", "fneg"),
            (
                "%r = call T @llvm.#(T A)",
                "fabs floor ceil trunc round roundeven rint",
            ),
            ("%r = call T @llvm.#(T A, T B)", "copysign minimum maximum"),
            ("%r = call T @llvm.#(T A, T B, T C)", "fma"),
            ("%r = call T @llvm.ldexp(T A, i32 #)", "3 -140"),
        ],
    );
    let orders = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno";
    all.extend(expand(
        ty,
        "i1",
        &[
            ("%r = fcmp # T A, B", orders),
            ("%r = call R @llvm.is.fpclass(T A, i32 #)", "144 612"),
        ],
    ));
    for result in ["i8", "i64"] {
        all.extend(expand(
            ty,
            result,
            &[
                ("%r = # T A to R", "fptosi fptoui"),
                ("%r = call R @llvm.#.sat(T A)", "fptosi fptoui"),
            ],
        ));
    }
    for result in FLOATS
        .into_iter()
        .filter(|result| width(result) != width(ty))
    {
        all.extend(expand(
            ty,
            result,
            &[(
                "%r = # T A to R",
                if width(result) > width(ty) {
                    "fpext"
                } else {
                    "fptrunc"
                },
            )],
        ));
    }
    all
}

fn constant(random: &mut Rng, ty: &str) -> String {
    let bits = width(ty).min(128);
    if ty.starts_with('i') {
        let (sign, any) = (1i128 << (bits - 1), random.i128(..) >> random.u32(..128));
        let value = [
            0,
            1,
            -1,
            sign,
            sign.wrapping_sub(1),
            random.u32(..bits).into(),
            any,
            any,
        ][random.usize(..8)];
        let value = value << (128 - bits) >> (128 - bits);
        return if bits == 1 {
            (value != 0).to_string()
        } else {
            value.to_string()
        };
    }
    let fraction = match ty {
        "half" => 10,
        "bfloat" => 7,
        "float" => 23,
        "double" => 52,
        "x86_fp80" => 64,
        _ => 112,
    };
    let top = (1u128 << (bits - 1 - fraction)) - 1;
    let exponent = [
        0,
        top,
        top - 1,
        top / 2,
        top / 2 - 1,
        top / 2 + 1,
        top / 2 + 7,
        random.u128(..top),
    ][random.usize(..8)];
    let quiet = 1 << (fraction - 1 - u32::from(bits == 80));
    let digits = [0, quiet, quiet | random.u128(..quiet)][random.usize(..3)]
        | u128::from(bits == 80 && exponent != 0) << 63;
    let value = u128::from(random.bool()) << (bits - 1) | exponent << fraction | digits;
    format!("bitcast (i{bits} {value} to {ty})")
}

/// Each operation with its operands, on each type that is `wanted`.
fn cases(wanted: impl Fn(&str) -> bool) -> Vec<(Operation, Vec<[String; 3]>)> {
    let mut random = Rng::with_seed(1);
    let all = INTEGERS
        .into_iter()
        .flat_map(integer_operations)
        .chain(FLOATS.into_iter().flat_map(float_operations));
    let with_operands = |operation: Operation| {
        let operands = (0..SAMPLES)
            .map(|_| [0; 3].map(|_| constant(&mut random, operation.ty)))
            .collect();
        (operation, operands)
    };
    all.filter(|operation| wanted(operation.ty) && wanted(operation.result))
        .map(with_operands)
        .collect()
}

impl Operation {
    /// A function that gives the bits of the result, and the same for every NaN.
    fn function(&self, name: &str, params: &str, [a, b, c]: [&str; 3]) -> String {
        let (result, bits) = (self.result, width(self.result));
        let code = self.code.replace('A', a).replace('B', b).replace('C', c);
        let ending = match result.starts_with('i') {
            true => format!("ret {result} %r"),
            false => format!(
                "%nan = fcmp uno {result} %r, %r\n%raw = bitcast {result} %r to i{bits}\n\
                 %bits = select i1 %nan, i{bits} -1, i{bits} %raw\nret i{bits} %bits"
            ),
        };
        format!("define i{bits} @{name}({params}) {{\n{code}\n{ending}\n}}\n")
    }
}

fn read(text: &str) -> Result<Module, Failed> {
    Ok(Module::read(text.as_bytes(), &Default::default())?)
}

fn llvm(tool: &str, flags: &[&str], module: &str) -> Result<String, Failed> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, module)?;
    let output = Command::new(tool).args(flags).arg(file.path()).output()?;
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout)?),
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}

/// A function for each case, with the operands in it.
fn constant_functions(cases: &[(Operation, Vec<[String; 3]>)]) -> Vec<String> {
    let all = cases
        .iter()
        .flat_map(|(operation, samples)| samples.iter().map(move |sample| (operation, sample)));
    let function = |(index, (operation, sample)): (usize, (&Operation, &[String; 3]))| {
        operation.function(
            &format!("c{index}"),
            "",
            sample.each_ref().map(String::as_str),
        )
    };
    all.enumerate().map(function).collect()
}

/// What each function returns, if it does nothing else.
fn results(module: &str) -> Vec<Option<String>> {
    let result = |function: &str| Some(function.lines().nth(1)?.strip_prefix("  ret ")?.to_owned());
    module.split("\ndefine ").skip(1).map(result).collect()
}

fn folded_by_llvm(module: &str) -> Result<String, Failed> {
    llvm("opt-22", &["-S", "-passes=instsimplify"], module)
}

fn expect_none(mismatches: Vec<String>) -> Result<(), Failed> {
    if mismatches.is_empty() {
        Ok(())
    } else {
        Err(mismatches.join("\n").into())
    }
}

fn folder_agrees_with_opt() -> Result<(), Failed> {
    let functions = constant_functions(&cases(|_| true));
    let mut module = read(&functions.concat())?;
    module.optimize(&"instsimplify".parse()?)?;
    let (ours, theirs) = (
        results(&module.to_text()),
        results(&folded_by_llvm(&functions.concat())?),
    );
    assert!(
        theirs.iter().flatten().count() * 10 > functions.len() * 9,
        "LLVM folds nearly all"
    );
    let differs = |&index: &usize| theirs[index].is_some() && ours[index] != theirs[index];
    let describe = |index: usize| {
        format!(
            "{}gives {:?}, not {:?}",
            functions[index], ours[index], theirs[index]
        )
    };
    expect_none((0..functions.len()).filter(differs).map(describe).collect())
}

/// Each must refine the other, so poison is where LLVM has it and nowhere else.
fn interpreter_agrees_with_opt() -> Result<(), Failed> {
    let functions = constant_functions(&cases(|_| true));
    let (original, folded) = (
        read(&functions.concat())?,
        read(&folded_by_llvm(&functions.concat())?)?,
    );
    let mut options = planish::CheckOptions::default();
    options.trials = 1;
    let (forward, backward) = (
        original.check(&folded, &options)?,
        folded.check(&original, &options)?,
    );
    assert!(
        forward.agreeing == backward.agreeing,
        "{} against {}",
        forward.agreeing,
        backward.agreeing
    );
    let findings = forward.differing.iter().chain(&backward.differing);
    // LLVM folds a division that is undefined behaviour to poison.
    let findings = findings.filter(|finding| !finding.text.contains("division"));
    expect_none(
        findings
            .map(|finding| {
                format!(
                    "{}{}",
                    functions[finding.function[1..].parse::<usize>().unwrap()],
                    finding.text
                )
            })
            .collect(),
    )
}

/// The operands are arguments, so that the processor does the work.
fn interpreter_agrees_with_lli() -> Result<(), Failed> {
    let cases =
        cases(|ty| matches!(ty, "float" | "double") || ty.starts_with('i') && width(ty) <= 64);
    let functions = constant_functions(&cases);
    let folded = results(&folded_by_llvm(&functions.concat())?);
    let (mut module, mut main) = (String::new(), String::new());
    for (number, (operation, samples)) in cases.iter().enumerate() {
        let (ty, bits) = (operation.ty, width(operation.result));
        module += &operation.function(
            &format!("f{number}"),
            &format!("{ty} %a, {ty} %b, {ty} %c"),
            ["%a", "%b", "%c"],
        );
        for (index, [a, b, c]) in (number * SAMPLES..).zip(samples) {
            if folded[index]
                .as_ref()
                .is_some_and(|result| !result.ends_with("poison"))
            {
                let widen = if bits == 64 { "bitcast" } else { "zext" };
                writeln!(
                    main,
                    "%r{index} = call i{bits} @f{number}({ty} {a}, {ty} {b}, {ty} {c})"
                )?;
                writeln!(main, "%w{index} = {widen} i{bits} %r{index} to i64")?;
                writeln!(
                    main,
                    "call i32 (ptr, ...) @printf(ptr @format, i32 {index}, i64 %w{index})"
                )?;
            }
        }
    }
    module += "@format = constant [9 x i8] c\"%d %llx\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n";
    module += &format!("define i32 @main() {{\n{main}ret i32 0\n}}\n");
    let (theirs, mut ours) = (llvm("lli-22", &["-O0"], &module)?, Vec::new());
    read(&module)?.run(&Default::default(), &mut ours, std::io::sink())?;
    let ours = String::from_utf8(ours)?;
    assert!(ours.lines().count() == theirs.lines().count() && ours.lines().count() > 1000);
    let describe = |(ours, theirs): (&str, &str)| {
        format!(
            "{}gives {ours}, not {theirs}",
            functions[ours.split(' ').next().unwrap().parse::<usize>().unwrap()]
        )
    };
    expect_none(
        ours.lines()
            .zip(theirs.lines())
            .filter(|(ours, theirs)| ours != theirs)
            .map(describe)
            .collect(),
    )
}

fn trial(name: &str, test: fn() -> Result<(), Failed>) -> Trial {
    Trial::ignorable_test(name, move || {
        let has_llvm = ["opt-22", "lli-22"]
            .iter()
            .all(|tool| Command::new(tool).arg("--version").output().is_ok());
        match has_llvm || std::env::var_os("PLANISH_REQUIRE_TOOLS").is_some() {
            true => test().map(|()| Completion::Completed),
            false => Ok(Completion::ignored_with(
                "skipped: opt-22 or lli-22 is not installed",
            )),
        }
    })
}

fn main() -> ExitCode {
    let trials = vec![
        trial("the folder agrees with opt", folder_agrees_with_opt),
        trial(
            "the interpreter agrees with opt",
            interpreter_agrees_with_opt,
        ),
        trial(
            "the interpreter agrees with lli",
            interpreter_agrees_with_lli,
        ),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
