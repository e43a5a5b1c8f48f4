; A result that is passed through memory is packed there, though its registers are larger.
; RUN: lli -O0 %s && lli -O2 %s && planish run %s
; RUN: sed s/i33/i65/g %s | not lli 2>&1 | FileCheck %s
; CHECK: error: {{.*}}lanes of more than 64 bits can be returned only if they are whole bytes

%result = type { <32 x i33>, <16 x i1>, i16 }

define %result @make() {
  ret %result { <32 x i33> splat (i33 -2), <16 x i1> splat (i1 true), i16 7 }
}

define i1 @main() {
  %all = call %result @make()
  %lanes = extractvalue %result %all, 0
  %mask = extractvalue %result %all, 1
  %number = extractvalue %result %all, 2
  %last = extractelement <32 x i33> %lanes, i32 31
  %bits = bitcast <16 x i1> %mask to i16
  %sum = add i16 %bits, %number
  %first = icmp ne i33 %last, -2
  %second = icmp ne i16 %sum, 6
  %is_wrong = or i1 %first, %second
  ret i1 %is_wrong
}
