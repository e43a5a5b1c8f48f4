%couple = type { i32, i32 }
%clash = type { double }
%hidden = type { i16 }
@secret = global %hidden { i16 1 }

define range(i32 0, 100000000) i32 @sum(%couple %p) "key"="value" {
  %slot = alloca %clash
  %a = extractvalue %couple %p, 0
  %b = extractvalue %couple %p, 1
  store atomic i32 %a, ptr %slot syncscope("singlethread") monotonic, align 4, !custom !0
  %sum = add i32 %a, %b
  ret i32 %sum
}

!0 = distinct !{!0, !"text", i64 1099511627776}
