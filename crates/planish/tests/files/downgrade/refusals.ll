; What a release cannot express is an error that names it, and the next release takes it.
; RUN: refuses() { echo "$2" > in.ll && opt --llvm-version=$(($1 + 1)) in.ll -o out.bc && not opt --llvm-version=$1 in.ll -o out.bc; } && { \
; RUN:   refuses 10 '@g = global bfloat 1.0' && \
; RUN:   refuses 12 'define swifttailcc void @f() { ret void }' && \
; RUN:   refuses 12 'declare void @f() @g = global ptr dso_local_equivalent @f' && \
; RUN:   refuses 13 'target datalayout = "p:33:64"' && \
; RUN:   refuses 14 'define void @f() { %p = alloca i8, addrspace(5) ret void }' && \
; RUN:   refuses 16 'define void @f() { %p = alloca { <vscale x 1 x i8> } ret void }' && \
; RUN:   refuses 16 'declare void @f(target("aarch64.svcount"))' && \
; RUN:   refuses 19 'define void @f() { call void @f() [ "tag"(metadata !"a") ] ret void }' && \
; RUN:   refuses 11 'define i8 @f(<1000000000 x i8> %a) { %r = call i8 @llvm.vector.reduce.add.v1000000000i8(<1000000000 x i8> %a) ret i8 %r }'; \
; RUN: } 2>&1 | FileCheck %s

; CHECK: in.ll: error: in '@g': the type 'bfloat' cannot be expressed in LLVM 10
; CHECK: in '@f': the calling convention 'swifttailcc' cannot
; CHECK: 'dso_local_equivalent' cannot
; CHECK: the part 'p:33:64' of the data layout cannot
; CHECK: an alloca outside the address space of the stack cannot
; CHECK: an aggregate of scalable vectors in memory cannot
; CHECK: the type 'target("aarch64.svcount")' cannot
; CHECK: metadata in an operand bundle cannot
; CHECK: the intrinsic 'llvm.vector.reduce.add.v1000000000i8' cannot

; RUN: not opt --llvm-version=6 %s && not opt --llvm-version=23 %s
