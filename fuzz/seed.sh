#!/bin/bash
# Fills fuzz/corpus from the file tests. PLANISH names the binary that makes bitcode of them.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
planish=${PLANISH:-$root/target/debug/planish}
tests=$root/crates/planish/tests/files
corpus=$root/fuzz/corpus
mkdir -p "$corpus"/{text,bitcode,pipeline,passes}

# Each test without its comments, and each of its functions alone: small inputs mutate better.
find "$tests" "$root/examples" -name '*.ll' | while read -r file; do
    awk -v out="$corpus/text/$(basename "$(dirname "$file")")-$(basename "$file" .ll)" '
        /^ *(;|$)/ { next }
        { print > (out ".ll") }
        /^define/ { count++; inside = 1 }
        inside { body[count] = body[count] $0 "\n"; inside = $0 !~ /^}/; next }
        { shared = shared $0 "\n" }
        END { for (n = 1; n <= count; n++) { name = out "-" n ".ll"; printf "%s%s", shared, body[n] > name; close(name) } }
    ' "$file"
done

version=0
for file in "$corpus"/text/*.ll; do
    version=$((version % 4 + 1))
    name=$(basename "$file" .ll)
    # Some tests are invalid on purpose.
    "$planish" as "$file" --llvm-version=$((6 + 4 * version)) -o "$corpus/bitcode/$name.bc" 2> /dev/null || true
done
find "$tests" -name '*.bc' -exec cp {} "$corpus/bitcode" \;

{
    grep -rhoP -- "-passes=['\"]?\K[^ '\"]+" "$tests"
    "$planish" opt -O3 --print-pipeline-passes | tr , '\n'
    "$planish" opt --print-passes | awk '/^[a-z]/ { print name = $1 } /^ +</ { print name $1 }'
} | sort -u | awk -v out="$corpus/pipeline/" '{ printf "%s", $0 > (out NR); close(out NR) }'

# The generator takes any bytes as its decisions.
for number in $(seq 64); do
    head -c $((number * 64)) /dev/urandom > "$corpus/passes/$number"
done
