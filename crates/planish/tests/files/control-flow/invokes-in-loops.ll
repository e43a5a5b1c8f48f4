; RUN: opt -passes='simplifycfg' -S %s | FileCheck %s

declare void @may_throw()
declare void @never_throws() nounwind
declare i32 @personality(...)

; Only the trips through %finite must make progress, so the two pads do not become that one.
; CHECK-LABEL: @pads_that_close_a_loop(
; CHECK-NOT: !llvm.loop
; CHECK: }
define void @pads_that_close_a_loop() personality ptr @personality {
entry:
  br label %head
head:
  invoke void @may_throw() to label %second unwind label %endless
second:
  invoke void @may_throw() to label %end unwind label %finite
endless:
  %a = landingpad { ptr, i32 } catch ptr null
  br label %head
finite:
  %b = landingpad { ptr, i32 } catch ptr null
  br label %head, !llvm.loop !0
end:
  ret void
}

; CHECK-LABEL: @invoke_closes_a_loop(
; CHECK: call void @never_throws(){{$}}
; CHECK-NEXT: br label %head, !llvm.loop
define void @invoke_closes_a_loop() personality ptr @personality {
entry:
  br label %head
head:
  invoke void @never_throws() to label %head unwind label %pad, !llvm.loop !2
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
!2 = distinct !{!2, !1}
