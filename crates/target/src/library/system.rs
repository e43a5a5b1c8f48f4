//! Which C library a triple has, and which functions are in that.

use planish_ir::{Arch, Triple};

/// Whether the target has no C library. Its code generator writes out the intrinsics that it
/// supports.
pub(super) fn has_no_library(triple: &Triple) -> bool {
    triple.is_gpu() || matches!(triple.arch(), Arch::Bpf | Arch::Dxil)
}

/// Whether the library is Microsoft's runtime. MinGW uses that too, and adds to it; Cygwin has its
/// own.
pub(super) fn has_windows_runtime(triple: &Triple) -> bool {
    triple.is_windows() && !triple.has(&["cygwin", "cygnus"])
}

pub(super) fn is_mingw(triple: &Triple) -> bool {
    triple.is_windows() && triple.has(&["gnu", "mingw"])
}

/// The systems on which a name means the library's function. Elsewhere a program may use it for its
/// own.
#[derive(Clone, Copy)]
pub(super) enum Availability {
    /// ISO C or C++, a reserved name, or an extension that every system has.
    Standard,
    /// All but Windows.
    Posix,
    /// Linux, FreeBSD and Apple's systems.
    Bsd,
    /// An extension of glibc's that musl, newlib and others took over.
    Gnu,
}

impl Availability {
    pub(super) fn includes(self, triple: &Triple) -> bool {
        if has_no_library(triple) {
            return false;
        }
        match self {
            Availability::Standard => true,
            Availability::Posix => !has_windows_runtime(triple),
            Availability::Bsd => triple.has(&["linux", "freebsd"]) || triple.is_apple(),
            Availability::Gnu => {
                !has_windows_runtime(triple) && !triple.is_apple() && !triple.has(&["aix", "zos"])
            }
        }
    }
}
