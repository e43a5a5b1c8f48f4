; The debug info is the same at any number of threads, and does not change optimised code.
; RUN: for n in $(seq 200); do echo "struct s$n { int a[$n]; }; void use(void *, int); \
; RUN:   static inline int g$n(int x) { int k = $n; struct s$n s; use(&s, k); return s.a[0] + x; } \
; RUN:   int f$n(int x) { for (int i = 0; i < x; i++) x -= g$n(i); return x; }"; done > %t.c
; RUN: clang-22 -g -O1 -S -emit-llvm %t.c -o %t.ll
; RUN: llc -j1 -filetype=obj %t.ll -o %t.1.o && llc -j4 -filetype=obj %t.ll -o %t.4.o && cmp %t.1.o %t.4.o
; RUN: llvm-dwarfdump-22 --verify %t.1.o
; RUN: opt-22 -strip-debug %t.ll | llc -filetype=obj -o %t.plain.o
; RUN: cmp <(llvm-objdump-22 -s -j .text - < %t.1.o) <(llvm-objdump-22 -s -j .text - < %t.plain.o)
