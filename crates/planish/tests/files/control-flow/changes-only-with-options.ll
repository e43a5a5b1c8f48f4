; An earlier run has left these blocks as they are, but it was not allowed to hoist or to sink.
; RUN: opt -passes='simplifycfg,simplifycfg<changes-only;hoist-common-insts;sink-common-insts>' -S %s | FileCheck %s

declare void @left(i32)
declare void @right(i32)

; CHECK-LABEL: @common_ends(
; CHECK-NEXT: load i32
; CHECK-NEXT: br i1 %c
; CHECK: join:
; CHECK-NEXT: store i32 0
define void @common_ends(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  %x = load i32, ptr %p
  call void @left(i32 %x)
  store i32 0, ptr %p
  br label %join
b:
  %y = load i32, ptr %p
  call void @right(i32 %y)
  store i32 0, ptr %p
  br label %join
join:
  ret void
}
