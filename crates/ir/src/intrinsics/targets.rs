//! The intrinsics of GPUs, of ARM's coprocessors and of Objective-C that are in common use, in the
//! form of [`super::table::FAMILIES`].
//!
//! What matters most here is which are convergent, and which have no effect.

use super::table::{ANYTHING, Class, HIDDEN_STATE, NO_MEMORY, NO_UNWIND, NOTHING, PURE, only};
use crate::Attr::*;

const BARRIER: Class = only(&[Convergent, NoCallback, NoUnwind], ANYTHING);
const EXCHANGE: Class = only(&[Convergent, NoCallback, NoUnwind], HIDDEN_STATE);
const ACROSS_LANES: Class = only(
    &[Convergent, NoCallback, NoFree, NoUnwind, WillReturn],
    NOTHING,
);
const TOTAL_ACROSS_LANES: Class = only(
    &[
        Convergent,
        NoCallback,
        NoCreateUndefOrPoison,
        NoFree,
        NoUnwind,
        WillReturn,
    ],
    NOTHING,
);
const WAVE_BARRIER: Class = only(
    &[Convergent, NoCallback, NoFree, NoUnwind, WillReturn],
    ANYTHING,
);

#[rustfmt::skip]
pub(super) static FAMILIES: &[(&str, &str, &str, Class)] = &[
    ("nvvm.read.ptx.sreg.", "tid.x tid.y", "i32:noundef:0..1024", PURE),
    ("nvvm.read.ptx.sreg.", "tid.z", "i32:noundef:0..64", PURE),
    ("nvvm.read.ptx.sreg.", "ntid.x ntid.y", "i32:noundef:1..1025", PURE),
    ("nvvm.read.ptx.sreg.", "ntid.z", "i32:noundef:1..65", PURE),
    ("nvvm.read.ptx.sreg.", "ctaid.x", "i32:noundef:0..2147483647", PURE),
    ("nvvm.read.ptx.sreg.", "ctaid.y ctaid.z", "i32:noundef:0..65535", PURE),
    ("nvvm.read.ptx.sreg.", "nctaid.x", "i32:noundef:1..2147483648", PURE),
    ("nvvm.read.ptx.sreg.", "nctaid.y nctaid.z", "i32:noundef:1..65536", PURE),
    ("nvvm.read.ptx.sreg.", "laneid", "i32:noundef:0..32", PURE),
    ("nvvm.read.ptx.sreg.", "warpsize", "i32:noundef:32..33", PURE),
    ("nvvm.", "barrier.cta.sync.aligned.all barrier.cta.sync.all bar.warp.sync", "void i32", BARRIER),
    ("nvvm.barrier.cta.sync.", "aligned.count count", "void i32 i32", BARRIER),
    ("nvvm.barrier.cta.red.", "popc.aligned.all", "i32 i32 i1", BARRIER),
    ("nvvm.barrier.cta.red.", "and.aligned.all or.aligned.all", "i1 i32 i1", BARRIER),
    ("nvvm.shfl.sync.", "up.i32 down.i32 bfly.i32 idx.i32", "i32 i32 i32 i32 i32", EXCHANGE),
    ("nvvm.shfl.sync.", "up.f32 down.f32 bfly.f32 idx.f32", "float i32 float i32 i32", EXCHANGE),
    ("nvvm.vote.", "all.sync any.sync uni.sync", "i1 i32 i1", EXCHANGE),
    ("nvvm.vote.", "ballot.sync", "i32 i32 i1", EXCHANGE),
    ("nvvm.", "fabs.ftz fabs", "F0 F0", PURE),
    ("nvvm.", "ex2.approx.ftz ex2.approx", "F0 F0", NO_MEMORY),

    ("amdgcn.workitem.id.", "x y z", "i32:noundef:0..1024", PURE),
    ("amdgcn.workgroup.id.", "x y z", "i32:noundef", PURE),
    ("amdgcn.", "s.barrier wave.barrier", "void", WAVE_BARRIER),
    ("amdgcn.", "readfirstlane", "A0 A0", TOTAL_ACROSS_LANES),
    ("amdgcn.", "permlane64", "A0 A0", ACROSS_LANES),
    ("amdgcn.", "readlane", "A0 A0 i32", ACROSS_LANES),
    ("amdgcn.", "writelane", "A0 A0 i32 A0", ACROSS_LANES),
    ("amdgcn.", "ballot", "I0 i1", TOTAL_ACROSS_LANES),
    ("amdgcn.", "ds.bpermute ds.permute", "i32 i32 i32", ACROSS_LANES),

    ("arm.", "cdp cdp2", "void i32:imm i32:imm i32:imm i32:imm i32:imm i32:imm", NO_UNWIND),
    ("arm.", "mcr mcr2", "void i32:imm i32:imm i32 i32:imm i32:imm i32:imm", NO_UNWIND),
    ("arm.", "mrc mrc2", "i32 i32:imm i32:imm i32:imm i32:imm i32:imm", NO_UNWIND),
    ("arm.", "mcrr mcrr2", "void i32:imm i32:imm i32 i32 i32:imm", NO_UNWIND),
    ("arm.", "mrrc mrrc2", "{i32,i32} i32:imm i32:imm i32:imm", NO_UNWIND),
    ("arm.", "ldc ldcl ldc2 ldc2l stc stcl stc2 stc2l", "void i32:imm i32:imm ptr", NO_UNWIND),

    ("objc.", "autorelease autoreleaseReturnValue retain retainAutorelease retainAutoreleaseReturnValue retain.autorelease", "ptr ptr:returned", NO_UNWIND),
    ("objc.", "retainAutoreleasedReturnValue unsafeClaimAutoreleasedReturnValue loadWeak loadWeakRetained retainBlock retainedObject unretainedObject unretainedPointer", "ptr ptr", NO_UNWIND),
    ("objc.", "autoreleasePoolPop destroyWeak release", "void ptr", NO_UNWIND),
    ("objc.", "autoreleasePoolPush", "ptr", NO_UNWIND),
    ("objc.", "copyWeak moveWeak storeStrong", "void ptr ptr", NO_UNWIND),
    ("objc.arc.annotation.", "topdown.bbstart topdown.bbend bottomup.bbstart bottomup.bbend", "void ptr ptr", NO_UNWIND),
    ("objc.", "initWeak storeWeak", "ptr ptr ptr", NO_UNWIND),
    ("objc.sync.", "enter exit", "i32 ptr", NO_UNWIND),
    ("objc.", "clang.arc.use", "void ...", NO_UNWIND),
];
