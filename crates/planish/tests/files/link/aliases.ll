; An alias keeps its definition when that loses its name.
; RUN: llvm-link -S %s %S/inputs/aliases.ll | FileCheck %s
; RUN: llvm-link -S %S/inputs/aliases.ll %s | FileCheck %s

@weak = weak global [2 x i32] [i32 1, i32 1]
@alias = alias i32, getelementptr (i8, ptr @weak, i64 4)

; CHECK-DAG: @weak = global i32 2
; CHECK-DAG: @weak.shadowed = private global [2 x i32] [i32 1, i32 1]
; CHECK-DAG: @alias = alias i32, getelementptr (i8, ptr @weak.shadowed, i64 4)
