"""A pass that is in doubt is held for the user, with its reasons.

Whatever `doubts_about` returns keeps the edit out of the user's files and ends the job as
`human_needed`. The job finishes once the user has accepted it, or starts over on an answer.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable

from selfmend.checks.combined import commands_of
from selfmend.checks.command import Command
from selfmend.checks.diagnostics.scoring import is_erased, size_of
from selfmend.code.syntax import is_same_code
from selfmend.core.check import Verdict
from selfmend.core.errors import ConflictError
from selfmend.core.job import Job
from selfmend.core.text import some_of
from selfmend.delivery import writes
from selfmend.refinement import decisions, reviews
from selfmend.refinement.context import RoundContext
from selfmend.runtime.context import RunContext
from selfmend.runtime.rounds import Round

SKIP = "skip"
"""The answer that accepts a pass which has no edit to apply."""
UNCHANGED = (
    "The check passed before the task began and the agent changed nothing, "
    "so nothing shows that the task is done."
)
UNPROVEN = (
    "The check passed before the task began, so it cannot show that the task is done. "
    "Give the task a check that fails, or mark it as `refactor` or `unchecked`."
)
ONLY_PROSE = "The change is to comments, docstrings or layout alone, so the code is as it was."
_ABOUT_PROSE = re.compile(r"\b(?:doc(?:s|string|ument)|comment|(?:re)?format)", re.IGNORECASE)
ERASED = "The check passes, but the errors in {} went because the code was deleted."
MOVED = "The check passes, but it may no longer read a file that had errors and was moved: {}."


async def doubts_about(context: RoundContext) -> AsyncIterator[str]:
    """Each reason to hold the round's pass, in a sentence or two for the user."""
    job, best = context.job, context.best
    if best and passed_already(context) and not job.read_only:
        if best.snapshot == context.round.start:
            yield UNCHANGED
        elif not (job.options.refactor or job.unchecked):
            yield UNPROVEN
        elif job.options.refactor and await asyncio.to_thread(_leaves_the_code, context):
            yield ONLY_PROSE
    if best and best.doubts:
        yield reviews.doubt(context, best)
    async for doubt in about_vanished_errors(context):
        yield doubt


def _leaves_the_code(context: RoundContext) -> bool:
    """Whether the best attempt changes only comments and layout, though the task is about code."""
    best, start = context.best, context.round.start
    if not (best and best.snapshot) or _ABOUT_PROSE.search(context.job.statement):
        return False
    store = context.run.project.store
    paths = (change.path for change in store.changes(start, best.snapshot))
    return all(
        is_same_code(path, store.read(start, path), store.read(best.snapshot, path))
        for path in paths
    )


async def about_vanished_errors(context: RoundContext) -> AsyncIterator[str]:
    """Each sign that diagnostics went with their file, and were not mended."""
    if erased := erased_files(context):
        yield ERASED.format(some_of(erased, 5))
    if unread := await _unread(context, moved_files(context)):
        yield MOVED.format(some_of([f"{old} to {new}" for old, new in unread.items()], 5))


def erased_files(context: RoundContext) -> list[str]:
    """The files that had diagnostics, and that the best attempt deletes or empties unasked."""
    best, start, flagged = context.best, context.round.start, _ever_flagged(context)
    if not (flagged and best and best.snapshot):
        return []
    store = context.run.project.store
    moved = {old for old, _ in store.renames(start, best.snapshot)}
    return [
        path
        for path in (change.path for change in store.changes(start, best.snapshot))
        if path in flagged - moved and path not in context.job.options.allow
        if is_erased(
            size_of(store.read(start, path) or b""), store.read(best.snapshot, path) or b""
        )
    ]


def moved_files(context: RoundContext) -> dict[str, str]:
    """The new path of each file that had diagnostics, and that the best attempt moves unasked."""
    best, flagged = context.best, _ever_flagged(context)
    if not (flagged and best and best.snapshot):
        return {}
    return {
        old: new
        for old, new in context.run.project.store.renames(context.round.start, best.snapshot)
        if old in flagged and not context.unasked.asks_for_move(old, new, best.snapshot)
    }


async def _unread(context: RoundContext, moved: dict[str, str]) -> dict[str, str]:
    """The moves after which the check does not flag the file, even with its old text put back."""
    run, best = context.run, context.best
    while moved and best and best.snapshot:
        store = run.project.store
        texts = {new: store.read(context.round.start, old) for old, new in moved.items()}
        unmended = await asyncio.to_thread(store.write, best.snapshot, texts)
        verdicts = [
            await run.checks.run(context.job.node, Command(command), unmended, Verdict(0.0))
            for command in commands_of(context.job.check)
        ]
        if not (read := _flagged_in(verdicts).intersection(texts)):
            break
        # A tool may stop at the first file that it flags, so the others get another run.
        moved = {old: new for old, new in moved.items() if new not in read}
    return moved


def _ever_flagged(context: RoundContext) -> set[str]:
    return _flagged_in([context.round.baseline, *(one.verdict for one in context.attempts)])


def _flagged_in(verdicts: Iterable[Verdict]) -> set[str]:
    return {path for one in verdicts for count in one.diagnostic_counts for path in count.files}


def passed_already(context: RoundContext) -> bool:
    """Whether all that judges the job passed before it began."""
    return context.round.began_passing and not context.job.failed_before


async def is_accepted(run: RunContext, job: Job, round_: Round) -> bool:
    """Whether the user has taken the round's pass: with `selfmend apply`, or as a patch."""
    edit = decisions.edit_of(round_, round_.attempts(run.log))
    if edit is None:
        return any(answer.strip().lower() == SKIP for answer in job.answers[-1:])
    if any(write.edit == edit for write in writes.in_effect(run.log)):
        return True
    files = await asyncio.to_thread(run.project.snapshot)
    try:
        merged = await asyncio.to_thread(run.project.store.merge, edit.origin, files, edit.snapshot)
    except ConflictError:
        return False
    return merged == files
