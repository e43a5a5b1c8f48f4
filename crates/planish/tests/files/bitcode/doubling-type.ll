; Forty literal structs, each of which holds the one before it twice, are too long to write out.
; RUN: not opt -S %S/inputs/doubling-type.bc 2>&1 | FileCheck %s

; CHECK: a type has more than 16777216 parts
