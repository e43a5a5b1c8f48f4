//! Brings the data layout of old bitcode up to date, as LLVM does: its code generators take no
//! other.

use planish_ir::Triple;

/// The pointers of 32 and 64 bits that Windows code can mix.
const MIXED_POINTERS: [&str; 3] = ["p270:32:32", "p271:32:32", "p272:64:64"];

struct Parts<'a>(Vec<&'a str>);

impl<'a> Parts<'a> {
    fn find(&self, prefix: &str) -> Option<usize> {
        self.0.iter().position(|part| part.starts_with(prefix))
    }

    /// Appends `part` unless one starts with `prefix`.
    fn ensure(&mut self, prefix: &str, part: &'a str) {
        self.0.extend(self.find(prefix).is_none().then_some(part));
    }

    fn replace(&mut self, old: &str, new: &'a str) {
        self.0
            .iter_mut()
            .filter(|part| **part == old)
            .for_each(|part| *part = new);
    }

    fn add_mixed_pointers(&mut self) {
        if let [_, mangling, third, ..] = self.0[..]
            && mangling.starts_with("m:")
            && self.find("p270").is_none()
        {
            let position = if third == "p:32:32" { 3 } else { 2 };
            self.0.splice(position..position, MIXED_POINTERS);
        }
    }

    fn add_wide_integers(&mut self, position: Option<usize>) {
        if let Some(position) = position.filter(|_| self.find("i128:128").is_none()) {
            self.0.insert(position, "i128:128");
        }
    }
}

pub(super) fn upgrade(triple: &Triple, layout: &str) -> String {
    let mut parts = Parts(layout.split('-').filter(|_| !layout.is_empty()).collect());
    match triple.arch_name() {
        "spir" | "spir64" | "spirv32" | "spirv64" | "r600" => parts.ensure("G", "G1"),
        "amdgcn" => {
            parts.ensure("G", "G1");
            parts.ensure("ni", "ni:7:8:9");
            ["ni:7", "ni:7:8"]
                .into_iter()
                .for_each(|old| parts.replace(old, "ni:7:8:9"));
            parts.ensure("p7", "p7:160:256:256:32");
            parts.ensure("p8", "p8:128:128:128:48");
            parts.replace("p8:128:128", "p8:128:128:128:48");
            parts.ensure("p9", "p9:192:256:256:32");
            parts.ensure("m:e", "m:e");
        }
        _ if layout.is_empty() => {}
        "riscv64" | "loongarch64" => parts.replace("n64", "n32:64"),
        "aarch64" | "aarch64_be" | "aarch64_32" | "arm64" | "arm64e" | "arm64_32" | "arm64ec" => {
            parts.ensure("Fn32", "Fn32");
            parts.add_mixed_pointers();
        }
        "mips64" | "mips64el" if parts.find("m:m").is_some() => {}
        "sparc" | "sparcv9" | "sparc64" | "mips64" | "mips64el" | "powerpc64" | "powerpc64le"
        | "ppc64" | "ppc64le" | "wasm32" | "wasm64" => {
            parts.add_wide_integers(parts.find("i64:64").map(|position| position + 1))
        }
        arch @ ("x86_64" | "x86_64h" | "amd64" | "i386" | "i486" | "i586" | "i686") => {
            parts.add_mixed_pointers();
            let is_leading = |part: &&&str| part.starts_with(['m', 'p', 'i']);
            let end = 1 + parts.0[1..].iter().take_while(is_leading).count();
            let is_usual =
                parts.0[0] == "e" && !parts.0[end..].iter().any(|part| is_leading(&part));
            parts.add_wide_integers(Some(end).filter(|_| is_usual && !triple.has(&["elfiamcu"])));
            if arch.starts_with('i')
                && triple.is_windows()
                && !triple.has(&["gnu", "cygnus", "mingw32", "itanium"])
            {
                parts.replace("f80:32", "f80:128");
            }
        }
        _ => {}
    }
    parts.0.join("-")
}
