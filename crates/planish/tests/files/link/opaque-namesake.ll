; A variable of an opaque struct does not get the size of an unrelated struct of that name.
; RUN: echo '%handle = type { [8 x i64] } @other = global %handle zeroinitializer' > %t.ll
; RUN: llvm-link -S %s %t.ll | FileCheck %s
; RUN: llvm-link -S %t.ll %s | FileCheck %s

; CHECK: @tiny = external global [0 x i8]
%handle = type opaque
@tiny = external global %handle
@address = global ptr @tiny
