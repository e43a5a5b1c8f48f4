; Every kind of instruction, constant and global comes back from bitcode as it was, at any thread count.
; RUN: opt -S < %S/inputs/everything.ll > direct.ll
; RUN: llvm-as < %S/inputs/everything.ll > one.bc && llvm-dis < one.bc | diff direct.ll -
; RUN: opt -j4 < one.bc | cmp one.bc -

; The form is told by the first bytes, whatever the name. Without -o, the output is beside the input.
; RUN: cp one.bc named.ll && opt -S named.ll | FileCheck %s
; RUN: llvm-dis one.bc && FileCheck %s < one.ll && rm one.bc && llvm-as one.ll && test "$(head -c 2 one.bc)" = BC
; CHECK: define i32 @control(

; Apple's tools expect a wrapper.
; RUN: opt -mtriple=arm64-apple-macosx one.bc -o apple.bc && od -An -tx1 -N4 apple.bc | FileCheck %s --check-prefix=WRAPPER
; RUN: opt -S apple.bc | FileCheck %s
; WRAPPER: de c0 17 0b
