; RUN: opt -passes=nary-reassociate -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: planish check %s %t.ll

; CHECK-LABEL: @sums(
; CHECK-NEXT: %ac = add i32 %a, %c
; CHECK-NEXT: %acd = add i32 %d, %ac
; CHECK-NEXT: %abcd = add i32 %acd, %b
; CHECK-NEXT: call
define void @sums(i32 %a, i32 %b, i32 %c, i32 %d) {
  %ac = add nsw i32 %a, %c
  %acd = add nsw i32 %d, %ac
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  %abcd = add i32 %abc, %d
  call void (...) @use(i32 %acd, i32 %abcd)
  ret void
}

; CHECK-LABEL: @inner_sum_is_needed(
; CHECK: %abc = add i32 %ab, %c
define void @inner_sum_is_needed(i32 %a, i32 %b, i32 %c) {
  %ac = add i32 %a, %c
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  call void (...) @use(i32 %ac, i32 %ab, i32 %abc)
  ret void
}

; CHECK-LABEL: @maxima(
; CHECK: %abc = call i32 @llvm.smax.i32(i32 %ac, i32 %b)
; CHECK: %mixed = call i32 @llvm.smax.i32(i32 %least, i32 %c)
define void @maxima(i32 %a, i32 %b, i32 %c) {
  %ac = call i32 @llvm.smax.i32(i32 %c, i32 %a)
  %ab = call i32 @llvm.smax.i32(i32 %a, i32 %b)
  %abc = call i32 @llvm.smax.i32(i32 %ab, i32 %c)
  %least = call i32 @llvm.smin.i32(i32 %a, i32 %b)
  %mixed = call i32 @llvm.smax.i32(i32 %least, i32 %c)
  call void (...) @use(i32 %ac, i32 %abc, i32 %mixed)
  ret void
}

; CHECK-LABEL: @addresses(
; CHECK: %row = getelementptr [4 x float], ptr %p, i32 %i, i64 2
; CHECK-NEXT: %cell = getelementptr [4 x float], ptr %row, i32 %j
; CHECK: %wrapped = getelementptr [4 x float], ptr %p, i32 %ik, i64 2
define void @addresses(ptr %p, i32 %i, i32 %j, i32 %k) {
  %row = getelementptr inbounds [4 x float], ptr %p, i32 %i, i64 2
  %ij = add nsw i32 %j, %i
  %cell = getelementptr inbounds [4 x float], ptr %p, i32 %ij, i64 2
  %ik = add i32 %i, %k
  %wrapped = getelementptr [4 x float], ptr %p, i32 %ik, i64 2
  call void (...) @use(ptr %row, ptr %cell, ptr %wrapped)
  ret void
}

declare void @use(...)
