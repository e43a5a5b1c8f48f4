; RUN: opt-22 -S %S/inputs/whole-language.ll | tail -n +2 | diff - %S/inputs/whole-language.ll
