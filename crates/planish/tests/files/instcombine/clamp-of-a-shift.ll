; RUN: opt -passes=instcombine -S %s | FileCheck %s

; The comparisons stay on the shifted number, so that they become a minimum and a maximum.
; CHECK-LABEL: @pixel(
; CHECK-NOT: icmp
; CHECK: ret
define i8 @pixel(i32 %sum) {
  %rounded = add nsw i32 %sum, 128
  %shifted = ashr i32 %rounded, 8
  %is_low = icmp slt i32 %shifted, 0
  %is_high = icmp sgt i32 %shifted, 255
  %capped = select i1 %is_high, i32 255, i32 %shifted
  %clamped = select i1 %is_low, i32 0, i32 %capped
  %pixel = trunc i32 %clamped to i8
  ret i8 %pixel
}

; CHECK-LABEL: @only_stored(
; CHECK: icmp sgt i32 %sum, 65535
define i1 @only_stored(i32 %sum, ptr %out) {
  %shifted = ashr i32 %sum, 8
  store i32 %shifted, ptr %out
  %is_high = icmp sgt i32 %shifted, 255
  ret i1 %is_high
}
