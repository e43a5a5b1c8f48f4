; An old code generator takes only its own layout. Fields stay where they were.
; RUN: opt -S --llvm-version=18 %s | FileCheck %s --check-prefix=SAME
; RUN: opt -S --llvm-version=17 %s | FileCheck %s
; RUN: opt -S --llvm-version=15 -mtriple=riscv64 -data-layout=e-n32:64 < /dev/null | grep '"e-n64"'
; RUN: opt -S --llvm-version=17 -mtriple=amdgcn -data-layout=e-p8:128:128:128:48-ni:7:8:9 < /dev/null | grep '"e-p8:128:128-ni:7:8"'
; RUN: opt -S --llvm-version=16 -mtriple=amdgcn -data-layout=e-p8:128:128:128:48-ni:7:8:9 < /dev/null | grep '"e-ni:7"'

; SAME: -i128:128-
; CHECK: "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define ptr @f(ptr %p) {
; SAME: getelementptr { i8, i128 }
; CHECK: %slot = alloca [32 x i8], align 16
; CHECK: %moved = getelementptr i8, ptr %p, i64 16
; CHECK: %kept = getelementptr { i8, i64 }
  %slot = alloca { i8, i128 }
  %moved = getelementptr { i8, i128 }, ptr %p, i64 0, i32 1
  %kept = getelementptr { i8, i64 }, ptr %moved, i64 0, i32 1
  ret ptr %kept
}
