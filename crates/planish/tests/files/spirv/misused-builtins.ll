; A call that does not fit the instruction of its builtin is an error.
; RUN: refuse() { sed "s/^;$1//" %s > %t.ll; not llc -O0 -mtriple=spirv64 %t.ll -o - 2>&1 | FileCheck %s --check-prefix=$2; }; \
; RUN: refuse 1 GROUP && refuse 2 MASK && refuse 3 MASK && refuse 4 RESULT && refuse 5 WIDTH && refuse 6 COUNTER && \
; RUN: refuse 7 SAMPLER && refuse 8 FEW && refuse 9 FEW
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s

declare i32 @__spirv_GroupIAdd(i32, i32, i32)
declare i32 @__spirv_Load(ptr, ...)
declare i32 @__spirv_MemoryBarrier(i32, i32)
declare i1 @_Z30atomic_compare_exchange_strongPiS_i(ptr, ptr, i32)
declare i32 @llvm.instrprof.other()
declare i32 @__translate_sampler_initializer(i32)
declare void @__spirv_GroupAsyncCopy(ptr sret(i64), i32, ptr)
declare i32 @__spirv_AtomicIAdd(ptr, i32)

define void @f(ptr %p, i32 %n) {
; GROUP: SPIR-V has no such group operation
;1  call i32 @__spirv_GroupIAdd(i32 2, i32 99, i32 %n)
; MASK: a memory operand must be
;2  call i32 (ptr, ...) @__spirv_Load(ptr %p, i32 2)
;3  call i32 (ptr, ...) @__spirv_Load(ptr %p, i32 64)
; RESULT: the builtin has no result
;4  call i32 @__spirv_MemoryBarrier(i32 2, i32 0)
; WIDTH: atomics must have 8, 16, 32 or 64 bits
;5  call i1 @_Z30atomic_compare_exchange_strongPiS_i(ptr %p, ptr %p, [99999999 x i64] poison)
; COUNTER: SPIR-V has no equivalent of this intrinsic
;6  call i32 @llvm.instrprof.other()
; SAMPLER: its result must be a sampler
;7  call i32 @__translate_sampler_initializer(i32 18)
; FEW: it has too few arguments
;8  call void @__spirv_GroupAsyncCopy(ptr sret(i64) %p, i32 2, ptr %p)
;9  call i32 @__spirv_AtomicIAdd(ptr %p, i32 1)
; CHECK: OpGroupIAdd {{.*}} InclusiveScan
; CHECK: OpLoad {{.*}} Volatile|Aligned 4
  call i32 @__spirv_GroupIAdd(i32 2, i32 1, i32 %n)
  call i32 (ptr, ...) @__spirv_Load(ptr %p, i32 3, i32 4)
  ret void
}
