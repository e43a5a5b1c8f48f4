; Types, attributes, scopes and metadata arrive whole, and the result runs.
; RUN: llvm-link -S %s %S/inputs/bodies.ll | FileCheck %s
; RUN: llvm-link %s %S/inputs/bodies.ll | planish run
; RUN: llvm-link -S -j1 %s %S/inputs/bodies.ll > %t && llvm-link -S -j4 %s %S/inputs/bodies.ll | cmp - %t

%pair = type { i32, i32 }
%clash = type { i8 }
%hidden = type opaque
@ours = global %clash zeroinitializer
@secret = external global %hidden

declare i32 @sum(%pair)

define i32 @main() {
  %sum = call i32 @sum(%pair { i32 3, i32 4 })
  %status = sub i32 %sum, 7
  %unused = load i8, ptr @secret
  ret i32 %status
}

; CHECK-DAG: %hidden = type { i16 }
; CHECK-DAG: [[CLASH:%clash\.[0-9]+]] = type { double }
; CHECK: define range(i32 0, 100000000) i32 @sum(%pair %p) #0 {
; CHECK: alloca [[CLASH]]
; CHECK: store atomic i32 %a, ptr %slot syncscope("singlethread") monotonic, align 4, !custom ![[LOOP:[0-9]+]]
; CHECK: attributes #0 = { "key"="value" }
; CHECK: ![[LOOP]] = distinct !{![[LOOP]], !"text", i64 1099511627776}
