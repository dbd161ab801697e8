# shellcheck shell=bash
debian_package bwrap bubblewrap
debian_package git-lfs git-lfs
debian_package curl curl
