#!/usr/bin/env bash
# Makes the files of a registry at the address $1, with one package `word` for each of Cargo, npm and pip.
set -eu
mkdir -p "$WORLD"/registry/{cargo/wo/rd,npm,pip/word} "$WORLD"/packages/{word-1.0.0/src,package,word-1.0.0.dist-info}
cd "$WORLD/packages"
sum() { sha256sum "$1" | cut -d' ' -f1; }

printf '[package]\nname = "word"\nversion = "1.0.0"\n' >word-1.0.0/Cargo.toml
echo 'pub const WORD: &str = "works";' >word-1.0.0/src/lib.rs
tar -czf ../registry/word.crate word-1.0.0
echo "{\"dl\": \"$1/{crate}.crate\"}" >../registry/cargo/config.json
echo "{\"name\": \"word\", \"vers\": \"1.0.0\", \"deps\": [], \"features\": {}, \"cksum\": \"$(sum ../registry/word.crate)\"}" \
  >../registry/cargo/wo/rd/word

echo '{"name": "word", "version": "1.0.0"}' >package/package.json
echo 'module.exports = "works"' >package/index.js
tar -czf ../registry/word.tgz package
dist="{\"tarball\": \"$1/word.tgz\", \"shasum\": \"$(sha1sum ../registry/word.tgz | cut -d' ' -f1)\"}"
echo "{\"name\": \"word\", \"versions\": {\"1.0.0\": {\"name\": \"word\", \"version\": \"1.0.0\", \"dist\": $dist}}}" \
  >../registry/npm/word

echo 'WORD = "works"' >word.py
printf 'Metadata-Version: 2.1\nName: word\nVersion: 1.0.0\n' >word-1.0.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >word-1.0.0.dist-info/WHEEL
touch word-1.0.0.dist-info/RECORD
python3 -m zipfile -c ../registry/word-1.0.0-py3-none-any.whl word.py word-1.0.0.dist-info
echo '<!DOCTYPE html><a href="/word-1.0.0-py3-none-any.whl">word</a>' >../registry/pip/word/index.html

# The user's own settings name it, as they would a company's mirror.
mkdir -p ~/.cargo ~/.config/pip
printf '[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "sparse+%s/cargo/"\n' "$1" >~/.cargo/config.toml
printf 'registry=%s/npm/\naudit=false\nupdate-notifier=false\n' "$1" >~/.npmrc
printf '[global]\nindex-url = %s/pip\ntrusted-host = 127.0.0.1\ndisable-pip-version-check = true\n' "$1" >~/.config/pip/pip.conf
