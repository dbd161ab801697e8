#!/usr/bin/env bash
# The git work, agent calls and checks of one task, and nothing else: no record, no guard, no recovery.
set -eu
export DISPATCH_ISSUE=1
work="$TMPDIR/work" clean="$TMPDIR/clean" branch=agent/1-add-the-feature
agent() { DISPATCH_ROLE=$1 bash "$TMPDIR/../agent.sh" >/dev/null; }
untouched() { [ -z "$(git status --porcelain)" ]; }
commit() { git add --all && git commit --quiet --message "$1"; }

base=$(git rev-parse main)
git worktree add --quiet --detach "$work" "$base"
cd "$work"
agent premise <<<"Add the feature"
untouched
git show "$base:src/greet.sh" >/dev/null

bash test.sh >/dev/null
agent test <<<"Add the feature"
commit "Test the feature"
if bash test.sh >/dev/null 2>&1; then exit 1; fi
agent implement <<<"Add the feature"
commit "Add the feature"

[ -n "$(git diff --name-only "$base")" ]
bash test.sh >/dev/null
git diff "$base" | agent review
untouched

git branch "$branch"
git worktree add --quiet --detach "$clean" "$branch"
(cd "$clean" && bash test.sh >/dev/null)
git worktree remove --force "$clean"
