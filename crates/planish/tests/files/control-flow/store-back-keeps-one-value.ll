; RUN: opt -passes=simplifycfg -S %s | FileCheck %s

; CHECK-LABEL: @may_be_poison(
; CHECK: select i1 %c, i32 1, i32 %x
define i32 @may_be_poison(i1 %c, i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %old = load i32, ptr %slot, !range !0
  br i1 %c, label %then, label %join
then:
  store i32 1, ptr %slot
  br label %join
join:
  %result = load i32, ptr %slot
  ret i32 %result
}

; CHECK-LABEL: @checked(
; CHECK: select i1 %c, i32 1, i32 %old
define i32 @checked(i1 %c, i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %old = load i32, ptr %slot, !range !0, !noundef !{}
  br i1 %c, label %then, label %join
then:
  store i32 1, ptr %slot
  br label %join
join:
  %result = load i32, ptr %slot
  ret i32 %result
}

; Storing the wide load back would spread poison to the byte that has a value.
; CHECK-LABEL: @partly_poison(
; CHECK: br i1 %c
define i8 @partly_poison(i1 %c) {
  %slot = alloca i32
  store i32 poison, ptr %slot
  store i8 7, ptr %slot
  %old = load i32, ptr %slot
  br i1 %c, label %then, label %join
then:
  store i32 1, ptr %slot
  br label %join
join:
  %result = load i8, ptr %slot
  ret i8 %result
}

; A dead slot may be loaded from, but not stored to.
; CHECK-LABEL: @may_be_dead(
; CHECK: br i1 %alive, label %then
define void @may_be_dead(i1 %alive, ptr %out) {
  %slot = alloca i32
  br i1 %alive, label %start, label %test
start:
  call void @llvm.lifetime.start.p0(ptr %slot)
  br label %test
test:
  %old = load i32, ptr %slot
  %sum = add i32 %old, 1
  %product = mul i32 %sum, %sum
  br i1 %alive, label %then, label %join
then:
  store i32 1, ptr %slot
  br label %join
join:
  store i32 %product, ptr %out
  ret void
}

!0 = !{i32 0, i32 2}
