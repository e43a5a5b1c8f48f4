; Offsets wrap at the index width of the pointer's own address space.
; RUN: opt -passes='separate-const-offset-from-gep<lower-gep>' -S %s | FileCheck %s --check-prefix=SPLIT
; RUN: opt -passes=slsr -S %s | FileCheck %s --check-prefix=SLSR
; RUN: opt -passes=nary-reassociate -S %s | FileCheck %s --check-prefix=NARY
target datalayout = "e-p:64:64-p1:64:64:64:16"

; 16385 * 4 is 4 at 16 bits.
; SPLIT-LABEL: @offset_wraps(
; SPLIT: trunc i64 %i to i16
; SPLIT: getelementptr i8, ptr addrspace(1) %{{.*}}, i16 4
define ptr addrspace(1) @offset_wraps(ptr addrspace(1) %p, i64 %i) {
  %far = add i64 %i, 16385
  %q = getelementptr i32, ptr addrspace(1) %p, i64 %far
  ret ptr addrspace(1) %q
}

; This size is -4 at 16 bits, so a positive index steps backwards.
; SPLIT-LABEL: @size_is_negative(
; SPLIT-NOT: getelementptr {{.*}}nuw
; SPLIT: getelementptr i8, ptr addrspace(1) %{{.*}}, i16 -4
define ptr addrspace(1) @size_is_negative(ptr addrspace(1) %p, i4 %small) {
  %i = zext i4 %small to i16
  %next = add nuw nsw i16 %i, 1
  %q = getelementptr inbounds [65532 x i8], ptr addrspace(1) %p, i16 %next
  ret ptr addrspace(1) %q
}

; At the index width a product needs no flag, and the step has that width.
; SLSR-LABEL: @multiples(
; SLSR: %far = getelementptr [3 x i8], ptr addrspace(1) %near, i16 %s
define ptr addrspace(1) @multiples(ptr addrspace(1) %p, i16 noundef %s, ptr %out) {
  %twice = mul i16 %s, 2
  %near = getelementptr [3 x i8], ptr addrspace(1) %p, i16 %twice
  store ptr addrspace(1) %near, ptr %out
  %thrice = mul i16 %s, 3
  %far = getelementptr [3 x i8], ptr addrspace(1) %p, i16 %thrice
  ret ptr addrspace(1) %far
}

; The same index is extended for a wider space, where the products may have wrapped.
; SLSR-LABEL: @multiples_in_a_wide_space(
; SLSR: %far = getelementptr [3 x i8], ptr %p, i16 %thrice
define ptr @multiples_in_a_wide_space(ptr %p, i16 noundef %s, ptr %out) {
  %twice = mul i16 %s, 2
  %near = getelementptr [3 x i8], ptr %p, i16 %twice
  store ptr %near, ptr %out
  %thrice = mul i16 %s, 3
  %far = getelementptr [3 x i8], ptr %p, i16 %thrice
  ret ptr %far
}

; NARY-LABEL: @sum(
; NARY: %narrow = getelementptr i32, ptr addrspace(1) %row, i16 %j
; NARY: %wide = getelementptr i32, ptr %q, i16 %other
define void @sum(ptr addrspace(1) %p, ptr %q, i16 %i, i16 %j, ptr %out) {
  %row = getelementptr i32, ptr addrspace(1) %p, i16 %i
  store volatile ptr addrspace(1) %row, ptr %out
  %both = add i16 %i, %j
  %narrow = getelementptr i32, ptr addrspace(1) %p, i16 %both
  store volatile ptr addrspace(1) %narrow, ptr %out
  %wide_row = getelementptr i32, ptr %q, i16 %i
  store volatile ptr %wide_row, ptr %out
  %other = add i16 %j, %i
  %wide = getelementptr i32, ptr %q, i16 %other
  store volatile ptr %wide, ptr %out
  ret void
}
