#!/usr/bin/env bash
# An agent that takes no time: it starts no other program.
while read -r _; do :; done
case "$DISPATCH_ROLE" in
  premise) echo '{"verdict": "pass", "citations": [{"path": "src/greet.sh", "line": 2, "quote": "greet() {"}]}' ;;
  test) echo "feature_$DISPATCH_ISSUE" >"tests/feature_${DISPATCH_ISSUE}_test.sh" ;;
  implement) echo "feature_$DISPATCH_ISSUE() { :; }" >"src/feature_$DISPATCH_ISSUE.sh" ;;
  review) echo '{"verdict": "pass", "findings": []}' ;;
esac
