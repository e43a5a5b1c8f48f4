; "no-builtin-NAME" keeps that one function out, also in the form of an intrinsic. "no-builtins" keeps all out.
; RUN: try() { sed "s/ATTRIBUTE/$1/" %s | opt -passes=instcombine,memcpyopt -S | FileCheck %s --check-prefixes=$2; }; \
; RUN:   try harmless MOVE,COPY,FILL,POWER && try no-builtins NO-MOVE,NO-COPY,NO-FILL,NO-POWER && \
; RUN:   try no-builtin-memmove NO-MOVE,COPY,FILL,POWER && try no-builtin-memcpy MOVE,NO-COPY,FILL,POWER && \
; RUN:   try no-builtin-memset MOVE,COPY,NO-FILL,POWER && try no-builtin-exp2f MOVE,COPY,FILL,NO-POWER

target triple = "riscv64-unknown-linux-gnu"

@greeting = private constant [12 x i8] c"hello there\00"
@zeros = private constant [64 x i8] zeroinitializer

declare ptr @strcpy(ptr, ptr)

; MOVE: call void @llvm.memmove
; NO-MOVE: store [5 x i64]
define void @overlapping(ptr %to, ptr %from) #0 {
  %all = load [5 x i64], ptr %from, align 8
  store [5 x i64] %all, ptr %to, align 8
  ret void
}

; COPY: call void @llvm.memcpy{{.*}}@greeting
; NO-COPY: call ptr @strcpy(
define void @string(ptr %to) #0 {
  call ptr @strcpy(ptr %to, ptr @greeting)
  ret void
}

; FILL: call void @llvm.memset
; NO-FILL: call void @llvm.memcpy{{.*}}@zeros
define void @clear(ptr %to) #0 {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr @zeros, i64 64, i1 false)
  ret void
}

; POWER: call float @llvm.exp2.f32
; NO-POWER: call float @llvm.pow.f32
define float @power(float %x) #0 {
  %result = call float @llvm.pow.f32(float 2.0, float %x)
  ret float %result
}

attributes #0 = { "ATTRIBUTE" }
