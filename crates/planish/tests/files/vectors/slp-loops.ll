; RUN: opt -passes=slp-vectorizer -S %s | FileCheck %s
; RUN: opt -passes='slp-vectorizer<whole-loops>' -S %s | FileCheck %s --check-prefix=WHOLE
; RUN: opt -passes=slp-vectorizer -pass-remarks=slp -pass-remarks-missed=slp -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=REMARK

; WHOLE-LABEL: @state_in_a_vector(
; WHOLE: phi <4 x i32>

; REMARK: adjacent stores are vectorised
; REMARK: the vectors would wait for each other longer than the scalars do

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @state_in_a_vector(
; CHECK: load <4 x i32>
; CHECK: loop:
; CHECK: phi <4 x i32>
; CHECK-NOT: {{insert|extract}}element
; CHECK: exit:
; CHECK-NEXT: store <4 x i32>
define void @state_in_a_vector(ptr noalias %state, ptr %a) {
entry:
  %start.at0 = getelementptr i32, ptr %state, i64 0
  %start0 = load i32, ptr %start.at0
  %start.at1 = getelementptr i32, ptr %state, i64 1
  %start1 = load i32, ptr %start.at1
  %start.at2 = getelementptr i32, ptr %state, i64 2
  %start2 = load i32, ptr %start.at2
  %start.at3 = getelementptr i32, ptr %state, i64 3
  %start3 = load i32, ptr %start.at3
  br label %loop
loop:
  %v0 = phi i32 [ %start0, %entry ], [ %r0, %loop ]
  %v1 = phi i32 [ %start1, %entry ], [ %r1, %loop ]
  %v2 = phi i32 [ %start2, %entry ], [ %r2, %loop ]
  %v3 = phi i32 [ %start3, %entry ], [ %r3, %loop ]
  %round = phi i8 [ 0, %entry ], [ %next, %loop ]
  %row = getelementptr [16 x i8], ptr %a, i8 %round
  %x.at0 = getelementptr i32, ptr %row, i64 0
  %x0 = load i32, ptr %x.at0
  %r0 = xor i32 %v0, %x0
  %x.at1 = getelementptr i32, ptr %row, i64 1
  %x1 = load i32, ptr %x.at1
  %r1 = xor i32 %v1, %x1
  %x.at2 = getelementptr i32, ptr %row, i64 2
  %x2 = load i32, ptr %x.at2
  %r2 = xor i32 %v2, %x2
  %x.at3 = getelementptr i32, ptr %row, i64 3
  %x3 = load i32, ptr %x.at3
  %r3 = xor i32 %v3, %x3
  %next = add i8 %round, 1
  %more = icmp ult i8 %next, 3
  br i1 %more, label %loop, label %exit
exit:
  store i32 %r0, ptr %start.at0
  store i32 %r1, ptr %start.at1
  store i32 %r2, ptr %start.at2
  store i32 %r3, ptr %start.at3
  ret void
}

; Four such chains run side by side as scalars, and one of vectors is slower.
; CHECK-LABEL: @slow_chain(
; CHECK-NOT: phi <
; CHECK: ret void
define void @slow_chain(ptr noalias %state, ptr %a) "target-cpu"="x86-64-v3" {
entry:
  %start.at0 = getelementptr i32, ptr %state, i64 0
  %start0 = load i32, ptr %start.at0
  %start.at1 = getelementptr i32, ptr %state, i64 1
  %start1 = load i32, ptr %start.at1
  %start.at2 = getelementptr i32, ptr %state, i64 2
  %start2 = load i32, ptr %start.at2
  %start.at3 = getelementptr i32, ptr %state, i64 3
  %start3 = load i32, ptr %start.at3
  br label %loop
loop:
  %v0 = phi i32 [ %start0, %entry ], [ %r0, %loop ]
  %v1 = phi i32 [ %start1, %entry ], [ %r1, %loop ]
  %v2 = phi i32 [ %start2, %entry ], [ %r2, %loop ]
  %v3 = phi i32 [ %start3, %entry ], [ %r3, %loop ]
  %round = phi i8 [ 0, %entry ], [ %next, %loop ]
  %row = getelementptr [16 x i8], ptr %a, i8 %round
  %x.at0 = getelementptr i32, ptr %row, i64 0
  %x0 = load i32, ptr %x.at0
  %t0.0 = add i32 %v0, %x0
  %t1.0 = call i32 @llvm.fshl.i32(i32 %t0.0, i32 %t0.0, i32 5)
  %r0 = mul i32 %t1.0, 77
  %x.at1 = getelementptr i32, ptr %row, i64 1
  %x1 = load i32, ptr %x.at1
  %t0.1 = add i32 %v1, %x1
  %t1.1 = call i32 @llvm.fshl.i32(i32 %t0.1, i32 %t0.1, i32 5)
  %r1 = mul i32 %t1.1, 77
  %x.at2 = getelementptr i32, ptr %row, i64 2
  %x2 = load i32, ptr %x.at2
  %t0.2 = add i32 %v2, %x2
  %t1.2 = call i32 @llvm.fshl.i32(i32 %t0.2, i32 %t0.2, i32 5)
  %r2 = mul i32 %t1.2, 77
  %x.at3 = getelementptr i32, ptr %row, i64 3
  %x3 = load i32, ptr %x.at3
  %t0.3 = add i32 %v3, %x3
  %t1.3 = call i32 @llvm.fshl.i32(i32 %t0.3, i32 %t0.3, i32 5)
  %r3 = mul i32 %t1.3, 77
  %next = add i8 %round, 1
  %more = icmp ult i8 %next, 3
  br i1 %more, label %loop, label %exit
exit:
  store i32 %r0, ptr %start.at0
  store i32 %r1, ptr %start.at1
  store i32 %r2, ptr %start.at2
  store i32 %r3, ptr %start.at3
  ret void
}

; Half a register is left to the loop vectoriser at first.
; WHOLE-LABEL: @half_a_register(
; WHOLE-NOT: <2 x
; WHOLE: ret void
; CHECK-LABEL: @half_a_register(
; CHECK: phi <2 x float>
define void @half_a_register(ptr noalias %state, ptr %a) {
entry:
  %start.at0 = getelementptr float, ptr %state, i64 0
  %start0 = load float, ptr %start.at0
  %start.at1 = getelementptr float, ptr %state, i64 1
  %start1 = load float, ptr %start.at1
  br label %loop
loop:
  %v0 = phi float [ %start0, %entry ], [ %r0, %loop ]
  %v1 = phi float [ %start1, %entry ], [ %r1, %loop ]
  %round = phi i8 [ 0, %entry ], [ %next, %loop ]
  %row = getelementptr [16 x i8], ptr %a, i8 %round
  %x.at0 = getelementptr float, ptr %row, i64 0
  %x0 = load float, ptr %x.at0
  %r0 = fadd float %v0, %x0
  %x.at1 = getelementptr float, ptr %row, i64 1
  %x1 = load float, ptr %x.at1
  %r1 = fadd float %v1, %x1
  %next = add i8 %round, 1
  %more = icmp ult i8 %next, 3
  br i1 %more, label %loop, label %exit
exit:
  store float %r0, ptr %start.at0
  store float %r1, ptr %start.at1
  ret void
}
