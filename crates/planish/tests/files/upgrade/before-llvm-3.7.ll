; The syntax of LLVM 3.0 to 3.6 is read with no flag, and `planish upgrade` gives the same module.
; RUN: opt -S %s | FileCheck %s
; RUN: planish upgrade - < %s | opt -S | FileCheck %s

deplibs = ["m"]
$group = comdat any

; CHECK: @table = private global [2 x i32] zeroinitializer, comdat($group)
; CHECK: @0 = global ptr getelementptr ([2 x i32], ptr @table, i32 0, i32 1)
; CHECK: @imported = external dllimport global i32
; CHECK: @llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @finish, ptr null }]
; CHECK: @other = weak alias i64, ptr @table
@table = linker_private global [2 x i32] zeroinitializer, comdat $group
global i32* getelementptr ([2 x i32]* @table, i32 0, i32 1)
@imported = dllimport global i32
@llvm.global_dtors = appending global [1 x { i32, void ()* }] [{ i32, void ()* } { i32 1, void ()* @finish }]
@other = alias weak bitcast ([2 x i32]* @table to i64*)

declare i32 @printf(i8*, ...)
declare i32 (i32)* @choose()
declare i32 @handler(...)

; CHECK-LABEL: define void @finish() personality ptr @handler {
; CHECK: call i32 (ptr, ...) @printf(ptr null, i32 1)
; CHECK: %chosen = call ptr @choose()
; CHECK: %twice = invoke i32 %chosen(i32 2)
define void @finish() {
  call i32 (i8*, ...)* @printf(i8* null, i32 1)
  %chosen = call i32 (i32)* ()* @choose()
  %twice = invoke i32 %chosen(i32 2) to label %done unwind label %pad
done:
  ret void
pad:
  %caught = landingpad { i8*, i32 } personality i32 (...)* @handler cleanup
  resume { i8*, i32 } %caught
}

; CHECK-LABEL: define i32 @memory(ptr byval({ i32, i32 }) %pair) #0
; CHECK: %p = getelementptr inbounds { i32, i32 }, ptr %pair, i32 0, i32 1
; CHECK: %a = load volatile i32, ptr %p, align 4
; CHECK: [[BOTH:%.+]] = cmpxchg ptr %p, i32 %a, i32 1 syncscope("singlethread") acq_rel acquire
; CHECK: %old = extractvalue { i32, i1 } [[BOTH]], 0
; CHECK: [[BITS:%.+]] = ptrtoint ptr %p to i64
; CHECK: %far = inttoptr i64 [[BITS]] to ptr addrspace(1)
; CHECK: call void asm "", "=*m"(ptr elementtype(i32) %p)
; CHECK: attributes #0 = { sanitize_address }
define i32 @memory({ i32, i32 }* byval %pair) address_safety {
  %p = getelementptr inbounds { i32, i32 }* %pair, i32 0, i32 1
  %a = volatile load i32* %p, align 0
  %old = cmpxchg i32* %p, i32 %a, i32 1 singlethread acq_rel
  %far = bitcast i32* %p to i32 addrspace(1)*
  call void asm "", "=*m"(i32* %p)
  ret i32 %old
}
