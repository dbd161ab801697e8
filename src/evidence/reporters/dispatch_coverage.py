"""Keeps dispatch from changing what coverage.py makes of a run."""

from __future__ import annotations

import os
from typing import Any

import dispatch_selection as selection
from dispatch_report import VARIABLE

FOLDER = os.path.dirname(os.path.realpath(__file__))


def leave_out_our_files(data_class: Any, method: str) -> None:
    original = getattr(data_class, method)

    def add(self: object, by_file: dict[str, object]) -> None:
        original(self, {file: it for file, it in by_file.items() if os.path.dirname(os.path.realpath(file)) != FOLDER})

    setattr(data_class, method, add)


def patch(module: Any) -> None:
    if hasattr(module, "CoverageData"):
        for method in "add_lines", "add_arcs":
            leave_out_our_files(module.CoverageData, method)
    # A part of the suite cannot reach the threshold for the whole.
    elif selection.IS_PARTIAL and VARIABLE in os.environ:
        module.should_fail_under = lambda *args, **kwargs: False
