; A fact about a pointer holds only where, and for which pointer, it is stated.
; RUN: opt -passes=simplifycfg,instcombine,dse,tailcallelim -S %s | FileCheck %s

declare void @free(ptr allocptr) allockind("free") nounwind willreturn memory(argmem: readwrite, inaccessiblemem: readwrite)
declare void @log_address(ptr captures(address))
declare void @next()

; CHECK-LABEL: @promise_in_the_arm(
; CHECK: br i1
; CHECK: load i16
define i16 @promise_in_the_arm(i1 %valid, i64 %number) {
entry:
  br i1 %valid, label %read, label %done
read:
  %p = inttoptr i64 %number to ptr, !dereferenceable !{i64 2}
  %v = load i16, ptr %p, align 1
  br label %done
done:
  %r = phi i16 [ %v, %read ], [ 0, %entry ]
  ret i16 %r
}

; CHECK-LABEL: @promise_above(
; CHECK-NOT: br i1
; CHECK: select
define i16 @promise_above(i1 %wanted, i64 %number) {
entry:
  %p = inttoptr i64 %number to ptr, !dereferenceable !{i64 2}
  br i1 %wanted, label %read, label %done
read:
  %v = load i16, ptr %p, align 1
  br label %done
done:
  %r = phi i16 [ %v, %read ], [ 0, %entry ]
  ret i16 %r
}

; The pointer that is freed is based on the object, but may be null.
; CHECK-LABEL: @maybe_freed(
; CHECK-NEXT: store
define void @maybe_freed(ptr %object, i64 %shift) {
  store i8 1, ptr %object
  %other = getelementptr i8, ptr %object, i64 %shift
  call void @free(ptr %other)
  ret void
}

; CHECK-LABEL: @freed(
; CHECK-NOT: store
; CHECK: ret void
define void @freed(ptr %object) {
  store i8 1, ptr %object
  call void @free(ptr %object)
  ret void
}

; CHECK-LABEL: @no_bytes(
; CHECK-NEXT: ret i1
define i1 @no_bytes(i1 %r) {
  store {} zeroinitializer, ptr null
  %nothing = load {}, ptr null
  ret i1 %r
}

; A tail call could give the callee's slots the address that was logged.
; CHECK-LABEL: @address_is_known(
; CHECK-NOT: tail call
; CHECK: ret void
define void @address_is_known() {
  %slot = alloca i8
  call void @log_address(ptr %slot)
  call void @next()
  ret void
}
