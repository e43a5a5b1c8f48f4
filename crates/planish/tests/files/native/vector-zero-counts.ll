; No instruction counts the zeros of each lane.
; RUN: lli -O0 %s && lli -O2 %s && planish run %s

define <4 x i32> @leading(<4 x i32> %a) {
  %count = call <4 x i32> @llvm.ctlz(<4 x i32> %a, i1 false)
  ret <4 x i32> %count
}

define <16 x i8> @trailing(<16 x i8> %a) {
  %count = call <16 x i8> @llvm.cttz(<16 x i8> %a, i1 false)
  ret <16 x i8> %count
}

define i1 @main() {
  %leading = call <4 x i32> @leading(<4 x i32> <i32 0, i32 1, i32 -1, i32 65537>)
  %first = icmp ne <4 x i32> %leading, <i32 32, i32 31, i32 0, i32 15>
  %trailing = call <16 x i8> @trailing(<16 x i8> bitcast (<4 x i32> splat (i32 u0x80180100) to <16 x i8>))
  %words = bitcast <16 x i8> %trailing to <4 x i32>
  %second = icmp ne <4 x i32> %words, splat (i32 u0x07030008)
  %either = or <4 x i1> %first, %second
  %is_wrong = call i1 @llvm.vector.reduce.or(<4 x i1> %either)
  ret i1 %is_wrong
}
