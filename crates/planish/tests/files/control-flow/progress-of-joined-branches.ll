; RUN: opt -passes=simplifycfg,loop-deletion -S %s | FileCheck %s
; Two loops of the source share a header. Their joined latch must end only if both had to.

; CHECK-LABEL: @branches(
; CHECK: br i1
define void @branches(i1 %a, i1 %b) {
entry:
  br label %head
head:
  br i1 %a, label %head, label %next, !llvm.loop !0
next:
  br i1 %b, label %exit, label %head
exit:
  ret void
}

; CHECK-LABEL: @arms(
; CHECK: br i1
define void @arms(i32 %a, i32 %b) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %up, %inner ], [ %down, %outer ]
  %done = icmp eq i32 %i, %b
  br i1 %done, label %exit, label %next
next:
  %low = icmp ult i32 %i, %a
  br i1 %low, label %inner, label %outer
inner:
  %up = add i32 %i, 2
  br label %head, !llvm.loop !2
outer:
  %down = and i32 %i, 6
  br label %head
exit:
  ret void
}

; CHECK-LABEL: @both_must_end(
; CHECK-NOT: br i1
; CHECK: ret void
define void @both_must_end(i32 %a, i32 %b) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %up, %inner ], [ %down, %outer ]
  %done = icmp eq i32 %i, %b
  br i1 %done, label %exit, label %next
next:
  %low = icmp ult i32 %i, %a
  br i1 %low, label %inner, label %outer
inner:
  %up = add i32 %i, 2
  br label %head, !llvm.loop !3
outer:
  %down = and i32 %i, 6
  br label %head, !llvm.loop !3
exit:
  ret void
}

; CHECK-LABEL: @bypass(
; CHECK: br i1
define void @bypass(ptr %p, ptr %q) {
e:
  br label %h
h:
  %a = load i1, ptr %p
  br i1 %a, label %x, label %n
n:
  %b = load i1, ptr %q
  br i1 %b, label %h, label %o, !llvm.loop !4
o:
  br label %h
x:
  ret void
}

; CHECK-LABEL: @switch(
; CHECK: br i1
define void @switch(i32 %v) {
e:
  br label %h
h:
  %a = icmp eq i32 %v, 1
  br i1 %a, label %h, label %n, !llvm.loop !5
n:
  %b = icmp eq i32 %v, 2
  br i1 %b, label %h, label %x
x:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
!2 = distinct !{!2, !1}
!3 = distinct !{!3, !1}
!4 = distinct !{!4, !1}
!5 = distinct !{!5, !1}
