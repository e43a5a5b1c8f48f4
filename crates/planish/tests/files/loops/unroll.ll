; RUN: opt -passes=loop-unroll,simplifycfg -S %s | FileCheck %s

declare void @use(i8)

; CHECK-LABEL: @short(
; CHECK-NEXT: entry:
; CHECK-NEXT: @use(i8 0)
; CHECK-NEXT: @use(i8 1)
; CHECK-NEXT: @use(i8 2)
; CHECK-NEXT: ret i8 3
define i8 @short() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  call void @use(i8 %i)
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, 3
  br i1 %more, label %loop, label %exit
exit:
  ret i8 %next
}

; CHECK-LABEL: @long(
; CHECK: @use(i8 %i)
define void @long() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  call void @use(i8 %i)
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, 200
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @forced(
; CHECK: @use(i8 -57)
define void @forced() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  call void @use(i8 %i)
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, 200
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

; CHECK-LABEL: @forbidden(
; CHECK: @use(i8 %i)
define void @forbidden() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  call void @use(i8 %i)
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, 3
  br i1 %more, label %loop, label %exit, !llvm.loop !1
exit:
  ret void
}

; CHECK-LABEL: @by_two(
; CHECK: @use(i8 %
; CHECK: @use(i8 %
; CHECK-NOT: @use
; CHECK: !llvm.loop
define i8 @by_two(i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  call void @use(i8 %i)
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !2
exit:
  ret i8 %next
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.enable"}}
!1 = distinct !{!1, !{!"llvm.loop.unroll.disable"}}
!2 = distinct !{!2, !{!"llvm.loop.unroll.count", i32 2}}
