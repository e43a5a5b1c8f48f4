; RUN: opt -passes=globaldce -S %s | FileCheck %s --check-prefix=DCE --implicit-check-not=@dead
; RUN: opt -passes=globalopt -S %s | FileCheck %s --check-prefix=OPT --implicit-check-not=@unread
; RUN: opt -passes='internalize<preserve-gv=main>,elim-avail-extern' -S %s | FileCheck %s --check-prefix=LINK

$pair = comdat any

@dead.table = internal constant ptr @dead.function
; OPT: @unwritten = internal unnamed_addr constant i32 10
@unwritten = internal global i32 10
@unread = internal global i32 0
; OPT: @escapes = internal global i32 0
@escapes = internal global i32 0
; DCE: @partner =
; LINK: @partner = internal global i32 0{{$}}
@partner = linkonce_odr global i32 0, comdat($pair)

declare void @dead.declaration()

define internal void @dead.function() {
  call void @dead.declaration()
  ret void
}

; DCE: define linkonce_odr void @pair(
define linkonce_odr void @pair(ptr %p) comdat {
  store volatile i32 1, ptr %p
  ret void
}

; LINK: declare void @elsewhere()
define available_externally void @elsewhere() {
  ret void
}

; LINK: define i32 @main()
define i32 @main() {
  call void @pair(ptr @escapes)
  call void @elsewhere()
  store i32 1, ptr @unread
  %v = load i32, ptr @unwritten
  ret i32 %v
}
