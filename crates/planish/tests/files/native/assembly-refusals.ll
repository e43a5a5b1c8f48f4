; Each line that starts with ;; is put into the function, or else before it, and must be refused.
; RUN: grep '^;; call' %s | while read -r _ line; do \
; RUN:   echo "define void @f(i64 %a) \"frame-pointer\"=\"all\" { $line ret void }" | not llc -filetype=obj -o %t || exit 1; \
; RUN: done 2>&1 | FileCheck %s
; RUN: grep '^;; module' %s | while read -r _ line; do \
; RUN:   echo "$line define void @f() { ret void }" | not llc -filetype=obj -o %t || exit 1; \
; RUN: done 2>&1 | FileCheck %s --check-prefix=MODULE

;; call void asm "nop; vpternlogd $$1, %xmm0, %xmm1, %xmm2", ""()
; CHECK: in the assembly 'vpternlogd $1, %xmm0, %xmm1, %xmm2': the instruction 'vpternlogd' is not supported
;; call void asm "addl %rax, %rcx", ""()
; CHECK: 'addl' is not supported with these operands
;; call void asm "add $$0x100000000, %rcx", ""()
; CHECK: 'add' is not supported with these operands
;; call void asm "mov %ah, %sil", ""()
; CHECK: 'mov' is not supported with these operands
;; call void asm "inc ($0)", "r"(i64 %a)
; CHECK: the size of the operand is not stated
;; call void asm "mov %cr0, %rax", ""()
; CHECK: the register 'cr0' is not supported
;; call void asm inteldialect "mov rax, cr0", ""()
; CHECK: only a number is supported here
;; call void asm "jmp 1f", ""()
; CHECK: the statement has no such label
;; call void asm "1: lea 1b(%rip), %rax", ""()
; CHECK: the address of a label is not supported
;; call void asm ".pushsection .note", ""()
; CHECK: '.pushsection .note': this directive is not supported in a function
;; call void asm "inc $1", "r"(i64 %a)
; CHECK: the assembly cannot use '$1'
;; call void asm "", "y"(i64 %a)
; CHECK: the constraint 'y' is not supported
;; call void asm "", "I"(i64 32)
; CHECK: operand 0 of the assembly does not fit its constraint
;; call void asm "nop", "Q,Q,Q,Q,Q"(i64 1, i64 2, i64 3, i64 4, i64 5)
; CHECK: needs more registers than there are
;; call void asm "nop", "{ax},{eax}"(i64 1, i32 2)
; CHECK: need the same register
;; call void asm "fabs", "{st(1)}"(double 1.0)
; CHECK: must fill it from the top
;; call void asm "nop", "~{rbp}"()
; CHECK: the assembly uses rbp, which is this function's frame pointer

;; module asm ".macro twice"
; MODULE: '.macro twice': this directive is not supported
;; module asm "f: ret"
; MODULE: 'f': the symbol is defined twice
;; module asm "jmp .Lnowhere"
; MODULE: '.Lnowhere': there is no such label
;; module asm ".quad f"
; MODULE: only a number is supported here
