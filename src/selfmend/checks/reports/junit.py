"""Reads JUnit XML, from files that the command wrote or from its output."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from selfmend.checks.reports.files import project_files, read_bounded
from selfmend.checks.reports.report import (
    LOADING,
    MAX_REPORT_BYTES,
    CaseResult,
    RunnerReport,
    numbered,
    size_of,
)
from selfmend.code.paths import CODE
from selfmend.workspace.disk import Signature, signature, statuses

_OPENING = re.compile(r"(?:<\?xml [^>]{0,99}>)?\s{0,9}<(testsuites?)[\s>]")
_SUBTEST = re.compile(r"([\w.]+::test\w+) (?=[(\[])")
_COPIED_BY_BUILDS = re.compile(r"/(?:test-classes|resources|fixtures|testdata)/")

# Gradle, Surefire and JUnit 4 give a failure outside any test one of these names.
_NO_TEST = ("", "classMethod", "executionError", "initializationError", "failed to execute tests")
_CLASS = re.compile(r"(?:[\w$]+\.)*[A-Z][\w$]*")
_HAS_NO_TESTS = re.compile(r"^(?:org\.)?junit\.|^UnknownClass|Suite|\bAll\w*Tests$|Cucumber")


def xml_files(folder: Path) -> dict[str, Signature]:
    paths = (
        listing.folder + name
        for listing in project_files(folder)
        for name in listing.names
        if name.endswith(".xml") and not _COPIED_BY_BUILDS.search(f"/{listing.folder}")
    )
    return {path: signature(status) for path, status in statuses(folder, paths)}


def written_reports(folder: Path, before: Mapping[str, Signature]) -> list[RunnerReport]:
    fresh = sorted(path for path, stamp in xml_files(folder).items() if before.get(path) != stamp)
    return [report for path in fresh if (report := read_junit(read_bounded(folder / path)))]


def read_junit(document: bytes | str) -> RunnerReport | None:
    """None for XML of another kind. A report that cannot be read is one that did not finish."""
    start = document[:4000]
    if isinstance(start, bytes):
        start = start.replace(b"\0", b"").decode("latin-1")  # The tag is ASCII even in UTF-16.
    if "<testsuite" not in start:
        return None
    try:
        root = _parse(document)
    except (expat.ExpatError, ValueError, LookupError):
        return RunnerReport("JUnit", (), finished=False)
    if not root.tag.startswith("testsuite"):
        return None
    return RunnerReport("JUnit", numbered(_without_subtests([*_cases(root)])))


def _without_subtests(cases: list[CaseResult]) -> list[CaseResult]:
    """unittest lists a subtest only while it fails, so the first failure stands for its test."""
    failed: dict[str, CaseResult] = {}
    others = []
    for case in cases:
        if case.outcome == "failed" and (subtest := _SUBTEST.match(case.id)):
            message = f"With {case.id[subtest.end() :]}: {case.message}"
            failed.setdefault(subtest[1], CaseResult(subtest[1], "failed", message))
        else:
            others.append(case)
    return [*(case for case in others if case.id not in failed), *failed.values()]


def _parse(document: bytes | str) -> ElementTree.Element:
    def refuse(*_: object) -> None:
        raise ValueError("A report may not declare entities.")

    tree, parser = ElementTree.TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = tree.start, tree.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = tree.data, refuse
    parser.Parse(document, True)
    return tree.close()


def _cases(root: ElementTree.Element) -> Iterator[CaseResult]:
    for test in root.iter("testcase"):
        group, name = test.get("classname", ""), test.get("name", "")
        test_id = f"{group}::{name}" if group else name
        problem = next((child for child in test if child.tag in ("failure", "error")), None)
        ran = problem is None and test.find("skipped") is None
        if not ran and (scope := _scope_of_stand_in(test)):
            test_id = scope + LOADING
        if problem is not None:
            summary, text = problem.get("message", ""), (problem.text or "").strip()
            if summary == "collection failure":
                test_id = "JUnit" + LOADING
            yield CaseResult(test_id, "failed", text if summary in text else f"{summary}\n{text}")
        elif (skip := test.find("skipped")) is not None:
            yield CaseResult(
                test_id, "skipped", reason=skip.get("message") or (skip.text or "").strip()
            )
        elif test.get("status") in ("notrun", "disabled"):
            yield CaseResult(test_id, "skipped")
        else:
            yield CaseResult(test_id, "passed")


def _scope_of_stand_in(test: ElementTree.Element) -> str | None:
    """For an entry that is no test but speaks for a class, where a test must run once it works."""
    group, name = test.get("classname", ""), test.get("name", "")
    if group.endswith("TestSuite") and "." in name and _CLASS.fullmatch(name):
        group = name  # As Ant has it.
    is_class = bool(_CLASS.fullmatch(group))
    # CTest, which alone gives a status, names each of its tests twice.
    own_name = name in (group, group.rpartition(".")[2]) and "status" not in test.attrib
    if name not in _NO_TEST and not (is_class and own_name):
        return group if own_name and group.endswith(CODE) else None  # Vitest names the file.
    return group if is_class and not _HAS_NO_TESTS.search(group) else "JUnit"


class PrintedJunitReader:
    def __init__(self) -> None:
        self.done: list[RunnerReport] = []
        self.lines: list[str] = []
        self.size = 0
        self.closing = ""

    @property
    def held(self) -> int:
        return size_of(self.done)

    def feed(self, line: str) -> bool:
        if not self.closing:
            opening = _OPENING.match(line)
            if not opening:
                return False
            self.closing, line = f"</{opening[1]}>", line[opening.start(1) - 1 :]
        body, closed, _ = line.partition(self.closing)
        self.lines.append(body + closed)
        self.size += len(line) + 1
        if closed or self.size > MAX_REPORT_BYTES:
            self._close()
        return True

    def _close(self) -> None:
        if report := read_junit("\n".join(self.lines)):
            self.done.append(report)
        self.lines, self.size, self.closing = [], 0, ""

    def reports(self) -> list[RunnerReport]:
        self._close()
        return self.done
