//! Signatures in C: scalars, vectors and structs, some as variable arguments.

use fastrand::Rng;

use crate::{FUNCTIONS, Sources};

const PRELUDE: &str = "#include <stdarg.h>
typedef int v2i __attribute__((vector_size(8)));
typedef float v4f __attribute__((vector_size(16)));
typedef double v4d __attribute__((vector_size(32)));
extern int failed;
";

/// Those that a variable argument is promoted from come first.
const SCALARS: [&str; 15] = [
    "signed char",
    "unsigned short",
    "float",
    "_Float16",
    "_Bool",
    "_BitInt(23)",
    "int",
    "long",
    "double",
    "double",
    "long",
    "long double",
    "__int128",
    "_BitInt(70)",
    "_BitInt(200)",
];
const PROMOTED: usize = 6;
/// The last takes nothing in memory.
const CONVENTIONS: [&str; 3] = ["preserve_most", "preserve_all", "preserve_none"];

/// A value of a type, as the paths to its scalars with a number for each.
struct Sample {
    ty: String,
    scalars: Vec<(String, String)>,
}

struct Generator<'r> {
    random: &'r mut Rng,
    types: String,
}

impl Generator<'_> {
    fn scalar(&mut self, first: usize) -> Sample {
        let ty = SCALARS[self.random.usize(first..SCALARS.len())];
        let number = format!(
            "({ty})({} * {})",
            self.random.i32(-120..120),
            if ty.contains("__int") {
                "((__int128)3 << 70)"
            } else {
                "1"
            }
        );
        Sample {
            ty: ty.into(),
            scalars: vec![(String::new(), number)],
        }
    }

    fn sample(&mut self, depth: u32, first_scalar: usize) -> Sample {
        match self.random.u32(..10) {
            0 => {
                let (ty, lanes) = [("v2i", 2), ("v4f", 4), ("v4d", 4)][self.random.usize(..3)];
                let scalars = (0..lanes)
                    .map(|lane| (format!("[{lane}]"), self.random.i8(..).to_string()))
                    .collect();
                Sample {
                    ty: ty.into(),
                    scalars,
                }
            }
            1..4 if depth < 2 => self.structure(depth),
            _ => self.scalar(first_scalar),
        }
    }

    fn structure(&mut self, depth: u32) -> Sample {
        let mut fields = String::new();
        let mut scalars = Vec::new();
        for index in 0..self.random.u32(1..4) {
            let field = self.sample(depth + 1, 0);
            let length = if self.random.u32(..8) == 0 {
                self.random.u32(2..40)
            } else {
                1
            };
            fields += &format!("{} m{index}[{length}]; ", field.ty);
            let paths = field.scalars.into_iter();
            scalars.extend(
                paths.map(|(path, number)| (format!(".m{index}[{}]{path}", length - 1), number)),
            );
        }
        let ty = format!("struct s{}", self.types.len());
        self.types += &format!("{ty} {{ {fields}}};\n");
        Sample { ty, scalars }
    }
}

impl Sample {
    fn define(&self, name: &str) -> String {
        let assignments: String = self
            .scalars
            .iter()
            .map(|(path, number)| format!(" {name}{path} = {number};"))
            .collect();
        format!("  {} {name};{assignments}\n", self.ty)
    }

    fn check(&self, name: &str) -> String {
        self.scalars
            .iter()
            .map(|(path, number)| format!("  failed |= {name}{path} != {number};\n"))
            .collect()
    }
}

pub(crate) fn generate(random: &mut Rng) -> Sources {
    let mut generator = Generator {
        random,
        types: PRELUDE.into(),
    };
    let mut callers = String::new();
    let mut callees = String::new();
    let mut main = String::from("int failed;\nint main(void) {\n");
    for number in 1..=FUNCTIONS {
        let result = generator.sample(0, 0);
        let count = generator.random.usize(1..14);
        let named = if number % 3 == 0 {
            generator.random.usize(1..=count)
        } else {
            count
        };
        let arguments: Vec<Sample> = (0..count)
            .map(|index| generator.sample(0, if index + 1 < named { 0 } else { PROMOTED }))
            .collect();
        let mut parameters: Vec<String> = arguments[..named]
            .iter()
            .enumerate()
            .map(|(index, it)| format!("{} a{index}", it.ty))
            .collect();
        let mut signature = format!("{} f{number}", result.ty);
        if named < count {
            parameters.push("...".into());
        } else if matches!(&*result.ty, "int" | "long") {
            let is_word = |it: &Sample| SCALARS[..11].contains(&&*it.ty);
            let conventions = if arguments.iter().all(is_word) { 3 } else { 2 };
            signature = format!(
                "__attribute__(({})) {signature}",
                CONVENTIONS[generator.random.usize(..conventions)]
            );
        }
        signature += &format!("({})", parameters.join(", "));

        callers += &format!("{signature};\nstatic void call{number}(void) {{\n");
        callees += &format!("{signature} {{\n");
        for (index, argument) in arguments.iter().enumerate() {
            if index == named {
                callees += &format!("  va_list list; va_start(list, a{});\n", named - 1);
            }
            if index >= named {
                callees += &format!("  {0} a{index} = va_arg(list, {0});\n", argument.ty);
            }
            callers += &argument.define(&format!("a{index}"));
            callees += &argument.check(&format!("a{index}"));
        }
        let names: Vec<String> = (0..count).map(|index| format!("a{index}")).collect();
        callers += &format!(
            "  {} r = f{number}({});\n{}}}\n",
            result.ty,
            names.join(", "),
            result.check("r")
        );
        callees += &format!("{}  return r;\n}}\n", result.define("r"));
        main += &format!("  call{number}(); if (failed) return {number};\n");
    }
    Sources {
        extension: "c",
        callers: format!("{}{callers}{main}}}\n", generator.types),
        callees: format!("{}{callees}", generator.types),
    }
}
