# shellcheck shell=bash disable=SC2154
installed="$components/pytest-9.2.0"
export REAL_PYTEST="$installed/bin/pytest"
if [ ! -e "$REAL_PYTEST" ]; then
  python3 -m venv "$installed"
  "$installed/bin/pip" install --quiet --disable-pip-version-check pytest==9.2.0
fi
