; The unwind tables are right at every instruction: in prologues that are not at the start, after epilogues,
; while the stack is probed, and in landing pads.
; RUN: clang-22 -O1 -c %S/inputs/stepper.c -o %t.stepper.o
; RUN: clang-22 -O2 -fstack-clash-protection -fstack-protector-strong -w -S -emit-llvm %S/inputs/frames.cpp -o %t.ll
; RUN: for level in 0 2; do for pointer in none all; do \
; RUN:   llc -O$level -frame-pointer=$pointer -relocation-model=pic -filetype=obj %t.ll -o %t.o && \
; RUN:   clang-22 %t.o %t.stepper.o -lstdc++ -o %t && %t | FileCheck %s || exit 1; done; done

; CHECK: result 9240, after many steps
