; Values reach their uses across computed jumps that have different targets.
; RUN: llc -O0 -verify-machineinstrs -relocation-model=pic -filetype=obj %s -o %t.o && clang-22 %t.o -o %t && %t
; RUN: llc -O2 -verify-machineinstrs -relocation-model=pic -filetype=obj %s -o %t.o && clang-22 %t.o -o %t && %t

define i64 @chain(i64 %n) {
entry:
  indirectbr ptr blockaddress(@chain, %first), [label %first, label %never]
third:
  %sum = add i64 %triple, %next
  ret i64 %sum
second:
  %next = add i64 %triple, 1
  indirectbr ptr blockaddress(@chain, %third), [label %third]
never:
  ret i64 0
first:
  %triple = mul i64 %n, 3
  indirectbr ptr blockaddress(@chain, %second), [label %second]
unreached:
  indirectbr ptr null, [label %circular]
circular:
  %own = add i64 %own, 1
  ret i64 %own
}

define i32 @personality(...) {
  unreachable
}

; The invoke's block dominates the use, but its result is not there on the way through the pad.
define i64 @after_invoke(i64 %n) personality ptr @personality {
entry:
  %result = invoke i64 @chain(i64 %n) to label %normal unwind label %pad
normal:
  indirectbr ptr blockaddress(@after_invoke, %done), [label %done]
pad:
  %exception = landingpad { ptr, i32 } cleanup
  indirectbr ptr blockaddress(@after_invoke, %failed), [label %failed]
done:
  ret i64 %result
failed:
  ret i64 0
}

define i32 @main() {
  %result = call i64 @after_invoke(i64 5)
  %is_wrong = icmp ne i64 %result, 31
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
