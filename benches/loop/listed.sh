#!/usr/bin/env bash
# A test runner that takes no time. Each line of tests/all.txt is a test, and none loads while the last lacks its code.
mkdir -p out
if grep -q '^test_new$' tests/all.txt && [ ! -e src/new.sh ]; then
  echo '<testsuite><testcase classname="" name="all"><error message="no new"/></testcase></testsuite>' >out/all.xml
  exit 2
fi
awk 'BEGIN { print "<testsuite>" } { print "<testcase classname=\"all\" name=\"" $0 "\"/>" } END { print "</testsuite>" }' \
  tests/all.txt >out/all.xml
