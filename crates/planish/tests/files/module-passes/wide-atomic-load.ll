; Some targets load this with a compare-and-exchange, which faults on read-only memory.
; RUN: opt -passes=globalopt -S %s | FileCheck %s

; CHECK: @wide = internal {{.*}}global i128 5
@wide = internal global i128 5, align 16

define i128 @f() {
  %v = load atomic i128, ptr @wide unordered, align 16
  ret i128 %v
}
