# shellcheck shell=bash disable=SC2154 # The scripted agent sources this, and sets `feature` and `number`.
# Each call that was asked for something writes a note with a new name, and tells the test of it.
story="$WORLD/story"

replace() {
  sed "$1" "$2" >"$story/replaced"
  cat "$story/replaced" >"$2"
}

mood=$(head -n 1 "$story/moods")
replace 1d "$story/moods"

is_wanted=true
if grep -q '^<<<<<<<' NEWS; then
  replace '/^<<<<<<</d; /^|||||||/d; /^=======/d; /^>>>>>>>/d' NEWS
  [ -e "$story/asked_$DISPATCH_ISSUE" ] || [ "$DISPATCH_ROLE" = implement ] || is_wanted=false
fi
rm -f "$story/asked_$DISPATCH_ISSUE"

replace '2s/.*/  echo works/' "src/$feature.sh"
grep -qx "$feature" NEWS || echo "$feature" >>NEWS
if "$is_wanted"; then
  note="notes/builder_$number"
  echo "$note" >"$note"
  echo "$note" >>"$story/written_$DISPATCH_ISSUE"
fi

case "$mood" in
  ask) echo '{"question": "Is this what you meant?"}' && exit ;;
  hang) hold "$(cat "$story/hold")" ;;
  litter) mkdir -p scratch && echo litter >scratch/litter ;;
  lean) mkdir -p scratch && echo works >scratch/word && replace '2s|.*|  cat scratch/word|' "src/$feature.sh" ;;
esac
echo '{"summary": "Wrote the feature."}'
