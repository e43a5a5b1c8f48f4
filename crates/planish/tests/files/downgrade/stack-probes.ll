; Before LLVM 11, a function with a large frame touches each page of it by itself.
; RUN: opt -S --llvm-version=10 %s | FileCheck %s --implicit-check-not=probe-stack
; RUN: opt --llvm-version=7 %s -o %t.bc && planish run %t.bc
; RUN: opt -S --llvm-version=11 %s | FileCheck %s --check-prefix=NEW --implicit-check-not=volatile

; NEW: "probe-stack"="inline-asm"
; CHECK-LABEL: @large(
; CHECK-NEXT: %buffer = alloca
; CHECK-NOT: br
; CHECK: %flag = alloca
; CHECK: load volatile i8
; CHECK: %more = alloca
; CHECK: load volatile i8
define void @large(i32 %n) "probe-stack"="inline-asm" {
  %buffer = alloca [9000 x i8]
  store i8 1, ptr %buffer
  %flag = alloca i1
  %more = alloca i32, i32 %n
  ret void
}

; CHECK-LABEL: @main(
; CHECK-NOT: volatile
define i32 @main() "probe-stack"="inline-asm" {
  %small = alloca [1000 x i8]
  call void @large(i32 0)
  call void @large(i32 2000)
  ret i32 0
}
