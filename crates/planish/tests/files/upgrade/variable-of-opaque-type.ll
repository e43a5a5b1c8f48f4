; Such a variable was a definition that takes no room. As a declaration, it would be missing when linked.
; RUN: opt -S %s | FileCheck %s

; CHECK: @marker = internal global [0 x i8] undef
%nothing = type opaque
@marker = internal global %nothing undef
