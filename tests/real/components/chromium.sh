# shellcheck shell=bash
debian_package chromium chromium
REAL_CHROMIUM=$(command -v chromium)
export REAL_CHROMIUM
