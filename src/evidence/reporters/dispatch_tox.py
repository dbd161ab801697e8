"""Passes dispatch's variables through tox 4, whatever its `pass_env` and `set_env` say."""

from __future__ import annotations

import os
from typing import Any

from dispatch_report import VARIABLE

FOLDER = os.path.dirname(__file__)


def patch(module: Any) -> None:
    original = getattr(module.ToxEnv, "environment_variables", None)
    if not isinstance(original, property):
        return

    def with_ours(self: object) -> dict[str, str]:
        variables: dict[str, str] = original.__get__(self)
        # tox keeps the dictionary, and returns it again.
        if VARIABLE in os.environ and variables.get("PYTHONPATH", "").split(":")[0] != FOLDER:
            variables["PYTHONPATH"] = ":".join(filter(None, [FOLDER, variables.get("PYTHONPATH")]))
            variables.update({VARIABLE: os.environ[VARIABLE], "PYTHONDONTWRITEBYTECODE": "1"})
        return variables

    module.ToxEnv.environment_variables = property(with_ours)
