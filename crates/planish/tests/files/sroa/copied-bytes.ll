; RUN: opt -passes=sroa -S %s | FileCheck %s
; RUN: opt -O2 -S %s | FileCheck %s --check-prefix=O2

declare void @effect()

; One field may be poison and the other not, so no integer can hold both.
; CHECK-LABEL: @two_fields(
; CHECK-NEXT: load <8 x i8>, ptr %from
; CHECK: ret void
define internal void @two_fields(ptr %from, ptr %to) {
  %slot = alloca { i32, i32 }
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 8, i1 false)
  call void @effect()
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 8, i1 false)
  ret void
}

; O2-LABEL: @field_beside_poison(
; O2: ret i32 7
define i32 @field_beside_poison(ptr %copy) {
  %pair = alloca { i32, i32 }
  store i32 poison, ptr %pair
  %second = getelementptr i8, ptr %pair, i64 4
  store i32 7, ptr %second
  call void @two_fields(ptr %pair, ptr %copy)
  %copied = getelementptr i8, ptr %copy, i64 4
  %value = load i32, ptr %copied
  ret i32 %value
}

; CHECK-LABEL: @one_field(
; CHECK-NEXT: load i32, ptr %from
define void @one_field(ptr %from, ptr %to) {
  %slot = alloca { i32 }
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 4, i1 false)
  call void @effect()
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 4, i1 false)
  ret void
}

; CHECK-LABEL: @only_filled(
; CHECK-NEXT: store i64 0, ptr %to
define void @only_filled(ptr %to) {
  %slot = alloca { i32, i32 }
  call void @llvm.memset.p0.i64(ptr %slot, i8 0, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 8, i1 false)
  ret void
}
