; The cost follows the size of the text, not that of the types.
; RUN: ulimit -v 2000000 && opt -j1 -O3 %s | opt -j1 -S | FileCheck %s

; CHECK: @zeros = {{.*}} [4000000000 x i8] zeroinitializer
@zeros = constant [4000000000 x i8] zeroinitializer

; CHECK-LABEL: @far(
; CHECK-NEXT: ret i8 0
define i8 @far() {
  %v = load i8, ptr getelementptr (i8, ptr @zeros, i64 3999999999)
  ret i8 %v
}

; CHECK-LABEL: @divide(
; CHECK-NEXT: udiv i8388608 -1, 77
define i8388608 @divide() {
  %q = udiv i8388608 -1, 77
  ret i8388608 %q
}

; CHECK-LABEL: @lanes(
; CHECK-NEXT: insertelement
define <1000000000 x i8> @lanes() {
  %v = insertelement <1000000000 x i8> splat (i8 1), i8 5, i32 7
  ret <1000000000 x i8> %v
}

; No integer has as many bits as this vector.
; CHECK-LABEL: @filled(
; CHECK: @llvm.memset
define <4096 x i16384> @filled(i8 %byte) {
  %slot = alloca <4096 x i16384>
  call void @llvm.memset.p0.i64(ptr %slot, i8 %byte, i64 8388608, i1 false)
  %v = load <4096 x i16384>, ptr %slot
  ret <4096 x i16384> %v
}

; The size of this type has more than 64 bits.
; CHECK-LABEL: @endless(
; CHECK: store
define void @endless(ptr %p) {
  store [18446744073709551615 x [18446744073709551615 x i64]] zeroinitializer, ptr %p
  ret void
}
