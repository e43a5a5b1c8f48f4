; RUN: opt -S --llvm-version=14 %s | FileCheck %s
; RUN: opt -S --llvm-version=15 %s | FileCheck %s --check-prefix=OPAQUE --implicit-check-not=bitcast

%node = type { ptr, float }

; CHECK: @address = global i32* @number
@address = global ptr @number
@number = global i32 7

; CHECK: define float @pointee(float** %p)
; CHECK-NEXT: %q = load float*, float** %p
; OPAQUE: define float @pointee(ptr %p)
define float @pointee(ptr %p) {
  %q = load ptr, ptr %p
  %x = load float, ptr %q
  ret float %x
}

; CHECK-LABEL: @clash(
; CHECK-NEXT: bitcast
; CHECK-NOT: bitcast
; CHECK: ret float
define float @clash(ptr %p) {
  store i32 0, ptr %p
  %x = load float, ptr %p
  ret float %x
}

; CHECK-LABEL: @intrinsics(
; CHECK: call void @llvm.lifetime.start.p0i8(i64 16, i8* %
; CHECK: call void @llvm.memset.p0i8.i64(i8* %
; CHECK: @llvm.masked.load.v4i32.p0v4i32(<4 x i32>* %{{.*}}, i32 8, <4 x i1> %mask,
; CHECK: @llvm.objc.storeStrong(i8** %{{.*}}, i8* null)
; OPAQUE: call void @llvm.lifetime.start.p0(i64 16, ptr %slot)
define <4 x i32> @intrinsics(<4 x i1> %mask) {
  %slot = alloca %node
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @llvm.memset.p0.i64(ptr %slot, i8 0, i64 16, i1 false)
  %lanes = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 8 %slot, <4 x i1> %mask, <4 x i32> poison)
  call void @llvm.objc.storeStrong(ptr %slot, ptr null)
  ret <4 x i32> %lanes
}

; CHECK-LABEL: @indirect(
; CHECK: %r = call i32 %{{.*}}(i32 1)
define i32 @indirect(ptr %f) {
  %r = call i32 %f(i32 1)
  ret i32 %r
}

declare void @llvm.objc.storeStrong(ptr, ptr)
