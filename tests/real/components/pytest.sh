# shellcheck shell=bash disable=SC2154
pip_package pytest 9.2.0
export REAL_PYTEST="$installed"
