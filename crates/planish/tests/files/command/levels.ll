; RUN: opt -O0 -S %s | FileCheck %s --check-prefix=O0
; RUN: for level in 1 2 3 s z; do opt -O$level -S %s | FileCheck %s; done
; RUN: opt -O2 -S %s -o %t.level; opt -O2 --print-pipeline-passes %s | sed 's/^/-passes=/' > %t.flags; opt @%t.flags -S %s | cmp - %t.level
; RUN: not opt -passes='default<O4>' %s 2>&1 | FileCheck %s --check-prefix=UNKNOWN

; UNKNOWN: there is no level 'O4'

; O0: call i32 @twice
; CHECK-NOT: define internal
; CHECK-LABEL: @six(
; CHECK-NEXT: ret i32 6
; CHECK-LABEL: @untouched(
; CHECK-NEXT: alloca

define internal i32 @twice(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %again = load i32, ptr %slot
  %sum = add i32 %x, %again
  ret i32 %sum
}

define i32 @six() {
  %r = call i32 @twice(i32 3)
  ret i32 %r
}

define void @untouched() noinline optnone {
  %unused = alloca i32
  ret void
}
