; Constrained floats round and raise exceptions as they do with LLVM's back end.
; RUN: clang-22 -O2 -fPIE -fno-math-errno -c -emit-llvm %S/inputs/strict-floats.c -o %t.bc
; RUN: clang-22 %t.bc -lm -o %t && %t > %t.expected
; RUN: for level in 0 2; do llc -O$level -relocation-model=pic -filetype=obj %t.bc -o %t.o \
; RUN:   && clang-22 %t.o -lm -o %t && %t | diff %t.expected - || exit 1; done

; RUN: not llc -filetype=obj %s -o %t.o 2>&1 | FileCheck %s
; CHECK: the processor has no such rounding mode
define void @ties_away() {
  call void @llvm.set.rounding(i32 4)
  ret void
}
