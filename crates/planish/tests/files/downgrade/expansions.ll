; Newer operations become older ones that compute the same.
; RUN: opt --llvm-version=7 %s -o old.bc && planish check %s old.bc
; RUN: opt -S --llvm-version=7 %s | not grep -E 'llvm\.(s|u|abs|vector|fpto|is|minimum)|freeze|fneg|uinc_wrap'
; RUN: opt -S --llvm-version=19 %s | FileCheck %s

; CHECK: call i8 @llvm.smax.i8
define i8 @smax(i8 %a, i8 %b) {
  %r = call i8 @llvm.smax.i8(i8 %a, i8 %b)
  ret i8 %r
}

define i8 @umin(i8 %a, i8 %b) {
  %r = call i8 @llvm.umin.i8(i8 %a, i8 %b)
  ret i8 %r
}

define i8 @abs(i8 %a, i8 %b) {
  %r = call i8 @llvm.abs.i8(i8 %a, i1 false)
  ret i8 %r
}

define i8 @sadd_sat(i8 %a, i8 %b) {
  %r = call i8 @llvm.sadd.sat.i8(i8 %a, i8 %b)
  ret i8 %r
}

define i8 @usub_sat(i8 %a, i8 %b) {
  %r = call i8 @llvm.usub.sat.i8(i8 %a, i8 %b)
  ret i8 %r
}

define i8 @sshl_sat(i8 %a, i8 %b) {
  %r = call i8 @llvm.sshl.sat.i8(i8 %a, i8 %b)
  ret i8 %r
}

; CHECK: call i2 @llvm.scmp
define i2 @compare(i8 %a, i8 %b) {
  %r = call i2 @llvm.scmp.i2.i8(i8 %a, i8 %b)
  ret i2 %r
}

define { <2 x i8>, <2 x i1> } @overflow(<2 x i8> %a, <2 x i8> %b) {
  %r = call { <2 x i8>, <2 x i1> } @llvm.uadd.with.overflow.v2i8(<2 x i8> %a, <2 x i8> %b)
  ret { <2 x i8>, <2 x i1> } %r
}

define i8 @lanes(<4 x i8> %a) {
  %steps = call <4 x i8> @llvm.stepvector.v4i8()
  %reversed = call <4 x i8> @llvm.vector.reverse.v4i8(<4 x i8> %a)
  %weighted = mul <4 x i8> %reversed, %steps
  %r = call i8 @llvm.vector.reduce.add.v4i8(<4 x i8> %weighted)
  ret i8 %r
}

define i8 @saturate(float noundef %a, float noundef %b) {
  %negated = fneg float %a
  %least = call float @llvm.minimum.f32(float %negated, float %b)
  %r = call i8 @llvm.fptosi.sat.i8.f32(float %least)
  ret i8 %r
}

define i1 @class(double %a) {
  %r = call i1 @llvm.is.fpclass.f64(double %a, i32 411)
  ret i1 %r
}

define i32 @wrap(i32 noundef %a, i32 noundef %b) {
  %slot = alloca i32
  %frozen = freeze i32 %a
  store i32 %frozen, ptr %slot
  %old = atomicrmw uinc_wrap ptr %slot, i32 %b monotonic
  %new = load i32, ptr %slot
  ret i32 %new
}
