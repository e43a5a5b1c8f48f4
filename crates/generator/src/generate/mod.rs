//! Writes a random module as text.
//!
//! Each module has a style of its own: a few types, and some kinds of statement left out or made common
//! (Groce et al., "Swarm Testing"). That makes values meet more often than an even mix would.

mod arithmetic;
mod builder;
mod calls;
mod control;
mod memory;
mod types;
mod vectors;

use std::collections::BTreeSet;

use crate::Choices;
use builder::Builder;
use calls::Signature;
use types::{Constants, Type};

type Statement = fn(&mut Builder);

/// Each kind of statement, and how common it is before the style has its say.
const STATEMENTS: &[(u32, Statement)] = &[
    (16, arithmetic::binary),
    (4, arithmetic::compare),
    (5, arithmetic::select),
    (5, arithmetic::cast),
    (4, arithmetic::intrinsic),
    (1, arithmetic::freeze),
    (3, vectors::statement),
    (1, vectors::record),
    (4, builder::repeat),
    (6, memory::load),
    (6, memory::store),
    (4, memory::variable),
    (3, memory::address),
    (2, memory::element),
    (2, memory::object),
    (2, memory::bulk),
    (1, memory::atomic),
    (1, memory::pointer_as_number),
    (2, calls::unknown),
    (2, calls::defined),
    (1, calls::hint),
    (5, control::branch),
    (1, control::switch),
    (3, control::counted_loop),
    (1, control::web),
    (2, control::leave),
];

/// Each data layout with its triple.
const TARGETS: [(&str, &str); 6] = [
    ("e-i64:64-i128:128-n8:16:32:64-S128", "x86_64-unknown-linux-gnu"),
    ("e-i64:64-i128:128-n8:16:32:64-S128", "x86_64-unknown-linux-gnu"),
    ("", ""),
    ("E-i64:64-n32:64", ""),
    ("e-p:32:32-n8:16:32", ""),
    ("e-i64:64-i128:128-v16:16-v32:32-n16:32:64", "nvptx64-nvidia-cuda"),
];

/// What statements attach: a type tree with two leaves, weights, and a compile unit.
const METADATA: &str = r#"!0 = !{}
!1 = !{!"root"}
!2 = !{!"byte", !1, i64 0}
!3 = !{!"narrow", !2, i64 0}
!4 = !{!"wide", !2, i64 0}
!5 = !{!2, !2, i64 0}
!6 = !{!3, !3, i64 0}
!7 = !{!4, !4, i64 0}
!8 = !{!"branch_weights", i32 1, i32 2000}
"#;
const DEBUG_INFO: &str = r#"!llvm.dbg.cu = !{!10}
!llvm.module.flags = !{!12}
!10 = distinct !DICompileUnit(language: DW_LANG_C, file: !11, emissionKind: FullDebug)
!11 = !DIFile(filename: "random.c", directory: "")
!12 = !{i32 2, !"Debug Info Version", i32 3}
"#;

/// What the functions of one module share.
struct Module {
    /// The first is an integer.
    types: Vec<Type>,
    statements: Vec<Statement>,
    /// A flag that may make a result poison is set once in this many times.
    flag_odds: u32,
    has_debug_info: bool,
    has_type_tags: bool,
    constants: Constants,
    declarations: BTreeSet<String>,
    functions: Vec<Signature>,
}

impl Module {
    fn new(choices: &mut Choices) -> Module {
        let mut types = vec![Type::random_int(choices)];
        types.extend((0..choices.below(4)).map(|_| Type::random(choices)));
        let mut statements = vec![STATEMENTS[0].1];
        for &(weight, statement) in STATEMENTS {
            statements.extend((0..weight * choices.pick(&[1, 1, 0, 0, 4])).map(|_| statement));
        }
        let mut constants = Constants::default();
        constants.are_open = choices.one_in(5);
        Module {
            types,
            statements,
            flag_odds: choices.pick(&[64, 8, 3]),
            has_debug_info: choices.one_in(4),
            has_type_tags: choices.one_in(6),
            constants,
            declarations: BTreeSet::new(),
            functions: Vec::new(),
        }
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
}

/// The text of a valid module.
pub fn generate(choices: &mut Choices) -> String {
    let mut module = Module::new(choices);
    let (layout, triple) = choices.pick(&TARGETS);
    let mut text = format!("target datalayout = \"{layout}\"\ntarget triple = \"{triple}\"\n");
    if triple.starts_with("nvptx") {
        module.statements.extend([memory::cast_and_back as Statement; 8]);
    }
    text += &module.variables(choices);
    let callees = choices.pick(&[0, 0, 0, 1, 1, 2]);
    for number in 0..=callees {
        let signature = Signature::random(choices, &module, number, number == callees);
        let size = choices.pick(if number == callees { &[6, 12, 25, 50] } else { &[2, 5, 10, 20] });
        text += &Builder::function(choices, &mut module, &signature, size);
        module.functions.push(signature);
    }
    text.extend(module.declarations.iter().map(|declaration| format!("declare {declaration}\n")));
    text + METADATA + if module.has_debug_info { DEBUG_INFO } else { "" }
}
