#!/usr/bin/env bash
# Stands in for Claude Code under Sandcastle: one edit, one commit, one result.
while read -r _; do :; done
echo 'feature_1() { :; }' >src/feature_1.sh
git add --all && git commit --quiet --message "Add the feature"
echo '{"type": "result", "subtype": "success", "result": "<promise>COMPLETE</promise>"}'
