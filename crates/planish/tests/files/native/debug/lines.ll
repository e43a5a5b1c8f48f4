; The last call in `main` is on a line of an inlined function, however much debug info there is and wherever the
; functions are. Both objects have `area`, and the linker drops one.
; RUN: for flags in "-gdwarf-4" "-gdwarf-5 -O2 -fno-optimize-sibling-calls" "-gline-tables-only -O2"; do \
; RUN:   clang-22 $flags -S -emit-llvm %S/inputs/shapes.cpp -o %t.ll && \
; RUN:   clang-22 $flags -DSECOND -S -emit-llvm %S/inputs/shapes.cpp -o %t.other.ll && \
; RUN:   llc -relocation-model=pic -filetype=obj -function-sections %t.ll -o %t.o && \
; RUN:   llc -relocation-model=pic -filetype=obj %t.other.ll -o %t.other.o && \
; RUN:   llvm-dwarfdump-22 --verify %t.o %t.other.o && \
; RUN:   clang-22 %t.other.o %t.o -lstdc++ -o %t && \
; RUN:   llvm-objdump-22 --disassemble-symbols=main %t | sed -n 's/^ *\([0-9a-f]*\):.*call.*<report>/0x\1/p' | \
; RUN:   llvm-symbolizer-22 --basenames --obj=%t | FileCheck %s || exit 1; done

; CHECK: tell
; CHECK-NEXT: shapes.cpp:18:3
; CHECK-NEXT: main
; CHECK-NEXT: shapes.cpp:34:3

; The last of those has no types and no variables.
; RUN: llvm-dwarfdump-22 %t.o | not grep -E 'DW_TAG_(variable|formal_parameter|base_type)'

; A breakpoint on a function goes after the stores of its parameters.
; RUN: clang-22 -g -S -emit-llvm %S/inputs/shapes.cpp -o - | llc -O0 -filetype=obj -o %t.o
; RUN: llvm-dwarfdump-22 --debug-line %t.o | FileCheck %s --check-prefix=PROLOGUE
; PROLOGUE: md5_checksum:
; PROLOGUE: 0x0000000000000000 26 0 {{.*}} is_stmt
; PROLOGUE-NEXT: 27 27 {{.*}} is_stmt prologue_end
