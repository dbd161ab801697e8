"""Recognises a test that failed in its own file, and not by an assertion. That may be its own mistake."""

from __future__ import annotations

import os
from traceback import walk_tb
from types import TracebackType

# They act for the test, and are never the code that it tests.
TOOLS = {"_frozen_importlib", "importlib", "pkgutil", "unittest", "mock", "_pytest", "pytest_mock"}


def is_mistake(error: BaseException | None, trace: TracebackType | None, test_file: str) -> bool:
    frames = [frame for frame, _ in walk_tb(trace)]
    others = [frame for frame in frames if str(frame.f_globals.get("__name__")).split(".")[0] not in TOOLS]
    is_from_tool = frames[-1:] != others[-1:]
    is_own = [is_same_file(frame.f_code.co_filename, test_file) for frame in others]
    # The test never started, as an `async` one does not without a plugin.
    if is_from_tool and not any(is_own):
        return True
    # pytest's `raises` and `fail` end a test with the latter.
    is_assertion = isinstance(error, AssertionError) or type(error).__name__ == "Failed"
    return is_own[-1:] == [True] and not is_assertion


def is_same_file(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
