"""A pytest plugin that selects tests and reports their results."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Generator

import dispatch_selection as selection
from dispatch_mistakes import is_mistake, is_same_file
from dispatch_report import VARIABLE, Report, examples_of, is_marked_skip, last_line
from pluggy import HookimplMarker

if TYPE_CHECKING:
    import pytest

hook = HookimplMarker("pytest")
NO_TESTS = 5


def root_of(config: Any) -> str:
    # pytest before 6.1 has only `rootdir`.
    return f"{getattr(config, 'rootpath', None) or config.rootdir}/"


class Selector:
    """Works where the tests are collected, which under xdist is in the workers."""

    def __init__(self, config: pytest.Config) -> None:
        self.root = root_of(config)

    @hook(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> object:
        import pytest
        from _pytest.reports import CollectReport

        if not isinstance(collector, pytest.File) or isinstance(collector, pytest.Package):
            return None
        # pytest refuses to run if it cannot find a test that the command names.
        is_named = any(f"{os.path.basename(collector.nodeid)}::" in str(word) for word in collector.config.args)
        if is_named or selection.wants_file(selection.relative(self.root + collector.nodeid)):
            return None
        return CollectReport(collector.nodeid, "passed", None, [])

    # First, since xdist adds a test's group to its id.
    @hook(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        ids = [selection.relative(self.root + item.nodeid) for item in items]
        # A parameter can differ in every run. Then the test runs with all of its parameters.
        unmatched = {selection.function_of(test) for test in selection.TESTS.difference(ids)}

        def is_wanted(test: str) -> bool:
            if selection.function_of(test) in unmatched and not selection.is_known(test):
                return True
            return selection.wants_file(test.split("::")[0]) and selection.wants(test)

        items[:] = [item for item, test in zip(items, ids) if is_wanted(test)]


class Examiner:
    """Works where the tests run, since only there is the exception at hand."""

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if call.when == "call":
            report.dispatch_examples = examples_of(getattr(item, "dtest", None))
        if not report.failed or not call.excinfo:
            return
        # pytest sets up a class's fixtures before unittest gets to see its own mark.
        report.dispatch_marked_skip = call.when == "setup" and is_marked_skip(getattr(item, "obj", None))
        file = str(getattr(item, "path", None) or item.fspath)
        error = call.excinfo.value
        if type(error).__name__ == "FixtureLookupError":
            askers = [getattr(fixture.func, "__code__", None) for fixture in error.fixturestack]
            report.dispatch_mistaken = all(code and is_same_file(code.co_filename, file) for code in askers)
        else:
            report.dispatch_mistaken = is_mistake(error, call.excinfo.tb, file)


class Reporter:
    """Works in the main process."""

    interrupted = False

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.root = root_of(session.config)
        self.report = Report("pytest")
        self.subtests: dict[str, list[str]] = {}
        # A shared fixture that fails in its teardown fails the last test, even a skipped one.
        self.skipped: set[str] = set()

    @hook(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["dispatch"] = True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            reason = last_line(report.longrepr).replace("E   ", "", 1)
            self.report.write("error", f"{self.root}{report.nodeid}: {reason}")
        elif report.skipped:
            self.report.write("skipped", f"{self.root}{report.nodeid}::*")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = self.root + report.nodeid
        self.report.write_examples(test, getattr(report, "dispatch_examples", []))
        if hasattr(report, "context") and not report.failed:
            self.subtests.setdefault(test, []).append(report.outcome)
        elif report.failed or report.skipped or report.when == "call":
            outcome: str = "skipped" if hasattr(report, "wasxfail") else report.outcome
            if outcome == "passed":
                self.write_pass(test)
            elif outcome != "rerun":
                self.report.write(outcome, test)
            if outcome == "failed" and getattr(report, "dispatch_mistaken", False):
                self.report.write("mistaken", test)
            if outcome == "skipped":
                self.skipped.add(test)
            if outcome == "failed" and (test in self.skipped or getattr(report, "dispatch_marked_skip", False)):
                self.report.write("marked-skip", test)

    def write_pass(self, test: str) -> None:
        subtests = self.subtests.pop(test, [])
        # pytest passes a test even if none of its subtests has run.
        if subtests and "passed" not in subtests:
            self.report.write("skipped", test)
            return
        for number in range(1, subtests.count("skipped") + 1):
            self.report.write("skipped", f"{test}[subtest {number}]")
        self.report.write("passed", test)

    def pytest_keyboard_interrupt(self) -> None:
        self.interrupted = True

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if selection.IS_ACTIVE and session.exitstatus == NO_TESTS:
            session.exitstatus = 0
        if not self.interrupted:
            self.report.end()


class Plugin:
    """Does nothing in a pytest that a test starts."""

    @hook(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        is_worker = "dispatch" in getattr(config, "workerinput", {})
        if not is_worker and VARIABLE not in os.environ:
            return
        config.pluginmanager.register(Examiner())
        if not is_worker:
            config.pluginmanager.register(Reporter())
        if selection.IS_ACTIVE:
            config.pluginmanager.register(Selector(config))
        if selection.IS_PARTIAL:
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
            coverage = config.pluginmanager.getplugin("_cov")
            if coverage:
                coverage.options.cov_fail_under = 0


def patch(module: Any) -> None:
    original, prepare = module.get_config, module._prepareconfig

    def get_config(*args: object, **kwargs: object) -> pytest.Config:
        config: pytest.Config = original(*args, **kwargs)
        config.pluginmanager.register(Plugin())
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
