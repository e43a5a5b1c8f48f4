; Bitcode ends the strings of an attribute with a zero byte, so it cannot hold one. Text can.
; RUN: opt -S %s && not opt %s -o out.bc 2>&1 | FileCheck %s
; CHECK: error: bitcode cannot hold a zero byte in an attribute
declare void @f() "key"="a\00b"

; Each of these had one field changed after it was written. An empty file name counts as none, as it does in text.
; RUN: opt -S %S/inputs/empty-file-name.bc 2>&1 | FileCheck %s --check-prefix=EMPTY
; EMPTY: needs a file with a name
; RUN: not opt -S %S/inputs/misplaced-attribute.bc 2>&1 | FileCheck %s --check-prefix=PLACE
; PLACE: 'shadowcallstack' cannot stand here
