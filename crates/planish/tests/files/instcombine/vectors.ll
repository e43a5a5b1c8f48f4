; Lanes are followed to where they come from.
; RUN: opt -passes=instcombine -S %s -o %t
; RUN: FileCheck %s < %t
; RUN: opt -passes=instcombine -S < %t | tail -n +2 | diff - <(tail -n +2 %t)

target datalayout = "e-i64:64-n8:16:32:64"

; CHECK-LABEL: @lane_is_found(
; CHECK-NEXT: ret float %x
define float @lane_is_found(<2 x float> %v, float %x) {
  %a = insertelement <2 x float> %v, float %x, i32 1
  %r = extractelement <2 x float> %a, i32 1
  ret float %r
}

; CHECK-LABEL: @exchanged(
; CHECK-NEXT: %r = shufflevector <2 x float> %v, <2 x float> poison, <2 x i32> <i32 1, i32 0>
define <2 x float> @exchanged(<2 x float> %v) {
  %x = extractelement <2 x float> %v, i64 1
  %y = extractelement <2 x float> %v, i64 0
  %a = insertelement <2 x float> poison, float %x, i64 0
  %r = insertelement <2 x float> %a, float %y, i64 1
  ret <2 x float> %r
}

; CHECK-LABEL: @one_lane_of_a_sum(
; CHECK-NEXT: extractelement <4 x i32> %v, i64 2
; CHECK-NEXT: %r = add i32 {{.*}}, 3
define i32 @one_lane_of_a_sum(<4 x i32> %v) {
  %s = add <4 x i32> %v, <i32 1, i32 2, i32 3, i32 4>
  %r = extractelement <4 x i32> %s, i64 2
  ret i32 %r
}

; CHECK-LABEL: @signs_of_lanes(
; CHECK-NEXT: bitcast <16 x i1> %v to i16
; CHECK-NEXT: %r = zext i16
define i32 @signs_of_lanes(<16 x i1> %v) {
  %w = sext <16 x i1> %v to <16 x i8>
  %r = call i32 @llvm.x86.sse2.pmovmskb.128(<16 x i8> %w)
  ret i32 %r
}

; CHECK-LABEL: @select_hides_a_poison_lane(
; CHECK: %r = select i1 %c, <2 x i16> <i16 77, i16 99>
define <2 x i16> @select_hides_a_poison_lane(<2 x i16> %v, i1 %c) {
  %s = shufflevector <2 x i16> %v, <2 x i16> poison, <2 x i32> <i32 undef, i32 0>
  %r = select i1 %c, <2 x i16> <i16 77, i16 99>, <2 x i16> %s
  ret <2 x i16> %r
}

; CHECK-LABEL: @extended_select_settles(
; CHECK-NEXT: select i1 %c, <2 x i1> %v
; CHECK-NEXT: %r = sext
define <2 x i32> @extended_select_settles(<2 x i1> %v, i1 %c) {
  %w = sext <2 x i1> %v to <2 x i32>
  %r = select i1 %c, <2 x i32> %w, <2 x i32> zeroinitializer
  ret <2 x i32> %r
}

declare i32 @llvm.x86.sse2.pmovmskb.128(<16 x i8>) nounwind willreturn memory(none)
