; RUN: opt -passes='loop-rotate,simplifycfg<no-keep-loops>' -S %s | FileCheck %s

declare void @use(i32)

; The guard of the inner loop folds away. The endless outer loop does not get its `mustprogress`.
; CHECK-LABEL: @endless_outer_loop(
; CHECK-NOT: llvm.loop.mustprogress
define void @endless_outer_loop() {
entry:
  br label %outer
outer:
  br label %test
test:
  %i = phi i32 [ 0, %outer ], [ %next, %body ]
  %more = icmp ult i32 %i, 1000
  br i1 %more, label %body, label %again
body:
  %next = mul i32 %i, 3
  call void @use(i32 %next)
  br label %test, !llvm.loop !0
again:
  br label %outer
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
