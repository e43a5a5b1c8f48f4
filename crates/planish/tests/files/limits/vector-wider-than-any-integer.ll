; No integer is wide enough to convert such a vector through.
; RUN: opt -passes=sroa -S %s | FileCheck %s
; RUN: opt -passes=instcombine,gvn,memcpyopt,dse -S %s | FileCheck %s

; CHECK-LABEL: @filled(
; CHECK: load <4096 x i16384>
define <4096 x i16384> @filled(i8 %byte) {
  %slot = alloca <4096 x i16384>
  call void @llvm.memset.p0.i64(ptr %slot, i8 %byte, i64 8388608, i1 false)
  %v = load <4096 x i16384>, ptr %slot
  ret <4096 x i16384> %v
}

; CHECK-LABEL: @read_in_part(
; CHECK: ret i24
define i24 @read_in_part(<4096 x i16384> %x) {
  %slot = alloca <4096 x i16384>
  store <4096 x i16384> %x, ptr %slot
  %across.lanes = getelementptr i8, ptr %slot, i64 2047
  %v = load i24, ptr %across.lanes
  ret i24 %v
}

; CHECK-LABEL: @read_as_pointers(
; CHECK: ret <1048576 x ptr>
define <1048576 x ptr> @read_as_pointers(<4096 x i16384> %x) {
  %slot = alloca <4096 x i16384>
  store <4096 x i16384> %x, ptr %slot
  %v = load <1048576 x ptr>, ptr %slot
  ret <1048576 x ptr> %v
}

; CHECK-LABEL: @only_filled(
; CHECK-NEXT: ret void
define void @only_filled(i8 %byte) {
  %slot = alloca <4096 x i16384>
  call void @llvm.memset.p0.i64(ptr %slot, i8 %byte, i64 8388608, i1 false)
  ret void
}
