"""An approval holds for what was shown: its words, and what the nodes before it gave.

Before one of those nodes runs again, the approval is reopened and the files are noted. When its
turn comes, it stands if nothing differs. Otherwise the question is asked anew.
"""

import asyncio
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.core.text import first_line
from selfmend.ledger.journal import Journal
from selfmend.runtime.context import RunContext
from selfmend.workflow import edits, undone
from selfmend.workflow.fingerprints import digest
from selfmend.workflow.rendering import NodeSlot
from selfmend.workflow.runner import Runner, current_files
from selfmend.workspace.inventory import is_generated

_MOVING_TEXT = (
    "A yes holds only for the text that was shown. If part of that changes by itself, as the time "
    "does, take it from the output of an earlier `Call`."
)


@dataclass(frozen=True)
class Shown:
    results: str = ""
    """A digest of the question, and of the outputs before it."""
    files: str | None = None
    """Set once a node before it starts again: the files until then. Empty if they are unknown."""
    question: str = ""
    """Redacted. It only serves to say what has changed."""


def note_asking(runner: Runner, path: str, question: str) -> None:
    runner.approvals.add(path)
    words = runner.run.log.ledger.codec.text(question)
    runner.run.journal.stage(_key(path), Shown(_results(runner, path, question), None, words))


def why_again(runner: Runner, path: str, question: str) -> str:
    """What has changed since the approval was last asked for, if anything has."""
    shown = runner.run.journal.get(_key(path), Shown) or Shown()
    old, new = shown.question, runner.run.log.ledger.codec.text(question)
    if old and old != new:
        same = sum(takewhile(bool, map(str.__eq__, old, new)))
        start = len(re.sub(r"\S{1,30}\Z", "", old[:same]))  # Of the first word that differs.
        was, now = (first_line(text[start:], 60) for text in (old, new))
        said = f"It is asked again since its text has changed, at {was!r}, which is now {now!r}."
        return said if shown.files is not None else f"{said} {_MOVING_TEXT}"
    if shown.files is not None:
        how = ", with another result" if shown.files else ""
        return f"It is asked again since a node before it ran again{how}."
    return ""


def forget(journal: Journal, path: str) -> None:
    """The user has asked for the question anew, so that needs no explanation."""
    journal.stage(_key(path), None)


async def reopen_after(runner: Runner, slot: NodeSlot) -> None:
    """Call before a node runs."""
    recorder, journal, slots = runner.recorder, runner.run.journal, runner.slots
    asked = [path for path in runner.approvals if path in slots and slot.path in slots]
    for path in (one for one in asked if edits.precedes(slots, slot.path, one)):
        shown = journal.get(_key(path), Shown) or Shown()
        if undone.is_redone(runner.run.log, slot.path):  # The files are not those that were shown.
            journal.stage(_key(path), replace(shown, files=""))
        elif shown.files is None:
            journal.stage(_key(path), replace(shown, files=await _files(runner.run)))
        if (record := recorder[path]).status == "done":
            given = {"version": runner.plan.version, "words": ""}
            recorder.reopen(path, answers=("yes",), output=given)
        elif record.status == "waiting":
            recorder.update(path, status="pending", detail=None)


async def holds(runner: Runner, path: str, question: str) -> bool:
    """Whether an answer that was given is still about what is there."""
    shown = runner.run.journal.get(_key(path), Shown)
    if shown is None or shown.files is None:
        return True
    same = shown.results == _results(runner, path, question)
    if same := same and bool(shown.files) and shown.files == await _files(runner.run):
        note_asking(runner, path, question)
    return same


def _key(path: str) -> str:
    return f"shown:{path}"


def _results(runner: Runner, path: str, question: str) -> str:
    slots, recorded = runner.slots, runner.view.recorded
    work = (one for one, slot in slots.items() if slot.node.kind in edits.WORK)
    earlier = (one for one in work if path in slots and edits.precedes(slots, one, path))
    # A resume renders only a loop's latest turn, so the others must not count.
    outputs = {one: recorded[one].output for one in earlier if runner.can_run_again(one)}
    said = sorted((one, output) for one, output in outputs.items() if output not in (None, ""))
    return digest(runner.run.log.ledger.codec.encode([question, said]))


async def _files(run: RunContext) -> str:
    """A digest of the project. What a build has made is often ignored, so such files count too."""
    try:
        snapshot, inventory = await current_files(run), run.project.inventory()
    except UsageError:  # A plan without agents may run in a folder that is too large for that.
        return ""
    ignored = (inventory.scope.top / path for path in inventory.left_out)
    inside = sorted(path for path in ignored if path.is_relative_to(run.project.root))
    return digest(snapshot, await asyncio.to_thread(list, _stamps(inside)))


def _stamps(paths: list[Path]) -> Iterator[tuple[str, int, int]]:
    """The name, size and time of each file at or under these paths, but for caches."""
    for path in (path for path in paths if not is_generated(path)):
        with suppress(OSError):
            if path.is_dir() and not path.is_symlink():
                yield from _stamps(sorted(path.iterdir()))
            else:
                status = os.lstat(path)
                yield str(path), status.st_size, status.st_mtime_ns
