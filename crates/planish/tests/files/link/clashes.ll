; What cannot be linked is named, and no output is written.
; RUN: not llvm-link %s %s -o %t 2>&1 | FileCheck %s --check-prefix=TWICE
; RUN: test ! -e %t
; RUN: llvm-link -S %s --override=<(echo '@x = global i32 2') | FileCheck %s --check-prefix=OVERRIDE
; RUN: echo '@x = external addrspace(1) global i32' | not llvm-link -S %s - 2>&1 | FileCheck %s --check-prefix=SPACE
; RUN: echo '$c = comdat exactmatch @c = global i32 2, comdat' | not llvm-link -S %s - 2>&1 | FileCheck %s --check-prefix=COMDAT
; RUN: echo '$c = comdat exactmatch @c = global i32 1, comdat' | llvm-link -S %s -
; RUN: echo '@list = appending global [1 x i8] [i8 1]' | not llvm-link -S %s - 2>&1 | FileCheck %s --check-prefix=LIST
; RUN: echo '!llvm.module.flags = !{!0} !0 = !{i32 1, !"abi", i32 2}' | not llvm-link -S %s - 2>&1 | FileCheck %s --check-prefix=FLAG

$c = comdat exactmatch
@x = global i32 1
@c = global i32 1, comdat
@list = appending global [1 x i32] [i32 1]
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"abi", i32 1}

; TWICE: clashes.ll: error: '@x' is defined in both modules
; OVERRIDE: @x = global i32 2
; SPACE: error: '@x' is in address space 0 in one module and 1 in the other
; COMDAT: error: the comdat '$c' has other contents in each module
; LIST: error: the appending array '@list' differs
; FLAG: error: the module flag "abi" has another value in each module
