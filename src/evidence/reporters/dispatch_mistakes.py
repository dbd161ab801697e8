"""Recognises a test that failed because its own file names something that does not exist."""

from __future__ import annotations

import os
import re
from types import TracebackType


def is_mistake(error: BaseException | None, trace: TracebackType | None, test_file: str) -> bool:
    lacks_attribute = isinstance(error, AttributeError) and re.match("module '.*' has no attribute", str(error))
    if not lacks_attribute and not isinstance(error, (NameError, ImportError)):
        return False

    raised_in = None
    while trace:
        file = trace.tb_frame.f_code.co_filename
        if not file.startswith("<frozen importlib"):
            raised_in = file
        trace = trace.tb_next
    return raised_in is not None and is_same_file(raised_in, test_file)


def is_same_file(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
