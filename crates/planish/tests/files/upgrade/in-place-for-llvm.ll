; LLVM 22 reads what `planish upgrade` writes.
; RUN: for name in before-llvm-3.7 constant-expressions constant-comparisons generic-intrinsics metadata obsolete-debug-info; do \
; RUN:   planish upgrade - < %S/$name.ll | llvm-as-22 -disable-output || exit 1; done
