; RUN: not llc -filetype=obj %s -o %t 2>&1 | FileCheck %s
; RUN: test ! -e %t
; RUN: not llc -mtriple=aarch64-linux-gnu %s -o %t 2>&1 | FileCheck %s --check-prefix=TARGET
; RUN: not llc -mtriple=x86_64-pc-windows-msvc %s -o %t 2>&1 | FileCheck %s --check-prefix=TARGET
; RUN: not llc -code-model=large %s -o %t 2>&1 | FileCheck %s --check-prefix=MODEL
; RUN: echo 'define swiftcc void @f() { ret void }' | not llc 2>&1 | FileCheck %s --check-prefix=CONVENTION
; RUN: echo 'define void @f() "split-stack" { ret void }' | not llc 2>&1 | FileCheck %s --check-prefix=ATTRIBUTE
; RUN: echo 'define void @f() "target-features"="+retpoline" { ret void }' | not llc 2>&1 | FileCheck %s --check-prefix=FEATURE
; RUN: echo 'define void @f(<vscale x 2 x i8> %v) { ret void }' | not llc 2>&1 | FileCheck %s --check-prefix=SCALABLE
; RUN: echo '@g = global [5000000000 x i8] zeroinitializer' | not llc 2>&1 | FileCheck %s --check-prefix=LARGE
; RUN: echo '@a = external global i8 @g = global i64 sub (i64 0, i64 ptrtoint (ptr @a to i64))' | not llc 2>&1 \
; RUN:   | FileCheck %s --check-prefix=INITIALISER

; TARGET: there is no back end for
; MODEL: invalid value 'large'
; CONVENTION: the calling convention swiftcc is not supported
; ATTRIBUTE: "split-stack" is not supported
; FEATURE: the feature 'retpoline-indirect-branches' is not supported
; SCALABLE: vectors must have a fixed length
; LARGE: must be smaller than 2 GB
; INITIALISER: a linker cannot compute

; CHECK: refusals.ll:26:3: error: in @f, cannot compile the call of @llvm.aarch64.isb: the target has no equivalent

define void @f() {
  call void @llvm.aarch64.isb(i32 15)
  ret void
}
