//! `load-combine`: reads a number at once, where the source puts it together from its bytes. The
//! vectorisers then see one access, and not several that are interleaved.

use planish_ir::{Arch, Editor};

pub(crate) fn run(f: &mut Editor) {
    // On these an access that is not aligned costs no more.
    let allows_any_alignment = matches!(f.module.triple.arch(), Arch::X86 | Arch::X86_64);
    if allows_any_alignment && !f.module.layout().big_endian {
        planish_transform::combine_loads(f);
    }
}
