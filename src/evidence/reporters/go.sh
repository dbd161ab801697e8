# shellcheck shell=bash
# The program through which go starts every binary. `-skip` would leave a name out of all packages, so this does it for one.
binary=$1
shift
[[ $binary == *.test ]] || exec "$binary" "$@"

here=$(pwd -P)
skip=
while IFS=$'\t' read -r folder tests; do
  [[ $folder != "$here" ]] || skip=$tests
done <"${0%/*}/go.skips"
[[ -n $skip ]] || exec "$binary" "$@"

# The last `-test.skip` wins, so the command's own takes ours in.
arguments=("-test.skip=$skip")
for argument; do
  [[ $argument != -test.skip=?* ]] || argument="$argument|$skip"
  arguments+=("$argument")
done
exec "$binary" "${arguments[@]}"
