; Under a limit on memory there are fewer threads. Running out is one error, and leaves the output alone.
; RUN: for i in $(seq 20000); do echo "define i32 @f$i(i32 %a) { %b = add i32 %a, $i ret i32 %b }"; done > many.ll
; RUN: opt -j1 many.ll -o alone.bc && (ulimit -v 200000; opt -j64 many.ll -o limited.bc) && cmp alone.bc limited.bc

; RUN: mkdir out && echo old > out/kept.bc
; RUN: (ulimit -v 200000; not opt -o out/kept.bc < /dev/zero 2>&1) | FileCheck %s
; RUN: test "$(ls -A out)" = kept.bc && grep old out/kept.bc

; CHECK: planish: error: out of memory
