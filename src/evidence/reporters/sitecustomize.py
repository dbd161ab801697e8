"""Python loads this at start. It patches test runners as they are imported, so that they report to dispatch."""

from __future__ import annotations

import os
import sys

# Every Python process loads this file, so it imports no more than it must.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

FOLDER = os.path.dirname(os.path.abspath(__file__))
COVERAGE_DATA = "coverage.sqldata"


def patch(patcher: str, module: object) -> None:
    sys.path.insert(0, FOLDER)
    try:
        ours = __import__(patcher)
    finally:
        sys.path.remove(FOLDER)
    ours.patch(module)


class PatchOnImport:
    def __init__(self) -> None:
        # A worker of xdist lacks the variable, and still has to select.
        self.patchers = {"_pytest.config": "dispatch_pytest", COVERAGE_DATA: "dispatch_coverage"}
        if "DISPATCH_TEST_RESULTS" in os.environ:
            self.patchers["unittest"] = "dispatch_unittest"
            self.patchers["tox.tox_env.api"] = "dispatch_tox"
            self.patchers["coverage.results"] = "dispatch_coverage"

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        patcher = self.patchers.pop(name, None)
        if patcher is None:
            return None
        import importlib.util

        spec = importlib.util.find_spec(name)
        # `python -m` looks a module up once before it imports it.
        self.patchers[name] = patcher
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_patch(module: ModuleType) -> None:
                load(module)
                if module.__name__ == name and name in self.patchers:
                    del self.patchers[name]
                    patch(patcher, module)

            spec.loader.exec_module = load_and_patch  # type: ignore[method-assign]
        return spec


sys.meta_path.insert(0, PatchOnImport())
# A `.pth` file starts coverage in a subprocess even before this file is loaded.
if COVERAGE_DATA in sys.modules:
    patch("dispatch_coverage", sys.modules[COVERAGE_DATA])

# Load the sitecustomize that this one hides, if there is one.
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != FOLDER]
this = sys.modules.pop(__name__)
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules[__name__] = this
