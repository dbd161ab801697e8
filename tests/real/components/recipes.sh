# shellcheck shell=bash
debian_package curl curl
debian_package jq jq
