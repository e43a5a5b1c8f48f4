; LLVM 14 verifies both forms of each module here, and keeps its debug info.
; RUN: for name in typed-pointers promises expansions data-layout debug-info blocks nvvm; do for form in -S -f; do \
; RUN:   opt $form --llvm-version=14 %S/$name.ll | opt-14 -disable-output 2>> errors || exit; \
; RUN: done; done; ! grep . errors
