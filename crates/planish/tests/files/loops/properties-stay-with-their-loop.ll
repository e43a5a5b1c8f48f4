; RUN: opt -passes='simplifycfg<no-keep-loops>' -S %s | FileCheck %s
; RUN: opt -passes=loop-rotate,simplifycfg -S %s | FileCheck %s --check-prefix=ROTATED

declare i1 @again()

; The inner back edge goes. The branch that is left closes the outer loop.
; CHECK-LABEL: @inner_loop_goes(
; CHECK-NOT: !llvm.loop
; CHECK-LABEL: @both_loops_get_one_header(
define void @inner_loop_goes() {
entry:
  br label %outer
outer:
  %more = call i1 @again()
  br i1 %more, label %inner, label %done
inner:
  br i1 true, label %outer, label %inner, !llvm.loop !0
done:
  ret void
}

; CHECK: !llvm.loop ![[BARE:[0-9]+]]
; CHECK-LABEL: @one_loop(
define void @both_loops_get_one_header() {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %a = call i1 @again()
  br i1 %a, label %inner, label %rest, !llvm.loop !1
rest:
  %b = call i1 @again()
  br i1 %b, label %outer, label %done
done:
  ret void
}

; CHECK: br {{.*}}!llvm.loop ![[KEPT:[0-9]+]]
; CHECK: ![[BARE]] = distinct !{![[BARE]]}
; CHECK: ![[KEPT]] = distinct !{![[KEPT]], ![[PROGRESS:[0-9]+]]}
; CHECK: ![[PROGRESS]] = !{!"llvm.loop.mustprogress"}
; ROTATED-LABEL: @one_loop(
; ROTATED: br i1 %{{.*}}, label %body, label %{{.*}}, !llvm.loop
define void @one_loop(ptr %p) {
entry:
  br label %test
test:
  %more = call i1 @again()
  br i1 %more, label %body, label %done
body:
  store volatile i8 0, ptr %p
  br label %latch
latch:
  br label %test, !llvm.loop !2
done:
  ret void
}

!0 = distinct !{!0, !3}
!1 = distinct !{!1, !3}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.mustprogress"}
