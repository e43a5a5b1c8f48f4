@weak_then_strong = global i32 2
@strong_then_weak = weak global i32 2
@both_weak = weak global i32 2
@once_then_weak = weak global i32 2
@common = common global i64 0, align 8
@hidden_there = external hidden global i32
@maybe = external global i32
@copied = global i32 2
@local = global i32 2
@unused_local = internal global i32 2
@unused_once = linkonce_odr global i32 2
declare void @unused_declaration()
