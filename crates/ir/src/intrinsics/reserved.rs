//! What the name of a function says about its calls, beyond any attribute.

use super::IntrinsicSpec;

/// The kind of `llvm.*` name that a function has. [`crate::Effects`] takes it into account.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Reserved {
    /// An ordinary function.
    #[default]
    No,
    /// An intrinsic of planish's tables, whose attributes say all.
    Known,
    /// It returns twice.
    SetJump,
    /// It suspends a coroutine.
    Suspend,
    /// It marks a point of a coroutine that splitting has to find exactly once.
    CoroutineMarker,
    /// Some instruction of a CPU. It does not unwind, and works on one thread.
    UnknownForCpu,
    /// Some instruction of a GPU. It does not unwind, but may work across threads.
    UnknownForGpu,
    Unknown,
}

/// By how the name starts after `llvm.`. The first row that fits counts.
const BY_PREFIX: &[(&str, Reserved)] = &[
    ("eh.sjlj.setjmp", Reserved::SetJump),
    ("coro.suspend", Reserved::Suspend),
    ("coro.id", Reserved::CoroutineMarker),
    ("coro.alloc", Reserved::CoroutineMarker),
    ("coro.begin", Reserved::CoroutineMarker),
    ("coro.save", Reserved::CoroutineMarker),
    ("coro.end", Reserved::CoroutineMarker),
    ("coro.await.suspend", Reserved::CoroutineMarker),
    // The others are ordinary calls until they are lowered.
    ("coro.", Reserved::Known),
    ("wasm.throw", Reserved::Known),
    ("wasm.rethrow", Reserved::Known),
];

const CPU_FAMILIES: &[&str] = &[
    "aarch64",
    "arm",
    "bpf",
    "hexagon",
    "loongarch",
    "mips",
    "ppc",
    "riscv",
    "s390",
    "ve",
    "wasm",
    "x86",
    "xcore",
];
const GPU_FAMILIES: &[&str] = &["amdgcn", "dx", "nvvm", "r600", "spv"];

/// The intrinsics that an `invoke` may call, by how their names start after `llvm.`.
const INVOKABLE: &[&str] = &[
    "donothing",
    "seh.",
    "experimental.patchpoint",
    "experimental.gc.statepoint",
    "coro.resume",
    "coro.destroy",
    "coro.await.suspend",
    "wasm.throw",
    "wasm.rethrow",
];

impl Reserved {
    pub(crate) fn of_name(full_name: &[u8]) -> Reserved {
        let Some(name) = full_name.strip_prefix(b"llvm.") else {
            return Reserved::No;
        };
        if let Some(&(_, kind)) = BY_PREFIX
            .iter()
            .find(|(prefix, _)| name.starts_with(prefix.as_bytes()))
        {
            return kind;
        }
        if IntrinsicSpec::lookup(full_name).is_some() {
            return Reserved::Known;
        }
        let family = name.split(|&byte| byte == b'.').next().unwrap_or_default();
        let is_among = |families: &[&str]| families.iter().any(|known| known.as_bytes() == family);
        if is_among(CPU_FAMILIES) {
            Reserved::UnknownForCpu
        } else if is_among(GPU_FAMILIES) {
            Reserved::UnknownForGpu
        } else {
            Reserved::Unknown
        }
    }
}

/// Whether an `invoke` may call the function of this name. Most intrinsics can only be called.
pub fn is_invokable(name: &[u8]) -> bool {
    match name.strip_prefix(b"llvm.") {
        Some(intrinsic) => INVOKABLE
            .iter()
            .any(|prefix| intrinsic.starts_with(prefix.as_bytes())),
        None => true,
    }
}
