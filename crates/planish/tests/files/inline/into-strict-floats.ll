; Plain float operations become constrained ones in a strictfp caller. Strict code stays out of plain callers.
; RUN: opt -passes=always-inline -S %s | FileCheck %s

declare void @report(i1)

define i32 @plain(float %x, i64 %n) alwaysinline {
  %wide = fpext float %x to double
  %product = fmul nnan double %wide, %wide
  %root = call double @llvm.sqrt.f64(double %product)
  %negated = fneg double %root
  %less = fcmp olt double %negated, 1.0
  call void @report(i1 %less)
  %low = trunc i64 %n to i32
  ret i32 %low
}

; CHECK-LABEL: @strict(
; CHECK-NEXT: @llvm.experimental.constrained.fpext.f64.f32(float %x, metadata !"fpexcept.ignore") [[STRICT:#[0-9]+]]
; CHECK-NEXT: call nnan double @llvm.experimental.constrained.fmul.f64({{.*}}!"round.dynamic", metadata !"fpexcept.ignore")
; CHECK-NEXT: @llvm.experimental.constrained.sqrt.f64(
; CHECK-NEXT: fneg double
; CHECK-NEXT: @llvm.experimental.constrained.fcmp.f64({{.*}}metadata !"olt", metadata !"fpexcept.ignore")
; CHECK-NEXT: call void @report(i1 %less) [[STRICT]]
; CHECK-NEXT: trunc i64
define i32 @strict(float %x, i64 %n) alwaysinline strictfp {
  %result = call i32 @plain(float %x, i64 %n) strictfp
  ret i32 %result
}

; CHECK-LABEL: @relaxed(
; CHECK-NEXT: call i32 @strict(
define i32 @relaxed(float %x) {
  %result = call i32 @strict(float %x, i64 0)
  ret i32 %result
}

; CHECK: attributes [[STRICT]] = { strictfp }
