; A second run looks at the blocks that have changed, and at their neighbours.
; RUN: opt -passes='simplifycfg,instcombine,simplifycfg<changes-only>' -S %s | FileCheck %s
; RUN: opt -passes='cgscc(inline,simplifycfg<changes-only>)' -S %s | FileCheck %s --check-prefix=INLINED

declare void @g()

; CHECK-LABEL: @emptied(
; CHECK-NOT: br
; CHECK: ret void
define void @emptied(i1 %c, ptr %p) {
  br i1 %c, label %then, label %end
then:
  %x = load i32, ptr %p
  store i32 %x, ptr %p
  br label %end
end:
  ret void
}

define internal void @maybe(i1 %c, i1 %d) {
  br i1 %c, label %first, label %end
first:
  call void @g()
  br i1 %d, label %second, label %end
second:
  call void @g()
  br label %end
end:
  ret void
}

; INLINED-LABEL: @decided(
; INLINED: call void @g()
; INLINED-NEXT: call void @g()
define void @decided(i1 %c) {
  call void @maybe(i1 %c, i1 true)
  ret void
}
