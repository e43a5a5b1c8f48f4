; One variable stands for an alloca in a loop, unless an earlier trip's memory may still be in use.
; RUN: llc -O0 -mtriple=spirv64 -filetype=obj %s -o - | spirv-val
; RUN: llc -O2 -mtriple=spirv64 -filetype=obj %s -o - | spirv-val
; RUN: refuse() { sed "s/^;$1//" %s > %t.ll; not llc -O0 -mtriple=spirv64 %t.ll -o - 2>&1 | FileCheck %s; }; \
; RUN: refuse 1 && refuse 2 && refuse 3 && refuse 4 && refuse 5 && refuse 6

; CHECK: cannot compile 'alloca' (%slot): it is in a loop, and its address may be kept

declare void @unknown(ptr)
declare void @reads(ptr captures(none))
declare float @_Z6sincosfPf(float, ptr)

; As a front end leaves it, with the parameter in a slot.
define internal ptr @fill(ptr %p) noinline {
  %p.addr = alloca ptr
  store ptr %p, ptr %p.addr
  %again = load ptr, ptr %p.addr
  store i32 1, ptr %again
  ret ptr %again
}

define internal void @remember(ptr %list, ptr %p) {
  store ptr %p, ptr %list
  ret void
}

define i32 @forgotten(ptr %list, i1 %more, i1 %side) {
entry:
  %holder = alloca ptr
  br label %loop
loop:
;1  %before = phi ptr [ %list, %entry ], [ %either, %join ]
  br i1 %side, label %left, label %join
left:
  %slot = alloca [2 x i32]
;1  call void @reads(ptr %before)
;2  %stale = load ptr, ptr %holder
;3  call void @unknown(ptr %slot)
;4  call void @remember(ptr %list, ptr %slot)
  %same = call ptr @fill(ptr %slot)
  store ptr %same, ptr %holder
  %fresh = load ptr, ptr %holder
  %sine = call float @_Z6sincosfPf(float 1.0, ptr %fresh)
  br label %join
join:
  %either = phi ptr [ %fresh, %left ], [ %list, %loop ]
  call void @reads(ptr %either)
  br i1 %more, label %loop, label %done
done:
  %late = alloca i32
  call void @unknown(ptr %late)
  %last = load i32, ptr %either
  ret i32 %last
}

define void @ended(i1 %more) {
entry:
  br label %loop
loop:
  %slot = alloca i32
  call void @llvm.lifetime.start(ptr %slot)
  call void @unknown(ptr %slot)
;5  br i1 %more, label %loop, label %end
;5end:
  call void @llvm.lifetime.end(ptr %slot)
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @restored(i1 %more) {
entry:
  br label %loop
loop:
  %below = call ptr @llvm.stacksave()
  %slot = alloca i32
  %above = call ptr @llvm.stacksave()
  call void @unknown(ptr %slot)
  call void @llvm.stackrestore(ptr %above)
;6  br i1 %more, label %loop, label %end
;6end:
  call void @llvm.stackrestore(ptr %below)
  br i1 %more, label %loop, label %done
done:
  ret void
}

define internal void @sometimes(i1 %needed) alwaysinline {
  br i1 %needed, label %use, label %done
use:
  %scratch = alloca i64
  call void @unknown(ptr %scratch)
  br label %done
done:
  ret void
}

define void @inlines(ptr %flag) {
entry:
  br label %loop
loop:
  %more = load volatile i1, ptr %flag
  call void @sometimes(i1 %more)
  br i1 %more, label %loop, label %done
done:
  ret void
}
