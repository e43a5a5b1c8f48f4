; RUN: opt -gvn -S < %s | FileCheck %s

%node = type { ptr, i32 }   ; a list
@text = constant [8 x i8] c"i32* ; x"

declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)

define <4 x i32> @f(ptr %list,
                    <4 x i32>) nounwind {
	%count.ptr = getelementptr %node, ptr %list,   ; the second field
	                           i32 0, i32 1
; CHECK: load i32* %count.ptr
	%2 = load i32, ptr %count.ptr, !tbaa !8		; <i32> [#uses=0]
	; with itself
	%upgraded0 = icmp eq <4 x i32> %0, %0
	%3 = sext <4 x i1> %upgraded0 to <4 x i32>
	call void @llvm.memset.p0.i32(ptr align 1 null, i8 0, i32 0, i1 false) nounwind ; nothing
	ret <4 x i32> %3
}

!7 = !{!"root"}
!1 = !{!"int", !7}

!8 = !{!1, !1, i64 0}
