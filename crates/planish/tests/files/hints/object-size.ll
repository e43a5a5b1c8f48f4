; Constant bounds over choices, and sizes that are computed at run time. The interpreter checks the latter.
; RUN: opt -passes=lower-constant-intrinsics -S < %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: planish run %t.ll
; RUN: opt -O2 -S < %s | planish run

@small = global [6 x i8] zeroinitializer
@large = global [30 x i8] zeroinitializer

declare ptr @calloc(i64, i64)
declare void @bounds(i64, i64, i64, i64, i64)

; CHECK-LABEL: @constant(
; CHECK: call void @bounds(i64 28, i64 4, i64 27, i64 0, i64 -1)
define void @constant(i1 %which, ptr %unknown) {
  %either = select i1 %which, ptr getelementptr (i8, ptr @small, i64 3), ptr getelementptr (i8, ptr @large, i64 3)
  %back = getelementptr i8, ptr %either, i64 -1
  %most = call i64 @llvm.objectsize.i64.p0(ptr %back, i1 false, i1 true, i1 false)
  %least = call i64 @llvm.objectsize.i64.p0(ptr %back, i1 true, i1 true, i1 false)
  %index = select i1 %which, i64 3, i64 9
  %indexed = getelementptr i8, ptr @large, i64 %index
  %by_index = call i64 @llvm.objectsize.i64.p0(ptr %indexed, i1 false, i1 true, i1 false)
  %of_null = call i64 @llvm.objectsize.i64.p0(ptr null, i1 false, i1 false, i1 false)
  %partly = select i1 %which, ptr @small, ptr %unknown
  %none = call i64 @llvm.objectsize.i64.p0(ptr %partly, i1 false, i1 true, i1 true)
  call void @bounds(i64 %most, i64 %least, i64 %by_index, i64 %of_null, i64 %none)
  ret void
}

declare i32 @posix_memalign(ptr, i64, i64)

; If the call fails, the slot still has its old pointer.
; CHECK-LABEL: @through_a_slot(
; CHECK: ret i64 %size
; CHECK: ret i64 -1
define i64 @through_a_slot(ptr %slot, i64 %size) {
  %error = call i32 @posix_memalign(ptr %slot, i64 64, i64 %size)
  %has_failed = icmp ne i32 %error, 0
  br i1 %has_failed, label %failure, label %success
success:
  %new = load ptr, ptr %slot
  %known = call i64 @llvm.objectsize.i64.p0(ptr %new, i1 false, i1 true, i1 true)
  ret i64 %known
failure:
  %old = load ptr, ptr %slot
  %unknown = call i64 @llvm.objectsize.i64.p0(ptr %old, i1 false, i1 true, i1 true)
  ret i64 %unknown
}

; Some functions take null to mean that they should allocate, so its size must stay unknown.
; CHECK-LABEL: @or_null(
; CHECK: select i1 %has_buffer, i64 30, i64 -1
define i64 @or_null(i1 %has_buffer) {
  %buffer = select i1 %has_buffer, ptr @large, ptr null
  %size = call i64 @llvm.objectsize.i64.p0(ptr %buffer, i1 false, i1 true, i1 true)
  ret i64 %size
}

; Steps through an array of 4-byte elements, on the heap or on the stack.
define i64 @left_after(i1 %on_heap, i64 %count, i64 %stride, i32 %steps) noinline {
entry:
  %heap = call ptr @calloc(i64 %count, i64 4)
  %stack = alloca [2 x i32], i64 %count
  %start = select i1 %on_heap, ptr %heap, ptr %stack
  br label %loop
loop:
  %at = phi ptr [ %start, %entry ], [ %next, %loop ]
  %step = phi i32 [ 1, %entry ], [ %following, %loop ]
  %next = getelementptr i32, ptr %at, i64 %stride
  %following = add i32 %step, 1
  %done = icmp eq i32 %step, %steps
  br i1 %done, label %exit, label %loop
exit:
  %left = call i64 @llvm.objectsize.i64.p0(ptr %next, i1 false, i1 true, i1 true)
  ret i64 %left
}

define i32 @main() {
  %heap = call i64 @left_after(i1 true, i64 10, i64 1, i32 3)
  %stack = call i64 @left_after(i1 false, i64 10, i64 2, i32 4)
  %past = call i64 @left_after(i1 true, i64 10, i64 4, i32 3)
  %before = call i64 @left_after(i1 false, i64 10, i64 -1, i32 1)
  %heap.wrong = xor i64 %heap, 28
  %stack.wrong = xor i64 %stack, 48
  %inside = or i64 %heap.wrong, %stack.wrong
  %outside = or i64 %past, %before
  %any = or i64 %inside, %outside
  %failed = icmp ne i64 %any, 0
  %status = zext i1 %failed to i32
  ret i32 %status
}
