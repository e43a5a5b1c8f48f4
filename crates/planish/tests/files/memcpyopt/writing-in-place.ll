; RUN: opt -passes=memcpyopt -S %s | FileCheck %s

declare void @make(ptr captures(none)) memory(argmem: write) nounwind willreturn
declare void @make_or_throw(ptr captures(none)) memory(argmem: write)
declare void @use(ptr captures(none))

; The temporary never changes again, but the destination may.
; CHECK-LABEL: @invariant_temporary(
; CHECK: @llvm.invariant.start.p0(i64 8, ptr %temporary)
define void @invariant_temporary(ptr noalias align 8 %result) {
  %temporary = alloca i64
  store i64 1, ptr %temporary
  call ptr @llvm.invariant.start.p0(i64 8, ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %result, ptr %temporary, i64 8, i1 false)
  store i64 2, ptr %result
  ret void
}

; %back is poison, which does no harm if the call always throws.
; CHECK-LABEL: @poison_destination(
; CHECK: call void @make_or_throw(ptr %result)
define void @poison_destination() {
  %result = alloca i64
  %temporary = alloca i64
  %outside = getelementptr inbounds i8, ptr %result, i64 64
  %back = getelementptr inbounds i8, ptr %outside, i64 -64
  call void @make_or_throw(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %back, ptr %temporary, i64 8, i1 false)
  call void @use(ptr %result)
  ret void
}

; The second start wipes %pair, also once it has moved above the store. So %saved is the only place
; that still has the 5.
; CHECK-LABEL: @life_starts_again(
; CHECK: store i64 1, ptr %pair
; CHECK-NEXT: @llvm.memcpy.p0.p0.i64(ptr %out, ptr %saved,
define void @life_starts_again(ptr noalias %out, ptr noalias %saved) {
  %pair = alloca [2 x i64]
  %temporary = alloca i64
  call void @llvm.lifetime.start.p0(ptr %pair)
  %second = getelementptr i8, ptr %pair, i64 8
  store i64 5, ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr %saved, ptr %second, i64 8, i1 false)
  store i64 1, ptr %temporary
  call void @llvm.lifetime.start.p0(ptr %pair)
  call void @llvm.memcpy.p0.p0.i64(ptr %pair, ptr %temporary, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %saved, i64 8, i1 false)
  call void @use(ptr %pair)
  ret void
}

; Without a C library, the destination is cleared without a call of it.
; CHECK-LABEL: @freestanding(
; CHECK-NEXT: call void @llvm.memset.inline.p0.i64(ptr %result, i8 undef, i64 8
; CHECK-NEXT: call void @make(ptr %result)
define void @freestanding(ptr noalias align 8 %result) "no-builtins" {
  %temporary = alloca i64
  call void @make(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %result, ptr %temporary, i64 8, i1 false)
  ret void
}
