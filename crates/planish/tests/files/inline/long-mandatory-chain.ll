; Code that has been inlined through many functions waits for the top of the chain. All of it gets there.
; RUN: for i in $(seq 100); do echo "define internal void @link$i() alwaysinline { call void @emit(i32 $i) \
; RUN:   call void @link$((i - 1))() ret void }"; done | cat %s - > %t.ll
; RUN: cat %t.ll | opt -O0 -S | FileCheck %s --implicit-check-not=@link
; RUN: cat %t.ll | opt -O2 -S | FileCheck %s --implicit-check-not=@link

declare void @emit(i32)

define internal void @link0() alwaysinline {
  ret void
}

; CHECK: define void @top(
; CHECK-NEXT: call void @emit(i32 100)
; CHECK-COUNT-98: call void @emit
; CHECK-NEXT: call void @emit(i32 1)
; CHECK-NEXT: ret void
define void @top() {
  call void @link100()
  ret void
}
