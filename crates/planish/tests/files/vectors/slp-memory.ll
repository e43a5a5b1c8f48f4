; RUN: opt -passes=slp-vectorizer -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @apart(
; CHECK: load <4 x i32>, ptr %x.at0, align 4
; CHECK: load <4 x i32>
; CHECK: add nsw <4 x i32>
; CHECK: store <4 x i32>
; CHECK-NEXT: ret void
define void @apart(ptr noalias %out, ptr %a, ptr %b) {
  %x.at0 = getelementptr i32, ptr %a, i64 0
  %x0 = load i32, ptr %x.at0
  %y.at0 = getelementptr i32, ptr %b, i64 0
  %y0 = load i32, ptr %y.at0
  %r0 = add nsw i32 %x0, %y0
  %out.at0 = getelementptr i32, ptr %out, i64 0
  store i32 %r0, ptr %out.at0
  %x.at1 = getelementptr i32, ptr %a, i64 1
  %x1 = load i32, ptr %x.at1
  %y.at1 = getelementptr i32, ptr %b, i64 1
  %y1 = load i32, ptr %y.at1
  %r1 = add nsw i32 %x1, %y1
  %out.at1 = getelementptr i32, ptr %out, i64 1
  store i32 %r1, ptr %out.at1
  %x.at2 = getelementptr i32, ptr %a, i64 2
  %x2 = load i32, ptr %x.at2
  %y.at2 = getelementptr i32, ptr %b, i64 2
  %y2 = load i32, ptr %y.at2
  %r2 = add nsw i32 %x2, %y2
  %out.at2 = getelementptr i32, ptr %out, i64 2
  store i32 %r2, ptr %out.at2
  %x.at3 = getelementptr i32, ptr %a, i64 3
  %x3 = load i32, ptr %x.at3
  %y.at3 = getelementptr i32, ptr %b, i64 3
  %y3 = load i32, ptr %y.at3
  %r3 = add nsw i32 %x3, %y3
  %out.at3 = getelementptr i32, ptr %out, i64 3
  store i32 %r3, ptr %out.at3
  ret void
}

; Each store may change what the next lane loads.
; CHECK-LABEL: @may_overlap(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define void @may_overlap(ptr %out, ptr %a, ptr %b) {
  %x.at0 = getelementptr i32, ptr %a, i64 0
  %x0 = load i32, ptr %x.at0
  %y.at0 = getelementptr i32, ptr %b, i64 0
  %y0 = load i32, ptr %y.at0
  %r0 = add nsw i32 %x0, %y0
  %out.at0 = getelementptr i32, ptr %out, i64 0
  store i32 %r0, ptr %out.at0
  %x.at1 = getelementptr i32, ptr %a, i64 1
  %x1 = load i32, ptr %x.at1
  %y.at1 = getelementptr i32, ptr %b, i64 1
  %y1 = load i32, ptr %y.at1
  %r1 = add nsw i32 %x1, %y1
  %out.at1 = getelementptr i32, ptr %out, i64 1
  store i32 %r1, ptr %out.at1
  %x.at2 = getelementptr i32, ptr %a, i64 2
  %x2 = load i32, ptr %x.at2
  %y.at2 = getelementptr i32, ptr %b, i64 2
  %y2 = load i32, ptr %y.at2
  %r2 = add nsw i32 %x2, %y2
  %out.at2 = getelementptr i32, ptr %out, i64 2
  store i32 %r2, ptr %out.at2
  %x.at3 = getelementptr i32, ptr %a, i64 3
  %x3 = load i32, ptr %x.at3
  %y.at3 = getelementptr i32, ptr %b, i64 3
  %y3 = load i32, ptr %y.at3
  %r3 = add nsw i32 %x3, %y3
  %out.at3 = getelementptr i32, ptr %out, i64 3
  store i32 %r3, ptr %out.at3
  ret void
}

; CHECK-LABEL: @in_place(
; CHECK: load <4 x i32>
; CHECK: store <4 x i32>
define void @in_place(ptr %a) {
  %x.at0 = getelementptr i32, ptr %a, i64 0
  %x0 = load i32, ptr %x.at0
  %r0 = xor i32 %x0, 5
  store i32 %r0, ptr %x.at0
  %x.at1 = getelementptr i32, ptr %a, i64 1
  %x1 = load i32, ptr %x.at1
  %r1 = xor i32 %x1, 5
  store i32 %r1, ptr %x.at1
  %x.at2 = getelementptr i32, ptr %a, i64 2
  %x2 = load i32, ptr %x.at2
  %r2 = xor i32 %x2, 5
  store i32 %r2, ptr %x.at2
  %x.at3 = getelementptr i32, ptr %a, i64 3
  %x3 = load i32, ptr %x.at3
  %r3 = xor i32 %x3, 5
  store i32 %r3, ptr %x.at3
  ret void
}

; Each lane loads what the one before has stored.
; CHECK-LABEL: @shifted_up(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define void @shifted_up(ptr %a) {
  %x.at0 = getelementptr i32, ptr %a, i64 0
  %x0 = load i32, ptr %x.at0
  %r0 = xor i32 %x0, 5
  %to0 = getelementptr i32, ptr %a, i64 1
  store i32 %r0, ptr %to0
  %x.at1 = getelementptr i32, ptr %a, i64 1
  %x1 = load i32, ptr %x.at1
  %r1 = xor i32 %x1, 5
  %to1 = getelementptr i32, ptr %a, i64 2
  store i32 %r1, ptr %to1
  %x.at2 = getelementptr i32, ptr %a, i64 2
  %x2 = load i32, ptr %x.at2
  %r2 = xor i32 %x2, 5
  %to2 = getelementptr i32, ptr %a, i64 3
  store i32 %r2, ptr %to2
  %x.at3 = getelementptr i32, ptr %a, i64 3
  %x3 = load i32, ptr %x.at3
  %r3 = xor i32 %x3, 5
  %to3 = getelementptr i32, ptr %a, i64 4
  store i32 %r3, ptr %to3
  ret void
}

; The lowest address is computed too late for the load, which is done first.
; CHECK-LABEL: @from_the_top(
; CHECK: [[LOW:%.*]] = getelementptr i8, ptr %x.at3, i64 -12
; CHECK-NEXT: load <4 x i32>, ptr [[LOW]]
; CHECK: store <4 x i32>
define void @from_the_top(ptr noalias %out, ptr %a, ptr %b) {
  %x.at3 = getelementptr i32, ptr %a, i64 3
  %x3 = load i32, ptr %x.at3
  %y.at3 = getelementptr i32, ptr %b, i64 3
  %y3 = load i32, ptr %y.at3
  %r3 = add nsw i32 %x3, %y3
  %out.at3 = getelementptr i32, ptr %out, i64 3
  store i32 %r3, ptr %out.at3
  %x.at2 = getelementptr i32, ptr %a, i64 2
  %x2 = load i32, ptr %x.at2
  %y.at2 = getelementptr i32, ptr %b, i64 2
  %y2 = load i32, ptr %y.at2
  %r2 = add nsw i32 %x2, %y2
  %out.at2 = getelementptr i32, ptr %out, i64 2
  store i32 %r2, ptr %out.at2
  %x.at1 = getelementptr i32, ptr %a, i64 1
  %x1 = load i32, ptr %x.at1
  %y.at1 = getelementptr i32, ptr %b, i64 1
  %y1 = load i32, ptr %y.at1
  %r1 = add nsw i32 %x1, %y1
  %out.at1 = getelementptr i32, ptr %out, i64 1
  store i32 %r1, ptr %out.at1
  %x.at0 = getelementptr i32, ptr %a, i64 0
  %x0 = load i32, ptr %x.at0
  %y.at0 = getelementptr i32, ptr %b, i64 0
  %y0 = load i32, ptr %y.at0
  %r0 = add nsw i32 %x0, %y0
  %out.at0 = getelementptr i32, ptr %out, i64 0
  store i32 %r0, ptr %out.at0
  ret void
}

; CHECK-LABEL: @volatile_store(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define void @volatile_store(ptr noalias %out, ptr %a, ptr %b) {
  %x.at0 = getelementptr double, ptr %a, i64 0
  %x0 = load double, ptr %x.at0
  %r0 = fmul double %x0, %x0
  %x.at1 = getelementptr double, ptr %a, i64 1
  %x1 = load double, ptr %x.at1
  %r1 = fmul double %x1, %x1
  %out.at0 = getelementptr double, ptr %out, i64 0
  store double %r0, ptr %out.at0
  store volatile i8 0, ptr %b
  %out.at1 = getelementptr double, ptr %out, i64 1
  store double %r1, ptr %out.at1
  ret void
}

; If the call does not return, the first store must have been done.
; CHECK-LABEL: @call_may_not_return(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define void @call_may_not_return(ptr noalias %out, ptr %a) {
  %x.at0 = getelementptr double, ptr %a, i64 0
  %x0 = load double, ptr %x.at0
  %r0 = fmul double %x0, %x0
  %x.at1 = getelementptr double, ptr %a, i64 1
  %x1 = load double, ptr %x.at1
  %r1 = fmul double %x1, %x1
  %out.at0 = getelementptr double, ptr %out, i64 0
  store double %r0, ptr %out.at0
  call void @pure()
  %out.at1 = getelementptr double, ptr %out, i64 1
  store double %r1, ptr %out.at1
  ret void
}

; CHECK-LABEL: @call_returns(
; CHECK: call void @pure()
; CHECK: store <2 x double>
define void @call_returns(ptr noalias %out, ptr %a) {
  %x.at0 = getelementptr double, ptr %a, i64 0
  %x0 = load double, ptr %x.at0
  %r0 = fmul double %x0, %x0
  %x.at1 = getelementptr double, ptr %a, i64 1
  %x1 = load double, ptr %x.at1
  %r1 = fmul double %x1, %x1
  %out.at0 = getelementptr double, ptr %out, i64 0
  store double %r0, ptr %out.at0
  call void @pure() willreturn
  %out.at1 = getelementptr double, ptr %out, i64 1
  store double %r1, ptr %out.at1
  ret void
}

; By its tag, the load does not see the first store.
; CHECK-LABEL: @typed_load_between(
; CHECK: store <2 x double>
; CHECK-NOT: !tbaa
; CHECK: ret i32
define i32 @typed_load_between(ptr %out, ptr %a, ptr %b) {
  %x.at0 = getelementptr double, ptr %a, i64 0
  %x0 = load double, ptr %x.at0
  %r0 = fmul double %x0, %x0
  %x.at1 = getelementptr double, ptr %a, i64 1
  %x1 = load double, ptr %x.at1
  %r1 = fmul double %x1, %x1
  %out.at0 = getelementptr double, ptr %out, i64 0
  store double %r0, ptr %out.at0, !tbaa !3
  %seen = load i32, ptr %b, !tbaa !4
  %out.at1 = getelementptr double, ptr %out, i64 1
  store double %r1, ptr %out.at1, !tbaa !3
  ret i32 %seen
}

; A store may change the type of its memory, so the order of two matters.
; CHECK-LABEL: @typed_store_between(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define void @typed_store_between(ptr %out, ptr %a, ptr %b) {
  %x.at0 = getelementptr double, ptr %a, i64 0
  %x0 = load double, ptr %x.at0
  %r0 = fmul double %x0, %x0
  %x.at1 = getelementptr double, ptr %a, i64 1
  %x1 = load double, ptr %x.at1
  %r1 = fmul double %x1, %x1
  %out.at0 = getelementptr double, ptr %out, i64 0
  store double %r0, ptr %out.at0, !tbaa !3
  store i32 0, ptr %b, !tbaa !4
  %out.at1 = getelementptr double, ptr %out, i64 1
  store double %r1, ptr %out.at1, !tbaa !3
  ret void
}

; Neither group passes a member of the other where it stood, but the load of %y1 would come before
; the store of %r0.
; CHECK-LABEL: @groups_would_cross(
; CHECK: store
; CHECK: load {{.*}}ptr %y.at1
define void @groups_would_cross(ptr %out, ptr %b, ptr noalias %other, ptr noalias %a) {
  %x.at0 = getelementptr double, ptr %a, i64 0
  %x0 = load double, ptr %x.at0
  %r0 = fdiv double %x0, 3.0
  %x.at1 = getelementptr double, ptr %a, i64 1
  %x1 = load double, ptr %x.at1
  %r1 = fdiv double %x1, 3.0
  %y.at1 = getelementptr double, ptr %out, i64 0
  %y.at0 = getelementptr double, ptr %out, i64 -1
  store double %r0, ptr %out
  %y0 = load double, ptr %y.at0
  %out.at1 = getelementptr double, ptr %out, i64 1
  store double %r1, ptr %out.at1
  %y1 = load double, ptr %y.at1
  %s0 = fadd double %y0, %r0
  %other.at0 = getelementptr double, ptr %other, i64 0
  store double %s0, ptr %other.at0
  %s1 = fadd double %y1, %r1
  %other.at1 = getelementptr double, ptr %other, i64 1
  store double %s1, ptr %other.at1
  ret void
}

; A vector load would have to wait for the store to one of its lanes.
; CHECK-LABEL: @just_stored(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define void @just_stored(ptr noalias %out, ptr %a, ptr %b, i64 %v) {
  store i64 %v, ptr %a
  store i8 0, ptr %b
  %x.at0 = getelementptr i64, ptr %a, i64 0
  %x0 = load i64, ptr %x.at0
  %r0 = add i64 %x0, 1
  %out.at0 = getelementptr i64, ptr %out, i64 0
  store i64 %r0, ptr %out.at0
  %x.at1 = getelementptr i64, ptr %a, i64 1
  %x1 = load i64, ptr %x.at1
  %r1 = add i64 %x1, 1
  %out.at1 = getelementptr i64, ptr %out, i64 1
  store i64 %r1, ptr %out.at1
  ret void
}

; CHECK-LABEL: @copy_of_a_pair(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define void @copy_of_a_pair(ptr noalias %out, ptr %a) {
  %x.at0 = getelementptr i64, ptr %a, i64 0
  %x0 = load i64, ptr %x.at0
  %out.at0 = getelementptr i64, ptr %out, i64 0
  store i64 %x0, ptr %out.at0
  %x.at1 = getelementptr i64, ptr %a, i64 1
  %x1 = load i64, ptr %x.at1
  %out.at1 = getelementptr i64, ptr %out, i64 1
  store i64 %x1, ptr %out.at1
  ret void
}

; CHECK-LABEL: @no_vector_registers(
; CHECK-NOT: x {{i[0-9]+|float|double}}>
; CHECK: ret 
define void @no_vector_registers(ptr noalias %out, ptr %a, ptr %b) noimplicitfloat {
  %x.at0 = getelementptr i32, ptr %a, i64 0
  %x0 = load i32, ptr %x.at0
  %y.at0 = getelementptr i32, ptr %b, i64 0
  %y0 = load i32, ptr %y.at0
  %r0 = add nsw i32 %x0, %y0
  %out.at0 = getelementptr i32, ptr %out, i64 0
  store i32 %r0, ptr %out.at0
  %x.at1 = getelementptr i32, ptr %a, i64 1
  %x1 = load i32, ptr %x.at1
  %y.at1 = getelementptr i32, ptr %b, i64 1
  %y1 = load i32, ptr %y.at1
  %r1 = add nsw i32 %x1, %y1
  %out.at1 = getelementptr i32, ptr %out, i64 1
  store i32 %r1, ptr %out.at1
  %x.at2 = getelementptr i32, ptr %a, i64 2
  %x2 = load i32, ptr %x.at2
  %y.at2 = getelementptr i32, ptr %b, i64 2
  %y2 = load i32, ptr %y.at2
  %r2 = add nsw i32 %x2, %y2
  %out.at2 = getelementptr i32, ptr %out, i64 2
  store i32 %r2, ptr %out.at2
  %x.at3 = getelementptr i32, ptr %a, i64 3
  %x3 = load i32, ptr %x.at3
  %y.at3 = getelementptr i32, ptr %b, i64 3
  %y3 = load i32, ptr %y.at3
  %r3 = add nsw i32 %x3, %y3
  %out.at3 = getelementptr i32, ptr %out, i64 3
  store i32 %r3, ptr %out.at3
  ret void
}

declare void @pure() nounwind memory(none)

!0 = !{!"root"}
!1 = !{!"first", !0}
!2 = !{!"second", !0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
