; RUN: opt -passes=sroa -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: planish check %s %t.ll
; RUN: opt -passes='sroa<preserve-cfg>' -S %s | FileCheck %s --check-prefix=KEPT

; CHECK-LABEL: @select(
; CHECK-NEXT: %v = select i1 %c, i32 1, i32 2
define i32 @select(i1 %c) {
  %a = alloca i32
  %b = alloca i32
  store i32 1, ptr %a
  store i32 2, ptr %b
  %p = select i1 %c, ptr %a, ptr %b
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @boolean_index(
; CHECK-NOT: alloca
; CHECK: %v = select i1 %c, i32 2, i32 1
define i32 @boolean_index(i1 %c) {
  %pair = alloca [2 x i32]
  store [2 x i32] [i32 1, i32 2], ptr %pair
  %index = zext i1 %c to i64
  %p = getelementptr i32, ptr %pair, i64 %index
  %v = load i32, ptr %p
  ret i32 %v
}

; %other may be invalid when it is not chosen.
; CHECK-LABEL: @unsafe_side(
; CHECK-NOT: alloca
; CHECK: br i1
; CHECK: load atomic i32, ptr %other unordered
; KEPT-LABEL: @unsafe_side(
; KEPT: %v = load atomic i32, ptr %p
define i32 @unsafe_side(i1 %c, ptr %other) {
  %slot = alloca i32
  store i32 1, ptr %slot
  %p = select i1 %c, ptr %slot, ptr %other
  %v = load atomic i32, ptr %p unordered, align 4
  ret i32 %v
}

; CHECK-LABEL: @phi(
; CHECK-NOT: alloca
; CHECK: %v = phi i32 [ 1, %entry ], [ %{{.*}}, %then ]
define i32 @phi(i1 %c, ptr %other) {
entry:
  %slot = alloca i32
  store i32 1, ptr %slot
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %p = phi ptr [ %slot, %entry ], [ %other, %then ]
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @store_before_the_load(
; CHECK: %v = load i32, ptr %p
define i32 @store_before_the_load(i1 %c, ptr %other) {
entry:
  %slot = alloca i32
  store i32 1, ptr %slot
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %p = phi ptr [ %slot, %entry ], [ %other, %then ]
  store i32 3, ptr %other
  %v = load i32, ptr %p
  ret i32 %v
}
