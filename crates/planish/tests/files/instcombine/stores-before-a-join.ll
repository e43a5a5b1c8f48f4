; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @vectors(
; CHECK: join:
; CHECK-NEXT: [[V:%.+]] = phi <2 x i32>
; CHECK-NEXT: store <2 x i32> [[V]], ptr %p, align 4
define void @vectors(i1 %c, ptr %p, <2 x i32> %v, <2 x i32> %w) {
  br i1 %c, label %a, label %b
a:
  store <2 x i32> %v, ptr %p, align 8
  br label %join
b:
  store <2 x i32> %w, ptr %p, align 4
  br label %join
join:
  ret void
}

; The store of the latch is of this trip's value, which a phi keeps for the next.
; CHECK-LABEL: @in_a_loop(
; CHECK: loop:
; CHECK-NEXT: [[V:%.+]] = phi i32
; CHECK-NEXT: store i32 [[V]], ptr %p
; CHECK-NEXT: %next = call
define void @in_a_loop(ptr %p) {
  store i32 0, ptr %p
  br label %loop
loop:
  %next = call i32 @step()
  %more = icmp ne i32 %next, 0
  br i1 %more, label %latch, label %done
done:
  ret void
latch:
  store i32 %next, ptr %p
  br label %loop
}

; A `swifterror` slot is accessed only as a pointer.
; CHECK-LABEL: @error_slot(
; CHECK: store ptr
define void @error_slot(ptr swifterror %slot, <1 x ptr> %v) {
  %error = bitcast <1 x ptr> %v to ptr
  store ptr %error, ptr %slot
  ret void
}

declare i32 @step()
