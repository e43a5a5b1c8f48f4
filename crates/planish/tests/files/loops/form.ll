; RUN: opt -passes=loop-simplify -S %s | FileCheck %s
; RUN: opt -passes=lcssa -S %s | FileCheck %s --check-prefix=CLOSED

; CHECK: loop.preheader:
; CHECK-NEXT: phi i32 [ 0, %entry ], [ 1, %other ]
; CHECK: loop:
; CHECK-NEXT: %i = phi i32 [ %{{.*}}, %loop.preheader ], [ %{{.*}}, %loop.backedge ]
; CHECK: loop.backedge:
; CHECK: br label %loop, !llvm.loop
; CHECK: exit.loopexit:
; CLOSED: exit.loopexit:
; CLOSED-NEXT: br label %exit
; CLOSED: last:
; CLOSED-NEXT: %next.lcssa = phi i32 [ %next, %more ]
; CLOSED-NEXT: ret i32 %next.lcssa
define i32 @two_of_everything(i1 %a, i1 %b, i32 %n) {
entry:
  br i1 %a, label %loop, label %other
other:
  br i1 %b, label %loop, label %exit
loop:
  %i = phi i32 [ 0, %entry ], [ 1, %other ], [ %next, %body ], [ %skip, %more ]
  %next = add i32 %i, 1
  %done = icmp ugt i32 %i, 20
  br i1 %done, label %exit, label %body
body:
  br i1 %b, label %loop, label %more, !llvm.loop !0
more:
  %skip = add i32 %i, 2
  %again = icmp ult i32 %skip, %n
  br i1 %again, label %loop, label %last, !llvm.loop !0
exit:
  ret i32 0
last:
  ret i32 %next
}

!0 = distinct !{!0}
