; What a release cannot promise is dropped or respelled; what it can stays.
; RUN: opt -S --llvm-version=21 %s | FileCheck %s --check-prefixes=CHECK,V21
; RUN: opt -S --llvm-version=15 %s | FileCheck %s --check-prefixes=CHECK,V15
; RUN: opt -S --llvm-version=7 %s | FileCheck %s --check-prefixes=CHECK,V7

; V21: define range(i32 0, 9) i32 @f(ptr noundef captures(none) %p, ptr nonnull %q, i32 %a)
; V15: define i32 @f(ptr noundef nocapture %p, ptr nonnull %q, i32 %a)
; V7: define i32 @f(i32* nocapture %p, i8* %q, i32 %a)
define range(i32 0, 9) i32 @f(ptr noundef captures(none) %p, ptr nonnull %q, i32 %a) #0 {
; V21: or disjoint i32 %a, 1
; V15: or i32 %a, 1
  %b = or disjoint i32 %a, 1
; CHECK: add nsw i32 %b,
; V15-SAME: poison
; V7-SAME: undef
  %c = add nsw i32 %b, poison
; A value outside the range was undefined behaviour, where it is poison today.
; V21: %x = load {{.*}} !range
; V15: %x = load i32, ptr %p, align 4{{$}}
  %x = load i32, ptr %p, !range !0
; CHECK: %y = load {{.*}} !range
  %y = load i32, ptr %p, !range !0, !noundef !{}
  ret i32 %y
}

; V21: { memory(argmem: read) "frame-pointer"="non-leaf" "probe-stack"="inline-asm" }
; V15: { argmemonly readonly "frame-pointer"="non-leaf" "probe-stack"="inline-asm" }
; V7: { argmemonly readonly "no-frame-pointer-elim-non-leaf" }
attributes #0 = { memory(argmem: read) "frame-pointer"="non-leaf-no-reserve" "probe-stack"="inline-asm" }

!0 = !{i32 0, i32 9}
