; RUN: opt -passes=memcpyopt -S %s | FileCheck %s

declare void @init(ptr captures(none))
declare i1 @change(ptr captures(none))
declare i1 @read(ptr readonly captures(none))

; Each trip starts from the same value, so the changes must not reach the source.
; CHECK-LABEL: @changed(
; CHECK: call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old,
; CHECK-NEXT: call i1 @change(ptr %new)
define void @changed() {
entry:
  %old = alloca [32 x i8]
  %new = alloca [32 x i8]
  call void @init(ptr %old)
  br label %loop
loop:
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 32, i1 false)
  %again = call i1 @change(ptr %new)
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @only_read(
; CHECK: loop:
; CHECK-NEXT: call i1 @read(ptr %old)
define void @only_read() {
entry:
  %old = alloca [32 x i8]
  %new = alloca [32 x i8]
  call void @init(ptr %old)
  br label %loop
loop:
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 32, i1 false)
  %again = call i1 @read(ptr %new)
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
