; RUN: opt -passes=loop-deletion -S %s | FileCheck %s
; Two loops of the source may share a header. That one of them must end says nothing of the other.

; CHECK-LABEL: @one_must_end
; CHECK: br i1 %again
define void @one_must_end(i1 %busy, i1 %again) {
entry:
  br label %head
head:
  br i1 %busy, label %head, label %rest, !llvm.loop !0
rest:
  br i1 %again, label %head, label %exit
exit:
  ret void
}

; CHECK-LABEL: @both_must_end
; CHECK-NOT: br i1
; CHECK: ret void
define void @both_must_end(i1 %busy, i1 %again) {
entry:
  br label %head
head:
  br i1 %busy, label %head, label %rest, !llvm.loop !0
rest:
  br i1 %again, label %head, label %exit, !llvm.loop !2
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
!2 = distinct !{!2, !1}
