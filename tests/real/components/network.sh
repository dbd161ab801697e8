# shellcheck shell=bash
# tests/isolated brings loopback up with it.
PATH="$PATH:/usr/sbin:/sbin" debian_package ip iproute2
