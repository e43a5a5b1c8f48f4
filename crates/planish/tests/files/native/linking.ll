; Each kind of global works in a program of either kind, and in a shared library.
; RUN: planish compile -O0 %s -o %t.o && clang-22 %t.o -o %t && %t
; RUN: llc -filetype=obj -function-sections -data-sections %s -o %t.o && clang-22 -no-pie -Wl,--gc-sections %t.o -o %t && %t
; RUN: llc -filetype=obj -relocation-model=pic -frame-pointer=all %s -o %t.o && clang-22 -shared %t.o -o %t.so \
; RUN:   && clang-22 %t.so -o %t && %t

target triple = "x86_64-unknown-linux-gnu"

$shared = comdat any

@text = private unnamed_addr constant [4 x i8] c"abc\00"
@second_letter = constant ptr getelementptr (i8, ptr @text, i64 1)
@own = dso_local global i32 0
@other_name = alias i32, ptr @own
@common = common global i32 0
@missing = extern_weak global i32
@per_thread = thread_local global i32 5
@zero_per_thread = internal thread_local global i32 0
@mask = global <10 x i1> <i1 1, i1 0, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1>, align 2
@distances = internal constant [1 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr @seven to i64), i64 ptrtoint (ptr @distances to i64)) to i32)]
@listed = internal global i32 11, section "entries"
@__start_entries = external global i32
@llvm.used = appending global [1 x ptr] [ptr @listed], section "llvm.metadata"
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @double_own, ptr null },
  { i32, ptr, ptr } { i32 101, ptr @set_own, ptr null }]
@chosen = internal ifunc i32 (), ptr @choose

define internal void @set_own() {
  store i32 21, ptr @own
  ret void
}

define internal void @double_own() {
  %old = load i32, ptr @own
  %new = shl i32 %old, 1
  store i32 %new, ptr @own
  ret void
}

define internal i32 @seven() {
  ret i32 7
}

define internal ptr @choose() {
  ret ptr @seven
}

define linkonce_odr i32 @shared() comdat {
  ret i32 3
}

define internal void @expect(i32 %found, i32 %wanted) {
  %same = icmp eq i32 %found, %wanted
  br i1 %same, label %end, label %fail
fail:
  call void @llvm.trap()
  unreachable
end:
  ret void
}

define internal void @expect_at(ptr %p, i32 %wanted) {
  %found = load i32, ptr %p
  call void @expect(i32 %found, i32 %wanted)
  ret void
}

define i32 @main() {
  call void @expect_at(ptr @other_name, i32 42)
  call void @expect_at(ptr @common, i32 0)
  call void @expect_at(ptr @__start_entries, i32 11)
  %five = call ptr @llvm.threadlocal.address.p0(ptr @per_thread)
  call void @expect_at(ptr %five, i32 5)
  %zero = call ptr @llvm.threadlocal.address.p0(ptr @zero_per_thread)
  call void @expect_at(ptr %zero, i32 0)
  call void @expect(i32 ptrtoint (ptr @missing to i32), i32 0)
  %place = load ptr, ptr @second_letter
  %letter = load i8, ptr %place
  %code = zext i8 %letter to i32
  call void @expect(i32 %code, i32 98)
  %bits = load i16, ptr @mask
  %number = zext i16 %bits to i32
  call void @expect(i32 %number, i32 521)
  %function = call ptr @llvm.load.relative.i32(ptr @distances, i32 0)
  %a = call i32 %function()
  call void @expect(i32 %a, i32 7)
  %b = call i32 @chosen()
  call void @expect(i32 %b, i32 7)
  %c = call i32 @shared()
  call void @expect(i32 %c, i32 3)
  ret i32 0
}
