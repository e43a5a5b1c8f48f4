; RUN: for i in $(seq 1000); do echo "@a$i = alias i8, ptr addrspace(1) @a$((i - 1))"; done | cat %s - > %t.ll
; RUN: llc -O0 -mtriple=spirv64-unknown-unknown -filetype=obj %t.ll -o %t.spv
; RUN: echo '@last = alias i8, ptr addrspace(1) @a1000' >> %t.ll
; RUN: not llc -O0 -mtriple=spirv64-unknown-unknown -filetype=obj %t.ll -o %t.spv 2>&1 | FileCheck %s

; CHECK: cannot compile @last: its aliases and expressions nest more than 1000 deep
@a0 = addrspace(1) global i8 0
