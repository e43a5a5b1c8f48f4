; Text repeats a name at each use. Where that is out of all proportion, only bitcode is written.
; RUN: name=$(head -c 200000 /dev/zero | tr '\0' n) && \
; RUN: { echo "@$name = global i8 0 define void @f() { %p = bitcast ptr @$name to ptr"; \
; RUN:   for i in $(seq 5000); do echo 'load volatile i8, ptr %p'; done; echo 'ret void }'; } > %t.ll
; RUN: opt -passes=instcombine %t.ll -o %t.bc
; RUN: not opt -S %t.bc -o %t.out 2>&1 | FileCheck %s --check-prefix=LONG
; RUN: test ! -e %t.out
; LONG: the text of the module would be longer than 134217728 bytes; write it as bitcode

; A large constant is not copied to each use of a load.
; RUN: sed "s/BYTES/$(head -c 2000 /dev/zero | tr '\0' b)/" %s | opt -O2 -S | FileCheck %s
; CHECK: load [2000 x i8], ptr @table
; CHECK: ret [2 x i8] c"bb"
@table = constant [2000 x i8] c"BYTES"
define [2000 x i8] @whole() {
  %all = load [2000 x i8], ptr @table
  ret [2000 x i8] %all
}
define [2 x i8] @part() {
  %two = load [2 x i8], ptr @table
  ret [2 x i8] %two
}
