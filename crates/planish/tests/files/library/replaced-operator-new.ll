; The program may replace operator new, or install a handler, and either can read and write anything.
; RUN: opt -passes=gvn,dse -S %s | FileCheck %s

declare noalias ptr @_Znam(i64) nobuiltin

; CHECK-LABEL: @around_new(
; CHECK-NEXT: store i8 1, ptr %budget
; CHECK-NEXT: call ptr @_Znam(
; CHECK-NEXT: load i8, ptr %budget
define ptr @around_new(ptr %budget, ptr %left) {
  store i8 1, ptr %budget
  %array = call ptr @_Znam(i64 40) builtin nounwind willreturn
  %now = load i8, ptr %budget
  store i8 0, ptr %budget
  store i8 %now, ptr %left
  ret ptr %array
}
