; Each step uses the one before twice, so folding them all would give a text of 2^40 parts.
; RUN: steps=$(for i in $(seq 40); do echo "%i$i = ptrtoint ptr %q$((i-1)) to i64 %q$i = getelementptr i8, ptr %q$((i-1)), i64 %i$i"; done | xargs) \
; RUN:   && types=$(for i in $(seq 40); do echo "%k$i = type { %k$((i-1)), %k$((i-1)) }"; done | xargs) \
; RUN:   && pairs=$(for i in $(seq 40); do echo "%h$i = insertvalue %k$i poison, %k$((i-1)) %a$((i-1)), 0 %a$i = insertvalue %k$i %h$i, %k$((i-1)) %a$((i-1)), 1"; done | xargs) \
; RUN:   && sed "s/^;STEPS/$steps/; s/^;TYPES/$types/; s/^;PAIRS/$pairs/" %s | opt -passes=instcombine -S | head -c 100000 | FileCheck %s

%k0 = type { i8 }
;TYPES
@g = global [100 x i8] zeroinitializer

; CHECK: ret ptr %
define ptr @addresses() {
  %q0 = getelementptr i8, ptr @g, i64 1
;STEPS
  ret ptr %q40
}

; CHECK: ret %k40 %
define %k40 @aggregates() {
  %a0 = insertvalue %k0 poison, i8 1, 0
;PAIRS
  ret %k40 %a40
}
