; RUN: llc -relocation-model=pic -filetype=obj %s -o %t.o
; RUN: clang-22 %t.o -o %t && %t | FileCheck %s
; RUN: llvm-nm-22 %t.o | FileCheck %s --check-prefix=SYMBOLS
; RUN: grep -c 'made by hand' %t.o
target triple = "x86_64-unknown-linux-gnu"

; CHECK: 24 107 24 hello

; SYMBOLS:      U abs
; SYMBOLS-NEXT: T factorial
; SYMBOLS-NEXT: r greeting
; SYMBOLS-NEXT: T main
; SYMBOLS-NEXT: U memcpy@GLIBC_2.2.5
; SYMBOLS-NEXT: w missing
; SYMBOLS-NEXT: d offset
; SYMBOLS-NEXT: U printf
; SYMBOLS-NEXT: W product
; SYMBOLS-NEXT: t shifted
module asm ".ident \22made by hand\22"
module asm ".symver old_copy, memcpy@GLIBC_2.2.5"
module asm ".weak missing, product; .set product, factorial"
module asm ".globl factorial; .type factorial, @function; .p2align 4, 0x90"
module asm "factorial: mov $1, %eax"
module asm ".Lagain: imul %edi, %eax; dec %edi; jg .Lagain"
module asm "  ret"
module asm ".size factorial, .-factorial"
module asm ".pushsection .rodata.greeting, \22a\22, @progbits"
module asm "greeting: .asciz \22he\5C154lo\22"
module asm ".popsection"
module asm ".intel_syntax noprefix"
module asm "shifted: add edi, dword ptr [rip + offset]"
module asm "  jmp abs@PLT"

@format = private constant [13 x i8] c"%d %d %d %s\0A\00"
@offset = internal global i32 -100
@greeting = external dso_local constant [6 x i8]
declare i32 @printf(ptr, ...)
declare i32 @factorial(i32)
declare i32 @product(i32)
declare i32 @shifted(i32)
declare ptr @old_copy(ptr, ptr, i64)

define i32 @main() {
  %text = alloca [6 x i8]
  call ptr @old_copy(ptr %text, ptr @greeting, i64 6)
  %first = call i32 @factorial(i32 4)
  %second = call i32 @shifted(i32 -7)
  %third = call i32 @product(i32 4)
  call i32 (ptr, ...) @printf(ptr @format, i32 %first, i32 %second, i32 %third, ptr %text)
  ret i32 0
}
