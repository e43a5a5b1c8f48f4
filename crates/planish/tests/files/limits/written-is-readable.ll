; What a pass or a writer has wrapped past the limit of nesting is not written.
; RUN: deep() { echo "$(printf '[1 x %.0s' $(seq $1))i8$(printf ']%.0s' $(seq $1))"; }; \
; RUN: for depth in 995 1000; do \
; RUN:   echo "declare void @use(ptr) define void @f() { %a = alloca $(deep $depth), i32 2 call void @use(ptr %a) ret void }" > $depth.ll; \
; RUN: done
; RUN: opt -passes=instcombine -S 995.ll | opt | opt -disable-output
; RUN: opt -S 1000.ll | opt -disable-output
; RUN: not opt -passes=instcombine -S 1000.ll 2>&1 | FileCheck %s
; RUN: not opt -passes=instcombine 1000.ll -o %t.bc 2>&1 | FileCheck %s

; CHECK: the module has grown past a limit, and could not be read again: {{.*}} more than 1000 deep
