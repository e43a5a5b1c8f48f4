; An alias that is needed brings its definition, of which the destination has only a copy.
; RUN: echo 'define linkonce_odr void @f() { ret void } @a = alias void(), ptr @f' > %t.ll
; RUN: echo 'define linkonce_odr void @g() { ret void }' >> %t.ll
; RUN: llvm-link -S --only-needed %s %t.ll | FileCheck %s

; CHECK: @a = alias void (), ptr @f
; CHECK-DAG: define linkonce_odr void @f()
; CHECK-DAG: define available_externally void @g()
@u = global ptr @a
@v = global [2 x ptr] [ptr @f, ptr @g]
declare void @a()
define available_externally void @f() { ret void }
define available_externally void @g() { ret void }
