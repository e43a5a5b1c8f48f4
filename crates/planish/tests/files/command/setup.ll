; RUN: planish install-links bin && planish install-links bin && bin/opt -S %s | FileCheck %s
; CHECK: define void @f()
; RUN: mkdir taken && echo mine > taken/opt && not planish install-links taken && grep mine taken/opt
; RUN: planish install-links --force taken && taken/opt -S %s | FileCheck %s

; RUN: planish completions bash | grep -- --print-changed
; RUN: planish manual man && grep 'verify\\-each' man/planish-opt.1

define void @f() {
  ret void
}
