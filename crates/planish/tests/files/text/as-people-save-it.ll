; Line ends, byte order marks and a missing last newline change nothing.
; RUN: opt -S < %s > clean.ll && FileCheck %s < clean.ll
; RUN: sed 's/$/\r/' %s | opt -S | cmp - clean.ll
; RUN: sed 's/^  /\t/' %s | opt -S | cmp - clean.ll
; RUN: head -c -1 %s | opt -S | cmp - clean.ll
; RUN: (printf '\xef\xbb\xbf'; cat %s) | opt -S | cmp - clean.ll
; RUN: iconv -f UTF-8 -t UTF-16 %s | opt -S | cmp - clean.ll
; RUN: cp %s größe.ll && opt -S größe.ll -o 結果.ll && FileCheck %s < 結果.ll
; RUN: printf '' | opt -S | FileCheck %s --check-prefix=EMPTY
; EMPTY: source_filename = "<stdin>"

; CHECK: @"gr\C3\B6\C3\9Fe" = constant [2 x i8] c"\C3\A9"
@"größe" = constant [2 x i8] c"é"

define i32 @f(i32 %a) {
  ret i32 %a
}
