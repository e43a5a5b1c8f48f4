; The callee's attribute is a lie, which passes believe and the checker does not test.
; RUN: planish opt --check-each -passes=lower-expect -disable-output %s
; RUN: not opt --check-each -passes=lower-expect,simplifycfg,dce -disable-output %s 2>&1 | FileCheck %s
; CHECK: the pass 'simplifycfg' changes what @caller does: it has undefined behaviour: division by zero
; CHECK-NEXT: in @liar
; CHECK-NEXT: input: %value = 0

define i8 @liar(i8 %value) speculatable nounwind willreturn memory(none) {
  %share = udiv i8 100, %value
  ret i8 %share
}

define i8 @caller(i8 %value) {
entry:
  %is.zero = icmp eq i8 %value, 0
  br i1 %is.zero, label %done, label %divide
divide:
  %share = call i8 @liar(i8 %value)
  br label %done
done:
  %result = phi i8 [ 0, %entry ], [ %share, %divide ]
  ret i8 %result
}
