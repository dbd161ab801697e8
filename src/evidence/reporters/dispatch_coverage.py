"""A part of the suite cannot reach the threshold that coverage.py has for the whole."""

from __future__ import annotations

import os
from typing import Any

import dispatch_selection as selection
from dispatch_report import VARIABLE


def patch(module: Any) -> None:
    if selection.IS_PARTIAL and VARIABLE in os.environ:
        module.should_fail_under = lambda *args, **kwargs: False
