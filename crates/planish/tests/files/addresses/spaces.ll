; RUN: opt -passes=infer-address-spaces -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: planish check %s %t.ll

target triple = "amdgcn-amd-amdhsa"

@tile = addrspace(3) global [16 x i32] zeroinitializer

; CHECK-LABEL: @round_a_loop(
; CHECK-NOT: addrspacecast
; CHECK: %p = phi ptr addrspace(3) [ @tile, %entry ], [ %next, %loop ]
; CHECK: store i32 1, ptr addrspace(3) %p
; CHECK: icmp eq ptr addrspace(3) %next, %end
define void @round_a_loop() {
entry:
  %start = addrspacecast ptr addrspace(3) @tile to ptr
  %end = getelementptr i32, ptr %start, i64 16
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  store i32 1, ptr %p
  %next = getelementptr i32, ptr %p, i64 1
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @one_space_or_null(
; CHECK: load i32, ptr addrspace(1) %p
define i32 @one_space_or_null(i1 %c, ptr addrspace(1) %global) {
  %flat = addrspacecast ptr addrspace(1) %global to ptr
  %p = select i1 %c, ptr %flat, ptr null
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @two_spaces(
; CHECK: load i32, ptr %p
define i32 @two_spaces(i1 %c, ptr addrspace(1) %global) {
  %flat = addrspacecast ptr addrspace(1) %global to ptr
  %p = select i1 %c, ptr %flat, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @stored_pointer_stays_flat(
; CHECK: [[FLAT:%.*]] = addrspacecast ptr addrspace(3) %p to ptr
; CHECK: store ptr [[FLAT]], ptr addrspace(3) %p
; CHECK: store volatile i32 0, ptr [[FLAT]]
define void @stored_pointer_stays_flat(ptr addrspace(3) %shared, i64 %i) {
  %flat = addrspacecast ptr addrspace(3) %shared to ptr
  %p = getelementptr inbounds ptr, ptr %flat, i64 %i
  store ptr %p, ptr %p
  store volatile i32 0, ptr %p
  ret void
}

; An offset of 4 GiB is none in a space of 32 bits.
; CHECK-LABEL: @may_leave_the_window(
; CHECK: icmp eq ptr %p, %flat
define i1 @may_leave_the_window(ptr addrspace(3) %shared, i64 %i) {
  %flat = addrspacecast ptr addrspace(3) %shared to ptr
  %p = getelementptr i8, ptr %flat, i64 %i
  %same = icmp eq ptr %p, %flat
  ret i1 %same
}

; CHECK-LABEL: @copy(
; CHECK-NEXT: call void @llvm.memcpy.p3.p1.i64(ptr addrspace(3) @tile, ptr addrspace(1) %global, i64 8, i1 false)
define void @copy(ptr addrspace(1) %global) {
  %from = addrspacecast ptr addrspace(1) %global to ptr
  call void @llvm.memcpy.p0.p0.i64(ptr nonnull addrspacecast (ptr addrspace(3) @tile to ptr), ptr %from, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: @masked(
; CHECK: call ptr addrspace(3) @llvm.ptrmask.p3.i32(ptr addrspace(3) %shared, i32 -4)
; CHECK: call ptr @llvm.ptrmask.p0.i64(ptr %flat, i64 %mask)
define void @masked(ptr addrspace(3) %shared, i64 %mask) {
  %flat = addrspacecast ptr addrspace(3) %shared to ptr
  %aligned = call ptr @llvm.ptrmask.p0.i64(ptr %flat, i64 -4)
  store i8 0, ptr %aligned
  %anywhere = call ptr @llvm.ptrmask.p0.i64(ptr %flat, i64 %mask)
  store i8 0, ptr %anywhere
  ret void
}
