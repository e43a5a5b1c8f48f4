; RUN: opt -passes='early-cse<memssa>' -S %s | FileCheck %s

; CHECK-LABEL: @branches_stay(
; CHECK: br i1 true, label %then, label %else
; CHECK: ret i32 %x
define i32 @branches_stay(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %v = load i32, ptr %p
  %same = icmp eq i32 %v, %x
  br i1 %same, label %then, label %else
then:
  ret i32 %v
else:
  ret i32 0
}

; CHECK-LABEL: @constrained(
; CHECK: call void @use(float %a, float %a, float %c, float %d, float %e, float %f)
define void @constrained(float %x) strictfp {
  %a = call float @llvm.experimental.constrained.fmul.f32(float %x, float %x, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  %b = call float @llvm.experimental.constrained.fmul.f32(float %x, float %x, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  %c = call float @llvm.experimental.constrained.fmul.f32(float %x, float %x, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  %d = call float @llvm.experimental.constrained.fmul.f32(float %x, float %x, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  %e = call float @llvm.experimental.constrained.fmul.f32(float %x, float %x, metadata !"round.upward", metadata !"fpexcept.strict") strictfp
  %f = call float @llvm.experimental.constrained.fmul.f32(float %x, float %x, metadata !"round.upward", metadata !"fpexcept.strict") strictfp
  call void @use(float %a, float %b, float %c, float %d, float %e, float %f) strictfp
  ret void
}

; CHECK-LABEL: @invariant_from_here_on(
; CHECK: call void @use(i32 %before, i32 %a, i32 %a)
define void @invariant_from_here_on(ptr %p) {
  %before = load i32, ptr %p
  call void @use()
  call ptr @llvm.invariant.start.p0(i64 4, ptr %p)
  %a = load i32, ptr %p
  call void @use()
  %b = load i32, ptr %p
  call void @use(i32 %before, i32 %a, i32 %b)
  ret void
}

declare void @use(...)
