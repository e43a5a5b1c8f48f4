; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @exchanged(
; CHECK: (i8 range(i8 0, 10) %a, i8 %b)
define { i8, i1 } @exchanged(i1 %c, i8 %x, i8 %y) {
  %a = select i1 %c, i8 %x, i8 %y
  %b = select i1 %c, i8 %y, i8 %x
  %sum = call { i8, i1 } @llvm.sadd.with.overflow.i8(i8 range(i8 0, 10) %a, i8 %b)
  ret { i8, i1 } %sum
}

; CHECK-LABEL: @exchanged_with_one_promise_for_both(
; CHECK: (i8 range(i8 0, 100) %x, i8 range(i8 0, 100) %y)
define { i8, i1 } @exchanged_with_one_promise_for_both(i1 %c, i8 %x, i8 %y) {
  %a = select i1 %c, i8 %x, i8 %y
  %b = select i1 %c, i8 %y, i8 %x
  %sum = call { i8, i1 } @llvm.sadd.with.overflow.i8(i8 range(i8 0, 100) %a, i8 range(i8 0, 100) %b)
  ret { i8, i1 } %sum
}

; CHECK-LABEL: @common_argument(
; CHECK: select i1 %c, float %a, float %b
define float @common_argument(i1 %c, float %x, float %y, float %z) {
  %a = call float @llvm.maxnum.f32(float nofpclass(nan) %x, float %y)
  %b = call float @llvm.maxnum.f32(float nofpclass(nan) %z, float %x)
  %chosen = select i1 %c, float %a, float %b
  ret float %chosen
}

; CHECK-LABEL: @promise_of_one_sign(
; CHECK: @llvm.cos.f64(double %x)
define double @promise_of_one_sign(double %x) {
  %size = call double @llvm.fabs.f64(double %x)
  %cosine = call double @llvm.cos.f64(double nofpclass(nnorm) %size)
  ret double %cosine
}

; CHECK-LABEL: @promise_of_either_sign(
; CHECK: @llvm.cos.f64(double %x)
define double @promise_of_either_sign(double %x) {
  %size = call double @llvm.fabs.f64(double %x)
  %cosine = call double @llvm.cos.f64(double nofpclass(nan inf) %size)
  ret double %cosine
}

; The sum is poison where %x is zero, although that does not show on the `extractvalue`.
; CHECK-LABEL: @range_behind_an_extractvalue(
; CHECK: select i1 %is.zero, i8 3, i8 %sum
define i8 @range_behind_an_extractvalue(i8 %x, ptr %out) {
  %is.zero = icmp eq i8 %x, 0
  %pair = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 range(i8 1, 100) %x, i8 3)
  %sum = extractvalue { i8, i1 } %pair, 0
  %overflows = extractvalue { i8, i1 } %pair, 1
  store i1 %overflows, ptr %out
  %r = select i1 %is.zero, i8 3, i8 %sum
  ret i8 %r
}
