; A fence that orders only some memory does not do the work of a whole one.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @narrow_then_whole(
; CHECK: fence acquire{{$}}
define void @narrow_then_whole() {
  fence acquire
  fence seq_cst, !mmra !{!"space", !"shared"}
  ret void
}

; CHECK-LABEL: @both_whole(
; CHECK-NEXT: fence seq_cst
; CHECK-NEXT: ret void
define void @both_whole() {
  fence acquire
  fence seq_cst
  ret void
}
