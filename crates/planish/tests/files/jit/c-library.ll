; Compiled and interpreted, a program prints the same.
; RUN: (planish run %S/../run/inputs/program.ll word; echo "status $?") > interpreted
; RUN: (lli %S/../run/inputs/program.ll word; echo "status $?") | diff interpreted -
