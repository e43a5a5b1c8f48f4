; A loop that never ends may be deleted only under a promise. In the second module, the text after an arrow
; replaces its line.
; RUN: sed -E 's/^.*; =[>]//' %s > after.ll
; RUN: not planish check %s after.ll | FileCheck %s

declare void @wait(i8) nounwind memory(none)

; The counter is in memory, and comes round after 128 trips.
; CHECK: @lost differs: it ends, and the original loops for ever
define void @lost(i8 noundef %end) {
entry:
  %counter = alloca i8
  store i8 0, ptr %counter
  br label %loop
loop:
  %old = load i8, ptr %counter
  %new = add i8 %old, 2
  store i8 %new, ptr %counter
  %again = icmp ne i8 %new, %end
  br i1 %again, label %loop, label %done ; => br label %done
done:
  ret void
}

; CHECK: @lost_call differs: it ends, and the original makes a call that does not return
define void @lost_call(i8 noundef %key) {
  call void @wait(i8 %key) ; =>
  ret void
}

; CHECK: @gains_promise differs: it has undefined behaviour: a mustprogress loop goes on for ever
define void @gains_promise(i1 noundef %stuck) {
entry:
  br label %loop
loop:
  br i1 %stuck, label %loop, label %done ; => br i1 %stuck, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

; The promise of the inner loop says nothing of the outer one.
; CHECK: @only_inner_promises differs: it ends, and the original loops for ever
define void @only_inner_promises(i1 noundef %stuck) {
entry:
  br label %outer
outer:
  br i1 %stuck, label %inner, label %done ; => br label %done
inner:
  br i1 false, label %inner, label %outer, !llvm.loop !0
done:
  ret void
}

define void @function_must_progress(i1 noundef %stuck) mustprogress {
entry:
  br label %loop
loop:
  br i1 %stuck, label %loop, label %done ; => br label %done
done:
  ret void
}

define void @loop_must_progress(i1 noundef %stuck) {
entry:
  br label %loop
loop:
  br i1 %stuck, label %loop, label %done, !llvm.loop !0 ; => br label %done
done:
  ret void
}

define void @caller_will_return(i1 noundef %stuck) willreturn {
  call void @stays_endless(i1 %stuck) ; =>
  ret void
}

define void @stays_endless(i1 noundef %stuck) {
entry:
  br label %loop
loop:
  %unused = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %unused, 0 ; => %next = add i64 %unused, 1
  br i1 %stuck, label %loop, label %done
done:
  ret void
}

; CHECK: functions: 4 agree, 4 differ, 0 not exercised

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
