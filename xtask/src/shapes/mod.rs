//! Modules of any size, in shapes that make compilers superlinear or overflow their stack.
//!
//! A shape is IR text in which each part between `«` and `»` is repeated. There, `$i` counts from
//! 0, `$j` is one more, `$h` half of it, and `$r` counts down to 0, with `$s` one more. `$n` is the
//! count, anywhere, and `$m` one more.

mod control;
mod loops;
mod memory;
mod module;
mod values;

use std::fmt::Write;

pub(crate) struct Shape {
    pub(crate) name: &'static str,
    /// Whether it is for SPIR-V, and not for x86-64.
    pub(crate) is_kernel_code: bool,
    text: &'static str,
}

const fn gpu(name: &'static str, text: &'static str) -> Shape {
    Shape {
        name,
        is_kernel_code: true,
        text,
    }
}

const fn cpu(name: &'static str, text: &'static str) -> Shape {
    Shape {
        name,
        is_kernel_code: false,
        text,
    }
}

pub(crate) fn all() -> impl Iterator<Item = &'static Shape> {
    [
        control::SHAPES,
        loops::SHAPES,
        values::SHAPES,
        memory::SHAPES,
        module::SHAPES,
    ]
    .into_iter()
    .flatten()
}

impl Shape {
    /// The count that gives about this much text.
    pub(crate) fn count_for(&self, bytes: usize) -> usize {
        (1000 * bytes / self.module(1000).len()).max(2)
    }

    pub(crate) fn module(&self, count: usize) -> String {
        let triple = if self.is_kernel_code {
            "spirv64-unknown-unknown"
        } else {
            "x86_64-unknown-linux-gnu"
        };
        let mut out = format!("target triple = \"{triple}\"\n");
        for (position, part) in self.text.split(['«', '»']).enumerate() {
            let rounds = if position % 2 == 1 { count } else { 1 };
            (0..rounds).for_each(|round| fill(&mut out, part, round, count));
        }
        out + "\n"
    }
}

fn fill(out: &mut String, part: &str, round: usize, count: usize) {
    let mut pieces = part.split('$');
    out.extend(pieces.next());
    for (letter, rest) in pieces.map(|piece| piece.split_at(1)) {
        let number = match letter {
            "i" => round,
            "j" => round + 1,
            "h" => round / 2,
            "r" => count - 1 - round,
            "s" => count - round,
            "n" => count,
            "m" => count + 1,
            _ => panic!("'${letter}' stands for nothing"),
        };
        _ = write!(out, "{number}{rest}");
    }
}
