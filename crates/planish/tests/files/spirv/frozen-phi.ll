; SPIR-V has no freeze, so a phi that may be frozen takes no undefined value.
; RUN: llc -O0 -mtriple=spirv64 %s -o - | FileCheck %s

; CHECK-DAG: [[ZERO:%[0-9]+]] = OpConstant {{%[0-9]+}} 0
; CHECK-DAG: [[UNDEF:%[0-9]+]] = OpUndef
; CHECK: OpPhi {{%[0-9]+}} [[ZERO]] %
define i32 @frozen(i1 %c, i32 %n) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %x = phi i32 [ undef, %entry ], [ %n, %set ]
  %f = freeze i32 %x
  %d = sub i32 %f, %f
  ret i32 %d
}

; CHECK: OpPhi {{%[0-9]+}} [[UNDEF]] %
define i32 @plain(i1 %c, i32 %n) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %x = phi i32 [ undef, %entry ], [ %n, %set ]
  ret i32 %x
}
