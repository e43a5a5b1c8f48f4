; RUN: opt -passes=indvars -S %s | FileCheck %s
; A result may be poison on the first trip, and sound on the last.

; CHECK-LABEL: @overlaps_at_first(
; CHECK: ret i32 5
define i32 @overlaps_at_first() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %odd = or disjoint i32 %i, 1
  %next = add i32 %i, 1
  %again = icmp ne i32 %i, 4
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %odd
}

; CHECK-LABEL: @wraps_at_first(
; CHECK: ret i32 100
define i32 @wraps_at_first() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 100, %entry ], [ %next, %loop ]
  %sum = add nsw i8 %i, 100
  %wide = sext i8 %sum to i32
  %next = add nsw i8 %i, -1
  %again = icmp ne i8 %i, 0
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %wide
}
