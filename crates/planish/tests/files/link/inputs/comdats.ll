$any = comdat any
$largest = comdat any
$third = comdat any
@any = weak_odr global i32 2, comdat
@largest = global i64 2, comdat
@fellow = linkonce_odr global i32 2, comdat($third)
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @second, ptr @any }, { i32, ptr, ptr } { i32 1, ptr @third, ptr null }]

define internal void @second() comdat($any) {
  ret void
}

define linkonce_odr void @third() comdat {
  ret void
}
