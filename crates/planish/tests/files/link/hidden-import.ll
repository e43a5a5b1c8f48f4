; What one module knows to be hidden is not imported.
; RUN: echo '@v = external dllimport global i32 @w = global ptr @v' > %t.ll && llvm-link -S %s %t.ll | FileCheck %s

; CHECK: @v = external hidden global i32
@v = external hidden global i32
@u = global ptr @v
