; RUN: opt -passes=simple-loop-unswitch -S %s | FileCheck %s

declare void @use(i8)

; CHECK-LABEL: @test_first(
; CHECK: br i1 %stop
; CHECK: loop:
; CHECK-NOT: %stop
; CHECK: ret void
define void @test_first(i1 %stop, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  br i1 %stop, label %exit, label %latch
latch:
  call void @use(i8 %i)
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @effect_first(
; CHECK: loop:
; CHECK: br i1 %stop
define void @effect_first(i1 %stop, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %latch ]
  call void @use(i8 %i)
  br i1 %stop, label %exit, label %latch
latch:
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
