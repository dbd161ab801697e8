# shellcheck shell=bash disable=SC2154
npm_package @openai/codex 0.177.3
export REAL_CODEX="$installed/node_modules/.bin/codex"
