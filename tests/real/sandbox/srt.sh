#!/usr/bin/env bash
# Reports what a check finds inside srt. $1 is a listed server's port, and $2 an unlisted one's.
exec >"$WORLD/agent/seen" 2>"$WORLD/agent/errors"
get() { curl --silent --fail --max-time 60 "$@" || echo refused; }

echo "listed: $(get "http://127.0.0.1:$1"), by proxy: $(get --noproxy '' "http://127.0.0.1:$1")"
echo "unlisted: $(get --noproxy '*' "http://127.0.0.1:$2"), by proxy: $(get --noproxy '' "http://127.0.0.1:$2")"
for listen in TCP4-LISTEN:8123,bind=127.0.0.1 UNIX-LISTEN:/tmp/own.sock; do
  echo own | socat -u - "$listen" &
done
echo "$(socat -u TCP4:127.0.0.1:8123,retry=600,interval=0.1 -) $(socat -u UNIX-CONNECT:/tmp/own.sock,retry=600,interval=0.1 -)"

for path in . /tmp ~/build ~/.cache ~/.cache/browsers ~/sdk-of-mine ~/.rustup /etc /usr "$(git rev-parse --git-dir)" \
  "$WORLD/repo/.git/objects" "$(git config core.hooksPath)" "$TMPDIR/../shown"; do
  if touch "$path/trace" 2>/dev/null; then rm "$path/trace" && echo "writes ${path##*/}"; fi
done
cat ~/{sdk-of-mine,.rustup,.cache/browsers}/file ~/.npmrc ~/.cache/from-setup
cat ~/notes "$WORLD/home/notes" ~/from-setup ~/../dispatch-srt-*/settings.json 2>/dev/null
echo "status: $(git status --porcelain --ignored)"
mkdir -p .claude/agents .vscode && touch .claude/agents/a .vscode/a .mcp.json .gitmodules && echo "edits any file"
git clean -qfd
printf '%s\n' "$ODD" "${SRT_DEBUG-}${DISPATCH_INSIDE_ODD-}${CARGO_HOME-}$3"
node -e 0
