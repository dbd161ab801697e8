# shellcheck shell=bash disable=SC2154
npm_package @anthropic-ai/claude-code 2.1.358
export REAL_CLAUDE="$installed/node_modules/.bin/claude"
