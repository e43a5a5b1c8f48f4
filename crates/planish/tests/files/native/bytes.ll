; Bytes are read, written and compared at once, and a square root is an instruction.
; RUN: clang-22 -O1 -Xclang -disable-llvm-passes -c -emit-llvm %S/inputs/bytes.c -o - \
; RUN:   | opt -passes=sroa,instcombine | llc -relocation-model=pic -verify-machineinstrs -o %t.s
; RUN: clang-22 %t.s -lm -o %t && %t
; RUN: FileCheck %s < %t.s

; CHECK-LABEL: read_high_first:
; CHECK: bswap
; CHECK-LABEL: write_high_first:
; CHECK: bswap
; CHECK-LABEL: write_constants:
; CHECK: movl $-0x1fffb, (%rdi)
; CHECK-LABEL: are_equal:
; CHECK-NOT: {{memcmp|bcmp}}
; CHECK-LABEL: root:
; CHECK: sqrtsd
