; What holds of a copy in an alloca need not hold of the memory that it was copied from.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

@spoilt = constant [2 x i32] [i32 1, i32 poison], align 4
@whole = constant [2 x i32] [i32 1, i32 2], align 4

; The caller may have stored floats there.
; CHECK-LABEL: @type_pun(
; CHECK-NEXT: %p = getelementptr i32, ptr %source, i64 %i
; CHECK-NEXT: %x = load i32, ptr %p, align 4{{$}}
define i32 @type_pun(ptr noalias readonly align 4 dereferenceable(16) %source, i64 %i) {
  %copy = alloca [4 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %source, i64 16, i1 false)
  %p = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %p, align 4, !tbaa !0
  ret i32 %x
}

; CHECK-LABEL: @type_pun_in_callee(
; CHECK: call i32 @read(ptr %copy)
define i32 @type_pun_in_callee(ptr noalias readonly align 4 dereferenceable(16) %source) {
  %copy = alloca [4 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %source, i64 16, i1 false)
  %x = call i32 @read(ptr %copy)
  ret i32 %x
}

; %other may point to the bytes that are not copied.
; CHECK-LABEL: @half_of_an_argument(
; CHECK: alloca
define i32 @half_of_an_argument(ptr noalias readonly align 4 dereferenceable(32) %source, ptr %other, i64 %i) {
  %copy = alloca [8 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %source, i64 16, i1 false)
  store i32 0, ptr %other
  %p = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %p, align 4
  ret i32 %x
}

; Bytes that are not copied are undef, which poison cannot stand for.
; CHECK-LABEL: @part_with_poison(
; CHECK: alloca
define i32 @part_with_poison(i64 %n, i64 %i) {
  %copy = alloca [2 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @spoilt, i64 %n, i1 false)
  %p = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %p, align 4
  ret i32 %x
}

; CHECK-LABEL: @part_without_poison(
; CHECK-NEXT: %p = getelementptr i32, ptr @whole, i64 %i
; CHECK-NEXT: %x = load i32, ptr %p, align 4, !tbaa !{{[0-9]+$}}
define i32 @part_without_poison(i64 %n, i64 %i) {
  %copy = alloca [2 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @whole, i64 %n, i1 false)
  %p = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %p, align 4, !tbaa !0, !is.on.the.stack !{}
  ret i32 %x
}

declare i32 @read(ptr readonly captures(none))

!0 = !{!1, !1, i64 0}
!1 = !{!"int", !2}
!2 = !{!"root"}
