; RUN: opt -passes=sroa -S %s | FileCheck %s

declare void @inspect(ptr readonly captures(none))

; In its second lifetime the slot is undefined, which %x need not refine: it may be poison.
; CHECK-LABEL: @restarted(
; CHECK: ret i32 undef
define i32 @restarted(i32 %x) {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 %x, ptr %slot
  call void @inspect(ptr %slot)
  call void @llvm.lifetime.end.p0(ptr %slot)
  call void @llvm.lifetime.start.p0(ptr %slot)
  %r = load i32, ptr %slot
  ret i32 %r
}

; CHECK-LABEL: @one_lifetime(
; CHECK: ret i32 %x
define i32 @one_lifetime(i32 %x) {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 %x, ptr %slot
  call void @inspect(ptr %slot)
  %r = load i32, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret i32 %r
}
