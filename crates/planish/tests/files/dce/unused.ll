; RUN: opt -passes=dce -S %s | FileCheck %s

declare i32 @unknown()
declare i32 @pure() nounwind willreturn memory(none)
declare i32 @may_loop() nounwind memory(none)

; CHECK-LABEL: @chain(
; CHECK-NEXT: ret i32 %a
define i32 @chain(i32 %a, ptr %p) {
  %sum = add i32 %a, 1
  %loaded = load i32, ptr %p
  %result = call i32 @pure()
  %product = mul i32 %sum, %loaded
  ret i32 %a
}

; CHECK-LABEL: @effects_stay(
; CHECK-NEXT: load volatile
; CHECK-NEXT: @unknown()
; CHECK-NEXT: @may_loop()
; CHECK-NEXT: ret void
define void @effects_stay(ptr %p) {
  %a = load volatile i32, ptr %p
  %b = call i32 @unknown()
  %c = call i32 @may_loop()
  ret void
}

; CHECK-LABEL: @not_optimised(
; CHECK-NEXT: add i32
define void @not_optimised(i32 %a) noinline optnone {
  %sum = add i32 %a, 1
  ret void
}
