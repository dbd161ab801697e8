# shellcheck shell=bash
# The program through which cargo, rustdoc and nextest start every binary. It lets only the chosen tests run.
# It takes bash, because dash drops variables such as CARGO_BIN_EXE_my-tool.
binary=$1
shift
name=${binary##*/}
rules=$DISPATCH_CARGO_FOLDER/cargo.rules
carries_on=${DISPATCH_CARGO_CARRIES_ON:-}
longest_arguments=200000

# macOS takes this away from a shell, and the tests of a procedural macro need it.
if [[ $OSTYPE == darwin* && -z ${DYLD_FALLBACK_LIBRARY_PATH:-} ]]; then
  libraries=${NEXTEST_DYLD_FALLBACK_LIBRARY_PATH:-${binary%/*}:$(rustc --print target-libdir):$HOME/lib:/usr/local/lib:/usr/lib}
  export DYLD_FALLBACK_LIBRARY_PATH=$libraries
fi

# `cargo run` may start a program that goes on to run the tests.
hashed='-[0-9a-f]{16}$'
[[ $name =~ $hashed || $name == rust_out ]] || exec "$binary" "$@"

# A test that runs cargo itself gets none of this.
# shellcheck disable=SC2086
unset $DISPATCH_CARGO_VARIABLES

if [[ $name == rust_out ]]; then
  # rustdoc leaves this out when there is a runner, and merged doctests then share one process.
  export RUSTDOC_DOCTEST_BIN_PATH=$binary
  exec "$binary" "$@"
fi

# chosen TARGET passes on the lines of a `--list` whose id matches a rule that starts with + and none that starts with -.
chosen() {
  TARGET=$1 RULES=$rules LC_ALL=C awk '
    function matches(rule, text,    last, at, i) {
      last = parts[rule, count[rule]]
      at = length(text) - length(last)
      if (at < 0 || substr(text, at + 1) != last) return 0
      text = substr(text, 1, at)
      if (substr(text, 1, length(parts[rule, 1])) != parts[rule, 1]) return 0
      text = substr(text, length(parts[rule, 1]) + 1)
      for (i = 2; i < count[rule]; i++) {
        if (parts[rule, i] == "") continue
        if (!(at = index(text, parts[rule, i]))) return 0
        text = substr(text, at + length(parts[rule, i]))
      }
      return 1
    }
    function listed(text,    rule) {
      if (text in exact) return 1
      for (rule in count) if (matches(rule, text)) return 1
      return 0
    }
    BEGIN {
      while ((getline rule < ENVIRON["RULES"]) > 0) {
        if (!index(rule, "*")) { exact[rule] = 1; continue }
        count[rule] = split(rule, found, "[*]")
        for (i = 1; i <= count[rule]; i++) parts[rule, i] = found[i]
      }
    }
    {
      id = ENVIRON["TARGET"] "::" $0
      if (sub(/: (test|bench|benchmark)$/, "", id) && listed("+" id) && !listed("-" id)) print
    }'
}

names() {
  sed -n -E 's/: (test|bench|benchmark)$//p'
}

# nextest runs the tests that a binary lists.
if [[ -n ${NEXTEST:-} ]]; then
  [[ ${1:-} == --list && -n ${NEXTEST_BINARY_ID:-} ]] || exec "$binary" "$@"
  set -o pipefail
  "$binary" "$@" | chosen "$NEXTEST_BINARY_ID"
  exit
fi

# cargo stops at the first binary that fails.
run() {
  [[ -n $carries_on ]] || exec "$binary" "$@"
  "$binary" "$@"
  exit 0
}

case " $* " in *" --bench "* | *" --list "*) exec "$binary" "$@" ;; esac
# Only the standard harness holds this name. A target with `harness = false` may do anything with an argument.
LC_ALL=C grep -q -F RUST_TEST_SHUFFLE_SEED "$binary" || run "$@"

options=()
filters=()
while (($#)); do
  case $1 in
    -q | --quiet) echo "     Running tests ($binary)" ;;
    --skip) filters+=("${@:1:2}") && shift ;;
    --test-threads | --format | --color | --logfile | --shuffle-seed | -Z) options+=("${@:1:2}") && shift ;;
    --exact | --skip=* | [!-]*) filters+=("$1") ;;
    -*) options+=("$1") ;;
  esac
  shift
done

# A filter matches part of a name, and `--exact` would change the command's own. So full names take their place.
offered=$("$binary" "${options[@]}" "${filters[@]}" --list 2>/dev/null) || run "${options[@]}" "${filters[@]}"
kept=$(printf '%s\n' "$offered" | chosen "${name%-*}" | names)
[[ $kept != "$(printf '%s\n' "$offered" | names)" ]] || run "${options[@]}" "${filters[@]}"
[[ -n $kept ]] || run "${options[@]}" --exact ''

skipped=$({ printf '%s\n\n' "$kept" && "$binary" --list | names; } |
  awk '$0 == "" { is_list = 1; next } !is_list { kept[$0] = 1 } !($0 in kept) { print "--skip=" $0 }')
shorter=$kept
((${#kept} <= ${#skipped})) || shorter=$skipped
((${#shorter} <= longest_arguments)) || run "${options[@]}" "${filters[@]}"
set -f
IFS=$'\n'
# shellcheck disable=SC2086
run "${options[@]}" --exact $shorter
