"""Recognises a test that failed because its own file names something that does not exist."""

from __future__ import annotations

import os
import re
from types import TracebackType


def is_mistake(error: BaseException | None, trace: TracebackType | None, test_file: str) -> bool:
    if not names_what_is_missing(error):
        return False

    raised_in = None
    while trace:
        file = trace.tb_frame.f_code.co_filename
        if not file.startswith("<frozen importlib"):
            raised_in = file
        trace = trace.tb_next
    return raised_in is not None and is_same_file(raised_in, test_file)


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
