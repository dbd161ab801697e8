"""Appends a runner's results to dispatch's file."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

VARIABLE = "DISPATCH_TEST_RESULTS"


class Report:
    """Holds the variable while a runner works, so that a runner which a test starts reports nothing."""

    def __init__(self, runner: str) -> None:
        self.runner, self.encode = runner, json.dumps
        self.path = os.environ.pop(VARIABLE)
        # Kept open, since a test may replace `open` or the file system.
        self.file = open(self.path, "ab", buffering=0)
        self.write("start")

    def write(self, kind: str, text: str = "") -> None:
        self.file.write((self.encode([self.runner, kind, text]) + "\n").encode())

    def write_examples(self, test: str, examples: list[str]) -> None:
        for example in examples:
            self.write("example", f"{test}\n{example}")

    def end(self) -> None:
        self.write("end")
        self.file.close()
        os.environ[VARIABLE] = self.path


def last_line(text: object) -> str:
    return str(text).strip().rsplit("\n", 1)[-1]


def is_marked_skip(test: object) -> bool:
    """By one of unittest's decorators."""
    return any(getattr(test, mark, False) for mark in ("__unittest_skip__", "__unittest_expecting_failure__"))


def examples_of(doctest: Any) -> list[str]:
    """Those that are not skipped, each with the output that it expects."""
    skip = getattr(sys.modules.get("doctest"), "SKIP", None)
    return [it.source + it.want for it in getattr(doctest, "examples", []) if not it.options.get(skip)]
