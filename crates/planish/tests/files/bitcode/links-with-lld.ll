; The linker builds the symbol table that planish leaves out.
; RUN: opt %s -o main.bc && ld.lld-22 -shared main.bc -o main.so && grep -q answer main.so
; RUN: clang-22 --target=x86_64-unknown-linux-gnu -S main.bc -o - | FileCheck %s
; CHECK: answer:
; CHECK: $42

target triple = "x86_64-unknown-linux-gnu"

define i32 @answer() {
  ret i32 42
}
