; Retired forms of the intrinsics that belong to no target.
; RUN: opt -S %s | FileCheck %s
; RUN: planish upgrade - < %s | opt -S | FileCheck %s

declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8*, i64, i32, i1)
declare void @llvm.lifetime.start(i64, i8*)
declare i32 @llvm.ctlz.i32(i32)
declare i64 @llvm.objectsize.i64(i8*, i1)
declare <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>*, i32, <2 x i1>, <2 x i32>)
declare i32 @llvm.experimental.vector.reduce.add.v2i32(<2 x i32>)
declare i1 @llvm.coro.end(i8*, i1)

; CHECK-LABEL: define i1 @f(
; CHECK: call void @llvm.lifetime.start.p0(ptr %slot)
; CHECK-NEXT: call void @llvm.memcpy.p0.p0.i64(ptr align 4 %bytes, ptr align 4 %p, i64 4, i1 false)
; CHECK-NEXT: %zeros = call i32 @llvm.ctlz.i32(i32 %x, i1 false)
; CHECK-NEXT: %size = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 true, i1 false, i1 false)
; CHECK-NEXT: %lanes = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr align 8 %v, <2 x i1> %mask, <2 x i32> poison)
; CHECK-NEXT: %sum = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %lanes)
; CHECK-NEXT: call void @llvm.coro.end(ptr %p, i1 false, token none)
; CHECK-NEXT: call i1 @llvm.coro.is_in_ramp()
define i1 @f(i8* %p, i32 %x, <2 x i32>* %v, <2 x i1> %mask) {
  %slot = alloca i32
  %bytes = bitcast i32* %slot to i8*
  call void @llvm.lifetime.start(i64 4, i8* %bytes)
  call void @llvm.lifetime.start(i64 4, i8* %p)
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* %bytes, i8* %p, i64 4, i32 4, i1 false)
  %zeros = call i32 @llvm.ctlz.i32(i32 %x)
  %size = call i64 @llvm.objectsize.i64(i8* %p, i1 true)
  %lanes = call <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>* %v, i32 8, <2 x i1> %mask, <2 x i32> poison)
  %sum = call i32 @llvm.experimental.vector.reduce.add.v2i32(<2 x i32> %lanes)
  %resumed = call i1 @llvm.coro.end(i8* %p, i1 false)
  ret i1 %resumed
}
