; A compare-and-exchange that succeeds does not write an expected value that other work-items can reach.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s

declare i1 @_Z30atomic_compare_exchange_strongPU3AS4VU7_AtomiciPU3AS4ii(ptr addrspace(4), ptr addrspace(4), i32)

; CHECK: OpAtomicCompareExchange
; CHECK-NEXT: OpIEqual
; CHECK-NEXT: OpBranchConditional
; CHECK-NEXT: OpLabel
; CHECK-NEXT: OpStore
define i1 @push(ptr addrspace(4) %head, ptr addrspace(4) %next, i32 %node) {
entry:
  br label %retry
retry:
  %first = phi i1 [ true, %entry ], [ false, %retry ]
  %done = call i1 @_Z30atomic_compare_exchange_strongPU3AS4VU7_AtomiciPU3AS4ii(ptr addrspace(4) %head, ptr addrspace(4) %next, i32 %node)
  br i1 %done, label %exit, label %retry
exit:
  ret i1 %first
}

; CHECK: OpAtomicCompareExchange
; CHECK-NEXT: OpIEqual
; CHECK-NEXT: OpStore
define i1 @private(ptr addrspace(4) %head, ptr %slot, i32 %node) {
  %next = addrspacecast ptr %slot to ptr addrspace(4)
  %done = call i1 @_Z30atomic_compare_exchange_strongPU3AS4VU7_AtomiciPU3AS4ii(ptr addrspace(4) %head, ptr addrspace(4) %next, i32 %node)
  ret i1 %done
}
