; RUN: opt -passes=sroa -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: planish check %s %t.ll

; CHECK-LABEL: @copied_pair(
; CHECK-NEXT: [[FIELD:%.*]] = getelementptr inbounds i8, ptr %from, i64 4
; CHECK-NEXT: [[Y:%.*]] = load float, ptr [[FIELD]], align 4
; CHECK-NEXT: ret float [[Y]]
define float @copied_pair(ptr %from) {
  %pair = alloca { i32, float }
  call void @llvm.memcpy.p0.p0.i64(ptr %pair, ptr align 8 %from, i64 8, i1 false)
  %second = getelementptr i8, ptr %pair, i64 4
  %y = load float, ptr %second
  ret float %y
}

; CHECK-LABEL: @filled(
; CHECK-NEXT: ret i16 257
define i16 @filled() {
  %array = alloca [100 x i16]
  call void @llvm.memset.p0.i64(ptr %array, i8 1, i64 200, i1 false)
  %cell = getelementptr i16, ptr %array, i64 42
  %v = load i16, ptr %cell
  ret i16 %v
}

; CHECK-LABEL: @aggregate(
; CHECK-NEXT: [[V:%.*]] = extractvalue { i8, [2 x i32] } %whole, 1, 1
; CHECK-NEXT: ret i32 [[V]]
define i32 @aggregate({ i8, [2 x i32] } %whole) {
  %slot = alloca { i8, [2 x i32] }
  store { i8, [2 x i32] } %whole, ptr %slot
  %last = getelementptr i8, ptr %slot, i64 8
  %v = load i32, ptr %last
  ret i32 %v
}

; CHECK-LABEL: @lane(
; CHECK-NEXT: [[V:%.*]] = insertelement <4 x float> %vector, float %x, i64 2
; CHECK-NEXT: ret <4 x float> [[V]]
define <4 x float> @lane(<4 x float> %vector, float %x) {
  %slot = alloca <4 x float>
  store <4 x float> %vector, ptr %slot
  %third = getelementptr float, ptr %slot, i64 2
  store float %x, ptr %third
  %v = load <4 x float>, ptr %slot
  ret <4 x float> %v
}

; CHECK-LABEL: @volatile_field_stays_alone(
; CHECK-NEXT: [[SLOT:%.*]] = alloca i32
; CHECK-NEXT: store volatile i32 2, ptr [[SLOT]]
; CHECK-NEXT: ret i32 1
define i32 @volatile_field_stays_alone() {
  %pair = alloca [2 x i32]
  store i32 1, ptr %pair
  %second = getelementptr i32, ptr %pair, i64 1
  store volatile i32 2, ptr %second
  %v = load i32, ptr %pair
  ret i32 %v
}

; CHECK-LABEL: @overlapping_move(
; CHECK: call void @llvm.memmove
define i8 @overlapping_move(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %second = getelementptr i8, ptr %slot, i64 1
  call void @llvm.memmove.p0.p0.i64(ptr %second, ptr %slot, i64 3, i1 false)
  %v = load i8, ptr %second
  ret i8 %v
}

; CHECK-LABEL: @only_read_by_a_call(
; CHECK: call void @reads(ptr %pair)
; CHECK: ret i32 2
define i32 @only_read_by_a_call() {
  %pair = alloca [2 x i32]
  store [2 x i32] [i32 1, i32 2], ptr %pair
  call void @reads(ptr %pair)
  %second = getelementptr i32, ptr %pair, i64 1
  %v = load i32, ptr %second
  ret i32 %v
}

; CHECK-LABEL: @written_by_a_call(
; CHECK: %v = load i32, ptr %slot
define i32 @written_by_a_call() {
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @writes(ptr %slot)
  %v = load i32, ptr %slot
  ret i32 %v
}

; CHECK-LABEL: @copied_target_type(
; CHECK-NEXT: ret target("spirv.Event") %event
define target("spirv.Event") @copied_target_type(target("spirv.Event") %event) {
  %first = alloca target("spirv.Event")
  %second = alloca target("spirv.Event")
  store target("spirv.Event") %event, ptr %first
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 8, i1 false)
  %v = load target("spirv.Event"), ptr %second
  ret target("spirv.Event") %v
}

declare void @reads(ptr readonly captures(none))
declare void @writes(ptr captures(none))
