"""Makes unittest, and Django's runner on top of it, select tests and report their results."""

from __future__ import annotations

import os
import sys
from collections import Counter
from fnmatch import fnmatch
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Iterator, NamedTuple

import dispatch_selection as selection
from dispatch_mistakes import is_mistake
from dispatch_report import VARIABLE, Report, examples_of, is_marked_skip, last_line

if TYPE_CHECKING:
    from unittest import TestCase, TestResult


class Test(NamedTuple):
    """Stands for a test, since holding that would keep all that it makes in memory."""

    id: str
    file: str
    is_marked_skip: bool
    examples: list[str]


def file_of(cls: type) -> str:
    return getattr(sys.modules.get(cls.__module__), "__file__", None) or ""


@lru_cache(maxsize=None)
def path_of(file: str) -> str:
    return selection.relative(os.path.realpath(file))


def id_of(test: Any) -> str:
    """unittest's own id for a document does not say where that is."""
    if type(test).__name__ == "DocFileCase":
        return f"{os.path.realpath(test._dt_test.filename)}::{test.id()}"
    if type(test).__name__ == "ModuleSkipped":
        return f"{test._testMethodName}.*"
    return str(test.id())


@lru_cache(maxsize=None)
def selected_modules() -> set[str]:
    return {test.rsplit(".", 2)[0] for test in selection.TESTS if "::" not in test}


@lru_cache(maxsize=None)
def is_found_directly(pattern: str) -> bool:
    """If not, some other file may be the one that imports a selected test."""
    names = [os.path.basename(path) for path in selection.FILES if selection.ONLY == "files" and path.endswith(".py")]
    names += [f"{module.rsplit('.', 1)[-1]}.py" for module in selected_modules()]
    return all(fnmatch(name, pattern) for name in names)


def must_load(module: str, path: str, pattern: str) -> bool:
    if selection.ONLY == "known":
        return selection.may_be_known(f"{module}.") or selection.wants_file(path)
    if selection.ONLY == "tests":
        return module in selected_modules() or not is_found_directly(pattern)
    if selection.are_all_known(f"{module}.") or selection.are_all_known(f"{path}::"):
        return False
    return selection.wants_file(path) or not is_found_directly(pattern)


def is_wanted(test: Any) -> bool:
    if type(test).__name__ == "_FailedTest":
        return selection.ONLY in ("known", "tests") or not selection.are_all_known(f"{test._testMethodName}.")
    if selection.ONLY == "tests":
        return selection.wants(selection.relative(id_of(test)))

    path = path_of(file_of(type(test)))
    is_known = selection.is_known(selection.relative(id_of(test))) or selection.are_all_known(f"{path}::")
    if selection.ONLY == "files":
        files = [file_of(cls) for cls in type(test).__mro__]
        files.append(getattr(getattr(test, "_dt_test", None), "filename", None) or "")
        return not is_known and any(path_of(file) in selection.FILES for file in files)
    return is_known == (selection.ONLY == "known")


def is_suite(test: object) -> bool:
    return hasattr(test, "_tests")


def prune(suite: Any) -> None:
    if is_suite(suite):
        suite._tests = [test for test in suite._tests if is_suite(test) or not hasattr(test, "id") or is_wanted(test)]
        for inner in suite:
            prune(inner)


def tests_in(suite: Any) -> Iterator[TestCase]:
    if is_suite(suite):
        # Django's parallel suite keeps its tests elsewhere than in `_tests`.
        for inner in suite:
            yield from tests_in(inner)
    elif hasattr(suite, "id"):
        yield suite


def describe(test: TestCase) -> Test:
    method = getattr(test, getattr(test, "_testMethodName", ""), None)
    examples = examples_of(getattr(test, "_dt_test", None))
    return Test(id_of(test), file_of(type(test)), is_marked_skip(test) or is_marked_skip(method), examples)


def by_fixture(suite: Any) -> dict[str, list[Test]]:
    """The tests, by unittest's names for the fixtures that can keep it from running."""
    fixtures: dict[str, list[Test]] = {}
    for test in tests_in(suite):
        cls = type(test)
        described = describe(test)
        for name in f"setUpClass ({cls.__module__}.{cls.__qualname__})", f"setUpModule ({cls.__module__})":
            fixtures.setdefault(name, []).append(described)
    return fixtures


def is_same(test: TestCase, other: TestCase) -> bool:
    """Tests of one name differ if each has been given parameters of its own, or a class that a function made."""
    if type(test) is not type(other) and type(test).__module__ == type(other).__module__:
        return False
    own, others = ({name: (type(value), value) for name, value in vars(it).items()} for it in (test, other))
    try:
        return own == others
    except Exception:
        return False


def repeats_in(suite: Any) -> Counter[str]:
    """How many runs under each id only repeat a test. unittest finds a class again in every module that imports it."""
    first: dict[tuple[str, str], TestCase] = {}
    repeats: Counter[str] = Counter()
    for test in tests_in(suite):
        cls = type(test)
        # One file can be imported under two names.
        place = path_of(file_of(cls)), id_of(test).replace(cls.__module__, "", 1)
        if place in first and is_same(first[place], test):
            repeats[id_of(test)] += 1
        first.setdefault(place, test)
    return repeats


def watch_result(result: TestResult, report: Report, suite: object) -> TestResult:
    # Before the run, since a suite forgets each test once that has run.
    fixtures = by_fixture(suite)
    repeats = repeats_in(suite)

    def write(outcome: str, test: Test, failure: Any) -> None:
        if outcome != "failed" and repeats[test.id]:
            repeats[test.id] -= 1
            return
        report.write(outcome, test.id)
        report.write_examples(test.id, test.examples)
        if outcome == "failed" and failure and is_mistake(failure[1], failure[2], test.file):
            report.write("mistaken", test.id)

    def watch(method: str, outcome: str) -> None:
        original = getattr(result, method)

        def add(test: TestCase, *args: Any) -> None:
            original(test, *args)
            failure = args[-1] if outcome == "failed" and args else None
            if type(test).__name__ == "_ErrorHolder" and test.id() in fixtures:
                for held_back in fixtures.pop(test.id()):
                    write(outcome, held_back, failure)
                    if outcome == "failed" and held_back.is_marked_skip:
                        report.write("marked-skip", held_back.id)
            elif type(test).__name__ in ("_FailedTest", "_ErrorHolder") and outcome == "failed":
                cause = last_line(args[0][1]) or args[0][0].__name__
                report.write("error", f"{test.id().split('_FailedTest.')[-1]}: {cause}")
            elif type(test).__name__ != "_SubTest" and (method != "addSubTest" or args[1]):
                write(outcome, describe(test), failure)

        setattr(result, method, add)

    watch("addSuccess", "passed")
    for method in "addFailure", "addError", "addSubTest", "addUnexpectedSuccess":
        watch(method, "failed")
    for method in "addSkip", "addExpectedFailure":
        watch(method, "skipped")
    return result


def patch_runner(runner: Any) -> None:
    original = runner.run

    def run(self: Any, test: object) -> Any:
        if VARIABLE not in os.environ:
            return original(self, test)
        if selection.IS_ACTIVE:
            prune(test)
        if selection.IS_PARTIAL:
            self.failfast = False

        report, make_result = Report("unittest"), self._makeResult
        self._makeResult = lambda: watch_result(make_result(), report, test)
        result = original(self, test)
        del self._makeResult
        report.end()

        # Since Python 3.12, a run fails if it neither ran nor skipped a test.
        if selection.IS_ACTIVE and not result.testsRun:
            result.skipped.append((test, "left out by dispatch"))
        return result

    runner.run = run


def patch_loader(loader: Any) -> None:
    original = loader._find_test_path

    def find_test_path(self: Any, file: str, pattern: str, *args: object, **kwargs: object) -> object:
        is_module = VARIABLE in os.environ and file.endswith(".py")
        if is_module and not must_load(self._get_name_from_path(file), path_of(file), pattern):
            return None, False
        return original(self, file, pattern, *args, **kwargs)

    loader._find_test_path = find_test_path


def patch(module: Any) -> None:
    patch_runner(module.TextTestRunner)
    if selection.IS_ACTIVE:
        patch_loader(module.TestLoader)
