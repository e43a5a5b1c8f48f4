; Lanes that share a byte are stored as one integer, which a poison lane must not spoil.
; RUN: lli -O0 %s && lli -O2 %s && planish run %s

@mask = global <4 x i1> zeroinitializer

define i1 @main() {
  store <4 x i1> <i1 poison, i1 poison, i1 true, i1 true>, ptr @mask
  %mask = load volatile <4 x i1>, ptr @mask
  %last = extractelement <4 x i1> %mask, i32 3
  %is_wrong = xor i1 %last, true
  ret i1 %is_wrong
}
