; `#pragma clang section` names a section for each usage, and a variable takes the one for its own.
; RUN: llc -relocation-model=pic -filetype=obj %s -o %t.o && llvm-objdump-22 -t %t.o | FileCheck %s

; CHECK-DAG: O my_zeros {{.*}} zero
; CHECK-DAG: O my_data {{.*}} variable
; CHECK-DAG: O my_constants {{.*}} constant
; CHECK-DAG: O my_addresses {{.*}} address
; CHECK-DAG: O own {{.*}} named
; CHECK-DAG: .tdata {{.*}} per_thread

@zero = global i32 0 #0
@variable = global i32 1 #0
@constant = constant i32 2 #0
@address = constant ptr @zero #0
@named = global i32 3, section "own" #0
@per_thread = thread_local global i32 4 #0

attributes #0 = { "bss-section"="my_zeros" "data-section"="my_data" "rodata-section"="my_constants" "relro-section"="my_addresses" }
