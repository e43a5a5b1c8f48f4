; RUN: opt -passes=gvn -S %s | FileCheck %s

@padded = constant { i8, i8, i16 } { i8 1, i8 undef, i16 0 }

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; The load may give 1, but only the store makes the second byte zero.
; CHECK-LABEL: @defines_a_byte(
; CHECK: store i32 1, ptr %p
; CHECK-NEXT: ret i32 1
define i32 @defines_a_byte(ptr %p) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr @padded, i64 4, i1 false)
  %v = load i32, ptr %p
  store i32 1, ptr %p
  ret i32 %v
}

; The second store gives the memory another type, whatever was loaded in between.
; CHECK-LABEL: @changes_the_type(
; CHECK: store i32 %x, ptr %p, align 4, !tbaa
; CHECK-NEXT: store i32 %x, ptr %p, align 4, !tbaa
define i32 @changes_the_type(ptr %p, i32 %x) {
  store i32 %x, ptr %p, !tbaa !3
  %v = load i32, ptr %p
  store i32 %x, ptr %p, !tbaa !4
  ret i32 %v
}

; CHECK-LABEL: @changes_nothing(
; CHECK-NEXT: store i32 %x, ptr %p
; CHECK-NEXT: ret i32 %x
define i32 @changes_nothing(ptr %p, i32 %x) {
  store i32 %x, ptr %p, !tbaa !3
  %v = load i32, ptr %p
  store i32 %x, ptr %p, !tbaa !3
  ret i32 %v
}

; CHECK-LABEL: @again_on_each_trip(
; CHECK: loop:
; CHECK-NOT: store
; CHECK: ret void
define void @again_on_each_trip(ptr noalias %p, i32 %x) {
entry:
  store i32 %x, ptr %p
  br label %loop
loop:
  %v = load i32, ptr %p
  store i32 %x, ptr %p
  %goes_on = call i1 @step(i32 %v)
  br i1 %goes_on, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @another_value_in_between(
; CHECK: loop:
; CHECK-NEXT: store i32 %x
define void @another_value_in_between(ptr %p, i32 %x) {
entry:
  store i32 %x, ptr %p
  br label %loop
loop:
  store i32 %x, ptr %p
  %goes_on = call i1 @step(i32 %x)
  br i1 %goes_on, label %loop, label %exit
exit:
  ret void
}

declare i1 @step(i32)

!0 = !{!"root"}
!1 = !{!"colour", !0, i64 0}
!2 = !{!"count", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
