; RUN: opt -passes='cgscc(inline,instcombine<changes-only>)' -S %s | FileCheck %s

define internal i8 @step(i8 %x) {
  %y = add i8 %x, 3
  ret i8 %y
}

; What has been combined is looked at again where it meets new operands and new users.
; CHECK-LABEL: @three_steps(
; CHECK-NEXT: add i8 %x, 9
; CHECK-NEXT: ret
define i8 @three_steps(i8 %x) {
  %first = call i8 @step(i8 %x)
  %second = call i8 @step(i8 %first)
  %third = add i8 %second, 3
  ret i8 %third
}
