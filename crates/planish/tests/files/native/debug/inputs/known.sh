# For each call of `mark` in an object, by line, the variables whose lists of locations cover it.
set -e
lists=$(llvm-dwarfdump-22 "$1" | sed -n -e 's/.*DW_AT_name.*("\(.*\)")/name \1/p' -e 's/^ *\[\(0x[0-9a-f]*\), \(0x[0-9a-f]*\))[^:]*: \([^)]*\).*/\1 \2 \3/p')
for call in $(llvm-objdump-22 -r "$1" | sed -n 's/^\([0-9a-f]*\) .* mark.*/0x\1/p'); do
  line=$(llvm-symbolizer-22 --obj="$1" "$call" | sed -n 's/^walk.c:\([0-9]*\):.*/\1/p')
  while read -r start end location; do
    if [[ $start == name ]]; then
      name=$end
    elif ((start <= call && call < end)); then
      echo "line $line: $name is $location"
    fi
  done <<<"$lists"
done | sort -k2n
