; RUN: opt -passes=separate-const-offset-from-gep -S %s | FileCheck %s --check-prefixes=CHECK,NO-BACK,NO-FAR
; RUN: opt -mtriple=x86_64 -passes=separate-const-offset-from-gep -S %s | FileCheck %s --check-prefixes=CHECK,BACK,FAR
; RUN: opt -mtriple=riscv64 -passes=separate-const-offset-from-gep -S %s | FileCheck %s --check-prefixes=CHECK,BACK,NO-FAR
; RUN: opt -mtriple=aarch64 -passes=separate-const-offset-from-gep -S %s | FileCheck %s --check-prefixes=CHECK,BACK,FAR
; RUN: opt -mtriple=wasm32 -passes=separate-const-offset-from-gep -S %s | FileCheck %s --check-prefixes=CHECK,NO-BACK,FAR
; RUN: opt -mtriple=amdgcn -passes=separate-const-offset-from-gep -S %s | FileCheck %s --check-prefixes=CHECK,NO-BACK,NO-FAR
; RUN: opt -passes='separate-const-offset-from-gep<lower-gep>' -S %s | FileCheck %s --check-prefixes=CHECK,BACK,FAR,LOWER

; CHECK-LABEL: @back(
; BACK: %q = getelementptr i8, {{.*}} -4
; NO-BACK: %q = getelementptr i32
define ptr @back(ptr %p, i64 %i) {
  %index = add i64 %i, -1
  %q = getelementptr i32, ptr %p, i64 %index
  ret ptr %q
}

; CHECK-LABEL: @far(
; FAR: %q = getelementptr i8, {{.*}} 8000
; NO-FAR: %q = getelementptr i32
define ptr @far(ptr %p, i64 %i) {
  %index = add i64 %i, 2000
  %q = getelementptr i32, ptr %p, i64 %index
  ret ptr %q
}

; CHECK-LABEL: @field(
; LOWER-NEXT: [[ROWS:%.*]] = mul i64 %i, 20
; LOWER-NEXT: [[ROW:%.*]] = getelementptr i8, ptr %p, i64 [[ROWS]]
; LOWER-NEXT: [[CELLS:%.*]] = shl i64 %j, 2
; LOWER-NEXT: [[CELL:%.*]] = getelementptr i8, ptr [[ROW]], i64 [[CELLS]]
; LOWER-NEXT: %q = getelementptr i8, ptr [[CELL]], i64 4
define ptr @field(ptr %p, i64 %i, i64 %j) {
  %q = getelementptr { i32, [4 x i32] }, ptr %p, i64 %i, i32 1, i64 %j
  ret ptr %q
}
