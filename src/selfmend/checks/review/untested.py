"""Finds changed lines that no test ran, and hunks that the tests pass without."""

import asyncio
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import Any

from selfmend.checks.review.change import Change, ChangedFile, Hunk
from selfmend.checks.review.runs import Observation, Runs
from selfmend.code.paths import JAVASCRIPT
from selfmend.code.trees.nodes import Node
from selfmend.core.findings import Finding
from selfmend.core.text import plural, some_of

MAX_HUNKS = 8
_NO_CODE = re.compile(r"\s*(?:$|#|//|/?\*)")
_IMPORT = re.compile(r"\s*(?:import|from|use|(?:const|let|var)\b.*\brequire\()")
Part = tuple[ChangedFile, Hunk]


def changed_statements(file: ChangedFile) -> list[Node]:
    """Those in functions. The others run when the file is loaded, which shows nothing."""
    return [
        statement
        for block in file.tree.find("block")
        for statement in block.children
        if statement.line in file.added and statement.function
        if statement.value not in ("Global", "Nonlocal", "AnnAssign")
    ]


def can_trace(path: str) -> bool:
    return path.endswith((".py", *JAVASCRIPT))


def may_have_unrun_lines(change: Change) -> bool:
    """A single straight run of statements has been run, if it made a failing test pass."""
    blocks = {one.parent for file in change.code for one in changed_statements(file)}
    is_proven = len(blocks) == 1 and len(_parts(change)) == 1 and not change.baseline.passed
    return bool(change.verdict.tests and blocks) and not is_proven


def unrun_statements(
    change: Change, seen: Sequence[Observation]
) -> Iterator[tuple[ChangedFile, list[Node] | None]]:
    """By file, the outermost changed statements that did not run. `None` where that is unknown."""
    events = [event for one in seen for event in one.events]
    is_traced = any("ended" in one for one in events) and not any("lost" in one for one in events)
    for file in change.code:
        if not (statements := changed_statements(file)):
            continue
        ran: set[int] | None = None
        if file.path.endswith(".py") and is_traced:
            ran = {one["line"] for one in events if one.get("path") == file.path}
        elif file.path.endswith(JAVASCRIPT):
            ran = _covered(
                file, [script for one in seen for script in one.scripts.get(file.path, ())]
            )
        unrun = [
            one
            for one in statements
            if ran is not None and ran.isdisjoint(range(one.line, one.end + 1))
        ]
        outermost = [one for one in unrun if set(unrun).isdisjoint(one.ancestors())]
        yield file, None if ran is None else outermost


def _covered(file: ChangedFile, scripts: list[dict[str, Any]]) -> set[int] | None:
    """The lines that V8 ran, if it ran the file as it is written and not a translation."""
    lengths = [len(line.encode("utf-16-le", "replace")) // 2 + 1 for line in file.new_lines]
    starts = [0, *accumulate(lengths)]
    ran: set[int] | None = None
    for script in scripts:
        ranges = [one for function in script["functions"] for one in function["ranges"]]
        if abs(max((one["endOffset"] for one in ranges), default=-9) - starts[-1]) > 1:
            continue
        ranges.sort(key=lambda one: one["endOffset"] - one["startOffset"])
        ran = ran or set()
        for line in file.added:
            at = starts[line] - 1 - len(file.line(line).lstrip())
            inner = (one for one in ranges if one["startOffset"] <= at < one["endOffset"])
            if next((one["count"] for one in inner), 0):
                ran.add(line)
    return ran


def unrun_findings(file: ChangedFile, statements: list[Node]) -> Iterator[Finding]:
    for hunk in file.hunks:
        if inside := [one for one in statements if one.line - 1 in hunk.new]:
            spans = [
                f"{one.line}" if one.line == one.end else f"{one.line}-{one.end}" for one in inside
            ]
            message = f"No test ran {plural(len(inside), 'changed statement')} here."
            yield file.finding(
                "untested", "note", inside[0].line, message, f"Lines: {some_of(spans, 8)}."
            )


def _parts(change: Change) -> list[Part]:
    """The hunks that change what old code does. Imports and new definitions only serve those."""
    return [
        (file, hunk)
        for file in change.code
        for hunk in (file.hunks if file.kind == "modified" else ())
        if _alters_behaviour(file, hunk)
    ]


def _alters_behaviour(file: ChangedFile, hunk: Hunk) -> bool:
    lines = [*(file.old_lines[at] for at in hunk.old), *(file.new_lines[at] for at in hunk.new)]
    if all(_NO_CODE.match(line) or _IMPORT.match(line) for line in lines):
        return False
    if hunk.new and hunk.line not in file.added:
        return False  # Rust's inline tests.
    gone = [one for one in file.old_tree.walk() if one.line - 1 in hunk.old and one.kind != "block"]
    come = [one for one in file.tree.walk() if one.line - 1 in hunk.new and one.kind != "block"]
    if not gone and come and not come[0].function:
        return False
    is_same = [(one.kind, one.value) for one in gone] == [(one.kind, one.value) for one in come]
    return not (is_same and file.tree.children and not (gone and file.path.endswith(".py")))


def without(change: Change, parts: Collection[Part]) -> str:
    """The snapshot with these hunks undone."""
    store, files = change.store, dict[str, bytes | None]()
    for file in {file for file, _ in parts}:
        old, new = (
            re.findall(rb"[^\n]*\n|[^\n]+", store.read(one, file.path) or b"")
            for one in (change.base, change.snapshot)
        )
        hunks = sorted((hunk for of, hunk in parts if of == file), key=lambda hunk: -hunk.line)
        for hunk in hunks:
            new[hunk.new.start : hunk.new.stop] = old[hunk.old.start : hunk.old.stop]
        files[file.path] = b"".join(new)
    return store.write(change.snapshot, files)


async def needless_hunks(
    change: Change, runs: Runs, *, to_drop: bool, known: Collection[tuple[str, int]] = ()
) -> list[Part]:
    """The hunks that the tests pass without, but for those with a line in `known`.

    Those `to_drop` may be of any sort but what the task names, and are needless all together.
    """
    if change.baseline.passed or not change.commands:
        return []
    if to_drop:
        files = (
            file
            for file in change.files
            if file.kind == "modified" and not change.judges(file.path)
        )
        parts = [(file, hunk) for file in files for hunk in file.hunks]
    else:
        parts = _parts(change) if change.verdict.tests else []
    if len(parts) < 2:
        return []
    parts = [part for part in parts if not (to_drop and _is_asked_for(change, *part))]
    parts = [(f, h) for f, h in parts if not any((f.path, at + 1) in known for at in h.new)]
    needless: list[Part] = []
    for done, part in enumerate(reversed(parts)):  # A use mostly follows what it needs.
        snapshot = await asyncio.to_thread(without, change, [part, *(needless if to_drop else ())])
        passes = None if done >= MAX_HUNKS else await _passes(change, runs, snapshot, to_drop)
        if passes is None:
            runs.skip(f"whether the tests need {plural(len(parts) - done, 'hunk')}")
            break
        needless += [part] * passes
    return needless[::-1]


async def _passes(change: Change, runs: Runs, snapshot: str, to_drop: bool) -> bool | None:
    """The mended tests go first, since they mostly settle it."""
    if snapshot == change.base:
        return False
    seen = await runs.observe(change, snapshot, change.fixed_tests, spare_checks=to_drop)
    if seen and seen.passed and (others := await other_tests(change, runs)) is not None:
        seen = await runs.observe(change, snapshot, others, spare_checks=to_drop)
    return seen.passed if seen else None


async def other_tests(change: Change, runs: Runs) -> frozenset[str] | None:
    """The other tests that reach the change: empty for all tests, and `None` if there are none."""
    if not change.fixed_tests or change.fixed_tests >= change.verdict.tests.keys():
        return None
    reaching = await runs.reaching(change)
    return (reaching - change.fixed_tests or None) if reaching else reaching


def _is_asked_for(change: Change, file: ChangedFile, hunk: Hunk) -> bool:
    """Whether the task names a definition that the hunk lies in, or its file if that is no code."""
    if not file.tree.children:
        return change.task_names(file.path)
    lines = range(hunk.line, max(hunk.new.stop, hunk.line) + 1)
    around = (
        node.children[0] if node.kind == "assign" else node
        for node in file.tree.find("function", "class", "assign")
        if node.line <= lines[-1]
        and lines[0] <= node.end
        and (node.kind != "assign" or not node.function)
    )
    return any(one.name and change.task_has(one.name) for one in around)
