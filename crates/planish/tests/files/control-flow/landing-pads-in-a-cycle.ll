; RUN: opt -passes=simplifycfg -S %s | FileCheck %s
; Two pads lead to one block, but that goes on using the first exception.

declare i32 @personality(...)
declare void @work()
declare void @report({ ptr, i32 })

; CHECK: %first = landingpad
; CHECK: invoke void @report({ ptr, i32 } %first)
; CHECK: %later = landingpad
define void @retry() personality ptr @personality {
  invoke void @work() to label %done unwind label %failed
failed:
  %first = landingpad { ptr, i32 } catch ptr null
  br label %again
again:
  invoke void @report({ ptr, i32 } %first) to label %done unwind label %failed.again
failed.again:
  %later = landingpad { ptr, i32 } catch ptr null
  br label %again
done:
  ret void
}
