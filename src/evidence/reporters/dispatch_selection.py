"""Which tests this run is for. `selection.cjs` has the same rules, and `is_known_failure` in dispatch the matching."""

from __future__ import annotations

import json
import os

with open(os.path.join(os.path.dirname(__file__), "selection.json"), encoding="utf-8") as file:
    given = json.load(file)
ROOT: str = given["root"]
ONLY: str = given["only"]
FILES: set[str] = set(given["files"])
TESTS: set[str] = set(given["tests"])
KNOWN: list[str] = given["knownFailures"]
IS_PARTIAL = ONLY != "all"
IS_ACTIVE = IS_PARTIAL or bool(KNOWN)


def relative(text: str) -> str:
    return text.replace(ROOT, "")


def function_of(test: str) -> str:
    return test.split("[")[0] if test.endswith("]") else test


def matches(entry: str, text: str) -> bool:
    if "*" not in entry:
        return entry == text
    first, *middle, last = entry.split("*")
    if len(text) < len(first) + len(last) or not text.startswith(first) or not text.endswith(last):
        return False
    text = text[len(first) : len(text) - len(last)]
    for part in filter(None, middle):
        _, found, text = text.partition(part)
        if not found:
            return False
    return True


def is_known(test: str) -> bool:
    return any(matches(entry, test) or matches(entry, function_of(test)) for entry in KNOWN)


def are_all_known(start: str) -> bool:
    """Whether every id that starts so is a known failure."""
    return any(entry.endswith("*") and matches(entry, start) for entry in KNOWN)


def may_be_known(start: str) -> bool:
    """Whether some id that starts so can be a known failure."""
    return any(entry.startswith(start) or ("*" in entry and start.startswith(entry.split("*")[0])) for entry in KNOWN)


def wants_file(path: str) -> bool:
    if ONLY == "known":
        return may_be_known(f"{path}::")
    if ONLY == "tests":
        return path in FILES
    return (ONLY == "all" or path in FILES) and not are_all_known(f"{path}::")


def wants(test: str) -> bool:
    """For a test in a file that is wanted."""
    return test in TESTS if ONLY == "tests" else is_known(test) == (ONLY == "known")
