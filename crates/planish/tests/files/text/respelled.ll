; What has several spellings is printed in LLVM's.
; RUN: opt -S %s | FileCheck %s

; CHECK: @"needs quotes" = global [2 x i8] c"a\0A"
; CHECK: @plain = global <2 x i8> splat (i8 -1)
; CHECK: @zero = global { i8, ptr } zeroinitializer
@"needs quotes" = global [2 x i8] [i8 97, i8 10]
@"plain" = global <2 x i8> <i8 255, i8 u0xFF>
@zero = global { i8, ptr } { i8 0, ptr null }

; CHECK: define void @f(ptr captures(none) %0, <2 x i8> %v) #0 {
; CHECK-NEXT: %2 = load i32, ptr %0, align 4
; CHECK-NEXT: %3 = shufflevector <2 x i8> %v, <2 x i8> %v, <2 x i32> <i32 poison, i32 3>
; CHECK: attributes #0 = { memory(argmem: read) }
define void @f(ptr nocapture, <2 x i8> %v) argmemonly readonly {
  %5 = load i32, ptr %0 /* a gap in the numbers */
  shufflevector <2 x i8> %v, <2 x i8> %v, <2 x i32> <i32 undef, i32 3>
  ret void
}
