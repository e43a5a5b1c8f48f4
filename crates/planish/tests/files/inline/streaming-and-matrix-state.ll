; Code moves into another streaming mode, or beside live matrix registers, only if it cannot tell.
; RUN: opt -passes=inline -S %s | FileCheck %s

target triple = "aarch64-unknown-linux-gnu"

define i64 @arithmetic(i64 %x) {
  %y = mul i64 %x, 3
  ret i64 %y
}

define i64 @vector_length() {
  %length = call i64 @llvm.vscale.i64()
  ret i64 %length
}

define void @assembly() alwaysinline {
  call void asm sideeffect "nop", ""()
  ret void
}

define void @assembly_for_either() "aarch64_pstate_sm_compatible" {
  call void asm sideeffect "yield", ""()
  ret void
}

define void @own_table() alwaysinline "aarch64_new_zt0" { ret void }

; CHECK-LABEL: @streaming(
; CHECK-NEXT: mul i64
; CHECK-NEXT: call i64 @vector_length()
; CHECK-NEXT: call void @assembly()
; CHECK-NEXT: "yield"
define void @streaming(i64 %x) "aarch64_pstate_sm_body" {
  call i64 @arithmetic(i64 %x)
  call i64 @vector_length()
  call void @assembly()
  call void @assembly_for_either()
  ret void
}

; CHECK-LABEL: @with_table(
; CHECK-NEXT: call void @assembly()
; CHECK-NEXT: call void @own_table()
define void @with_table() "aarch64_new_zt0" {
  call void @assembly()
  call void @own_table()
  ret void
}
