# shellcheck shell=bash disable=SC2154
npm_package vitest 4.1.12
export REAL_VITEST="$installed"
npm_package jest 30.5.2
export REAL_JEST="$installed"
npm_package mocha 12.0.3
export REAL_MOCHA="$installed"
pip_package tox 4.71.1
export REAL_TOX="$installed"
# One environment serves tox, xdist, coverage and Django, whose parallel runs need tblib.
"${installed%/*}/python" -c 'import tblib, pytest_cov' 2>/dev/null ||
  "${installed%/*}/pip" install --quiet --disable-pip-version-check --no-compile \
    pytest==9.2.0 pytest-xdist==3.9.0 pytest-cov==7.1.0 coverage==7.18.1 django==5.2.20 tblib==3.2.2
pip_package uv 0.13.15
export REAL_UV="$installed"
conda_package cargo-nextest 0.9.132
export REAL_NEXTEST="$installed"
# The `go` package would bring a C compiler with it.
conda_package go 1.26.3 go-nocgo
export REAL_GO="$installed" REAL_GO_CACHE="$components/go-cache"
debian_package make make
