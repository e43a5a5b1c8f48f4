; The example of docs/passes/addresses.md.
; RUN: opt -passes=infer-address-spaces,separate-const-offset-from-gep -S %s | llc-22 -O0 -mcpu=sm_80 | FileCheck %s

; CHECK: .reg .b64 %rd<9>
; CHECK: ld.shared.b32 {{.*}}[[BASE:%rd[0-9]+]]
; CHECK-NEXT: ld.shared.b32 {{.*}}[[BASE]]+-136]
; CHECK-NEXT: ld.shared.b32 {{.*}}[[BASE]]+136]
; CHECK-NEXT: ld.shared.b32 {{.*}}[[BASE]]+-4]
; CHECK-NEXT: ld.shared.b32 {{.*}}[[BASE]]+4]

target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [34 x [34 x float]] poison

define ptx_kernel void @blur(ptr addrspace(1) %out, i32 %row, i32 %column) {
  %flat = addrspacecast ptr addrspace(3) @tile to ptr
  %up = add nsw i32 %row, -1
  %down = add nsw i32 %row, 1
  %left = add nsw i32 %column, -1
  %right = add nsw i32 %column, 1
  %p0 = getelementptr inbounds [34 x float], ptr %flat, i32 %row, i32 %column
  %p1 = getelementptr inbounds [34 x float], ptr %flat, i32 %up, i32 %column
  %p2 = getelementptr inbounds [34 x float], ptr %flat, i32 %down, i32 %column
  %p3 = getelementptr inbounds [34 x float], ptr %flat, i32 %row, i32 %left
  %p4 = getelementptr inbounds [34 x float], ptr %flat, i32 %row, i32 %right
  %v0 = load float, ptr %p0
  %v1 = load float, ptr %p1
  %v2 = load float, ptr %p2
  %v3 = load float, ptr %p3
  %v4 = load float, ptr %p4
  %s1 = fadd float %v0, %v1
  %s2 = fadd float %s1, %v2
  %s3 = fadd float %s2, %v3
  %s4 = fadd float %s3, %v4
  store float %s4, ptr addrspace(1) %out
  ret void
}
