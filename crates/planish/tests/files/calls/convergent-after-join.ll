; Threads meet again at a join. If a convergent call may follow, no path is led past the join.
; RUN: opt -passes=jump-threading,simplifycfg -S %s | FileCheck %s

declare void @barrier() convergent
declare void @work()

; CHECK-LABEL: @synchronised(
; CHECK: phi i1
define void @synchronised(i1 %divergent, i1 %uniform) {
entry:
  br i1 %divergent, label %some, label %join
some:
  call void @work()
  br label %join
join:
  %wait = phi i1 [ true, %some ], [ %uniform, %entry ]
  br i1 %wait, label %together, label %done
together:
  call void @barrier()
  ret void
done:
  ret void
}

; CHECK-LABEL: @alone(
; CHECK-NOT: phi i1
; CHECK: }
define void @alone(i1 %divergent, i1 %uniform) {
entry:
  br i1 %divergent, label %some, label %join
some:
  call void @work()
  br label %join
join:
  %wait = phi i1 [ true, %some ], [ %uniform, %entry ]
  br i1 %wait, label %more, label %done
more:
  call void @work()
  ret void
done:
  ret void
}
