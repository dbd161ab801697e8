# shellcheck shell=bash disable=SC2154
npm_package vitest 4.1.12
export REAL_VITEST="$installed"
npm_package jest 30.5.2
export REAL_JEST="$installed"
pip_package uv 0.13.15
export REAL_UV="$installed"
conda_package cargo-nextest 0.9.132
export REAL_NEXTEST="$installed"
# The `go` package would bring a C compiler with it.
conda_package go 1.26.3 go-nocgo
export REAL_GO="$installed" REAL_GO_CACHE="$components/go-cache"
debian_package make make
