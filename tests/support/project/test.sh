#!/usr/bin/env bash
# Runs each tests/*_test.sh with all of src/ loaded.
status=0
for test in tests/*_test.sh; do
  if bash -ec 'for file in src/*.sh; do . "$file"; done; . "$1"' test "$test"; then
    echo "ok $test"
  else
    echo "FAILED $test"
    status=1
  fi
done
exit "$status"
