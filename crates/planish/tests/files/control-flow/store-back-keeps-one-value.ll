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

!0 = !{i32 0, i32 2}
