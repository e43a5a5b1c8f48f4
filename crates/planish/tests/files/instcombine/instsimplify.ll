; instsimplify uses only values that exist.
; RUN: opt -passes=instsimplify -S %s -o %t
; RUN: FileCheck %s < %t
; RUN: opt -passes=instsimplify -S < %t | tail -n +2 | diff - <(tail -n +2 %t)

target datalayout = "e-i64:64-n8:16:32:64"

; CHECK-LABEL: @existing(
; CHECK-NEXT: ret i32 %a
define i32 @existing(i32 %a, i32 %b) {
  %sum = add i32 %a, %b
  %r = sub i32 %sum, %b
  ret i32 %r
}

; CHECK-LABEL: @needs_an_instruction(
; CHECK-NEXT: %r = mul i32 %x, 4
define i32 @needs_an_instruction(i32 %x) {
  %r = mul i32 %x, 4
  ret i32 %r
}

; CHECK-LABEL: @known_bits(
; CHECK-NEXT: ret i1 false
define i1 @known_bits(i32 %x) {
  %odd = or i32 %x, 1
  %r = icmp eq i32 %odd, 0
  ret i1 %r
}
