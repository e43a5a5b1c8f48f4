; RUN: opt -passes=gvn -S %s | FileCheck %s

; CHECK-LABEL: @bit(
; CHECK: store i1 true
define void @bit(ptr %p) {
  store i8 3, ptr %p
  store i1 true, ptr %p
  ret void
}

; %q may be %p, whose memory is used for a float in between.
; CHECK-LABEL: @retype(
; CHECK: store float
; CHECK-NEXT: store i32 1
define void @retype(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !3
  store float 2.0, ptr %q, !tbaa !4
  store i32 1, ptr %p, !tbaa !3
  ret void
}

; Without the second store, a load of an int would look past both.
; CHECK-LABEL: @same_bits(
; CHECK: store i32 0
define void @same_bits(ptr %p) {
  store float 0.0, ptr %p, !tbaa !4
  store i32 0, ptr %p, !tbaa !3
  ret void
}

; CHECK-LABEL: @same_type(
; CHECK-NEXT: store i32 0
; CHECK-NEXT: ret void
define void @same_type(ptr %p) {
  store i32 0, ptr %p, !tbaa !3
  store i32 0, ptr %p, !tbaa !3
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
