//! A call of a builtin with any types is refused, or gives SPIR-V that `spirv-val` accepts.
//!
//! Right calls are changed at random: in their types, their constants, their length and their name.
//! `PLANISH_SEEDS=100` runs more rounds. Without `spirv-val`, only crashes are looked for, unless
//! `PLANISH_REQUIRE_TOOLS` is set.

use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;
use planish::{Error, Module, SpirvOptions};

/// One right call on each line: the name, the result, then each argument. `=N` is a constant.
const CALLS: &str = include_str!("builtins.txt");

#[rustfmt::skip]
const TYPES: [(&str, &str); 52] = [
    ("b", "i1"), ("c", "i8"), ("s", "i16"), ("i", "i32"), ("l", "i64"), ("odd", "i24"),
    ("h", "half"), ("f", "float"), ("d", "double"),
    ("b2", "<2 x i1>"), ("b4", "<4 x i1>"), ("c4", "<4 x i8>"), ("s4", "<4 x i16>"), ("i2", "<2 x i32>"),
    ("i3", "<3 x i32>"), ("i4", "<4 x i32>"), ("l2", "<2 x i64>"), ("l3", "<3 x i64>"), ("h4", "<4 x half>"),
    ("f2", "<2 x float>"), ("f3", "<3 x float>"), ("f4", "<4 x float>"), ("f8", "<8 x float>"), ("d2", "<2 x double>"),
    ("pair", "{ i32, i32 }"), ("flags", "{ i1, i1 }"), ("array", "[2 x i64]"),
    ("p0", "ptr"), ("p1", "ptr addrspace(1)"), ("p2", "ptr addrspace(2)"), ("p3", "ptr addrspace(3)"),
    ("p4", "ptr addrspace(4)"), ("p7", "ptr addrspace(7)"),
    ("line", r#"target("spirv.Image", void, 0, 0, 0, 0, 0, 0, 0)"#),
    ("plane", r#"target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)"#),
    ("canvas", r#"target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 1)"#),
    ("layers", r#"target("spirv.Image", float, 1, 0, 1, 0, 1, 0, 0)"#),
    ("samples", r#"target("spirv.Image", void, 1, 0, 0, 1, 0, 0, 0)"#),
    ("storage", r#"target("spirv.Image", void, 0, 0, 0, 0, 2, 0, 2)"#),
    ("buffer", r#"target("spirv.Image", void, 5, 0, 0, 0, 0, 0, 0)"#),
    ("strange", r#"target("spirv.Image", <2 x i1>, 2, 1, 1, 1, 0, 0, 0)"#),
    ("sampled", r#"target("spirv.SampledImage", void, 1, 0, 0, 0, 0, 0, 0)"#),
    ("sampledbuffer", r#"target("spirv.SampledImage", void, 5, 0, 0, 0, 0, 0, 0)"#),
    ("sampler", r#"target("spirv.Sampler")"#), ("event", r#"target("spirv.Event")"#),
    ("task", r#"target("spirv.DeviceEvent")"#), ("queue", r#"target("spirv.Queue")"#),
    ("pipe", r#"target("spirv.Pipe", 0)"#), ("reservation", r#"target("spirv.ReserveId")"#),
    ("sink", r#"target("spirv.Pipe", 1)"#), ("duplex", r#"target("spirv.Pipe", 2)"#),
    ("void", "void"),
];

const CONSTANTS: [i64; 16] = [
    0, 1, 2, 3, 4, 5, 6, 8, 16, 24, 64, 0x110, 0x302, 0x1002, 0x3000, -1,
];
const TRIPLES: [&str; 4] = ["spirv64", "spirv64v1.6", "spirv64v1.0", "spirv32v1.3"];
const CALLS_PER_ROUND: usize = 1000;

#[derive(Clone)]
struct Argument {
    ty: &'static str,
    constant: Option<i64>,
}

#[derive(Clone)]
struct Call {
    name: String,
    result: &'static str,
    arguments: Vec<Argument>,
}

fn type_named(name: &str) -> &'static str {
    TYPES
        .iter()
        .find(|entry| entry.0 == name)
        .unwrap_or_else(|| panic!("no type {name}"))
        .1
}

impl Call {
    fn parse(line: &str) -> Call {
        let words: Vec<&str> = line.split_whitespace().collect();
        let argument = |word: &&str| match word.split_once('=') {
            Some((ty, number)) => Argument {
                ty: type_named(ty),
                constant: Some(number.parse().unwrap()),
            },
            None => Argument {
                ty: type_named(word),
                constant: None,
            },
        };
        Call {
            name: words[0].into(),
            result: type_named(words[1]),
            arguments: words[2..].iter().map(argument).collect(),
        }
    }

    /// A function that makes the call and returns its result. `number` keeps the names apart.
    fn text(&self, number: usize) -> String {
        let (mut types, mut params, mut args) = (Vec::new(), Vec::new(), Vec::new());
        for (index, Argument { ty, constant }) in self.arguments.iter().enumerate() {
            types.push(*ty);
            params.push(format!("{ty} %a{index}"));
            args.push(match constant {
                Some(number) if matches!(*ty, "i32" | "i64") => format!("{ty} {number}"),
                Some(0) if !ty.starts_with("target") => format!("{ty} zeroinitializer"),
                Some(_) => format!("{ty} poison"),
                None => format!("{ty} %a{index}"),
            });
        }
        let Call { name, result, .. } = self;
        let (types, params, args) = (types.join(", "), params.join(", "), args.join(", "));
        let (target, returned) = if *result == "void" {
            ("", "")
        } else {
            ("%r = ", "%r")
        };
        format!(
            "declare {result} @{name}.{number}({types})\ndefine {result} @f{number}({params}) {{\n  \
             {target}call {result} @{name}.{number}({args})\n  ret {result} {returned}\n}}\n"
        )
    }

    fn change(&mut self, random: &mut Rng, names: &[String]) {
        let value_type = random.choice(&TYPES[..TYPES.len() - 1]).unwrap().1;
        let position = random.usize(..self.arguments.len().max(1));
        match (random.u32(..12), self.arguments.get_mut(position)) {
            (0..3, Some(argument)) => argument.ty = value_type,
            (3..5, Some(argument)) => argument.constant = random.choice(CONSTANTS),
            (5, Some(argument)) => {
                let old = argument.ty;
                let types = self.arguments.iter_mut().map(|argument| &mut argument.ty);
                for ty in types.chain([&mut self.result]).filter(|ty| **ty == old) {
                    *ty = value_type;
                }
            }
            (6, _) => self.result = random.choice(TYPES).unwrap().1,
            (7, _) => _ = self.arguments.pop(),
            (8, _) => self.arguments.push(Argument {
                ty: "i32",
                constant: random.choice(CONSTANTS),
            }),
            (9, _) => self.arguments.push(Argument {
                ty: value_type,
                constant: None,
            }),
            _ => {
                // Neighbours in the list take much the same operands.
                let own = names.iter().position(|name| *name == self.name).unwrap();
                let near = (own + random.usize(..41))
                    .saturating_sub(20)
                    .min(names.len() - 1);
                self.name = names[near].clone();
            }
        }
    }
}

/// The name of every instruction of SPIR-V and of `OpenCL.std`, then those of the calls.
fn all_names(calls: &[Call]) -> Vec<String> {
    let instructions = (0..7000)
        .filter_map(spirv::Op::from_u32)
        .map(|op| format!("__spirv_{op:?}"));
    let library = (0..256)
        .filter_map(spirv::OpenclStd100Op::from_u32)
        .map(|op| format!("__spirv_ocl_{op:?}"));
    instructions
        .chain(library)
        .chain(calls.iter().map(|call| call.name.clone()))
        .collect()
}

fn compile(triple: &str, functions: &str) -> Result<Vec<u8>, Error> {
    let module: Module = format!("target triple = \"{triple}\"\n{functions}").parse()?;
    let mut options = SpirvOptions::default();
    options.extensions = vec!["all".into()];
    Ok(module.into_spirv(&options)?.to_bytes())
}

/// What `spirv-val` finds wrong.
fn complaint(binary: &[u8]) -> Option<String> {
    let child = Command::new("spirv-val")
        .arg("-")
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let Ok(mut child) = child else {
        assert!(
            std::env::var_os("PLANISH_REQUIRE_TOOLS").is_none(),
            "spirv-val is not installed"
        );
        return None;
    };
    child.stdin.take().unwrap().write_all(binary).unwrap();
    let output = child.wait_with_output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into())
}

/// Validates the functions together, and halves the list to find those at fault.
fn find_invalid(triple: &str, functions: &[String], faults: &mut Vec<String>) {
    let Some(complaint) = complaint(&compile(triple, &functions.concat()).unwrap()) else {
        return;
    };
    if let [function] = functions {
        faults.push(format!("{triple}\n{function}{complaint}"));
        return;
    }
    let (first, second) = functions.split_at(functions.len() / 2);
    let known = faults.len();
    find_invalid(triple, first, faults);
    find_invalid(triple, second, faults);
    assert!(
        faults.len() > known,
        "together, valid functions give: {complaint}"
    );
}

fn right_calls() -> Vec<Call> {
    CALLS
        .lines()
        .filter(|line| !line.is_empty())
        .map(Call::parse)
        .collect()
}

#[test]
fn right_calls_become_valid_instructions() {
    let functions: Vec<String> = right_calls()
        .iter()
        .enumerate()
        .map(|(number, call)| call.text(number))
        .collect();
    let mut faults = Vec::new();
    for (function, call) in functions.iter().zip(right_calls()) {
        let symbol = format!("{}.", call.name);
        match compile("spirv64", function) {
            Ok(binary) if memchr::memmem::find(&binary, symbol.as_bytes()).is_some() => {
                faults.push(format!("{function}is imported"));
            }
            Ok(_) => {}
            Err(error) => faults.push(format!("{function}{error}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    find_invalid("spirv64", &functions, &mut faults);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn changed_calls_are_refused_or_valid() {
    let calls = right_calls();
    let names = all_names(&calls);
    let rounds =
        std::env::var("PLANISH_SEEDS").map_or(TRIPLES.len(), |count| count.parse().unwrap());
    let mut faults = Vec::new();
    for round in 0..rounds {
        let (mut random, triple) = (Rng::with_seed(round as u64), TRIPLES[round % TRIPLES.len()]);
        let mut accepted = Vec::new();
        for number in 0..CALLS_PER_ROUND {
            let mut call = random.choice(&calls).unwrap().clone();
            for _ in 0..random.u32(1..3) {
                call.change(&mut random, &names);
            }
            let function = call.text(number);
            match compile(triple, &function) {
                Ok(_) => accepted.push(function),
                Err(error) if error.is_internal() => {
                    faults.push(format!("{triple}\n{function}{error}"))
                }
                Err(_) => {}
            }
        }
        assert!(accepted.len() > CALLS_PER_ROUND / 10, "few calls compile");
        find_invalid(triple, &accepted, &mut faults);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
