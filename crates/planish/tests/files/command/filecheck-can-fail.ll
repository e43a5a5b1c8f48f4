; The test runner's own FileCheck refuses what it should.
; RUN: opt -S %s | FileCheck %s
; RUN: opt -S %s | not FileCheck %s --check-prefix=ABSENT
; RUN: opt -S %s | not FileCheck %s --check-prefix=GAP
; RUN: opt -S %s | not FileCheck %s --check-prefix=PRESENT
; RUN: opt -S %s | not FileCheck %s --check-prefix=VARIABLE
; RUN: opt -S %s | not FileCheck %s --check-prefix=TWICE
; RUN: opt -S %s | not FileCheck %s --implicit-check-not=ret

; CHECK-LABEL: @f(
; CHECK-DAG: [[PRODUCT:%.*]] = mul i32 [[SUM:%[a-z]+]], [[SUM]]
; CHECK-DAG: [[SUM]] = add {{i[0-9]+}}
; ABSENT: sub i32
; GAP: @f(
; GAP-NEXT: mul
; PRESENT: add
; PRESENT-NOT: mul
; PRESENT: ret
; VARIABLE: [[SUM:%.*]] = add
; VARIABLE: ret i32 [[SUM]]
; TWICE-COUNT-2: mul
define i32 @f(i32 %a) {
  %sum = add i32 %a, 1
  %product = mul i32 %sum, %sum
  ret i32 %product
}
