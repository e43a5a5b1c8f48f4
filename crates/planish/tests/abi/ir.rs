//! Signatures in the IR, with aggregates as values, and integers and vectors of any shape.

use fastrand::Rng;

use crate::{FUNCTIONS, Sources};

const PRELUDE: &str = "target triple = \"x86_64-unknown-linux-gnu\"\n";
const SCALARS: [&str; 14] = [
    "i1", "i8", "i16", "i32", "i64", "i24", "i65", "i128", "i256", "half", "float", "double",
    "x86_fp80", "fp128",
];
const LANES: [&str; 8] = ["i1", "i8", "i16", "i32", "i64", "half", "float", "double"];

/// A constant, with the paths to its scalars and vectors.
struct Sample {
    ty: String,
    constant: String,
    leaves: Vec<Leaf>,
}

struct Leaf {
    path: String,
    ty: String,
    constant: String,
    lanes: Option<u32>,
    is_float: bool,
}

fn number(random: &mut Rng, ty: &str) -> String {
    match ty {
        "i1" => random.bool().to_string(),
        "i65" | "i128" | "i256" => (i128::from(random.i64(..)) * 2 + 1).to_string(),
        "x86_fp80" => format!("0xK4003{:016X}", random.u64(..) | 1 << 63),
        "fp128" => format!("0xL{:016X}4003{:012X}", random.u64(..), random.u32(..)),
        _ if ty.starts_with('i') => random.i8(..).to_string(),
        _ => format!("{}.5", random.i8(..)),
    }
}

fn leaf(random: &mut Rng) -> Leaf {
    if random.u32(..3) > 0 {
        let ty = SCALARS[random.usize(..SCALARS.len())];
        let constant = number(random, ty);
        return Leaf {
            path: String::new(),
            ty: ty.into(),
            constant,
            lanes: None,
            is_float: !ty.starts_with('i'),
        };
    }
    let element = LANES[random.usize(..LANES.len())];
    let lanes = [1, 2, 3, 4, 5, 6, 8, 12, 16, 32][random.usize(..10)];
    let members: Vec<String> = (0..lanes)
        .map(|_| format!("{element} {}", number(random, element)))
        .collect();
    Leaf {
        path: String::new(),
        ty: format!("<{lanes} x {element}>"),
        constant: format!("<{}>", members.join(", ")),
        lanes: Some(lanes),
        is_float: !element.starts_with('i'),
    }
}

fn sample(random: &mut Rng) -> Sample {
    if random.u32(..4) > 0 {
        let leaf = leaf(random);
        return Sample {
            ty: leaf.ty.clone(),
            constant: leaf.constant.clone(),
            leaves: vec![leaf],
        };
    }
    let leaves: Vec<Leaf> = (0..random.u32(1..6))
        .map(|index| Leaf {
            path: index.to_string(),
            ..leaf(random)
        })
        .collect();
    let list = |item: fn(&Leaf) -> String| {
        format!(
            "{{ {} }}",
            leaves.iter().map(item).collect::<Vec<_>>().join(", ")
        )
    };
    Sample {
        ty: list(|leaf| leaf.ty.clone()),
        constant: list(|leaf| format!("{} {}", leaf.ty, leaf.constant)),
        leaves,
    }
}

impl Sample {
    fn check(&self, name: &str) -> String {
        let mut code = String::new();
        for Leaf {
            path,
            ty,
            constant,
            lanes,
            is_float,
        } in &self.leaves
        {
            let mut value = name.to_string();
            if !path.is_empty() {
                value = format!("{name}.{path}");
                code += &format!("  {value} = extractvalue {} {name}, {path}\n", self.ty);
            }
            let compare = if *is_float { "fcmp une" } else { "icmp ne" };
            code += &format!("  {value}.differs = {compare} {ty} {value}, {constant}\n");
            code += &match lanes {
                Some(lanes) => format!(
                    "  {value}.any = call i1 @llvm.vector.reduce.or(<{lanes} x i1> {value}.differs)\n"
                ),
                None => format!("  {value}.any = freeze i1 {value}.differs\n"),
            };
            code += &format!("  call void @note(i1 {value}.any)\n");
        }
        code
    }
}

pub(crate) fn generate(random: &mut Rng) -> Sources {
    let mut callers = format!("{PRELUDE}declare void @note(i1)\n@failed = external global i1\n");
    let mut callees = format!(
        "{PRELUDE}@failed = global i1 false
define void @note(i1 %new) {{
  %old = load i1, ptr @failed
  %any = or i1 %old, %new
  store i1 %any, ptr @failed
  ret void
}}
"
    );
    let mut main = String::from("define i32 @main() {\n  br label %call1\n");
    for number in 1..=FUNCTIONS {
        let result = sample(random);
        let arguments: Vec<Sample> = (0..random.u32(..12)).map(|_| sample(random)).collect();
        let convention = if number % 4 == 0 { "fastcc" } else { "ccc" };
        let head = format!("{convention} {} @f{number}", result.ty);
        let parameters: Vec<String> = arguments
            .iter()
            .enumerate()
            .map(|(index, it)| format!("{} %a{index}", it.ty))
            .collect();
        let constants: Vec<String> = arguments
            .iter()
            .map(|it| format!("{} {}", it.ty, it.constant))
            .collect();
        let checks: String = arguments
            .iter()
            .enumerate()
            .map(|(index, it)| it.check(&format!("%a{index}")))
            .collect();
        callees += &format!(
            "define {head}({}) {{\n{checks}  ret {} {}\n}}\n",
            parameters.join(", "),
            result.ty,
            result.constant
        );
        callers += &format!("declare {head}({})\n", parameters.join(", "));
        main += &format!(
            "call{number}:
  %r{number} = call {head}({})
{}  %failed{number} = load i1, ptr @failed
  br i1 %failed{number}, label %fail{number}, label %call{}
fail{number}:
  ret i32 {number}
",
            constants.join(", "),
            result.check(&format!("%r{number}")),
            number + 1
        );
    }
    callers += &format!("{main}call{}:\n  ret i32 0\n}}\n", FUNCTIONS + 1);
    Sources {
        extension: "ll",
        callers,
        callees,
    }
}
