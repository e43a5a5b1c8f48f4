; RUN: opt -passes=loop-rotate -S %s | FileCheck %s

; CHECK-LABEL: @sum(
; CHECK: icmp ult i8 0, %n
; CHECK: body:
; CHECK: %more = icmp ult i8 %i.next, %n
; CHECK-NEXT: br i1 %more, label %body, label %exit, !llvm.loop
define i8 @sum(i8 %n) {
entry:
  br label %test
test:
  %i = phi i8 [ 0, %entry ], [ %i.next, %body ]
  %sum = phi i8 [ 0, %entry ], [ %sum.next, %body ]
  %more = icmp ult i8 %i, %n
  br i1 %more, label %body, label %exit
body:
  %sum.next = add i8 %sum, %i
  %i.next = add i8 %i, 1
  br label %test, !llvm.loop !0
exit:
  ret i8 %sum
}

declare i1 @vote() convergent
declare void @work()

; CHECK-LABEL: @convergent_test(
; CHECK: call i1 @vote()
; CHECK-NOT: call i1 @vote()
; CHECK: ret void
define void @convergent_test() {
entry:
  br label %test
test:
  %more = call i1 @vote()
  br i1 %more, label %body, label %exit
body:
  call void @work()
  br label %test
exit:
  ret void
}

!0 = distinct !{!0}
