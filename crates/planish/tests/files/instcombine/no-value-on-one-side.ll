; An order becomes an equality when exactly one value is on one side of it. No value is not one value.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; A multiple of four below 100 is at most 96, which the bounds alone do not show.
; CHECK-LABEL: @all_pass(
; CHECK: ret i1 true
define i1 @all_pass(i16 range(i16 0, 100) %n) {
  %multiple = and i16 %n, -4
  %last = add i16 %multiple, 3
  %fits = icmp ult i16 %multiple, 99
  call void @use(i16 %last)
  ret i1 %fits
}

; CHECK-LABEL: @none_passes(
; CHECK: call void @use(
; CHECK-NEXT: ret i1 false
define i1 @none_passes(i8 %n) {
  %even = shl i8 %n, 1
  %small = icmp ult i8 %even, 18
  br i1 %small, label %inside, label %outside
inside:
  call void @use(i16 0)
  %top = icmp ugt i8 %even, 16
  ret i1 %top
outside:
  ret i1 false
}

; CHECK-LABEL: @one_fails(
; CHECK: icmp ne i8 %n, 9
define i1 @one_fails(i8 range(i8 0, 10) %n) {
  %fits = icmp ult i8 %n, 9
  ret i1 %fits
}

declare void @use(i16)
