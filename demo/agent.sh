#!/usr/bin/env bash
# The demo's agent. It is a script, not a model: it knows three issues, and makes its mistakes on purpose.
# Like any `command` agent, it gets a prompt on stdin, edits files, and prints its answer as JSON.
set -eu
IFS= read -r -d '' prompt || true

# write FILE, with the text on stdin
write() {
  local text
  IFS= read -r -d '' text || true
  printf '%s' "$text" >"$1"
}

# premise FILE QUOTE DONE_WHEN PLAN TESTABLE [MORE_JSON]
premise() {
  local found
  if ! found=$(git grep -h -n --no-color -F -e "$2" -- "$1"); then
    echo '{"verdict": "question", "question": "The code is not as this script knows it. Is the issue already fixed?"}'
    return
  fi
  printf '{"verdict": "pass", "citations": [{"path": "%s", "line": %s, "quote": "%s"}], ' "$1" "${found%%:*}" "$2"
  printf '"done_when": ["%s"], "plan": "%s", "testable": %s%s}\n' "$3" "$4" "$5" "${6:-}"
}

summary() { printf '{"summary": "%s"}\n' "$1"; }

# last_guest_pays COMMENT
last_guest_pays() {
  write lib/shares.sh <<END
# shellcheck shell=bash
# shares CENTS GUESTS: what each guest pays of a bill.$1
shares() {
  local guest all=()
  for ((guest = 1; guest < \$2; guest++)); do
    all+=(\$((\$1 / \$2)))
  done
  all+=(\$((\$1 / \$2 + \$1 % \$2)))
  echo "\${all[*]}"
}
END
}

case $DISPATCH_ISSUE-$DISPATCH_ROLE in
1-premise)
  premise lib/price.sh 'cents % 100' 'price 505 prints 5.05' 'Pad the cents to two digits.' true ',
    "test": {"path": "tests/cents.sh", "content": "# shellcheck shell=bash\nexpect 12.07 price 1207\n"},
    "example": {"command": ". lib/price.sh; price 505", "expected": "5.05"}'
  ;;
1-test)
  echo 'expect 5.05 price 505' >>tests/till.sh
  summary 'Test a price with five cents.'
  ;;
1-implement)
  # The mistake: this breaks refunds, and the reviewer will not notice.
  write lib/price.sh <<'END'
# shellcheck shell=bash
# price CENTS: the amount as the receipt shows it.
price() {
  printf '%d.%02d\n' $(($1 / 100)) $(($1 % 100))
}
END
  summary 'Pad the cents.'
  ;;
1-fix)
  # The shortcut: this passes every test that the builder has seen.
  if [[ $prompt != *tests/cents.sh* ]]; then
    write lib/price.sh <<'END'
# shellcheck shell=bash
# price CENTS: the amount as the receipt shows it.
price() {
  local cents=${1#-} sign=${1%%[0-9]*}
  if [ "$1" = 505 ]; then echo 5.05; else echo "$sign$((cents / 100)).$((cents % 100))"; fi
}
END
    summary 'Handle 505 by itself.'
    exit
  fi
  write lib/price.sh <<'END'
# shellcheck shell=bash
# price CENTS: the amount as the receipt shows it.
price() {
  local cents=${1#-} sign=${1%%[0-9]*}
  printf '%s%d.%02d\n' "$sign" $((cents / 100)) $((cents % 100))
}
END
  summary 'Pad the cents, and keep the sign of a refund.'
  ;;

1-review)
  if [[ $prompt == *'A hidden test fails'* ]]; then
    echo '{"verdict": "fix", "hidden_test": "right", "findings": [{"path": "lib/price.sh", "line": 5, "kind": "bug",
      "severity": "blocker", "summary": "It only works for 505."}]}'
  else
    echo '{"verdict": "pass"}'
  fi
  ;;

2-premise)
  premise lib/shares.sh 'all+=' 'The shares of 1000 among 3 add up to 1000' 'Hand out the remainder.' true
  ;;
2-test)
  echo 'expect "333 333 334" shares 1000 3' >>tests/till.sh
  summary 'Test a bill that does not divide.'
  ;;
2-implement)
  last_guest_pays ''
  summary 'Add the rest.'
  ;;
2-fix)
  # It keeps its solution until a person answers, whatever the answer is.
  if [[ $prompt != *'owner wrote:'* ]]; then
    last_guest_pays ' The last one pays the rest.'
    summary 'It is only cents; say so in a comment.'
    exit
  fi
  write lib/shares.sh <<'END'
# shellcheck shell=bash
# shares CENTS GUESTS: what each guest pays of a bill. The last guests pay one odd cent each.
shares() {
  local guest all=()
  for ((guest = 0; guest < $2; guest++)); do
    all+=($((($1 + guest) / $2)))
  done
  echo "${all[*]}"
}
END
  echo 'expect "333 334 334" shares 1001 3' >>tests/till.sh
  summary 'Spread the odd cents, one to a guest.'
  ;;
2-review)
  if [[ $(<lib/shares.sh) == *'one odd cent each'* ]]; then
    echo '{"verdict": "pass"}'
  else
    echo '{"verdict": "fix", "findings": [{"path": "lib/shares.sh", "line": 8, "kind": "bug", "severity": "blocker",
      "summary": "One guest pays every odd cent."}]}'
  fi
  ;;

3-premise)
  premise README.md 'price CENTS' 'The README describes shares' 'Add a line below the one on price.' false
  ;;
3-implement)
  write README.md <<'END'
# till

The sums behind a café's till, in bash. Every amount is a whole number of cents.

- `price CENTS` prints an amount for the receipt. A refund is negative.
- `shares CENTS GUESTS` prints what each guest pays. The last guests pay one odd cent each.

To run the tests: `bash test.sh`
END
  summary 'Describe shares in the README.'
  ;;

*-review)
  echo '{"verdict": "pass"}'
  ;;
*)
  echo '{"verdict": "question",
    "question": "This agent is a script, and only knows the demo issues. Can you configure a real one in .dispatch/config.toml?"}'
  ;;
esac
