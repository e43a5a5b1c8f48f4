; A freeze takes over the other uses of its operand, unless one comes before any place for it.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

declare i32 @personality(...)
declare void @use(i32)

; CHECK-LABEL: @read_by_the_pad(
; CHECK: cleanuppad within none [i32 %which]
define void @read_by_the_pad(i32 %x, i32 %y) personality ptr @personality {
first:
  invoke void @use(i32 0) to label %second unwind label %cleanup
second:
  invoke void @use(i32 1) to label %done unwind label %cleanup
done:
  ret void
cleanup:
  %which = phi i32 [ %x, %first ], [ %y, %second ]
  %pad = cleanuppad within none [i32 %which]
  %frozen = freeze i32 %which
  call void @use(i32 %frozen) [ "funclet"(token %pad) ]
  cleanupret from %pad unwind to caller
}

; CHECK-LABEL: @read_by_a_call(
; CHECK-NEXT: %frozen = freeze i32 %x
; CHECK-NEXT: call void @use(i32 %frozen)
define i32 @read_by_a_call(i32 %x) {
  call void @use(i32 %x)
  %frozen = freeze i32 %x
  ret i32 %frozen
}
