; Old bitcode gets today's data layout. What planish wrote may have been optimised for the one that it has.
; RUN: opt -O1 %s -o %t.bc && opt -S %t.bc | FileCheck %s
; RUN: planish check %s %t.bc

; CHECK: target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@partitioned = global i8 0, partition "a\00b"

define ptr @second(ptr %p) {
  %field = getelementptr { i8, i128 }, ptr %p, i64 0, i32 1
  ret ptr %field
}
