; An intrinsic needs neither a declaration nor a suffix, also if it is a target's or has been renamed.
; RUN: opt -S %s | FileCheck %s
; RUN: opt %s | opt-22 -S | FileCheck %s --check-prefix=LLVM
; RUN: echo 'define double @h() { %r = call double @llvm.amdgcn.fract(double 1.0) ret double %r }' > %t.ll
; RUN: llvm-link %s %t.ll | opt-22 -S | FileCheck %s --check-prefix=LINKED
; RUN: echo 'define void @f() { call void @llvm.misspelt() ret void }' | not opt -S 2>&1 | grep "is no intrinsic"

; CHECK: call float @llvm.amdgcn.rcp.f32(
; CHECK: call double @llvm.amdgcn.rcp.f64(
; CHECK: call float @llvm.amdgcn.fract(
; LLVM: call float @llvm.amdgcn.fract.f32(
; LINKED: call double @llvm.amdgcn.fract.f64(
define void @of_targets(float %x, double %y) {
  call float @llvm.amdgcn.rcp(float %x)
  call double @llvm.amdgcn.rcp(double %y)
  call float @llvm.amdgcn.fract(float %x)
  ret void
}

; CHECK: call i8 @llvm.vector.reduce.or.v2i8(
; CHECK: call i8 @llvm.vector.reduce.or.v4i8(
; CHECK: call i8 @llvm.cttz.i8(i8 %a, i1 false)
; CHECK: call i16 @llvm.cttz.i16(i16 %b, i1 false)
define void @retired(<2 x i8> %two, <4 x i8> %four, i16 %b) {
  %a = call i8 @llvm.experimental.vector.reduce.or(<2 x i8> %two)
  call i8 @llvm.experimental.vector.reduce.or(<4 x i8> %four)
  call i8 @llvm.cttz(i8 %a)
  call i16 @llvm.cttz(i16 %b)
  ret void
}
