; A variable that is not changed after `setjmp` must still hold its value after `longjmp`.
; RUN: opt -passes=memcpyopt -S %s | FileCheck %s

declare i32 @setjmp(ptr) returns_twice
declare void @may_jump(ptr captures(none)) nounwind
declare void @make(ptr captures(none)) nounwind willreturn

; CHECK-LABEL: @copy_is_changed(
; CHECK: call void @llvm.memcpy
; CHECK-NEXT: call void @may_jump(ptr %copy)
define i32 @copy_is_changed(ptr %buffer) {
  %kept = alloca [8 x i32]
  %copy = alloca [8 x i32]
  store i32 1, ptr %kept
  %result = call i32 @setjmp(ptr %buffer)
  %is_first = icmp eq i32 %result, 0
  br i1 %is_first, label %first, label %again
first:
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %kept, i64 32, i1 false)
  call void @may_jump(ptr %copy)
  ret i32 0
again:
  %value = load i32, ptr %kept
  ret i32 %value
}

; CHECK-LABEL: @assigned_after_call(
; CHECK: call void @may_jump(ptr %temporary)
; CHECK: call void @make(ptr %kept)
define i32 @assigned_after_call(ptr %buffer) {
  %kept = alloca [8 x i32]
  %temporary = alloca [8 x i32]
  %other = alloca [8 x i32]
  store i32 1, ptr %kept
  %result = call i32 @setjmp(ptr %buffer)
  %is_first = icmp eq i32 %result, 0
  br i1 %is_first, label %first, label %again
first:
  call void @llvm.lifetime.start.p0(ptr %temporary)
  call void @may_jump(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %kept, ptr %temporary, i64 32, i1 false)
  call void @llvm.lifetime.start.p0(ptr %other)
  call void @make(ptr %other)
  call void @llvm.memcpy.p0.p0.i64(ptr %kept, ptr %other, i64 32, i1 false)
  br label %again
again:
  %value = load i32, ptr %kept
  ret i32 %value
}
