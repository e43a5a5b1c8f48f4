; RUN: opt -passes=separate-const-offset-from-gep -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: planish check %s %t.ll

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: @shared_base(
; CHECK-NEXT: [[BASE:%.*]] = getelementptr float, ptr %p, i64 %i
; CHECK-NEXT: %right = getelementptr i8, ptr [[BASE]], i64 4
; CHECK-NEXT: %left = getelementptr i8, ptr [[BASE]], i64 -8
; CHECK-NEXT: call void (...) @use(ptr %right, ptr %left, ptr [[BASE]])
define void @shared_base(ptr %p, i64 %i) {
  %next = add i64 %i, 1
  %right = getelementptr inbounds float, ptr %p, i64 %next
  %previous = sub i64 %i, 2
  %left = getelementptr inbounds float, ptr %p, i64 %previous
  %middle = getelementptr inbounds float, ptr %p, i64 %i
  call void (...) @use(ptr %right, ptr %left, ptr %middle)
  ret void
}

; CHECK-LABEL: @every_constant(
; CHECK: %q = getelementptr i8, ptr %{{.*}}, i64 68
define ptr @every_constant(ptr %p, i64 %i, i64 %j) {
  %row = add i64 %i, 2
  %scaled = shl i64 %row, 3
  %column = sub i64 %j, 1
  %index = sub i64 %scaled, %column
  %q = getelementptr i32, ptr %p, i64 %index
  ret ptr %q
}

; CHECK-LABEL: @disjoint_by_known_bits(
; CHECK: [[BASE:%.*]] = getelementptr i16, ptr %p, i64 %four
; CHECK-NEXT: %q = getelementptr i8, ptr [[BASE]], i64 6
define ptr @disjoint_by_known_bits(ptr %p, i64 %i) {
  %four = shl i64 %i, 2
  %index = or i64 %four, 3
  %q = getelementptr i16, ptr %p, i64 %index
  ret ptr %q
}

; CHECK-LABEL: @overlapping_or(
; CHECK: %q = getelementptr i16, ptr %p, i64 %index
define ptr @overlapping_or(ptr %p, i64 %i) {
  %four = shl i64 %i, 2
  %index = or i64 %four, 5
  %q = getelementptr i16, ptr %p, i64 %index
  ret ptr %q
}

; CHECK-LABEL: @xor_adds_only_clear_bits(
; CHECK: xor i64 %low, 5
; CHECK: %q = getelementptr i8, ptr %{{.*}}, i64 32
define ptr @xor_adds_only_clear_bits(ptr %p, i64 %i) {
  %low = and i64 %i, 7
  %index = xor i64 %low, 37
  %q = getelementptr i8, ptr %p, i64 %index
  ret ptr %q
}

; CHECK-LABEL: @fields_stay(
; CHECK-NEXT: [[BASE:%.*]] = getelementptr <{ i8, [4 x i32] }>, ptr %p, i64 %i, i32 1, i64 0
; CHECK-NEXT: %q = getelementptr i8, ptr [[BASE]], i64 25
define ptr @fields_stay(ptr %p, i64 %i) {
  %next = add i64 %i, 1
  %q = getelementptr <{ i8, [4 x i32] }>, ptr %p, i64 %next, i32 1, i64 2
  ret ptr %q
}

; CHECK-LABEL: @chain(
; CHECK-NEXT: [[ROW:%.*]] = getelementptr [8 x i32], ptr %p, i64 %i
; CHECK-NEXT: [[CELL:%.*]] = getelementptr i32, ptr [[ROW]], i64 %j
; CHECK-NEXT: %byte = getelementptr i8, ptr [[CELL]], i64 35
; CHECK-NEXT: ret ptr %byte
define ptr @chain(ptr %p, i64 %i, i64 %j) {
  %next = add i64 %i, 1
  %row = getelementptr [8 x i32], ptr %p, i64 %next
  %cell = getelementptr i32, ptr %row, i64 %j
  %byte = getelementptr i8, ptr %cell, i64 3
  ret ptr %byte
}

; CHECK-LABEL: @forward_steps_keep_flags(
; CHECK: [[BASE:%.*]] = getelementptr inbounds nuw i32, ptr %p
; CHECK-NEXT: %q = getelementptr inbounds nuw i8, ptr [[BASE]], i64 4
define ptr @forward_steps_keep_flags(ptr %p, i32 %i) {
  %next = add nuw i32 %i, 1
  %index = zext i32 %next to i64
  %q = getelementptr inbounds i32, ptr %p, i64 %index
  ret ptr %q
}

; CHECK-LABEL: @step_that_may_go_back(
; CHECK-NOT: {{inbounds|nuw}}
; CHECK: ret
define ptr @step_that_may_go_back(ptr %p, i64 %i) {
  %index = add nsw i64 %i, 1
  %q = getelementptr inbounds nuw i32, ptr %p, i64 %index
  ret ptr %q
}

declare void @use(...)
