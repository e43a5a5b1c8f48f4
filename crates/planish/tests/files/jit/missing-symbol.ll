; RUN: not lli %s 2>&1 | FileCheck %s
; CHECK: missing-symbol.ll: error: cannot load the module: the symbol 'defined_nowhere' is not found

declare i32 @defined_nowhere()

define i32 @main() {
  %status = call i32 @defined_nowhere()
  ret i32 %status
}
