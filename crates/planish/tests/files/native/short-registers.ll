; Lanes keep their values although a shorter register stood for the vector.
; RUN: llc -O0 -verify-machineinstrs -relocation-model=pic -filetype=obj %s -o %t.o && clang-22 %t.o -o %t && %t
; RUN: llc -O2 -verify-machineinstrs -relocation-model=pic -filetype=obj %s -o %t.o && clang-22 %t.o -o %t && %t

define void @nothing() {
  ret void
}

; The upper lanes of the second trip come from a zero that is one float.
define i32 @zero_through_phi() {
entry:
  br label %loop
loop:
  %vector = phi <4 x float> [ splat (float 7.0), %entry ], [ %zeros, %loop ]
  %is_first = phi i1 [ true, %entry ], [ false, %loop ]
  %one_zero = insertelement <4 x float> poison, float 0.0, i32 0
  %zeros = shufflevector <4 x float> %one_zero, <4 x float> poison, <4 x i32> zeroinitializer
  br i1 %is_first, label %loop, label %done
done:
  %last = extractelement <4 x float> %vector, i32 3
  %bits = bitcast float %last to i32
  ret i32 %bits
}

; A frozen lane is the same before and after a call, which saves the register.
define i32 @frozen_lane(<2 x double> %pair) {
  %low = extractelement <2 x double> %pair, i32 0
  %sum = fadd double %low, 1.0
  %partial = insertelement <2 x double> poison, double %sum, i32 0
  %frozen = freeze <2 x double> %partial
  %words = bitcast <2 x double> %frozen to <4 x i32>
  %before = extractelement <4 x i32> %words, i32 3
  call void @nothing()
  %after = extractelement <4 x i32> %words, i32 3
  %difference = xor i32 %before, %after
  ret i32 %difference
}

define i32 @main() {
  %first = call i32 @zero_through_phi()
  %second = call i32 @frozen_lane(<2 x double> <double 1.0, double 2.0>)
  %all = or i32 %first, %second
  %is_wrong = icmp ne i32 %all, 0
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
