# same-program.sh ASSEMBLY OBJECT LINKER-FLAGS: checks that both assemblers make of the first what the
# second is. Linked alike, they must have the same instructions at the same addresses, and the same data.
set -euo pipefail
assembly=$1 object=$2
shift 2

describe() {
  ld.lld-22 "${flags[@]}" --unresolved-symbols=ignore-all -o "$1.linked" "$1" "$libc"
  # Operands that commute, and the names of labels, may differ.
  llvm-objdump-22 -d --no-show-raw-insn "$1.linked" | grep -E '^ +[0-9a-f]+:' | sed -E 's/ *[<#].*//; s/(xchg|test).\s.*/\1/'
  llvm-objdump-22 -s -j .rodata -j .data -j .data.rel.ro -j .tdata -j .eh_frame -j .gcc_except_table -j .init_array \
    $(printf -- "-j .debug_%s " info abbrev line str line_str str_offsets addr rnglists loclists) "$1.linked" 2> /dev/null | grep '^ '
  llvm-nm-22 --extern-only --print-size "$1.linked" | grep -v _GLOBAL_OFFSET_TABLE_
}

libc=$(clang-22 -print-file-name=libc.so.6)
flags=("$@")
describe "$object" > "$object.expected"
as --fatal-warnings "$assembly" -o "$object.gnu"
describe "$object.gnu" | diff "$object.expected" -
clang-22 -Wa,--fatal-warnings -c "$assembly" -o "$object.llvm"
describe "$object.llvm" | diff "$object.expected" -
