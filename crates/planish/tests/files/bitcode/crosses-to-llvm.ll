; LLVM reads planish's bitcode, and planish reads LLVM's, as the module that LLVM reads from the text.
; RUN: opt-22 < %S/inputs/everything.ll > theirs.bc && opt-22 -S < theirs.bc | sed 's/ *; preds.*//' > expected.ll
; RUN: opt < %S/inputs/everything.ll | opt-22 -S | sed 's/ *; preds.*//' | diff expected.ll -
; RUN: opt -S < theirs.bc | opt-22 -S | sed 's/ *; preds.*//' | diff expected.ll -
