//! Target triples, and the data layout that each one implies.

/// The processor families that planish knows something about.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Arch {
    X86,
    X86_64,
    AArch64,
    Arm,
    RiscV,
    PowerPc,
    SystemZ,
    LoongArch,
    Mips,
    Avr,
    Msp430,
    Bpf,
    Wasm,
    Nvptx,
    Amdgcn,
    R600,
    /// `spir` and `spirv` triples of either width.
    Spirv,
    Dxil,
    #[default]
    Other,
}

/// A `target triple`, as it was written.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Triple {
    text: String,
    arch: Arch,
}

const X86_POINTERS: &str = "p270:32:32-p271:32:32-p272:64:64";
const GPU_VECTORS: &str =
    "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";
const AMDGCN_POINTERS: &str = "p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32";

/// Layouts that follow from the first word of the triple alone.
const FIXED_LAYOUTS: &[(&str, &str)] = &[
    (
        "nvptx",
        "e-p:32:32-p6:32:32-p7:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64",
    ),
    (
        "nvptx64",
        "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64",
    ),
    ("riscv32", "e-m:e-p:32:32-i64:64-n32-S128"),
    ("riscv64", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"),
    ("loongarch32", "e-m:e-p:32:32-i64:64-n32-S128"),
    ("loongarch64", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"),
    ("powerpcle", "e-m:e-p:32:32-Fn32-i64:64-n32"),
    (
        "s390x",
        "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64",
    ),
    ("mips", "E-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64"),
    ("mipsel", "e-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64"),
    (
        "mips64",
        "E-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128",
    ),
    (
        "mips64el",
        "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128",
    ),
    ("sparc", "E-m:e-p:32:32-i64:64-i128:128-f128:64-n32-S64"),
    ("sparcv9", "E-m:e-i64:64-i128:128-n32:64-S128"),
    ("sparc64", "E-m:e-i64:64-i128:128-n32:64-S128"),
    ("bpf", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"),
    ("bpfel", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"),
    ("bpfeb", "E-m:e-p:64:64-i64:64-i128:128-n32:64-S128"),
    (
        "avr",
        "e-P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8:16-a:8",
    ),
    (
        "msp430",
        "e-m:e-p:16:16-i32:16-i64:16-f32:16-f64:16-a:8-n8:16-S16",
    ),
    (
        "hexagon",
        "e-m:e-p:32:32:32-a:0-n16:32-i64:64:64-i32:32:32-i16:16:16-i1:8:8-f32:32:32-f64:64:64-v32:32:32-\
         v64:64:64-v512:512:512-v1024:1024:1024-v2048:2048:2048",
    ),
    (
        "xcore",
        "e-m:e-p:32:32-i1:8:32-i8:8:32-i16:16:32-i64:32-f64:32-a:0:32-n32",
    ),
    ("lanai", "E-m:e-p:32:32-i64:64-a:0:32-n32-S64"),
    (
        "m68k",
        "E-m:e-p:32:16:32-i8:8:8-i16:16:16-i32:16:32-n8:16:32-a:0:16-S16",
    ),
    ("xtensa", "e-m:e-p:32:32-i8:8:32-i16:16:32-i64:64-n32"),
    (
        "dxil",
        "e-m:e-p:32:32-i1:32-i8:8-i16:16-i32:32-i64:64-f16:16-f32:32-f64:64-n8:16:32:64-v48:16:16-v96:32:32-v192:64:64",
    ),
    (
        "csky",
        "e-m:e-S32-p:32:32-i32:32:32-i64:32:32-f32:32:32-f64:32:32-v64:32:32-v128:32:32-a:0:32-Fi32-n32",
    ),
    (
        "arc",
        "e-m:e-p:32:32-i1:8:32-i8:8:32-i16:16:32-i32:32:32-f32:32:32-i64:32-f64:32-a:0:32-n32",
    ),
    (
        "ve",
        "e-m:e-i64:64-n32:64-S128-v64:64:64-v128:64:64-v256:64:64-v512:64:64-v1024:64:64-v2048:64:64-\
         v4096:64:64-v8192:64:64-v16384:64:64",
    ),
];

impl Triple {
    pub fn new(text: &str) -> Triple {
        let first = text.split('-').next().unwrap_or_default();
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| first.starts_with(prefix));
        let arch = match first {
            "i386" | "i486" | "i586" | "i686" => Arch::X86,
            "x86_64" | "x86_64h" | "amd64" => Arch::X86_64,
            "s390x" | "systemz" => Arch::SystemZ,
            "loongarch32" | "loongarch64" => Arch::LoongArch,
            "mips" | "mipsel" | "mips64" | "mips64el" => Arch::Mips,
            "avr" => Arch::Avr,
            "msp430" => Arch::Msp430,
            "bpf" | "bpfel" | "bpfeb" => Arch::Bpf,
            "amdgcn" => Arch::Amdgcn,
            "r600" => Arch::R600,
            _ if starts(&["aarch64", "arm64"]) => Arch::AArch64,
            _ if starts(&["arm", "thumb"]) => Arch::Arm,
            _ if starts(&["riscv"]) => Arch::RiscV,
            _ if starts(&["powerpc", "ppc"]) => Arch::PowerPc,
            _ if starts(&["dxil"]) => Arch::Dxil,
            _ if starts(&["wasm"]) => Arch::Wasm,
            _ if starts(&["nvptx"]) => Arch::Nvptx,
            _ if starts(&["spir"]) => Arch::Spirv,
            _ => Arch::Other,
        };
        Triple {
            text: text.into(),
            arch,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    #[inline]
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// The first word.
    pub fn arch_name(&self) -> &str {
        self.text.split('-').next().unwrap_or_default()
    }

    /// Whether a word after the first starts with one of `names`.
    pub fn has(&self, names: &[&str]) -> bool {
        self.text
            .split('-')
            .skip(1)
            .any(|word| names.iter().any(|name| word.starts_with(name)))
    }

    pub fn is_gpu(&self) -> bool {
        matches!(
            self.arch,
            Arch::Nvptx | Arch::Amdgcn | Arch::R600 | Arch::Spirv
        )
    }

    pub fn is_apple(&self) -> bool {
        self.has(&[
            "darwin",
            "macos",
            "ios",
            "tvos",
            "watchos",
            "xros",
            "driverkit",
            "macho",
        ])
    }

    pub fn is_windows(&self) -> bool {
        self.has(&["windows", "win32", "mingw", "cygwin", "uefi"])
    }

    /// The layout that LLVM 22 gives a module with this triple and no layout of its own.
    pub fn data_layout(&self) -> Option<String> {
        let name = self.arch_name();
        let coff = self.is_windows() && !self.has(&["elf"]);
        let mangling = match () {
            _ if self.is_apple() => 'o',
            _ if coff && self.arch == Arch::X86 => 'x',
            _ if coff => 'w',
            _ => 'e',
        };
        Some(match self.arch {
            Arch::X86 | Arch::X86_64 => format!("e-m:{mangling}-{}", self.x86_layout()),
            Arch::AArch64 => {
                let order = if name == "aarch64_be" { 'E' } else { 'e' };
                let narrow = if name.ends_with("_32") || self.has(&["gnu_ilp32"]) {
                    "p:32:32-"
                } else {
                    ""
                };
                let small = match mangling {
                    'o' => "",
                    'w' => "p:64:64-i32:32-",
                    _ => "i8:8:32-i16:16:32-",
                };
                format!(
                    "{order}-m:{mangling}-{narrow}{X86_POINTERS}-{small}i64:64-i128:128-n32:64-S128-Fn32"
                )
            }
            Arch::Arm => {
                let order = if name.contains("eb") { 'E' } else { 'e' };
                let rest = match mangling {
                    'o' if name.ends_with("v7k") => "i64:64-a:0:32-n32-S128",
                    'o' if !name.ends_with('m') => "f64:32:64-v64:32:64-v128:32:128-a:0:32-n32-S32",
                    _ => "i64:64-v128:64:128-a:0:32-n32-S64",
                };
                format!("{order}-m:{mangling}-p:32:32-Fi8-{rest}")
            }
            Arch::Wasm => {
                let bits = if name == "wasm64" { 64 } else { 32 };
                let quad = if self.has(&["emscripten"]) {
                    "f128:64-"
                } else {
                    ""
                };
                format!(
                    "e-m:e-p:{bits}:{bits}-p10:8:8-p20:8:8-i64:64-i128:128-{quad}n32:64-S128-ni:1:10:20"
                )
            }
            Arch::Amdgcn => {
                format!(
                    "e-m:e-{AMDGCN_POINTERS}-{GPU_VECTORS}-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
                )
            }
            Arch::R600 => format!("e-m:e-p:32:32-{GPU_VECTORS}-v2048:2048-n32:64-S32-A5-G1"),
            Arch::Spirv => {
                let narrow = if name == "spir" || name.starts_with("spirv32") {
                    "p:32:32-"
                } else {
                    ""
                };
                let rest = match () {
                    _ if name == "spirv" || name.starts_with("spirv1") => "n8:16:32:64-G10",
                    _ if self.has(&["amdhsa"]) => "n32:64-S32-G1-P4-A0",
                    _ if self.has(&["intel"]) => "n8:16:32:64-G1-P9-A0",
                    _ => "n8:16:32:64-G1",
                };
                format!("e-{narrow}{GPU_VECTORS}-{rest}")
            }
            _ => match self.power_layout() {
                Some(layout) => layout,
                None => FIXED_LAYOUTS.iter().find(|entry| entry.0 == name)?.1.into(),
            },
        })
    }

    fn x86_layout(&self) -> String {
        let narrow = if self.arch == Arch::X86 || self.has(&["gnux32", "muslx32"]) {
            "p:32:32-"
        } else {
            ""
        };
        let rest = match () {
            _ if self.arch == Arch::X86_64 => "i64:64-i128:128-f80:128-n8:16:32:64-S128",
            _ if self.is_apple() => "i128:128-f64:32:64-f80:128-n8:16:32-S128",
            _ if !self.is_windows() => "i128:128-f64:32:64-f80:32-n8:16:32-S128",
            _ if self.has(&["gnu", "mingw", "cyg", "itanium"]) => {
                "i64:64-i128:128-f80:32-n8:16:32-a:0:32-S32"
            }
            _ => "i64:64-i128:128-f80:128-n8:16:32-a:0:32-S32",
        };
        format!("{narrow}{X86_POINTERS}-{rest}")
    }

    fn power_layout(&self) -> Option<String> {
        let aix = self.has(&["aix"]);
        let vectors = if aix || self.has(&["linux"]) {
            "-S128-v256:256:256-v512:512:512"
        } else {
            ""
        };
        Some(match self.arch_name() {
            "powerpc" | "ppc" | "ppc32" if aix => "E-m:a-p:32:32-Fi32-i64:64-n32-f64:32:64".into(),
            "powerpc" | "ppc" | "ppc32" => "E-m:e-p:32:32-Fn32-i64:64-n32".into(),
            "powerpc64" | "ppc64" if aix => {
                format!("E-m:a-Fi64-i64:64-i128:128-n32:64-f64:32:64{vectors}")
            }
            "powerpc64" | "ppc64" => format!("E-m:e-Fi64-i64:64-i128:128-n32:64{vectors}"),
            "powerpc64le" | "ppc64le" => format!("e-m:e-Fn32-i64:64-i128:128-n32:64{vectors}"),
            _ => return None,
        })
    }
}
