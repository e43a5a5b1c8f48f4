; The callee's attribute is a lie, which passes believe and the checker does not: it runs the body.
; RUN: planish opt --check-each -passes=lower-expect -disable-output %s
; RUN: not opt --check-each -passes=lower-expect,dce -disable-output %s 2>&1 | FileCheck %s
; CHECK: the pass 'dce' changes what @caller does: at the end, byte 0 of @flag
; CHECK-NEXT: input: %value =

@flag = global i8 0

define void @liar(i8 %value) nounwind willreturn memory(none) {
  store i8 %value, ptr @flag
  ret void
}

define void @caller(i8 %value) {
  call void @liar(i8 %value)
  ret void
}
