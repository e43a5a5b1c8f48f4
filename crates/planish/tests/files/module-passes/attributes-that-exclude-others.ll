; RUN: opt -passes=inferattrs,function-attrs -S %s | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

; `writable` cannot stand beside what is known of `strlen`.
; CHECK: declare i64 @strlen(ptr readonly captures(none) dereferenceable(1))
declare i64 @strlen(ptr writable dereferenceable(1))

; The call uses up an `inalloca` argument, even if the body does not look at it.
; CHECK: Function Attrs: {{.*}} memory(argmem: readwrite)
; CHECK-NEXT: define void @ignores(
define void @ignores(ptr inalloca(i32) %arguments) {
  ret void
}
