#!/usr/bin/env bash
# Like test.sh, but writes a JUnit report. A test that exits 77 is skipped.
mkdir -p out
echo '<testsuite>' >out/all.xml
status=0
for test in tests/*_test.sh; do
  bash -ec 'for file in src/*.sh; do . "$file"; done; . "$1"' test "$test"
  case $? in
    0) result= ;;
    77) result='<skipped/>' ;;
    *) result='<failure/>' status=1 && echo "FAILED $test" ;;
  esac
  echo "<testcase name='$test'>$result</testcase>" >>out/all.xml
done
echo '</testsuite>' >>out/all.xml
exit "$status"
