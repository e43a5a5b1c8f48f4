; A remark has the same line and column whatever the encoding of the input.
; RUN: grep -v '^;' %s > plain.ll && opt -passes=sroa -pass-remarks-missed=sroa -disable-output < plain.ll 2> expected
; RUN: grep '<stdin>:5:3: remark' expected
; RUN: (printf '\xef\xbb\xbf'; cat plain.ll) | opt -passes=sroa -pass-remarks-missed=sroa -disable-output 2>&1 | cmp - expected
; RUN: iconv -t UTF-16 plain.ll | opt -passes=sroa -pass-remarks-missed=sroa -disable-output 2>&1 | cmp - expected

declare void @use(ptr)

define void @f() {
  %slot = alloca i32
  call void @use(ptr %slot)
  ret void
}
