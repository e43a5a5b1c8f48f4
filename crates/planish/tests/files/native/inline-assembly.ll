; Constraints and instructions as C libraries use them.
; RUN: clang-22 -O0 -fPIE -c -emit-llvm %S/inputs/inline-assembly.c -o %t.0.bc
; RUN: llc -O0 -verify-machineinstrs -relocation-model=pic -filetype=obj %t.0.bc -o %t.o
; RUN: clang-22 %t.o -o %t && %t
; RUN: clang-22 -O2 -fPIE -c -emit-llvm %S/inputs/inline-assembly.c -o %t.2.bc
; RUN: llc -O2 -verify-machineinstrs -relocation-model=pic -filetype=obj %t.2.bc -o %t.o
; RUN: clang-22 %t.o -o %t && %t

; Intel's syntax, as Rust has it, and what only IR can say.
; RUN: for level in 0 2; do llc -O$level -verify-machineinstrs -relocation-model=pic -filetype=obj %s -o %t.o \
; RUN:   && clang-22 %t.o -o %t && %t | FileCheck %s || exit 1; done
target triple = "x86_64-unknown-linux-gnu"

@format = private constant [5 x i8] c"%ld\0A\00"
@table = internal global [3 x i32] [i32 10, i32 20, i32 30]
declare i32 @printf(ptr, ...)
declare i32 @__gcc_personality_v0(...)

define internal void @print(i64 %number) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %number)
  ret void
}

define internal i64 @eleven() {
  ret i64 11
}

; A function that calls none keeps %slot below the stack pointer, where the push would land.
define internal i64 @pushes(i64 %number) {
  %slot = alloca i64
  store i64 %number, ptr %slot
  %sum = call i64 asm inteldialect "push 1\0Amov $0, qword ptr $1\0Aadd $0, [rsp]\0Aadd rsp, 8", "=&r,*m"(ptr elementtype(i64) %slot)
  ret i64 %sum
}

define i32 @main() personality ptr @__gcc_personality_v0 {
; CHECK: 1
  %leaf = call { i32, i32, i32, i32 } asm sideeffect inteldialect "mov ${0:q}, rbx\0Acpuid\0Axchg ${0:q}, rbx", "=&r,=&{ax},=&{cx},=&{dx},1,2"(i32 1, i32 0)
  %features = extractvalue { i32, i32, i32, i32 } %leaf, 3
  %shifted = lshr i32 %features, 26
  %sse2 = and i32 %shifted, 1
  %has_sse2 = zext i32 %sse2 to i64
  call void @print(i64 %has_sse2)
; CHECK-NEXT: 14
  %both = call { i64, i64 } asm inteldialect "div ${2:q} /* rdx:rax */", "=&{dx},=&{ax},r,0,1"(i64 7, i64 0, i64 100)
  %quotient = extractvalue { i64, i64 } %both, 1
  call void @print(i64 %quotient)
; CHECK-NEXT: 35
  %entry = call i64 asm inteldialect "lea $0, [rip + ${1:c}]\0Amovzx ${0:k}, byte ptr [$0 + 4*$2 + 4]\0Aadd $0, $3", "=&r,s,r,n"(ptr @table, i64 1, i32 5)
  call void @print(i64 %entry)
; CHECK-NEXT: 11
  %called = call i64 asm alignstack inteldialect "call ${1:P}", "={ax},s,~{cx},~{dx},~{si},~{di},~{r8},~{r9},~{r10},~{r11}"(ptr @eleven)
  call void @print(i64 %called)
; CHECK-NEXT: 42
  %pushed = call i64 @pushes(i64 41)
  call void @print(i64 %pushed)
; The first alternative does not fit.
; CHECK-NEXT: 1003
  %other = call i64 asm "add $1, $0", "=r|r,I|m,0|0"(i64 1000, i64 3)
  call void @print(i64 %other)
; CHECK-NEXT: -8
  %negated = invoke i64 asm sideeffect "neg $0", "=r,0"(i64 8) to label %done unwind label %pad
done:
  call void @print(i64 %negated)
  ret i32 0
pad:
  %exception = landingpad { ptr, i32 } cleanup
  ret i32 1
}
