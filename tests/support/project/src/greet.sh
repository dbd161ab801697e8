# shellcheck shell=bash
greet() {
  echo "hello $1"
}
