; RUN: opt -passes=gvn -S %s | FileCheck %s

; One way from %outer has no load, so the loads that the two joins get must stay on their edges.
; CHECK-LABEL: @first_then_second(
; CHECK: outer:
; CHECK-NEXT: br i1 %b
define i8 @first_then_second(ptr %p, i8 %way, i1 %b, i1 %c) {
entry:
  switch i8 %way, label %outer [ i8 0, label %knows_first
                                 i8 1, label %knows_second ]
knows_first:
  store i8 1, ptr %p
  br label %first
knows_second:
  store i8 2, ptr %p
  br label %second
outer:
  br i1 %b, label %first, label %inner
inner:
  br i1 %c, label %second, label %neither
first:
  %x = load i8, ptr %p
  ret i8 %x
second:
  %y = load i8, ptr %p
  ret i8 %y
neither:
  ret i8 0
}

; CHECK-LABEL: @second_then_first(
; CHECK: outer:
; CHECK-NEXT: br i1 %b
define i8 @second_then_first(ptr %p, i8 %way, i1 %b, i1 %c) {
entry:
  switch i8 %way, label %outer [ i8 1, label %knows_second
                                 i8 0, label %knows_first ]
knows_first:
  store i8 1, ptr %p
  br label %first
knows_second:
  store i8 2, ptr %p
  br label %second
outer:
  br i1 %b, label %first, label %inner
inner:
  br i1 %c, label %second, label %neither
first:
  %x = load i8, ptr %p
  ret i8 %x
second:
  %y = load i8, ptr %p
  ret i8 %y
neither:
  ret i8 0
}
