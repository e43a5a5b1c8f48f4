; RUN: opt -passes='simplifycfg<switch-to-lookup>' -S %s | FileCheck %s
; RUN: opt -passes='simplifycfg<switch-to-lookup>' -mtriple=nvptx64 -S %s | FileCheck %s --check-prefix=GPU

; CHECK: [i32 17, i32 4, i32 99]
; CHECK-NOT: switch i8
; CHECK: mul
; CHECK-NOT: switch i8
; GPU: switch i8
define i32 @scattered(i8 %x) {
entry:
  switch i8 %x, label %end [ i8 1, label %a
                             i8 2, label %b
                             i8 3, label %c ]
a:
  br label %end
b:
  br label %end
c:
  br label %end
end:
  %r = phi i32 [ 17, %a ], [ 4, %b ], [ 99, %c ], [ 0, %entry ]
  ret i32 %r
}

define i32 @linear(i8 %x) {
entry:
  switch i8 %x, label %end [ i8 1, label %a
                             i8 2, label %b
                             i8 3, label %c ]
a:
  br label %end
b:
  br label %end
c:
  br label %end
end:
  %r = phi i32 [ 10, %a ], [ 20, %b ], [ 30, %c ], [ 0, %entry ]
  ret i32 %r
}
