; RUN: opt -passes=memcpyopt -S %s | FileCheck %s

; CHECK-LABEL: @made_in_place(
; CHECK: call void @make(ptr %result)
; CHECK-NEXT: ret void
define void @made_in_place(ptr noalias sret([4 x i64]) align 8 dead_on_unwind %result) {
  %temporary = alloca [4 x i64], align 8
  call void @make(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %temporary, i64 32, i1 false)
  ret void
}

; If @make unwinds, the caller must find %result as it was.
; CHECK-LABEL: @seen_on_unwind(
; CHECK: call void @make(ptr %temporary)
define void @seen_on_unwind(ptr noalias sret([4 x i64]) align 8 %result) {
  %temporary = alloca [4 x i64], align 8
  call void @make(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %temporary, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @built_in_a_field(
; CHECK: @llvm.lifetime.start.p0(ptr %whole)
; CHECK-NEXT: [[FIELD:%.*]] = getelementptr {{.*}} ptr %whole, i64 8
; CHECK-NEXT: %second = getelementptr i8, ptr [[FIELD]], i64 8
; CHECK-NEXT: store i64 1, ptr %second
; CHECK-NEXT: invoke void @observe(ptr [[FIELD]])
; CHECK-NOT: memcpy
; CHECK: resume
define void @built_in_a_field() personality ptr null {
  %temporary = alloca [2 x i64], align 8
  %whole = alloca [3 x i64], align 4
  %second = getelementptr i8, ptr %temporary, i64 8
  store i64 1, ptr %second
  invoke void @observe(ptr %temporary) to label %made unwind label %failed
made:
  call void @llvm.lifetime.start.p0(ptr %whole)
  %field = getelementptr i8, ptr %whole, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr %field, ptr %temporary, i64 16, i1 false)
  call void @observe(ptr %whole)
  ret void
failed:
  %exception = landingpad i32 cleanup
  resume i32 %exception
}

; CHECK-LABEL: @handler_sees_the_old_value(
; CHECK: invoke void @make(ptr %temporary)
define i64 @handler_sees_the_old_value() personality ptr null {
  %temporary = alloca i64
  %whole = alloca i64
  store i64 1, ptr %whole
  invoke void @make(ptr %temporary) to label %made unwind label %failed
made:
  call void @llvm.memcpy.p0.p0.i64(ptr %whole, ptr %temporary, i64 8, i1 false)
  call void @make(ptr %whole)
  ret i64 0
failed:
  %exception = landingpad i32 cleanup
  %old = load i64, ptr %whole
  ret i64 %old
}

; The second call could tell that it is given the same address again.
; CHECK-LABEL: @both_addresses_are_known(
; CHECK: call void @observe(ptr %temporary)
define void @both_addresses_are_known() {
  %temporary = alloca i64
  %whole = alloca i64
  call void @observe(ptr %whole)
  call void @observe(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %whole, ptr %temporary, i64 8, i1 false)
  call void @make(ptr %whole)
  ret void
}

; CHECK-LABEL: @source_is_used_on_another_path(
; CHECK-NOT: memcpy
; CHECK: ret void
define void @source_is_used_on_another_path(i1 %c) {
  %old = alloca i64
  %new = alloca i64
  call void @make(ptr %old)
  br i1 %c, label %move, label %keep
move:
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 8, i1 false)
  call void @make(ptr %new)
  ret void
keep:
  call void @make(ptr %old)
  ret void
}

; CHECK-LABEL: @both_are_only_read(
; CHECK-NOT: memcpy
; CHECK: call void @make(ptr readonly %old)
; CHECK-NEXT: call void @make(ptr readonly %old)
define void @both_are_only_read() {
  %old = alloca i64
  %new = alloca i64
  call void @make(ptr %old)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 8, i1 false)
  call void @make(ptr readonly %new)
  call void @make(ptr readonly %old)
  ret void
}

; CHECK-LABEL: @moved(
; CHECK-NEXT: = alloca
; CHECK-NOT: alloca
; CHECK: ret void
define void @moved() {
  %old = alloca [4 x i64], align 8
  %new = alloca [4 x i64], align 8
  store i64 1, ptr %old
  call void @make(ptr %old)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 32, i1 false)
  call void @make(ptr %new)
  ret void
}

; CHECK-LABEL: @both_are_used_afterwards(
; CHECK: @llvm.memcpy
define void @both_are_used_afterwards() {
  %old = alloca [4 x i64], align 8
  %new = alloca [4 x i64], align 8
  call void @make(ptr %old)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 32, i1 false)
  call void @make(ptr %new)
  call void @make(ptr %old)
  ret void
}

; CHECK-LABEL: @source_lives_on_to_the_next_trip(
; CHECK: @llvm.memcpy
define void @source_lives_on_to_the_next_trip() {
  %old = alloca [4 x i64], align 8
  %new = alloca [4 x i64], align 8
  br label %loop
loop:
  call void @make(ptr %old)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 32, i1 false)
  call void @make(ptr %new)
  br label %loop
}

declare void @make(ptr captures(none))
declare void @observe(ptr captures(address))
