; RUN: opt -passes=inferattrs -S %s | FileCheck %s
; RUN: sed 's/^define void @user()/& "no-builtins"/' %s | opt -passes=inferattrs -S | FileCheck %s --check-prefix=NONE

; CHECK: declare i64 @strlen(ptr readonly captures(none)) [[READS:#[0-9]+]]
; CHECK: declare ptr @strchr(ptr readonly captures(ret: address, provenance), i32) [[READS]]
; CHECK: declare noalias ptr @malloc(i64) [[HEAP:#[0-9]+]]
; CHECK: declare i64 @memcmp(ptr){{$}}
; CHECK: attributes [[READS]] = { nofree nounwind willreturn memory(argmem: read) }
; CHECK: attributes [[HEAP]] = { nofree nounwind willreturn memory(inaccessiblemem: readwrite, errnomem: write) }
; NONE: declare i64 @strlen(ptr){{$}}
declare i64 @strlen(ptr)
declare ptr @strchr(ptr, i32)
declare ptr @malloc(i64)
declare i64 @memcmp(ptr)

define void @user() {
  ret void
}
