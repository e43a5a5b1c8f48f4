; A true lane has all its bits set in a register, and is still above a false one.
; RUN: lli -O0 %s && lli -O2 %s && planish run %s

define i16 @above(i16 %a, i16 %b) {
  %left = bitcast i16 %a to <16 x i1>
  %right = bitcast i16 %b to <16 x i1>
  %above = icmp ugt <16 x i1> %left, %right
  %bits = bitcast <16 x i1> %above to i16
  ret i16 %bits
}

define i1 @main() {
  %bits = call i16 @above(i16 12, i16 10)
  %is_wrong = icmp ne i16 %bits, 4
  ret i1 %is_wrong
}
