"""Recognises a test that failed because its own file names something that does not exist."""

from __future__ import annotations

import os
import re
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
    patches_nothing = is_from_tool and isinstance(error, AttributeError)
    return is_own[-1:] == [True] and (patches_nothing or names_what_is_missing(error))


def names_what_is_missing(error: BaseException | None) -> bool:
    if isinstance(error, AttributeError):
        return bool(re.match("module '.*' has no attribute", str(error)))
    if isinstance(error, TypeError):
        return bool(re.match(r"\S+\(\) (takes|missing|got) ", str(error)))
    if isinstance(error, FileNotFoundError):
        # A file elsewhere may be one that the code should have written.
        return os.path.realpath(str(error.filename)).startswith(os.getcwd() + os.sep)
    return isinstance(error, (NameError, ImportError))


def is_same_file(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
