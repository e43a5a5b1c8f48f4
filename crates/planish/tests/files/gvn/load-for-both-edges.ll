; RUN: opt -passes=gvn -S %s | FileCheck %s

; On the way to %other, %p may be out of bounds, so the load for both ways cannot rely on inbounds.
; CHECK-LABEL: @two_addresses(
; CHECK-NOT: inbounds
; CHECK: fork:
; CHECK-NOT: inbounds
; CHECK: %v.pre = load i32
; CHECK: ret i32 %v.pre
define i32 @two_addresses(ptr %p, i1 %c, i1 %d) {
entry:
  %a = getelementptr inbounds i8, ptr %p, i64 8
  br i1 %c, label %stored, label %fork
stored:
  store i32 1, ptr %a
  br label %join
fork:
  br i1 %d, label %join, label %other
other:
  %step = getelementptr i8, ptr %p, i64 3
  %b = getelementptr i8, ptr %step, i64 5
  %w = load i32, ptr %b
  ret i32 %w
join:
  %v = load i32, ptr %a
  ret i32 %v
}

; CHECK-LABEL: @one_address(
; CHECK: %a = getelementptr inbounds
; CHECK: %v.pre = load i32, ptr %a
; CHECK: ret i32 %v.pre
define i32 @one_address(ptr %p, i1 %c, i1 %d) {
entry:
  %a = getelementptr inbounds i8, ptr %p, i64 8
  br i1 %c, label %stored, label %fork
stored:
  store i32 1, ptr %a
  br label %join
fork:
  br i1 %d, label %join, label %other
other:
  %w = load i32, ptr %a
  ret i32 %w
join:
  %v = load i32, ptr %a
  ret i32 %v
}
