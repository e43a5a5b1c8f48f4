//! Random kernels of operations on types that SPIR-V lacks, without poison or undefined behaviour.
//!
//! Each operation is a function of `%a`, `%b` and `%c` of the type `T`, that computes `%r`. In the
//! templates, `B` is `T` with boolean lanes, `U` has lanes of another width, `F` has floats, `I`
//! has words, `V` is wider than `T` and `U`, `S` is wider and whole pairs of bytes, `E` is a lane
//! of `T`, and `#n` is `n` in every lane.

use std::fmt::Write;

use crate::device::{INPUTS, OUTPUTS, WORK_ITEMS, input, random};

/// How many programs it takes to have each template once.
pub(crate) const SEEDS: u64 = 4;
const OPERATIONS: usize = 32;
const RESULT_WORDS: usize = OUTPUTS / OPERATIONS;

const WIDTHS: [u32; 16] = [
    1, 3, 8, 12, 16, 24, 32, 33, 48, 64, 65, 96, 128, 128, 130, 200,
];
const LANES: [u32; 10] = [0, 0, 0, 0, 1, 2, 3, 4, 5, 7];

/// A divisor that is neither 0 nor -1, and a shift that is in range.
const DIVISOR: &str = "%h = lshr T %b, #1; %z = icmp eq T %h, #0; %d = select B %z, T #1, T %h;";
const AMOUNT: &str = "%s = urem T %b, #W;";
/// Floats of all classes, and one that is neither NaN nor large.
const FLOAT: &str = "%x = bitcast I %ia to F; %y = bitcast I %ib to F; %n = sitofp I %ia to F;";

/// The words for `OP`, the type of the result, and the instructions.
#[rustfmt::skip]
const TEMPLATES: &[(&str, &str, &str)] = &[
    ("add sub mul and or xor", "T", "%r = OP T %a, %b"),
    ("udiv sdiv urem srem", "T", "DIVISOR %r = OP T %a, %d"),
    ("shl lshr ashr", "T", "AMOUNT %r = OP T %a, %s"),
    ("eq ne ult uge slt sgt sle", "B", "%r = icmp OP T %a, %b"),
    ("smax smin umax umin sadd.sat uadd.sat ssub.sat usub.sat", "T", "%r = call T @llvm.OP(T %a, T %b)"),
    ("sshl.sat ushl.sat", "T", "AMOUNT %r = call T @llvm.OP(T %a, T %s)"),
    ("smul.fix.sat umul.fix.sat", "T", "DIVISOR %r = call T @llvm.OP(T %a, T %d, i32 1)"),
    ("sdiv.fix.sat udiv.fix.sat", "T", "DIVISOR %r = call T @llvm.OP(T %a, T %d, i32 2)"),
    ("clmul", "T", "%r = call T @llvm.OP(T %a, T %b)"),
    ("abs ctlz cttz", "T", "%r = call T @llvm.OP(T %a, i1 false)"),
    ("ctpop bitreverse", "T", "%r = call T @llvm.OP(T %a)"),
    ("bswap", "S", "%w = sext T %a to S; %r = call S @llvm.OP(S %w)"),
    ("fshl fshr", "T", "%t = call T @llvm.OP(T %a, T %b, T %c); %r = call T @llvm.OP(T %t, T %t, T %b)"),
    ("scmp ucmp", "I", "%r = call I @llvm.OP(T %a, T %b)"),
    ("sadd uadd ssub usub smul umul", "T",
     "AMOUNT %t = ashr T %c, %s; %p = call {T, B} @llvm.OP.with.overflow(T %a, T %t); %v = extractvalue {T, B} %p, 0;
      %o = extractvalue {T, B} %p, 1; %m = sext B %o to T; %r = xor T %v, %m"),
    ("zext sext", "U", "%w = OP T %a to V; %r = trunc V %w to U"),
    ("add mul and or xor smax umin", "E", "%r = call E @llvm.vector.reduce.OP(<3 x E> THREE)"),
    ("", "T", "%k = icmp ult T %a, %c; %r = select B %k, T %a, T %b"),
    ("", "T", "%p = alloca {i1, [2 x T]}; %q = getelementptr {i1, [2 x T]}, ptr %p, i32 0, i32 1;
      store {i1, [2 x T]} zeroinitializer, ptr %p; %k = trunc i32 %id to i1; %j = zext i1 %k to i8; %e = getelementptr T, ptr %q, i8 %j;
      store T %a, ptr %e; %l = load [2 x T], ptr %q; %r = extractvalue [2 x T] %l, 1"),
    ("", "E", "%j = urem i32 %id, 5; %v = shufflevector <3 x E> THREE, <3 x E> zeroinitializer, <5 x i32> <i32 2, i32 0, i32 4, i32 1, i32 0>;
      %k = urem i32 %id, 3; %w = insertelement <5 x E> %v, E %ec, i32 %k; %r = extractelement <5 x E> %w, i32 %j"),
    ("", "i32", "switch E %ea, label %other [E 0, label %zero E -1, label %done]; zero: br label %done; other: br label %done;
      done: %r = phi i32 [1, %zero], [2, %other], [3, %entry]"),
    ("uitofp sitofp", "F", "AMOUNT %t = ashr T %a, %s; %r = OP T %t to F"),
    ("fptosi.sat fptoui.sat", "T", "FLOAT %t = call T @llvm.OP(F %x); %u = call T @llvm.OP(F %n); %r = xor T %t, %u"),
    ("minimum maximum minimumnum maximumnum", "F", "FLOAT %t = call F @llvm.OP(F %x, F %y); %u = fcmp uno F %t, %t; %r = select B %u, F %n, F %t"),
    ("1 2 12 48 96 129 264 519", "B", "FLOAT %r = call B @llvm.is.fpclass(F %x, i32 OP)"),
    ("0 1", "F", "FLOAT %t = fdiv F %n, splat (float 4096.0); %p = call {F, F} @llvm.modf(F %t); %r = extractvalue {F, F} %p, OP"),
    ("", "I", "FLOAT %p = call {F, I} @llvm.frexp(F %n); %f = extractvalue {F, I} %p, 0; %e = extractvalue {F, I} %p, 1;
      %t = bitcast F %f to I; %r = xor I %t, %e"),
    ("nand uinc_wrap udec_wrap usub_cond usub_sat min xchg", "i64",
     "store i32 %wa, ptr addrspace(1) %out; %o = atomicrmw OP ptr addrspace(1) %out, i32 %wb monotonic;
      %v = load i32, ptr addrspace(1) %out; %l = zext i32 %o to i64; %h = zext i32 %v to i64; %u = shl i64 %h, 32; %r = or i64 %l, %u"),
    ("memmove memset", "i256",
     "%p = alloca i256; store i256 %ra, ptr %p; %i = and i32 %wa, 15; %j = and i32 %wb, 15; %l = and i32 %id, 15; %k = trunc i32 %wb to i8;
      %to = getelementptr i8, ptr %p, i32 %i; %from = getelementptr i8, ptr %p, i32 %j;
      call void @llvm.OP(ptr %to, SOURCE, i32 %l, i1 false); %r = load i256, ptr %p"),
    ("", "i96", "%m = trunc i32 %id to i3; %k = bitcast i3 %m to <3 x i1>; %p = alloca <3 x i32>; store <3 x i32> splat (i32 7), ptr %p;
      %l = call <3 x i32> @llvm.masked.load(ptr addrspace(1) align 4 %in, <3 x i1> %k, <3 x i32> splat (i32 9));
      %v = call <3 x i32> @llvm.vector.reverse(<3 x i32> %l); call void @llvm.masked.store(<3 x i32> %v, ptr align 4 %p, <3 x i1> %k);
      %r = load i96, ptr %p, align 4"),
];

pub(crate) struct Program {
    functions: String,
    descriptions: Vec<String>,
}

/// So many lanes of a width. No lanes make a scalar.
#[derive(Clone, Copy)]
struct Shape {
    lanes: u32,
    width: u32,
}

impl Shape {
    fn of(self, lane: &str) -> String {
        if self.lanes == 0 {
            lane.into()
        } else {
            format!("<{} x {lane}>", self.lanes)
        }
    }

    fn bits(self, width: u32) -> u32 {
        self.lanes.max(1) * width
    }

    /// The type for a letter of the templates, and its size in bits.
    fn named(self, letter: &str, other: u32) -> Option<(String, u32)> {
        let ints = |width| Some((self.of(&format!("i{width}")), self.bits(width)));
        match letter {
            "T" => ints(self.width),
            "B" => ints(1),
            "I" => ints(32),
            "U" => ints(other),
            "V" => ints(self.width.max(other) + 5),
            "S" => ints((self.width + 1).next_multiple_of(16)),
            "F" => Some((self.of("float"), self.bits(32))),
            "E" => Some((format!("i{}", self.width), self.width)),
            _ => None,
        }
    }

    fn expand(self, template: &str, other: u32) -> String {
        let word = |piece: &str| {
            let (word, end) = piece.split_at(piece.trim_end_matches(is_separator).len());
            let text = match word
                .strip_prefix('#')
                .map(|number| number.replace('W', &self.width.to_string()))
            {
                Some(number) if self.lanes == 0 => number,
                Some(number) => format!("splat (i{} {number})", self.width),
                None => self.named(word, other).map_or(word.into(), |named| named.0),
            };
            text + &end.replace(';', "\n")
        };
        let text: String = template.split_inclusive(is_separator).map(word).collect();
        if self.lanes == 0 {
            text.replace("splat (float 4096.0)", "4096.0")
        } else {
            text
        }
    }
}

fn is_separator(character: char) -> bool {
    " ,;(){}[]<>\n".contains(character)
}

/// Loads the operands, in each form that a template may want.
fn prologue(shape: Shape) -> String {
    let mut text = String::from("entry: %three0 = freeze <3 x E> zeroinitializer;");
    for (index, name) in ["a", "b", "c"].iter().enumerate() {
        _ = write!(
            text,
            "%p{name} = getelementptr [8 x i32], ptr addrspace(1) %in, i32 {index}; %r{name} = load i256, ptr addrspace(1) %p{name}, align 4;
             %t{name} = trunc i256 %r{name} to i{bits}; %{name} = bitcast i{bits} %t{name} to T; %e{name} = trunc i256 %r{name} to E;
             %w{name} = trunc i256 %r{name} to i32; %u{name} = trunc i256 %r{name} to i{words}; %i{name} = bitcast i{words} %u{name} to I;
             %three{next} = insertelement <3 x E> %three{index}, E %e{name}, i32 {index};",
            bits = shape.bits(shape.width),
            words = shape.bits(32),
            next = index + 1,
        );
    }
    text
}

impl Program {
    pub(crate) fn generate(seed: u64) -> Program {
        let variants = |&(words, result, text): &(&'static str, _, _)| {
            words.split(' ').map(move |word| (word, result, text))
        };
        let all: Vec<(&str, &str, &str)> = TEMPLATES.iter().flat_map(variants).collect();
        assert!(all.len() <= SEEDS as usize * OPERATIONS);
        let (mut state, mut program) = (
            seed,
            Program {
                functions: String::new(),
                descriptions: Vec::new(),
            },
        );
        let mut choose = |choices: &[u32]| choices[random(&mut state) as usize % choices.len()];
        for index in 0..OPERATIONS {
            let (word, result, text) = all[(seed as usize * OPERATIONS + index) % all.len()];
            let (shape, other) = loop {
                let (shape, other) = (
                    Shape {
                        lanes: choose(&LANES),
                        width: choose(&WIDTHS),
                    },
                    choose(&WIDTHS),
                );
                if shape.bits(shape.width.max(other)) < 256
                    && (shape.width > 1 || !text.contains("DIVISOR"))
                {
                    break (shape, other);
                }
            };
            let (ty, bits) = shape
                .named(result, other)
                .unwrap_or_else(|| (result.into(), result[1..].parse().unwrap()));
            let source = if word == "memset" {
                "i8 %k"
            } else {
                "ptr %from"
            };
            let parts = [
                ("DIVISOR", DIVISOR),
                ("AMOUNT", AMOUNT),
                ("FLOAT", FLOAT),
                ("THREE", "%three3"),
                ("SOURCE", source),
                ("OP", word),
            ];
            let text = parts
                .iter()
                .fold(text.to_string(), |text, part| text.replace(part.0, part.1));
            let body = format!(
                "{}{text}; %bits = bitcast {ty} %r to i{bits}; %whole = zext i{bits} %bits to i{padded};
                 store i{padded} %whole, ptr addrspace(1) %out, align 4; ret void;",
                prologue(shape),
                padded = (bits + 1).next_multiple_of(8),
            );
            let header = format!(
                "define void @operation{index}(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %id) noinline"
            );
            _ = writeln!(
                program.functions,
                "{header} {{\n{}}}",
                shape.expand(&body, other)
            );
            program
                .descriptions
                .push(shape.expand(&text, other).replace('\n', ";"));
        }
        program
    }

    pub(crate) fn describe(&self, word: usize) -> String {
        format!(
            "work-item {}, {}",
            word / OUTPUTS,
            self.descriptions[word % OUTPUTS / RESULT_WORDS]
        )
    }

    fn work_item(&self) -> String {
        let mut text = format!(
            "target triple = \"spirv64\"\n{}
             define void @item(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %id) {{
               %own = getelementptr [{INPUTS} x i32], ptr addrspace(1) %in, i32 %id\n",
            self.functions
        );
        for index in 0..OPERATIONS {
            _ = writeln!(
                text,
                "%out{index} = getelementptr [{OPERATIONS} x [{RESULT_WORDS} x i32]], ptr addrspace(1) %out, i32 %id, i32 {index}
                 call void @operation{index}(ptr addrspace(1) %out{index}, ptr addrspace(1) %own, i32 %id)"
            );
        }
        text + "ret void\n}\n"
    }

    pub(crate) fn kernel(&self) -> String {
        self.work_item()
            + "declare i64 @_Z13get_global_idj(i32)
               define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {
                 %wide = call i64 @_Z13get_global_idj(i32 0)
                 %id = trunc i64 %wide to i32
                 call void @item(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %id)
                 ret void
               }"
    }

    /// A program that prints what the kernel leaves in `out`.
    pub(crate) fn with_main(&self) -> String {
        let words: Vec<_> = input().iter().map(|word| format!("i32 {word}")).collect();
        let call = |id| {
            format!("call void @item(ptr addrspace(1) @out, ptr addrspace(1) @in, i32 {id})\n")
        };
        format!(
            "{}
             @in = addrspace(1) constant [{} x i32] [{}]
             @out = addrspace(1) global [{total} x i32] zeroinitializer
             @format = constant [4 x i8] c\"%x\\0A\\00\"
             declare i32 @printf(ptr, ...)
             define i32 @main() {{
             entry:
               {}
               br label %print
             print:
               %index = phi i32 [0, %entry], [%next, %print]
               %address = getelementptr i32, ptr addrspace(1) @out, i32 %index
               %word = load i32, ptr addrspace(1) %address
               call i32 (ptr, ...) @printf(ptr @format, i32 %word)
               %next = add i32 %index, 1
               %more = icmp ult i32 %next, {total}
               br i1 %more, label %print, label %done
             done:
               ret i32 0
             }}",
            self.work_item(),
            words.len(),
            words.join(", "),
            (0..WORK_ITEMS).map(call).collect::<String>(),
            total = WORK_ITEMS * OUTPUTS,
        )
    }
}
