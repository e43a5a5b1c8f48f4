; What cannot be compiled is one error that names the function and the instruction, and writes nothing.
; RUN: refuse() { sed "s/^;$1//" %s > %t.ll; not llc -O0 -mtriple=spirv64v1.2 %t.ll -o %t.spv 2>&1 | FileCheck %s --check-prefix=$2; }; \
; RUN: refuse 1 POINTER && refuse 2 ALLOCA && refuse 3 FLOAT && refuse 4 INTRINSIC && refuse 5 EXTENSION \
; RUN: && refuse 6 VERSION && refuse 7 WIDTH && refuse 8 CYCLE && refuse 9 CONSTANT && refuse A BUILTIN && refuse B INDEX && test ! -e %t.spv

; CYCLE: cannot compile @ring: its initialiser leads back to it
;8@ring = addrspace(1) global ptr addrspace(1) @ring

declare i32 @_Z11bit_reversej(i32)
declare i5 @__spirv_ocl_clz(i5)
declare i32 @_Z15sub_group_electv()
declare i64 @_Z13get_global_idj(i32)

define void @f(ptr %p, i32 %n) {
; POINTER: .ll:16:3: error: in @f, cannot compile 'call': OpenCL has no function pointers
;1  call void %p()
; INDEX: the builtin needs an integer where this call has another type
;B  call i64 @_Z13get_global_idj(ptr %p)
; ALLOCA: in @f, cannot compile 'alloca' (%array): SPIR-V has no allocas of variable size
;2  %array = alloca i32, i32 %n
; FLOAT: in @f, cannot compile 'load' (%quad): SPIR-V has no fp128
;3  %quad = load fp128, ptr %p
; INTRINSIC: the call of @llvm.returnaddress: SPIR-V has no equivalent
;4  call ptr @llvm.returnaddress(i32 0)
; EXTENSION: it needs --spirv-ext=+SPV_KHR_bit_instructions
;5  call i32 @_Z11bit_reversej(i32 %n)
; VERSION: it needs SPIR-V 1.3
;6  call i32 @_Z15sub_group_electv()
; WIDTH: integers may have at most 1024 bits
;7  %huge = load i100000, ptr %p
; CONSTANT: cannot compile 'store': constant memory cannot be written
;9  store i32 %n, ptr addrspace(2) null
; BUILTIN: the builtin is declared with types that OpenCL lacks
;A  call i5 @__spirv_ocl_clz(i5 1)
  ret void
}
