; Three promises that hold for less than a pass could take them to.
; RUN: opt -passes=tailcallelim -S %s | FileCheck %s --check-prefix=LOOP
; RUN: opt -passes=function-attrs -S %s | FileCheck %s --check-prefix=ATTRS
; RUN: opt -passes=instcombine -S %s | FileCheck %s --check-prefix=SINK

declare void @free(ptr)
declare i8 @digest(ptr) nounwind willreturn memory(none)
declare void @wait() nounwind memory(read)

; One call writes the byte that the next one reads, so the scopes do not span the trips of a loop.
; LOOP-LABEL: @smear(
; LOOP: phi
; LOOP-NOT: !noalias
; LOOP: define
define void @smear(ptr %from, i2 %left) {
entry:
  %to = getelementptr i8, ptr %from, i64 1
  %byte = load i8, ptr %from, !alias.scope !2
  store i8 %byte, ptr %to, !noalias !2
  %is.last = icmp eq i2 %left, 0
  br i1 %is.last, label %done, label %again
again:
  %less = sub i2 %left, 1
  call void @smear(ptr %to, i2 %less)
  ret void
done:
  ret void
}

; The callee may spin for ever, whatever its caller promises.
; ATTRS: Function Attrs: mustprogress nounwind memory(read){{$}}
; ATTRS-NEXT: define void @waits(
define void @waits() mustprogress {
  call void @wait()
  ret void
}

; ATTRS: willreturn
; ATTRS-NEXT: define void @spins(
define void @spins(ptr %flag) mustprogress {
entry:
  br label %loop
loop:
  %is.set = load i1, ptr %flag
  br i1 %is.set, label %done, label %loop
done:
  ret void
}

; The block is dereferenceable only until it is freed.
; SINK-LABEL: @last_look(
; SINK: @digest(ptr dereferenceable(1) %block)
; SINK: @free
; SINK: @digest(ptr %block)
define i8 @last_look(ptr %block, i1 %wanted) {
entry:
  %promising = call i8 @digest(ptr dereferenceable(1) %block)
  %plain = call i8 @digest(ptr %block)
  call void @free(ptr %block)
  br i1 %wanted, label %first, label %second
first:
  ret i8 %promising
second:
  ret i8 %plain
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
