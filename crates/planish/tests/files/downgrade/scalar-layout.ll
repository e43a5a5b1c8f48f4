; Scalars keep their strides, and variables their alignments, where the old layout would change them.
; RUN: opt -S --llvm-version=13 %s | FileCheck %s
target datalayout = "e-m:x-p:32:32-i64:64-i128:128-f80:128-n8:16:32-a:0:32-S32"
target triple = "i686-pc-windows-msvc"

; CHECK: @wide = global i128 0, align 16
; CHECK: @narrow = global i64 0{{$}}
@wide = global i128 0
@narrow = global i64 0

define ptr @f(ptr %p) {
; CHECK: %a = getelementptr i8, {{.*}}, i32 32
; CHECK: %b = getelementptr i8, {{.*}}, i32 16
; CHECK: %c = getelementptr i256,
  %a = getelementptr i192, ptr %p, i32 1
  %b = getelementptr x86_fp80, ptr %a, i32 1
  %c = getelementptr i256, ptr %b, i32 1
  ret ptr %c
}
