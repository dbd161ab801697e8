# shellcheck shell=bash
[ "$(greet world)" = "hello world" ]
