; A pad that must not be entered shows that a call does not unwind only if every exception would enter it.
; RUN: opt -passes=simplifycfg -S %s | FileCheck %s

@some_type = external constant i8
declare void @work()
declare i32 @personality(...)

; CHECK-LABEL: @typed(
; CHECK-COUNT-2: invoke void @work()
define void @typed(ptr %handler) personality ptr @personality {
entry:
  invoke void @work() to label %next unwind label %pad
next:
  invoke void @work() to label %done unwind label %pad
pad:
  %callee = phi ptr [ null, %entry ], [ %handler, %next ]
  %caught = landingpad { ptr, i32 } catch ptr @some_type
  call void %callee()
  br label %done
done:
  ret void
}

; CHECK-LABEL: @catch_all(
; CHECK: call void @work()
; CHECK-NEXT: invoke void @work()
define void @catch_all(ptr %handler) personality ptr @personality {
entry:
  invoke void @work() to label %next unwind label %pad
next:
  invoke void @work() to label %done unwind label %pad
pad:
  %callee = phi ptr [ null, %entry ], [ %handler, %next ]
  %caught = landingpad { ptr, i32 } catch ptr null
  call void %callee()
  br label %done
done:
  ret void
}
