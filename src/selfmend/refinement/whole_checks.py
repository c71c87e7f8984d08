"""Gives an attempt the whole check after all, where its partial verdict may be misleading."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from selfmend.core.attempt import Attempt
from selfmend.core.events import Notice
from selfmend.core.text import first_line
from selfmend.refinement import failing_first, reviews
from selfmend.refinement.assessment import changed_tests, whole_verdict
from selfmend.refinement.context import RoundContext
from selfmend.workspace.candidates import LEFT_OUT


async def check_doubted(context: RoundContext, expert: int) -> None:
    """Between attempts, so that the next one does not build on a score that is too high."""
    while attempt := _doubted(context, context.history(expert)):
        await _check_whole(context, attempt)


async def check_before_ending(context: RoundContext, ends: Sequence[object]) -> None:
    """Before a round ends short: the gain that it reports must be real, and no fix overlooked.

    Not if one of its loops `ends` with an exception, which means that the run is to stop now.
    """
    if any(isinstance(end, BaseException) for end in ends):
        return
    while attempt := _doubted(context, context.attempts) or _unproven(context):
        await _check_whole(context, attempt)


def _doubted(context: RoundContext, history: Sequence[Attempt]) -> Attempt | None:
    partial = [attempt for attempt in history if attempt.verdict.partial]
    if not partial or any(attempt.accepted for attempt in context.attempts):
        return None
    if not failing_first.is_distrusted(context):
        partial = [one for one in partial if any(_doubts(one, later) for later in history)]
    return max(partial, key=lambda attempt: attempt.score, default=None)


def _doubts(attempt: Attempt, later: Attempt) -> bool:
    """Whether the agent insists on the attempt, or work on it fails tests that it did not run."""
    if later.kind == "repeat":
        return later.fingerprint == attempt.fingerprint
    failed = set(later.verdict.tests_that("failed"))
    return later.parent == attempt.iteration and not failed <= attempt.verdict.tests.keys()


def _unproven(context: RoundContext) -> Attempt | None:
    """The best attempt if it claims a gain, or else one whose failure may come of running alone.

    A test is cleared of that once whole runs have shown it to fail in two ways, as it did alone.
    """
    best = context.best
    if best is None or best.accepted:
        return None
    if best.verdict.partial and best.score > context.round.baseline.score:
        return best
    seen = set(failing_first.seen_in_suite(context))
    ways = Counter(found.subject for found in seen)
    suspects = (
        attempt
        for attempt in context.attempts
        if attempt.verdict.partial
        for found in failing_first.failures_in(attempt.verdict)
        if found not in seen and ways[found.subject] == 1
    )
    return max(suspects, key=lambda attempt: attempt.score, default=None)


async def _check_whole(context: RoundContext, attempt: Attempt) -> None:
    run, snapshot = context.run, str(attempt.snapshot)
    diff = await asyncio.to_thread(run.project.store.diff, context.round.start, snapshot)
    started = time.monotonic()
    verdict = await whole_verdict(context, snapshot, diff)
    if failing_first.contradicted(attempt.verdict, verdict):
        failing_first.distrust(context)
    left_out = (note for note in attempt.verdict.notes if note.startswith(LEFT_OUT))
    verdict = replace(verdict, notes=(*verdict.notes, *left_out))
    earlier = [one for one in context.history(attempt.expert) if one.iteration < attempt.iteration]
    fixed, broke = changed_tests(context.round.baseline, earlier, verdict)
    attempt = replace(attempt, verdict=verdict, fixed=fixed, broke=broke)
    attempt = await reviews.reviewed(context, attempt, time.monotonic() - started)
    run.log.attempts.amend(attempt)
    said = first_line(attempt.feedback, 200)
    run.events.emit(Notice(f"The whole check on attempt {attempt.iteration}: {said}"))
