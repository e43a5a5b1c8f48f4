; Mistakes that show only with exceptions of some type, longjmp, other threads, flushed subnormal numbers, or
; wide pointers. In the second module, the text after an arrow replaces its line.
; RUN: sed -E 's/^.*; =[>]//' %s > after.ll
; RUN: not planish check %s after.ll | FileCheck %s
; RUN: planish check %s %s | FileCheck %s --check-prefix=SAME
; SAME: functions: 10 agree, 0 differ

target datalayout = "e-p1:64:64:64:32"

@apple = external constant i8
@pear = external constant i8
@buffer = global [64 x i64] zeroinitializer
@progress = global i32 0

declare void @step()
declare void @cancel(ptr) nounwind memory(argmem: read)
declare void @barrier() convergent nounwind
declare i32 @personality(...)
declare i32 @setjmp(ptr) returns_twice
declare ptr @malloc(i64)

; CHECK: @catches_too_much differs: one version unwinds and the other does not
define i32 @catches_too_much() personality ptr @personality {
  invoke void @step() to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } catch ptr @apple ; => %exception = landingpad { ptr, i32 } catch ptr null
  ret i32 1
done:
  ret i32 0
}

; CHECK: @wrong_handler differs: it returns
define i1 @wrong_handler() personality ptr @personality {
  invoke void @step() to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } catch ptr @apple catch ptr @pear
  %selector = extractvalue { ptr, i32 } %exception, 1
  %wanted = call i32 @llvm.eh.typeid.for(ptr @apple) ; => %wanted = call i32 @llvm.eh.typeid.for(ptr @pear)
  %matches = icmp eq i32 %selector, %wanted
  ret i1 %matches
done:
  ret i1 false
}

; CHECK: @store_before_jump differs: it returns 1 instead of 2
; CHECK: calls: @step() calls longjmp
define i32 @store_before_jump() {
  %cell = call ptr @malloc(i64 4)
  store i32 1, ptr %cell
  %round = call i32 @setjmp(ptr @buffer)
  %is.first = icmp eq i32 %round, 0
  br i1 %is.first, label %work, label %again
work:
  store i32 2, ptr %cell ; =>
  call void @step()
  ret i32 0
again:
  %value = load i32, ptr %cell
  ret i32 %value
}

; CHECK: @store_before_cancel differs: at a call that does not return, byte 0 of @progress
define void @store_before_cancel() {
  store i32 1000, ptr @progress ; =>
  call void @cancel(ptr @buffer)
  store i32 2, ptr @progress
  ret void
}

; CHECK: @split_barrier differs: threads that met at one convergent call of @barrier now reach two
define void @split_barrier(i1 noundef %odd) convergent {
  br i1 %odd, label %left, label %right
left:
  ; => call void @barrier()
  br label %join
right:
  ; => call void @barrier()
  br label %join
join:
  call void @barrier() ; =>
  ret void
}

; CHECK: @merged_barriers differs: threads that reached two convergent calls of @barrier now meet at one
define void @merged_barriers(i1 noundef %odd) convergent {
  ; => call void @barrier()
  br i1 %odd, label %left, label %right
left:
  call void @barrier() ; =>
  ret void
right:
  call void @barrier() ; =>
  ret void
}

; CHECK: @subnormal_is_zero differs: it returns false instead of true
define i1 @subnormal_is_zero(float %x) "denormal-fp-math"="ieee,preserve-sign" {
  %is.zero = fcmp oeq float %x, 0.0 ; => %is.zero = call i1 @llvm.is.fpclass.f32(float %x, i32 96)
  ret i1 %is.zero
}

; CHECK: @subnormal_may_be_zero differs: it returns true instead of false
define i1 @subnormal_may_be_zero() "denormal-fp-math"="dynamic" {
  %is.positive = fcmp ogt double 0x0000000000000001, 0.0
  ret i1 %is.positive ; => ret i1 true
}

; CHECK: @compares_other_bits differs: it returns true instead of false
define i1 @compares_other_bits(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %a = ptrtoint ptr addrspace(1) %p to i64
  %b = ptrtoint ptr addrspace(1) %q to i64
  %same = icmp eq i64 %a, %b ; => %same = icmp eq ptr addrspace(1) %p, %q
  ret i1 %same
}

; No constant here is near the one input that shows the mistake.
; CHECK: @scaled_limit differs: it returns true instead of false
; CHECK-NEXT: input: %index = 83331
define i1 @scaled_limit(i64 %index) {
  %scaled = mul i64 %index, 12
  %end = add i64 %scaled, 28
  %fits = icmp ult i64 %end, 1000000 ; => %fits = icmp ule i64 %end, 1000000
  ret i1 %fits
}

; CHECK: functions: 0 agree, 10 differ, 0 not exercised
