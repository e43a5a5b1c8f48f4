; RUN: opt -passes=sccp -S %s | FileCheck %s

declare void @use(i1)

; CHECK-LABEL: @through_a_loop(
; CHECK: ret i32 1
define i32 @through_a_loop(i1 %again) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %square, %loop ]
  %square = mul i32 %x, %x
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %square
}

; CHECK-LABEL: @undefined_at_first(
; CHECK: @use(i1 true)
define void @undefined_at_first(i1 %again) {
entry:
  br label %loop
loop:
  %x = phi float [ undef, %entry ], [ 0.0, %loop ]
  %zero = fcmp oeq float %x, 0.0
  call void @use(i1 %zero)
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @every_value_is_a_case(
; CHECK-NOT: ret i8 9
; CHECK-LABEL: @one_value_is_left(
; CHECK: ret i8 9
define i8 @every_value_is_a_case(i8 %x) {
  %low = urem i8 %x, 3
  switch i8 %low, label %other [ i8 0, label %zero
                                 i8 1, label %some
                                 i8 2, label %some ]
zero:
  ret i8 4
some:
  ret i8 5
other:
  ret i8 9
}

define i8 @one_value_is_left(i8 %x) {
  %low = urem i8 %x, 4
  switch i8 %low, label %other [ i8 0, label %zero
                                 i8 1, label %some
                                 i8 2, label %some ]
zero:
  ret i8 4
some:
  ret i8 5
other:
  ret i8 9
}

; A constant expression may not step over a scalable type.
; CHECK-LABEL: @scalable(
; CHECK-NEXT: = getelementptr
define ptr @scalable() {
  %next = getelementptr <vscale x 4 x i32>, ptr null, i64 1
  ret ptr %next
}
