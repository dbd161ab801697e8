# shellcheck shell=bash
# price CENTS: the amount as the receipt shows it.
price() {
  local cents=${1#-} sign=${1%%[0-9]*}
  echo "$sign$((cents / 100)).$((cents % 100))"
}
