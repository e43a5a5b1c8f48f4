; RUN: opt -passes=always-inline -S %s | FileCheck %s

declare void @use(ptr)

define void @dynamic(i64 %n) alwaysinline {
  %buffer = alloca i8, i64 %n
  call void @use(ptr %buffer)
  ret void
}

define void @plain() {
  ret void
}

; CHECK-LABEL: @caller(
; CHECK-NEXT: [[TOP:%.*]] = call ptr @llvm.stacksave.p0()
; CHECK-NEXT: alloca i8, i64 %n
; CHECK-NEXT: call void @use(
; CHECK-NEXT: call void @llvm.stackrestore.p0(ptr [[TOP]])
; CHECK-NEXT: call void @plain()
define void @caller(i64 %n) noinline optnone {
  call void @dynamic(i64 %n)
  call void @plain()
  ret void
}
