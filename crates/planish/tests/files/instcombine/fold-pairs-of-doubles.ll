; A ppc_fp128 is folded with all of its low half, or not at all.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @from_integer
; CHECK: ret ppc_fp128 0xMC7E00000000000003FF0000000000000
define ppc_fp128 @from_integer() {
  %x = sitofp i128 -170141183460469231731687303715884105727 to ppc_fp128
  ret ppc_fp128 %x
}

; CHECK-LABEL: @just_below_one
; CHECK: ret i32 0
define i32 @just_below_one() {
  %x = fptosi ppc_fp128 0xM3FF0000000000000B370000000000000 to i32
  ret i32 %x
}

; CHECK-LABEL: @floor
; CHECK: call ppc_fp128 @llvm.floor
define ppc_fp128 @floor() {
  %x = call ppc_fp128 @llvm.floor(ppc_fp128 0xM3FF0000000000000B370000000000000)
  ret ppc_fp128 %x
}

; CHECK-LABEL: @floor_of_one_half
; CHECK: ret ppc_fp128 0xM3FF00000000000000000000000000000
define ppc_fp128 @floor_of_one_half() {
  %x = call ppc_fp128 @llvm.floor(ppc_fp128 0xM3FF80000000000000000000000000000)
  ret ppc_fp128 %x
}

; CHECK-LABEL: @remainder
; CHECK: frem
define ppc_fp128 @remainder() {
  %x = frem ppc_fp128 0xM3FF00000000000003370000000000000, 0xM3FF00000000000000000000000000000
  ret ppc_fp128 %x
}

; CHECK-LABEL: @exponent
; CHECK: call {{.*}} @llvm.frexp
define { ppc_fp128, i32 } @exponent() {
  %x = call { ppc_fp128, i32 } @llvm.frexp.ppcf128.i32(ppc_fp128 0xM43F0000000000000BFF0000000000000)
  ret { ppc_fp128, i32 } %x
}
