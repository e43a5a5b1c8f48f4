; RUN: opt -gvn -S < %s | FileCheck %s

%node = type { %node*, i32 }   ; a list
@text = constant [8 x i8] c"i32* ; x"

declare void @llvm.memset.p0i8.i32(i8* nocapture, i8, i32, i32, i1) nounwind
declare <4 x i32> @llvm.x86.sse2.pcmpeq.d(<4 x i32>, <4 x i32>)

define <4 x i32> @f(%node *%list,
                    <4 x i32>) nounwind {
	%count.ptr = getelementptr %node* %list,   ; the second field
	                           i32 0, i32 1
; CHECK: load i32* %count.ptr
	%2 = load i32* %count.ptr, !tbaa !1		; <i32> [#uses=0]
	%3 = call <4 x i32> @llvm.x86.sse2.pcmpeq.d(<4 x i32> %0, ; with itself
	                                            <4 x i32> %0)
	call void @llvm.memset.p0i8.i32(i8* null, i8 0, i32 0, i32 1, i1 false) nounwind ; nothing
	ret <4 x i32> %3
}

!7 = metadata !{metadata !"root"}
!1 = metadata !{metadata !"int", metadata !7}
