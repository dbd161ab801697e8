#!/usr/bin/env bash
failures=0

# expect OUTPUT COMMAND...
expect() {
  local wanted=$1 got
  shift
  got=$("$@")
  if [ "$got" = "$wanted" ]; then
    echo "ok      $*"
  else
    echo "FAILED  $*: wanted $wanted, got $got"
    failures=$((failures + 1))
  fi
}

for file in lib/*.sh tests/*.sh; do
  # shellcheck source=/dev/null
  . "$file"
done
[ "$failures" = 0 ]
