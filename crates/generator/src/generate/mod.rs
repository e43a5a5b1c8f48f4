//! Writes a random module as text.
//!
//! Each module has a style of its own: a few types, and some kinds of statement left out or made
//! common (Groce et al., "Swarm Testing"). That makes values meet more often than an even mix
//! would.

mod arithmetic;
mod arms;
mod atomics;
mod bounds;
mod builder;
mod calls;
mod control;
mod exceptions;
mod groups;
mod guards;
mod kernels;
mod library;
mod loops;
mod memory;
mod pointers;
mod programs;
mod promises;
mod relations;
mod signature;
mod types;
mod vectors;

use std::collections::BTreeSet;

use crate::Choices;
use builder::Builder;
pub(crate) use kernels::KERNEL;
pub use kernels::generate_kernel;
pub(crate) use programs::TRIALS;
pub use programs::{ProgramKind, generate_program};
use signature::Signature;
use types::{Constants, Type};

#[derive(Clone, Copy)]
struct Statement {
    /// How common it is before the style has its say.
    weight: u32,
    write: fn(&mut Builder),
    /// Whether it can stand in a function that keeps to its arguments and its stack slots.
    is_self_contained: bool,
}

const fn anywhere(weight: u32, write: fn(&mut Builder)) -> Statement {
    Statement {
        weight,
        write,
        is_self_contained: true,
    }
}

const fn reaching_out(weight: u32, write: fn(&mut Builder)) -> Statement {
    Statement {
        weight,
        write,
        is_self_contained: false,
    }
}

const STATEMENTS: &[Statement] = &[
    anywhere(24, arithmetic::binary),
    anywhere(6, arithmetic::compare),
    anywhere(7, arithmetic::select),
    anywhere(7, arithmetic::cast),
    anywhere(6, arithmetic::intrinsic),
    anywhere(1, arithmetic::freeze),
    anywhere(4, vectors::statement),
    anywhere(1, vectors::record),
    anywhere(1, vectors::sorted_fields),
    anywhere(3, groups::statement),
    anywhere(7, builder::repeat),
    anywhere(9, memory::load),
    anywhere(9, memory::store),
    anywhere(6, memory::variable),
    anywhere(3, memory::element),
    anywhere(3, memory::object),
    anywhere(3, memory::bulk),
    anywhere(2, memory::reuse_storage),
    anywhere(1, memory::empty_access),
    reaching_out(2, atomics::statement),
    anywhere(4, pointers::address),
    anywhere(1, pointers::as_number),
    anywhere(1, pointers::masked),
    anywhere(1, pointers::wrapping),
    anywhere(1, guards::followed_pointer),
    anywhere(1, guards::bounded_value),
    anywhere(1, guards::hint),
    anywhere(2, bounds::checks),
    anywhere(2, relations::chain),
    reaching_out(4, calls::unknown),
    reaching_out(1, calls::unknown_pointer),
    reaching_out(1, calls::indirect),
    reaching_out(3, calls::defined),
    reaching_out(2, library::call),
    reaching_out(1, exceptions::long_jump),
    anywhere(7, control::branch),
    anywhere(1, control::twin_arms),
    anywhere(1, arms::with_common_accesses),
    anywhere(2, control::switch),
    anywhere(1, control::web),
    anywhere(3, control::leave),
    anywhere(5, loops::counted),
    anywhere(1, loops::spinning),
];

#[derive(Clone, Copy)]
struct Target {
    layout: &'static str,
    triple: &'static str,
    /// The width of `size_t`, and of the offsets of pointers.
    index_bits: u32,
}

const X86_64: Target = Target {
    layout: "e-i64:64-i128:128-n8:16:32:64-S128",
    triple: "x86_64-unknown-linux-gnu",
    index_bits: 64,
};

const TARGETS: [Target; 8] = [
    X86_64,
    X86_64,
    X86_64,
    Target {
        layout: "",
        triple: "",
        index_bits: 64,
    },
    Target {
        layout: "E-i64:64-n32:64",
        triple: "",
        index_bits: 64,
    },
    Target {
        layout: "e-p:32:32-n8:16:32",
        triple: "",
        index_bits: 32,
    },
    Target {
        layout: "e-p:64:64:64:32-n8:16:32:64",
        triple: "",
        index_bits: 32,
    },
    Target {
        layout: "e-i64:64-i128:128-v16:16-v32:32-n16:32:64",
        triple: "nvptx64-nvidia-cuda",
        index_bits: 64,
    },
];

/// What statements attach: a tree of types and its tags, and branch weights.
const METADATA: &str = r#"!0 = !{}
!1 = !{!"root"}
!2 = !{!"byte", !1, i64 0}
!3 = !{!"narrow", !2, i64 0}
!4 = !{!"wide", !2, i64 0}
!5 = !{!2, !2, i64 0}
!6 = !{!3, !3, i64 0}
!7 = !{!4, !4, i64 0}
!8 = !{!"branch_weights", i32 1, i32 2000}
!9 = !{!"pair", !3, i64 0, !3, i64 4}
"#;
const DEBUG_INFO: &str = r#"!llvm.dbg.cu = !{!10}
!llvm.module.flags = !{!12}
!10 = distinct !DICompileUnit(language: DW_LANG_C, file: !11, emissionKind: FullDebug)
!11 = !DIFile(filename: "random.c", directory: "")
!12 = !{i32 2, !"Debug Info Version", i32 3}
"#;
/// The number of the first of [`Module::nodes`]. Debug info has those before it.
const FIRST_NODE: usize = 100;

/// What the functions of one module share.
struct Module {
    target: Target,
    /// The first is an integer.
    types: Vec<Type>,
    /// Each as often as it is common.
    statements: Vec<Statement>,
    /// A flag that may make a result poison is set once in this many times.
    flag_odds: u32,
    /// Metadata or an attribute that would hold is written once in this many times.
    promise_odds: u32,
    has_debug_info: bool,
    has_type_tags: bool,
    has_scopes: bool,
    /// Whether there are fast-math flags that allow any result, so that little can be checked.
    has_loose_math: bool,
    /// Whether landing pads test the selector, as those of compilers do.
    tests_selectors: bool,
    /// The attributes that most functions have for subnormal numbers.
    subnormal_mode: &'static str,
    constants: Constants,
    /// Whole lines.
    declarations: BTreeSet<String>,
    nodes: Vec<String>,
    functions: Vec<Signature>,
}

impl Module {
    fn for_target(choices: &mut Choices, target: Target) -> Module {
        let subnormal_mode = if choices.one_in(10) {
            choices.pick(promises::SUBNORMAL_MODES)
        } else {
            ""
        };
        let mut types = vec![Type::random_int(choices)];
        types.extend((0..choices.below(4)).map(|_| Type::random(choices)));
        let has_loose_math = choices.one_in(16);
        if has_loose_math || !subnormal_mode.is_empty() {
            types.extend([Type::float(choices.pick(&[64, 16])), Type::float(32)]);
        }
        let mut statements = vec![STATEMENTS[0]];
        for &statement in STATEMENTS {
            let count = statement.weight * choices.pick(&[1, 1, 0, 0, 4]);
            statements.extend((0..count).map(|_| statement));
        }
        if target.triple.starts_with("nvptx") {
            statements.extend([anywhere(1, pointers::cast_and_back); 12]);
        }
        let mut constants = Constants::default();
        constants.are_open = choices.one_in(5);
        constants.are_often_subnormal = !subnormal_mode.is_empty();
        Module {
            target,
            types,
            statements,
            flag_odds: choices.pick(&[64, 8, 3]),
            promise_odds: choices.pick(&[64, 6, 2]),
            has_debug_info: choices.one_in(4),
            has_type_tags: choices.one_in(6),
            has_scopes: choices.one_in(6),
            has_loose_math,
            tests_selectors: choices.one_in(2),
            subnormal_mode,
            constants,
            declarations: BTreeSet::new(),
            nodes: Vec::new(),
            functions: Vec::new(),
        }
    }

    /// Some of `words`, each with a space after it.
    fn flags(&self, choices: &mut Choices, words: &[&str]) -> String {
        choices.some_of(self.flag_odds, words)
    }

    fn fast_math(&self, choices: &mut Choices) -> String {
        if self.has_loose_math && choices.one_in(2) {
            return choices
                .pick(&[
                    "fast ",
                    "fast ",
                    "reassoc nsz ",
                    "reassoc ninf ",
                    "arcp ",
                    "contract ",
                    "afn ",
                ])
                .into();
        }
        self.flags(choices, &["nnan", "ninf", "nsz"])
    }

    fn declare(&mut self, function: impl std::fmt::Display) {
        self.declarations.insert(format!("declare {function}"));
    }

    /// Adds a node that starts with itself, as scopes and the ids of loops do, and gives its name.
    fn distinct_node(&mut self, operands: &[&str]) -> String {
        let name = format!("!{}", FIRST_NODE + self.nodes.len());
        self.nodes.push(format!(
            "{name} = distinct !{{{}}}",
            [&[name.as_str()], operands].concat().join(", ")
        ));
        name
    }

    /// Adds a node without operands that equals no other, and gives its name.
    fn empty_distinct_node(&mut self) -> String {
        let name = format!("!{}", FIRST_NODE + self.nodes.len());
        self.nodes.push(format!("{name} = distinct !{{}}"));
        name
    }

    fn variables(&mut self, choices: &mut Choices) -> String {
        let mut words = || {
            let word = |_| format!("i32 {}", self.constants.of(choices, Type::int(32)));
            (0..8).map(word).collect::<Vec<_>>().join(", ")
        };
        format!(
            "@bytes = global [128 x i8] zeroinitializer, align 16\n\
             @results = global [256 x i8] zeroinitializer, align 16\n\
             @own = internal global [8 x i32] [{}], align 4\n\
             @table = private constant [8 x i32] [{}], align 4\n\
             @flag = internal global i32 {}, align 4\n",
            words(),
            words(),
            choices.below(3)
        )
    }

    /// The start of the text, up to the end of the functions.
    fn definitions(&mut self, choices: &mut Choices) -> String {
        let Target { layout, triple, .. } = self.target;
        let mut text = format!("target datalayout = \"{layout}\"\ntarget triple = \"{triple}\"\n");
        text += &self.variables(choices);
        let callees = choices.pick(&[0, 0, 0, 1, 1, 2]);
        for number in 0..=callees {
            let mut signature = Signature::random(choices, self, number, number == callees);
            let size = choices.pick(if number == callees {
                &[6, 12, 25, 50]
            } else {
                &[2, 5, 10, 20]
            });
            let function = Builder::function(choices, self, &signature, size);
            text += &function.text;
            signature.conduct = function.conduct;
            self.functions.push(signature);
        }
        text
    }

    /// The declarations and the metadata.
    fn ending(&self) -> String {
        let lines = self.declarations.iter().chain(&self.nodes);
        let text: String = lines.flat_map(|line| [line, "\n"]).collect();
        text + METADATA + if self.has_debug_info { DEBUG_INFO } else { "" }
    }
}

/// The text of a valid module.
pub fn generate(choices: &mut Choices) -> String {
    let target = choices.pick(&TARGETS);
    let mut module = Module::for_target(choices, target);
    module.definitions(choices) + &module.ending()
}
