; RUN: (lli-22 %S/inputs/program.ll word; echo "status $?") > native
; RUN: (planish run %S/inputs/program.ll word; echo "status $?") | diff native -
