"""A pass that is in doubt is held for the user, with its reasons.

Whatever `doubts_about` returns keeps the edit out of the user's files and ends the job as
`human_needed`. The job finishes once the user has accepted it, or starts over on an answer.
"""

import asyncio
from collections.abc import Iterator

from selfmend.checks.diagnostics.scoring import is_erased, size_of
from selfmend.core.errors import ConflictError
from selfmend.core.job import Job
from selfmend.core.text import some_of
from selfmend.refinement import decisions, unapplied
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
ERASED = "The check passes, but the errors in {} went because the code was deleted."


def doubts_about(context: RoundContext) -> Iterator[str]:
    """Each reason to hold the round's pass, in a sentence or two for the user."""
    job, best = context.job, context.best
    if best and passed_already(context):
        if best.snapshot == context.round.start:
            yield UNCHANGED
        elif not (job.options.refactor or job.unchecked):
            yield UNPROVEN
    if erased := erased_files(context):
        yield ERASED.format(some_of(erased, 5))


def erased_files(context: RoundContext) -> list[str]:
    """The files that had diagnostics, and that the best attempt deletes or empties unasked."""
    best, start = context.best, context.round.start
    verdicts = [context.round.baseline, *(attempt.verdict for attempt in context.attempts)]
    flagged = {path for v in verdicts for count in v.diagnostic_counts for path in count.files}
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


def passed_already(context: RoundContext) -> bool:
    """Whether all that judges the job passed before it began."""
    return context.round.began_passing and not context.job.failed_before


async def is_accepted(run: RunContext, job: Job, round_: Round) -> bool:
    """Whether the user has taken the round's pass: with `selfmend apply`, or as a patch."""
    edit = decisions.edit_of(round_, round_.attempts(run.log))
    if edit is None:
        return any(answer.strip().lower() == SKIP for answer in job.answers[-1:])
    if (edit.node, edit.round) in unapplied.applied_rounds(run.log):
        return True
    files = await asyncio.to_thread(run.project.snapshot)
    try:
        merged = await asyncio.to_thread(run.project.store.merge, edit.origin, files, edit.snapshot)
    except ConflictError:
        return False
    return merged == files
