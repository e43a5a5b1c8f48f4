; The product 1.5 * 1.0078125 is halfway between two numbers. A tiny addend decides, however tiny.
; RUN: lli -O0 %s && lli -O2 %s && planish run %s

define i16 @fused(bfloat %a, bfloat %b, bfloat %c) {
  %sum = call bfloat @llvm.fma(bfloat %a, bfloat %b, bfloat %c)
  %bits = bitcast bfloat %sum to i16
  ret i16 %bits
}

define i1 @main() {
  %down = call i16 @fused(bfloat 0xR3FC0, bfloat 0xR3F81, bfloat 0xR8001)
  %up = call i16 @fused(bfloat 0xR3FC0, bfloat 0xR3F81, bfloat 0xR0001)
  %first = icmp ne i16 %down, u0x3FC1
  %second = icmp ne i16 %up, u0x3FC2
  %is_wrong = or i1 %first, %second
  ret i1 %is_wrong
}
