; With semantic interposition, only a definition that binds locally says what its users get.
; RUN: opt -O2 -S %s | FileCheck %s

@open_table = constant [2 x i8] c"ab"
@own_table = dso_local constant [2 x i8] c"ab"
@open_alias = alias i8, ptr @own_table

define i8 @open() {
  ret i8 3
}

define hidden i8 @own() {
  ret i8 4
}

; CHECK-LABEL: @replaceable(
; CHECK-DAG: call i8 @open()
; CHECK-DAG: load i8, ptr @open_table
; CHECK-DAG: load i8, ptr @open_alias
define i8 @replaceable() {
  %a = call i8 @open()
  %b = load i8, ptr @open_table
  %c = load i8, ptr @open_alias
  %ab = add i8 %a, %b
  %r = xor i8 %ab, %c
  ret i8 %r
}

; CHECK-LABEL: @bound(
; CHECK-NEXT: ret i8 101
define i8 @bound() {
  %a = call i8 @own()
  %b = load i8, ptr @own_table
  %r = add i8 %a, %b
  ret i8 %r
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
