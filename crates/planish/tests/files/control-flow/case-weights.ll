; RUN: opt -passes=correlated-propagation,simplifycfg -S %s | FileCheck %s

declare void @visit(i32)

; The case for 9 cannot match, and the one for 2 becomes a part of the default.
; CHECK-LABEL: @fewer_cases(
; CHECK: switch i32 %low, label %other [
; CHECK-NEXT: i32 0, label %zero
; CHECK-NEXT: i32 1, label %one
; CHECK-NEXT: ], !prof [[WEIGHTS:![0-9]+]]
; CHECK: [[WEIGHTS]] = !{!"branch_weights", i32 45, i32 10, i32 20}
define void @fewer_cases(i32 %x) {
  %low = and i32 %x, 7
  switch i32 %low, label %other [
    i32 0, label %zero
    i32 1, label %one
    i32 9, label %one
    i32 2, label %other
  ], !prof !0
zero:
  call void @visit(i32 0)
  ret void
one:
  call void @visit(i32 1)
  ret void
other:
  call void @visit(i32 2)
  ret void
}

!0 = !{!"branch_weights", i32 5, i32 10, i32 20, i32 30, i32 40}
