# shellcheck shell=bash disable=SC2016
# Runs the script in $1 so that it stops at the first top-level command that fails. `-e` alone overlooks `a && b` and
# `! a`, and in bash 3.2 also `( a )` and `[[ a ]]`. So a test of the status is added after each command.

parses() {
  local status=0
  "$BASH" -O extglob -n -c "$1" 2>/dev/null || status=$?
  # A parser that was killed has said nothing about the text.
  [ "$status" -lt 128 ] || exit "$status"
  return "$status"
}

# Whether a command ends where the text does. A comment, here-document or quote would swallow a closing brace, and a
# line that is continued after `done` or `)` could not be followed by another command.
is_complete() {
  parses $'{ { :\n'"$1"$' }\n}' && parses $'{ :\n'"$1"$' :\n}'
}

# The tests take no line of their own, so line numbers stay. After `set +e`, they only pass the status on.
with_tests() {
  local rest=$1 command='' part line=1 newline=$'\n'
  while :; do
    part=${rest%%"$newline"*}
    part=${part%%;*}
    part=${rest:0:${#part}+1}
    rest=${rest:${#part}}
    command=$command$part
    [[ $rest == *[![:space:]]* ]] || break
    if [[ $command == *[![:space:]]* ]] && is_complete "$command"; then
      printf '%s case $?:$- in 0:*) ;; *e*) set -- $?; %s; exit $1 ;; *) (exit $?) ;; esac; ' \
        "$command" "echo \"dispatch: the command on line $line exited \$1\" >&2"
      command=''
    fi
    if [[ $part == *"$newline" ]]; then line=$((line + 1)); fi
  done
  # The dot keeps the last newlines from being dropped.
  printf '%s.' "$command$rest"
}

dispatch_script=$(with_tests "$1")
exec "$BASH" -eo pipefail -c "${dispatch_script%.}"
