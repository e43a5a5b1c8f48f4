; RUN: (planish run %S/inputs/program.ll word; echo "status $?") | FileCheck %s
; CHECK: start
; CHECK-NEXT: -5|   42|ff  |007|+1099511627776|010|A|%
; CHECK-NEXT: 1.414214|1.23e+04|1e-05|100|2
; CHECK-NEXT: helloend|oen|  end|8|0
; CHECK-NEXT: word 42
; CHECK-NEXT: status 3
