; An i3 is an i8 whose upper bits are clear, in a switch too.
; RUN: llc -O0 -mtriple=spirv64  %s -o - | FileCheck %s 
; RUN: llc -O0 -mtriple=spirv64  -filetype=obj %s -o - | spirv-val

; CHECK: [[SEVEN:%[0-9]+]] = OpConstant {{%[0-9]+}} 7
; CHECK: [[LOW:%[0-9]+]] = OpBitwiseAnd {{%[0-9]+ %[0-9]+}} [[SEVEN]]
; CHECK: OpSwitch [[LOW]] {{%[0-9]+}} 6 %
define i1 @is_six(i32 %n) {
  %low = trunc i32 %n to i3
  switch i3 %low, label %no [i3 -2, label %yes]
yes:
  ret i1 true
no:
  ret i1 false
}
