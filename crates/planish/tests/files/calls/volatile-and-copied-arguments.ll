; What a call does without any attribute saying so.
; RUN: opt -passes=function-attrs,licm,dse,dce -S %s | FileCheck %s

declare i32 @first_field(ptr byval({ i32, i32 })) nounwind willreturn memory(none)

; CHECK-LABEL: define void @poll(ptr %port) #[[POLL:[0-9]+]]
; CHECK-NEXT: matrix.column.major.load
; CHECK-NEXT: matrix.column.major.store
; CHECK-NEXT: matrix.column.major.store
define void @poll(ptr %port) {
  %unused = call <2 x i32> @llvm.matrix.column.major.load(ptr %port, i64 2, i1 true, i32 2, i32 1)
  call void @llvm.matrix.column.major.store(<2 x i32> zeroinitializer, ptr %port, i64 2, i1 true, i32 2, i32 1)
  call void @llvm.matrix.column.major.store(<2 x i32> zeroinitializer, ptr %port, i64 2, i1 true, i32 2, i32 1)
  ret void
}

; CHECK-LABEL: @plain_matrix(
; CHECK-NEXT: ret void
define void @plain_matrix(ptr %p) {
  %unused = call <2 x i32> @llvm.matrix.column.major.load(ptr %p, i64 2, i1 false, i32 2, i32 1)
  ret void
}

; The caller copies the argument, and so reads it on every trip.
; CHECK-LABEL: @copy_reads(
; CHECK: loop:
; CHECK: store
; CHECK-NEXT: call i32 @first_field
define i32 @copy_reads(ptr %pair) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %pair
  %field = call i32 @first_field(ptr byval({ i32, i32 }) %pair)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %done
done:
  ret i32 %field
}

; CHECK: attributes #[[POLL]] = { norecurse nounwind }
