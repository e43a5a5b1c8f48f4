; The only call of a large function is inlined, unless it is the slow path of a function that has
; several calls. That one is then small enough to be inlined itself.
; RUN: opt -passes='inline<threshold=40>' %s -S | FileCheck %s

declare void @work(i32)

define internal void @refill() cold {
  call void @work(i32 1)
  call void @work(i32 2)
  call void @work(i32 3)
  call void @work(i32 4)
  ret void
}

define internal void @next(i1 %empty) {
  br i1 %empty, label %slow, label %done
slow:
  call void @refill()
  br label %done
done:
  ret void
}

; CHECK-LABEL: @reads_two(
; CHECK-COUNT-2: call void @refill()
define void @reads_two(i1 %first, i1 %second) {
  call void @next(i1 %first)
  call void @next(i1 %second)
  ret void
}

define internal void @set_up() cold {
  call void @work(i32 5)
  call void @work(i32 6)
  call void @work(i32 7)
  call void @work(i32 8)
  ret void
}

; CHECK-LABEL: @starts(
; CHECK-NEXT: call void @work(i32 5)
define void @starts() {
  call void @set_up()
  ret void
}
