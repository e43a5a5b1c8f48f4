; RUN: opt -passes=newgvn -S %s | FileCheck %s

; CHECK-LABEL: @other_type(
; CHECK: ret i32 1
define i32 @other_type(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !11
  %v = load i32, ptr %p, !tbaa !10
  ret i32 %v
}

; CHECK-LABEL: @any_type(
; CHECK: ret i32 %v
define i32 @any_type(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !12
  %v = load i32, ptr %p, !tbaa !10
  ret i32 %v
}

; CHECK-LABEL: @other_field(
; CHECK: ret i32 1
define i32 @other_field(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !13
  store i32 2, ptr %q, !tbaa !14
  %v = load i32, ptr %p, !tbaa !13
  ret i32 %v
}

; CHECK-LABEL: @field_of_that_type(
; CHECK: ret i32 %v
define i32 @field_of_that_type(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !14
  %v = load i32, ptr %p, !tbaa !10
  ret i32 %v
}

; CHECK-LABEL: @excluded_scope(
; CHECK: ret i32 1
define i32 @excluded_scope(ptr %p, ptr %q) {
  store i32 1, ptr %p, !alias.scope !22
  store i32 2, ptr %q, !noalias !22
  %v = load i32, ptr %p, !alias.scope !22
  ret i32 %v
}

; CHECK-LABEL: @one_of_two_scopes(
; CHECK: ret i32 %v
define i32 @one_of_two_scopes(ptr %p, ptr %q) {
  store i32 1, ptr %p, !alias.scope !{!21, !23}
  store i32 2, ptr %q, !noalias !22
  %v = load i32, ptr %p, !alias.scope !{!21, !23}
  ret i32 %v
}

; A scope that is declared in a loop says nothing about the trip before.
; CHECK-LABEL: @scope_of_one_trip(
; CHECK: call void @use(i32 %v)
define void @scope_of_one_trip(ptr %p, ptr %q) {
  store i32 1, ptr %p
  br label %loop
loop:
  call void @llvm.experimental.noalias.scope.decl(metadata !22)
  %v = load i32, ptr %p, !alias.scope !22
  call void @use(i32 %v) memory(none)
  store i32 2, ptr %q, !noalias !22
  br label %loop
}

declare void @use(i32)

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 4}
!10 = !{!2, !2, i64 0}
!11 = !{!3, !3, i64 0}
!12 = !{!1, !1, i64 0}
!13 = !{!4, !2, i64 0}
!14 = !{!4, !2, i64 4}
!20 = distinct !{!20}
!21 = distinct !{!21, !20}
!22 = !{!21}
!23 = distinct !{!23, !20}
