# shellcheck shell=bash disable=SC2154
npm_package husky 9.1.7
export REAL_HUSKY="$installed/node_modules/.bin/husky"
# Its install script would put hooks in this repository.
npm_config_ignore_scripts=true npm_package lefthook 2.3.3
export REAL_LEFTHOOK="$installed/node_modules/.bin/lefthook"
pip_package pre-commit 4.7.0
export REAL_PRE_COMMIT="$installed"
