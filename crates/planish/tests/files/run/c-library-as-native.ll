; RUN: (lli-22 %S/inputs/program.ll word; echo "status $?") > native
; RUN: (lli %S/inputs/program.ll word; echo "status $?") | diff native -
