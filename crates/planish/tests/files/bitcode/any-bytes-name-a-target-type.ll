; Unlike that of a struct, the name of a target type is a string.
; RUN: llvm-as %s -o - | llvm-dis | FileCheck %s

; CHECK: declare void @f(target("a\00b"))
declare void @f(target("a\00b"))
