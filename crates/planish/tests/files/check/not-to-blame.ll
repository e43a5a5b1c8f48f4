; The passes are right about each of these functions, and the checker agrees.
; RUN: opt -O2 --check-each -S %s | FileCheck %s

@apple = external constant i8
@methods = constant ptr @quiet

declare void @step()
declare void @quiet() nounwind willreturn
declare ptr @malloc(i64) nounwind willreturn memory(none)
declare i32 @personality(...)

; Assembly throws only if it is marked 'unwind'.
; CHECK: Function Attrs: nounwind{{$}}
; CHECK-NEXT: define void @assembly
define void @assembly() {
  call void asm sideeffect "nop", ""()
  ret void
}

; The callee's attributes count once the call is direct.
; CHECK-LABEL: @through_table(
; CHECK-NEXT: call void @quiet()
define void @through_table() {
  %method = load ptr, ptr @methods
  call void %method()
  ret void
}

; An allocator is taken at its word.
; CHECK: memory(none)
; CHECK-NEXT: define {{.*}} @allocates
define ptr @allocates() {
  %block = call ptr @malloc(i64 1)
  ret ptr %block
}

define internal void @hands_on() personality ptr @personality {
  invoke void @step() to label %done unwind label %pad
pad:
  %exception = landingpad i32 catch ptr @apple
  resume i32 %exception
done:
  ret void
}

; Inlining changes the selector, which is all that these landing pads give.
; CHECK-LABEL: @rethrows(
; CHECK-NOT: @hands_on
define void @rethrows() personality ptr @personality {
  invoke void @hands_on() to label %done unwind label %pad
pad:
  %exception = landingpad i32 cleanup
  call void @quiet()
  resume i32 %exception
done:
  ret void
}
