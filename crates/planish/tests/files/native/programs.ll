; Programs in C and C++ that check themselves, at both levels.
; RUN: clang-22 -O1 -Xclang -disable-llvm-passes -fstack-protector-strong -fstack-clash-protection -mcx16 \
; RUN:   -c -emit-llvm %S/inputs/frames.c -o %t.bc
; RUN: planish compile -O0 -verify-machineinstrs %t.bc -o %t.o && clang-22 %t.o -o %t && %t
; RUN: planish compile -O2 -verify-machineinstrs %t.bc -o %t.o && clang-22 %t.o -o %t && %t
; RUN: clang-22 -O1 -Xclang -disable-llvm-passes -c -emit-llvm %S/inputs/exceptions.cpp -o %t.bc
; RUN: planish compile -O0 -verify-machineinstrs %t.bc -o %t.o && clang-22 %t.o -lstdc++ -o %t && %t
; RUN: planish compile -O2 -verify-machineinstrs %t.bc -o %t.o && clang-22 %t.o -lstdc++ -o %t && %t

; The bytes do not depend on the threads.
; RUN: planish compile -j1 %t.bc -o %t.1 && planish compile -j4 %t.bc -o %t.4 && cmp %t.1 %t.4
