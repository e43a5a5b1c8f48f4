; A module with most of the language, in LLVM's spelling, comes back byte for byte.
; RUN: opt -S %S/inputs/whole-language.ll | tail -n +2 | diff - %S/inputs/whole-language.ll
; RUN: llvm-link -S %S/inputs/whole-language.ll | opt -disable-output
; RUN: planish upgrade --check %S/inputs/whole-language.ll
