; The landing pads of one function all have one type.
; RUN: opt -passes=inline -S %s | FileCheck %s

declare i32 @personality(...)
declare void @may_throw()

define void @inner() personality ptr @personality {
  invoke void @may_throw() to label %done unwind label %pad
done:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

; CHECK-LABEL: @another(
; CHECK-NEXT: invoke void @inner()
define void @another() personality ptr @personality {
  invoke void @inner() to label %done unwind label %pad
done:
  ret void
pad:
  %e = landingpad { ptr, i64 } catch ptr null
  ret void
}

; CHECK-LABEL: @the_same(
; CHECK-NOT: @inner
define void @the_same() personality ptr @personality {
  invoke void @inner() to label %done unwind label %pad
done:
  ret void
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  ret void
}
