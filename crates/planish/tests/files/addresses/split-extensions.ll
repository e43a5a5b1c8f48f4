; RUN: opt -passes=separate-const-offset-from-gep -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: planish check %s %t.ll

target triple = "x86_64-unknown-linux-gnu"

@table = global [64 x i32] zeroinitializer

; CHECK-LABEL: @signed(
; CHECK-NEXT: sext i32 %i to i64
; CHECK: %q = getelementptr i8, ptr %{{.*}}, i64 -12
define ptr @signed(ptr %p, i32 %i) {
  %index = add nsw i32 %i, -3
  %q = getelementptr i32, ptr %p, i32 %index
  ret ptr %q
}

; The base may point into the middle of an object of any size.
; CHECK-LABEL: @may_wrap(
; CHECK-NEXT: add i32 %i, 3
; CHECK-NOT: getelementptr i8
; CHECK: ret
define ptr @may_wrap(ptr %p, i32 %i) {
  %sum = add i32 %i, 3
  %index = sext i32 %sum to i64
  %q = getelementptr inbounds i32, ptr %p, i64 %index
  ret ptr %q
}

; CHECK-LABEL: @wrapping_would_leave_the_object(
; CHECK: %q = getelementptr i8, ptr %{{.*}}, i64 12
define ptr @wrapping_would_leave_the_object(i32 %i) {
  %sum = add i32 %i, 3
  %index = sext i32 %sum to i64
  %q = getelementptr inbounds i32, ptr @table, i64 %index
  ret ptr %q
}

; CHECK-LABEL: @wrapping_could_stay_in_the_object(
; CHECK-NEXT: add i4 %i, 3
define ptr @wrapping_could_stay_in_the_object(i4 %i) {
  %index = add i4 %i, 3
  %q = getelementptr inbounds i32, ptr getelementptr (i8, ptr @table, i64 128), i4 %index
  ret ptr %q
}

; CHECK-LABEL: @unsigned_difference(
; CHECK-NEXT: zext i32 %i to i64
; CHECK: %q = getelementptr i8, ptr %{{.*}}, i64 -6
define ptr @unsigned_difference(ptr %p, i32 %i) {
  %sum = sub nuw i32 %i, 6
  %index = zext i32 %sum to i64
  %q = getelementptr i8, ptr %p, i64 %index
  ret ptr %q
}

; CHECK-LABEL: @wrong_sense(
; CHECK-NEXT: add nsw i32 %i, 6
define ptr @wrong_sense(ptr %p, i32 %i) {
  %sum = add nsw i32 %i, 6
  %index = zext i32 %sum to i64
  %q = getelementptr i8, ptr %p, i64 %index
  ret ptr %q
}

; The sum is not negative, but %i may be.
; CHECK-LABEL: @not_negative(
; CHECK-NEXT: sext i32 %i to i64
; CHECK: %q = getelementptr i8, ptr %{{.*}}, i64 6
define ptr @not_negative(ptr %p, i32 %i) {
  %sum = add i32 %i, 6
  %index = zext nneg i32 %sum to i64
  %q = getelementptr i8, ptr %p, i64 %index
  ret ptr %q
}

; CHECK-LABEL: @truncated(
; CHECK-NEXT: trunc i128 %i to i64
; CHECK: %q = getelementptr i8, ptr %{{.*}}, i64 9
define ptr @truncated(ptr %p, i128 %i) {
  %sum = add i128 %i, 9
  %index = trunc i128 %sum to i64
  %q = getelementptr i8, ptr %p, i64 %index
  ret ptr %q
}

; CHECK-LABEL: @truncated_and_widened(
; CHECK-NEXT: add nuw nsw i32 %i, 9
define ptr @truncated_and_widened(ptr %p, i32 %i) {
  %sum = add nuw nsw i32 %i, 9
  %byte = trunc i32 %sum to i8
  %index = zext i8 %byte to i64
  %q = getelementptr i8, ptr %p, i64 %index
  ret ptr %q
}

; The first load shows that %x + %y does not wrap.
; CHECK-LABEL: @sum_at_hand(
; CHECK: %far = getelementptr i8, ptr %near, i64 20
define i32 @sum_at_hand(ptr %p, i32 %x, i32 %y) {
  %sum = add nsw i32 %x, %y
  %near = getelementptr inbounds i32, ptr %p, i32 %sum
  %first = load i32, ptr %near
  %further = add nsw i32 %y, 5
  %other = add nsw i32 %x, %further
  %far = getelementptr inbounds i32, ptr %p, i32 %other
  %second = load i32, ptr %far
  %both = add i32 %first, %second
  ret i32 %both
}
