; What clang makes of saxpy.cl before any pass has run, without its comments and type-based alias info.
source_filename = "saxpy.cl"
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-n8:16:32:64-G1"
target triple = "spirv64-unknown-unknown"

define spir_kernel void @saxpy(float noundef %a, ptr addrspace(1) noundef align 4 %x, ptr addrspace(1) noundef align 4 %y) #0 !kernel_arg_addr_space !1 !kernel_arg_access_qual !2 !kernel_arg_type !3 !kernel_arg_base_type !3 !kernel_arg_type_qual !4 {
entry:
  %a.addr = alloca float, align 4
  %x.addr = alloca ptr addrspace(1), align 8
  %y.addr = alloca ptr addrspace(1), align 8
  store float %a, ptr %a.addr, align 4
  store ptr addrspace(1) %x, ptr %x.addr, align 8
  store ptr addrspace(1) %y, ptr %y.addr, align 8
  %0 = load float, ptr %a.addr, align 4
  %1 = load ptr addrspace(1), ptr %x.addr, align 8
  %2 = load ptr addrspace(1), ptr %y.addr, align 8
  call spir_func void @__clang_ocl_kern_imp_saxpy(float noundef %0, ptr addrspace(1) noundef align 4 %1, ptr addrspace(1) noundef align 4 %2) #5
  ret void
}

define spir_func void @__clang_ocl_kern_imp_saxpy(float noundef %a, ptr addrspace(1) noundef align 4 %x, ptr addrspace(1) noundef align 4 %y) #1 !kernel_arg_addr_space !1 !kernel_arg_access_qual !2 !kernel_arg_type !3 !kernel_arg_base_type !3 !kernel_arg_type_qual !4 {
entry:
  %a.addr = alloca float, align 4
  %x.addr = alloca ptr addrspace(1), align 8
  %y.addr = alloca ptr addrspace(1), align 8
  %i = alloca i64, align 8
  store float %a, ptr %a.addr, align 4
  store ptr addrspace(1) %x, ptr %x.addr, align 8
  store ptr addrspace(1) %y, ptr %y.addr, align 8
  call void @llvm.lifetime.start.p0(ptr %i) #6
  %call = call spir_func i64 @_Z13get_global_idj(i32 noundef 0) #3
  store i64 %call, ptr %i, align 8
  %0 = load float, ptr %a.addr, align 4
  %1 = load ptr addrspace(1), ptr %x.addr, align 8
  %2 = load i64, ptr %i, align 8
  %arrayidx = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %2
  %3 = load float, ptr addrspace(1) %arrayidx, align 4
  %4 = load ptr addrspace(1), ptr %y.addr, align 8
  %5 = load i64, ptr %i, align 8
  %arrayidx1 = getelementptr inbounds nuw float, ptr addrspace(1) %4, i64 %5
  %6 = load float, ptr addrspace(1) %arrayidx1, align 4
  %7 = call float @llvm.fmuladd.f32(float %0, float %3, float %6)
  %8 = load ptr addrspace(1), ptr %y.addr, align 8
  %9 = load i64, ptr %i, align 8
  %arrayidx2 = getelementptr inbounds nuw float, ptr addrspace(1) %8, i64 %9
  store float %7, ptr addrspace(1) %arrayidx2, align 4
  call void @llvm.lifetime.end.p0(ptr %i) #6
  ret void
}

declare void @llvm.lifetime.start.p0(ptr captures(none)) #2

declare spir_func i64 @_Z13get_global_idj(i32 noundef) #3

declare float @llvm.fmuladd.f32(float, float, float) #4

declare void @llvm.lifetime.end.p0(ptr captures(none)) #2

attributes #0 = { convergent norecurse nounwind }
attributes #1 = { alwaysinline convergent norecurse nounwind }
attributes #2 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #3 = { convergent nounwind willreturn memory(none) }
attributes #4 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #5 = { convergent nounwind }
attributes #6 = { nounwind }

!opencl.ocl.version = !{!0}

!0 = !{i32 1, i32 2}
!1 = !{i32 0, i32 1, i32 1}
!2 = !{!"none", !"none", !"none"}
!3 = !{!"float", !"float*", !"float*"}
!4 = !{!"", !"const", !""}
