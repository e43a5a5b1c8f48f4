; RUN: opt -S --llvm-version=14 %s | FileCheck %s
; RUN: opt -S --llvm-version=14 %s | opt-22 -disable-output

; CHECK: @zeroed
; CHECK-NOT: alloc-variant-zeroed
declare ptr @plain(i64) allockind("alloc,uninitialized") "alloc-family"="own" "alloc-variant-zeroed"="zeroed"
declare ptr @zeroed(i64) allockind("alloc,zeroed") "alloc-family"="own"
