; Matrices are computed lane by lane, one column after the other.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o - | spirv-val

; CHECK: [[FIRST:%[0-9]+]] = OpConstant {{%[0-9]+}} 531
; CHECK: [[SECOND:%[0-9]+]] = OpConstant {{%[0-9]+}} 642
; CHECK: OpConstantComposite {{%[0-9]+}} [[FIRST]] [[SECOND]]
define <2 x i32> @product() {
  %product = call <2 x i32> @llvm.matrix.multiply(
      <6 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6>, <3 x i32> <i32 1, i32 10, i32 100>, i32 2, i32 3, i32 1)
  ret <2 x i32> %product
}

; CHECK: OpConstant {{%[0-9]+}} 11
; CHECK-NEXT: OpConstant {{%[0-9]+}} 12
; CHECK-NEXT: OpConstant {{%[0-9]+}} 21
; CHECK-NEXT: OpConstant {{%[0-9]+}} 22
define <8 x i8> @transposed() {
  %rows = call <8 x i8> @llvm.matrix.transpose(<8 x i8> <i8 11, i8 21, i8 31, i8 41, i8 12, i8 22, i8 32, i8 42>, i32 4, i32 2)
  ret <8 x i8> %rows
}

; The second column is read from element 7 on, and written from element 2 on.
; CHECK: [[SEVEN:%[0-9]+]] = OpConstant {{%[0-9]+}} 7
; CHECK: OpLoad
; CHECK: OpLoad
; CHECK: OpPtrAccessChain {{.*}} [[SEVEN]]
; CHECK: OpStore
define void @pack(ptr %from, ptr %to) {
  %matrix = call <4 x float> @llvm.matrix.column.major.load(ptr %from, i64 7, i1 false, i32 2, i32 2)
  call void @llvm.matrix.column.major.store(<4 x float> %matrix, ptr %to, i64 2, i1 false, i32 2, i32 2)
  ret void
}
