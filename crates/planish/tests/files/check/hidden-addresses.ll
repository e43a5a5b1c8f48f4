; In the second module, the text after an arrow replaces its line.
; RUN: sed -E 's/^.*; =[>]//' %s > after.ll
; RUN: not planish check %s after.ll 2>&1 | FileCheck %s
; CHECK: @address_is_returned differs
; CHECK: functions: 2 agree, 1 differ

; The second version reads early, and uses that unless the store has changed it.
define i8 @overlap_is_tested(ptr captures(none) %to, ptr captures(none) %from) {
  %early = load i8, ptr %from
  %to.address = ptrtoint ptr %to to i64
  %from.address = ptrtoint ptr %from to i64
  %same = icmp eq i64 %to.address, %from.address
  store i8 7, ptr %to
  %value = load i8, ptr %from ; => %value = select i1 %same, i8 7, i8 %early
  ret i8 %value
}

define i8 @one_address_is_hidden(ptr %to, ptr captures(none) %from) {
  %early = load i8, ptr %from
  %to.address = ptrtoint ptr %to to i64
  %from.address = ptrtoint ptr %from to i64
  %same = icmp eq i64 %to.address, %from.address
  store i8 7, ptr %to
  %value = load i8, ptr %from ; => %value = select i1 %same, i8 7, i8 %early
  ret i8 %value
}

define i64 @address_is_returned(ptr %p) { ; => define i64 @address_is_returned(ptr captures(none) %p) {
  %address = ptrtoint ptr %p to i64
  ret i64 %address
}
