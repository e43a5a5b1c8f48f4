; RUN: opt -passes=gvn -S %s | FileCheck %s

declare void @use(i32)
declare i32 @bv(ptr byval(i32)) memory(none) nounwind willreturn

; CHECK-LABEL: @byval(
; CHECK: sub i32 %a, %b
define i32 @byval(ptr %p) {
  %a = call i32 @bv(ptr byval(i32) %p)
  store i32 1, ptr %p
  %b = call i32 @bv(ptr byval(i32) %p)
  %r = sub i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: @same_copy(
; CHECK: ret i32 0
define i32 @same_copy(ptr %p) {
  %a = call i32 @bv(ptr byval(i32) %p)
  %b = call i32 @bv(ptr byval(i32) %p)
  %r = sub i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: @swap(
; CHECK: ret i32 %y
define i32 @swap(i32 %a, i32 %b) {
  %x = call i32 @llvm.smax.i32(i32 range(i32 0, 8) %a, i32 %b)
  call void @use(i32 %x)
  %y = call i32 @llvm.smax.i32(i32 range(i32 0, 8) %b, i32 %a)
  ret i32 %y
}
