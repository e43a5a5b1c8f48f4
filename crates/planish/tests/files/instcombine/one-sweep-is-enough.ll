; What a late rewrite makes possible further up or further down is found in the same run.
; RUN: blocks=$(seq 129 | sed 's/.*/br label %b& b&:/' | xargs) && sed "s/^;BLOCKS/$blocks/" %s \
; RUN:   | opt -passes=instcombine -S | FileCheck %s

declare void @opaque()
declare void @keep(ptr)

; With so many blocks, neighbours count as reaching each other in order. Once the branch is turned round,
; the block in which the slot escapes comes after the load.
; CHECK-LABEL: @escapes_on_the_other_side(
; CHECK: call void @opaque()
; CHECK-NEXT: ret i32 %x
define i32 @escapes_on_the_other_side(i32 %x, i1 %c) {
  %slot = alloca i32
;BLOCKS
  %not = xor i1 %c, true
  br i1 %not, label %escape, label %read
escape:
  call void @keep(ptr %slot)
  ret i32 0
read:
  store i32 %x, ptr %slot
  call void @opaque()
  %y = load i32, ptr %slot
  ret i32 %y
}

; The first constant is four sums down, and has a second use until the end.
; CHECK-LABEL: @deep_sum(
; CHECK-NOT: -52
; CHECK: add i32 %{{.*}}, 1498
define i32 @deep_sum(i32 %x, i32 %y, i32 %z, ptr %p) {
  %a = add i32 %x, -52
  %b = add i32 %a, %y
  %c = add i32 %z, %b
  %d = add i32 %c, 1550
  store i32 %a, ptr %p
  store i32 0, ptr %p
  ret i32 %d
}
