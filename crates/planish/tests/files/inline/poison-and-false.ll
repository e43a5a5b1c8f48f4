; RUN: opt -passes=inline -S %s | FileCheck %s

declare i32 @by_squaring()
declare i32 @by_logarithm()

; D's `pow` converts its exponent before it has looked at its size. That is poison for a huge one,
; but the second condition is false then.
define internal i32 @power(double %exponent) {
  %whole = fptosi double %exponent to i64
  %back = sitofp i64 %whole to double
  %is_whole = fcmp oeq double %back, %exponent
  %is_small = fcmp olt double %exponent, 32768.0
  %both = select i1 %is_whole, i1 %is_small, i1 false
  br i1 %both, label %small, label %general
small:
  %squared = call i32 @by_squaring()
  ret i32 %squared
general:
  %result = call i32 @by_logarithm()
  ret i32 %result
}

; CHECK-LABEL: @huge_exponent(
; CHECK-NOT: @by_squaring
; CHECK: call i32 @by_logarithm()
define i32 @huge_exponent() {
  %result = call i32 @power(double 1.0e30)
  ret i32 %result
}
