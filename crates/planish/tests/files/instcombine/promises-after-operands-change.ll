; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @pass_through_is_noundef
; CHECK-NEXT: (ptr align 4 %p, <2 x i1> %mask, <2 x i32> %other)
; CHECK-NEXT: ret
define <2 x i32> @pass_through_is_noundef(ptr %p, <2 x i1> %mask, <2 x i32> %other) {
  %loaded = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr align 4 %p, <2 x i1> %mask, <2 x i32> noundef zeroinitializer)
  %r = select <2 x i1> %mask, <2 x i32> %loaded, <2 x i32> %other
  ret <2 x i32> %r
}

; CHECK-LABEL: @selectors_have_a_range
; CHECK-NEXT: and <4 x i32>
define <4 x float> @selectors_have_a_range(<4 x float> %v, <4 x i32> %selectors) {
  %low = and <4 x i32> %selectors, splat (i32 3)
  %r = call <4 x float> @llvm.x86.avx.vpermilvar.ps(<4 x float> %v, <4 x i32> range(i32 0, 4) %low)
  ret <4 x float> %r
}

; CHECK-LABEL: @base_may_have_another_sign
; CHECK-NEXT: icmp eq ptr %p, null
define i1 @base_may_have_another_sign(ptr %p, i64 %i) {
  %q = getelementptr inbounds i8, ptr %p, i64 %i
  %r = icmp samesign eq ptr %q, null
  ret i1 %r
}

; CHECK-LABEL: @low_bits_may_be_undefined
; CHECK-NEXT: load i32, ptr %p, align 4, !range
; CHECK-NOT: !noundef
; CHECK: ret
define i32 @low_bits_may_be_undefined(ptr %p) {
  %x = load i32, ptr %p
  %small = icmp ult i32 %x, 256
  call void @llvm.assume(i1 %small)
  ret i32 %x
}

declare <4 x float> @llvm.x86.avx.vpermilvar.ps(<4 x float>, <4 x i32>)
