; RUN: opt -passes=indvars -S %s | FileCheck %s

declare void @check(i1)

; CHECK-LABEL: @guarded(
; CHECK: @check(i1 true)
; CHECK: add nuw i8 %i, 1
define void @guarded(i8 %n) {
entry:
  %some = icmp ne i8 %n, 0
  call void @llvm.assume(i1 %some)
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %inside = icmp ult i8 %i, %n
  call void @check(i1 %inside)
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @first_trip_unguarded(
; CHECK: @check(i1 %inside)
define void @first_trip_unguarded(i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %inside = icmp ult i8 %i, %n
  call void @check(i1 %inside)
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
