; A comdat is kept or dropped whole, with the constructors of its data.
; RUN: llvm-link -S %s %S/inputs/comdats.ll | FileCheck %s

$any = comdat any
$largest = comdat largest
@any = weak_odr global i32 1, comdat
@largest = global i32 1, comdat
@beside_largest = global i32 1, comdat($largest)
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @first, ptr @any }]

define internal void @first() comdat($any) {
  ret void
}

; CHECK: @any = weak_odr global i32 1, comdat
; CHECK: @largest = global i64 2, comdat
; CHECK: @beside_largest = external global i32
; CHECK: @llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{{.*}} @first, {{.*}} @third, ptr null }]
; CHECK: @fellow = linkonce_odr global i32 2, comdat($third)
; CHECK-NOT: @second
