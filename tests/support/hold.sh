#!/usr/bin/env bash
# `hold NAME` tells the test that it got here, and returns once the test releases NAME or ends.
holds="$WORLD/holds"
echo $$ >"$holds/$1.pid"
touch "$holds/$1.reached"
while [ -d "$holds" ] && [ ! -e "$holds/$1.released" ]; do sleep 0.02; done
