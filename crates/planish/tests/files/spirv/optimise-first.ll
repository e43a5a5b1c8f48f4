; Every level but 0 optimises before it compiles.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s
; RUN: llc -O1 -mtriple=spirv64 %s -o - | FileCheck %s --check-prefix=OPTIMISED --implicit-check-not=OpVariable

; CHECK: OpVariable
; OPTIMISED: OpReturnValue
define i32 @same(i32 %n) {
  %slot = alloca i32
  store i32 %n, ptr %slot
  %loaded = load i32, ptr %slot
  ret i32 %loaded
}
