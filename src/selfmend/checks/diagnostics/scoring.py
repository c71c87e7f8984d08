"""Scores a failed command by the diagnostics that are left, unless something hides them.

In order of weight: the share of tests that pass; how far `a && b` got; whether errors are hidden,
as by a syntax error or an emptied file; fewer errors; fewer warnings.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from selfmend.checks.diagnostics.reader import Diagnostic, Diagnostics
from selfmend.checks.diagnostics.steps import Steps
from selfmend.checks.reports.files import read_bounded
from selfmend.checks.reports.report import LOADING, CaseResult
from selfmend.code.syntax import MAX_PARSED_CHARACTERS, is_python, parse
from selfmend.core.check import DiagnosticCount, FlaggedFile, Verdict

HIDDEN, CLEARED = 0.1, 0.9
"""Credit is under the first while errors are hidden, and over the second in a later tool."""
HALFWAY = 20
"""So many errors get half of the credit between those two."""
TIE_BREAK = 1e-6
MAX_FILES = 300

_NOT_SUBSTANCE = re.compile(rb"\s*(?:$|#|//|/?\*|(?:import|from|use|package)\s|pass$|\.\.\.$)")


def apart_from_tests(found: Diagnostics, cases: Sequence[CaseResult]) -> Diagnostics:
    """While tests fail, only sure errors count, and none that a test's failure quotes."""
    failed = [case for case in cases if case.outcome == "failed"]
    if not failed:
        return found
    quoted = "\n".join(c.message[:5_000] for c in failed[:200] if not c.id.endswith(LOADING))
    kept = [d for d in found.kept if d.certain and not d.warning and d.message not in quoted]
    dropped = Counter(d.path for d in found.kept if not d.warning) - Counter(d.path for d in kept)
    return Diagnostics(tuple(kept), found.errors - dropped if kept else Counter())


def count(
    found: Diagnostics, steps: Steps, folder: Path, before: DiagnosticCount | None
) -> DiagnosticCount | None:
    """What a failed run has left, or `None` if neither it nor the baseline has diagnostics."""
    if not (found.kept or before):
        return None
    by_file: defaultdict[str, list[Diagnostic]] = defaultdict(list)
    for one in found.kept:
        by_file[one.path].append(one)
    earlier = before.files if before else {}
    paths = list(by_file)[:MAX_FILES]
    contents = {path: read_bounded(folder / path) for path in {*paths, *earlier}}
    files = {path: _flagged(contents[path], by_file[path]) for path in paths}
    erased = tuple(path for path in earlier if is_erased(earlier[path].size, contents[path]))
    now = DiagnosticCount(found.errors.total(), found.warnings.total(), steps.passed, files, erased)
    obstacles = len(erased) + found.stopped
    obstacles += sum(_obstacles(path, contents[path], by_file[path]) for path in files)
    is_another_tool = before and before.step == now.step and _have_nothing_alike(earlier, files)
    if is_another_tool and sum(_unchanged(earlier, contents)) > max(now.errors, 1):
        obstacles += 1  # An earlier tool fails, so the baseline's has not run.
    within = _credit(now, obstacles)
    if is_another_tool and not obstacles:
        within = CLEARED + (1 - CLEARED) * within
    step = min(now.step, before.step) if before and erased else now.step
    return replace(now, credit=(step + within) / steps.total, partial=bool(obstacles))


def score(
    left: DiagnosticCount | None, steps: Steps, passes: int, failures: int, baseline: Verdict | None
) -> float:
    """The score of a run that did not pass."""
    if not failures:  # Whatever else is wrong counts as one more test.
        return (passes + (left.credit if left else 0)) / (passes + 1)
    share, before = passes / (passes + failures), baseline and baseline.diagnostics
    if not (left and baseline and before) or left.erased:
        return share
    if not baseline.tests:  # Its diagnostics kept the tests from running.
        within = share if left.step > before.step else CLEARED + (1 - CLEARED) * share
        return (left.step + within) / steps.total
    if "failed" not in baseline.tests.values():
        return share
    return share + TIE_BREAK * max(0, (left.credit if left.errors else 1) - before.credit)


def size_of(content: bytes) -> int:
    """Its lines, other than blank ones, comments, imports and placeholders."""
    return sum(not _NOT_SUBSTANCE.match(line) for line in content.splitlines())


def is_erased(size_before: int, content: bytes) -> bool:
    """Whether a file has been deleted or all but emptied."""
    return 4 * size_of(content) < size_before


def _credit(now: DiagnosticCount, obstacles: int) -> float:
    """Rises with each diagnostic that goes. No number of warnings outweighs an error."""
    if not now.files:
        return 0.0
    share = HALFWAY / (HALFWAY + now.errors + now.warnings / (now.warnings + HALFWAY))
    return HIDDEN / (obstacles + 1 - share) if obstacles else HIDDEN + (CLEARED - HIDDEN) * share


def _flagged(content: bytes, diagnostics: Sequence[Diagnostic]) -> FlaggedFile:
    lines = content.splitlines()
    flagged = (line for one in diagnostics for line in lines[one.line - 1 : one.line])
    layouts = tuple(sorted({one.layout for one in diagnostics}))
    return FlaggedFile(size_of(content), layouts, tuple(map(_checksum, flagged)))


def _obstacles(path: str, content: bytes, diagnostics: Sequence[Diagnostic]) -> int:
    """The signs that a file was not checked whole. They add up, since either can be mistaken."""
    is_read = is_python(path) and len(content) <= MAX_PARSED_CHARACTERS
    return any(one.hides_others for one in diagnostics) + (is_read and parse(content) is None)


def _have_nothing_alike(old: Mapping[str, FlaggedFile], new: Mapping[str, FlaggedFile]) -> bool:
    """Whether no file is flagged again in the same layout, as when a script's other tool fails."""
    return all({*old[path].layouts}.isdisjoint(new[path].layouts) for path in old.keys() & new)


def _unchanged(old: Mapping[str, FlaggedFile], contents: Mapping[str, bytes]) -> Iterator[int]:
    """For each file, how many of the lines that were flagged are still there."""
    for path, file in old.items():
        present = Counter(map(_checksum, contents[path].splitlines()))
        yield (Counter(file.lines) & present).total()


def _checksum(line: bytes) -> int:
    return zlib.crc32(line.strip())
