"""Python loads this at start. It makes pytest and unittest append their results to a file, for dispatch."""

from __future__ import annotations

import os
import sys

# Every Python process loads this file, so it imports no more than it must.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any, Callable
    from unittest import TestCase, TestResult

    import pytest

FOLDER = os.path.dirname(os.path.abspath(__file__))
VARIABLE = "DISPATCH_TEST_RESULTS"


class Report:
    """Holds the variable while a runner works, so that a runner which a test starts reports nothing."""

    def __init__(self, runner: str) -> None:
        import json

        self.runner, self.encode = runner, json.dumps
        self.path = os.environ.pop(VARIABLE)
        # Kept open, since a test may replace `open` or the file system.
        self.file = open(self.path, "ab", buffering=0)
        self.write("start")

    def write(self, kind: str, text: str = "") -> None:
        self.file.write((self.encode([self.runner, kind, text]) + "\n").encode())

    def end(self) -> None:
        self.write("end")
        self.file.close()
        os.environ[VARIABLE] = self.path


def last_line(text: object) -> str:
    return str(text).strip().rsplit("\n", 1)[-1]


class PytestPlugin:
    report: Report | None = None
    interrupted = False

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        # pytest before 6.1 has only `rootdir`.
        config: Any = session.config
        self.root = f"{getattr(config, 'rootpath', None) or config.rootdir}/"
        if VARIABLE in os.environ:
            self.report = Report("pytest")

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        only = os.environ.get("DISPATCH_TEST_ONLY")
        if only and self.report:
            items[:] = [item for item in items if (self.root + item.nodeid).endswith(tuple(only.split("\n")))]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if self.report and report.failed:
            self.report.write("error", f"{report.nodeid}: {last_line(report.longrepr).replace('E   ', '', 1)}")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_subtest = hasattr(report, "context")
        if self.report and (report.failed or (not is_subtest and (report.skipped or report.when == "call"))):
            outcome: str = "skipped" if hasattr(report, "wasxfail") else report.outcome
            if outcome != "rerun":
                self.report.write(outcome, self.root + report.nodeid)

    def pytest_keyboard_interrupt(self) -> None:
        self.interrupted = True

    def pytest_sessionfinish(self) -> None:
        if self.report and not self.interrupted:
            self.report.end()


def patch_pytest(module: Any) -> None:
    original, prepare = module.get_config, module._prepareconfig

    def get_config(*args: object, **kwargs: object) -> pytest.Config:
        config: pytest.Config = original(*args, **kwargs)
        config.pluginmanager.register(PytestPlugin())
        return config

    # A conftest.py that cannot be imported ends pytest before any session starts.
    def prepare_config(*args: object, **kwargs: object) -> object:
        try:
            return prepare(*args, **kwargs)
        except module.ConftestImportFailure as error:
            if VARIABLE in os.environ:
                report = Report("pytest")
                report.write("error", last_line(error))
                report.end()
            raise

    module.get_config, module._prepareconfig = get_config, prepare_config


def watch_result(result: TestResult, report: Report) -> TestResult:
    def watch(method: str, outcome: str) -> None:
        original = getattr(result, method)

        def add(test: TestCase, *args: Any) -> None:
            original(test, *args)
            if type(test).__name__ in ("_FailedTest", "_ErrorHolder") and outcome == "failed":
                report.write("error", f"{test.id().split('_FailedTest.')[-1]}: {last_line(args[0][1])}")
            elif type(test).__name__ != "_SubTest" and (method != "addSubTest" or args[1]):
                report.write(outcome, test.id())

        setattr(result, method, add)

    watch("addSuccess", "passed")
    for method in "addFailure", "addError", "addSubTest", "addUnexpectedSuccess":
        watch(method, "failed")
    for method in "addSkip", "addExpectedFailure":
        watch(method, "skipped")
    return result


def patch_unittest(module: Any) -> None:
    original: Callable[[object, object], TestResult] = module.TextTestRunner.run

    def run(self: Any, test: object) -> TestResult:
        if VARIABLE not in os.environ:
            return original(self, test)
        report, make_result = Report("unittest"), self._makeResult
        self._makeResult = lambda: watch_result(make_result(), report)
        result = original(self, test)
        del self._makeResult
        report.end()
        return result

    module.TextTestRunner.run = run


class PatchOnImport:
    def __init__(self) -> None:
        self.patches = {"_pytest.config": patch_pytest, "unittest.runner": patch_unittest}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        patch = self.patches.pop(name, None)
        if patch is None:
            return None
        import importlib.util

        spec = importlib.util.find_spec(name)
        if spec and spec.loader:
            loader: Any = spec.loader
            load = loader.exec_module
            loader.exec_module = lambda module: (load(module), patch(module))
        return spec


if VARIABLE in os.environ:
    sys.meta_path.insert(0, PatchOnImport())

# Load the sitecustomize that this one hides, if there is one.
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != FOLDER]
this = sys.modules.pop(__name__)
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules[__name__] = this
