; Both edges from a block must bring one value, so what needs an instruction to widen cannot be on them.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

target datalayout = "n8:16:32:64"

@g = global i8 0

; CHECK-LABEL: @address(
define i64 @address(i32 %case, i64 %a, i64 %b, i64 %c) {
entry:
  switch i32 %case, label %first [ i32 1, label %join
                                   i32 2, label %join
                                   i32 3, label %second
                                   i32 4, label %third ]
first:
  %a.low = trunc i64 %a to i32
  br label %join
second:
  %b.low = trunc i64 %b to i32
  br label %join
third:
  %c.low = trunc i64 %c to i32
  br label %join
join:
  %low = phi i32 [ ptrtoint (ptr @g to i32), %entry ], [ ptrtoint (ptr @g to i32), %entry ],
                 [ %a.low, %first ], [ %b.low, %second ], [ %c.low, %third ]
  %wide = zext i32 %low to i64
  ret i64 %wide
}
