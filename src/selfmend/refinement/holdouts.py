"""Holds a pass to the holdout, which in a plan may have tests for several tasks.

While other tasks are left, a task must only break nothing that passed in it. The last one must make
it pass whole, and so must the plan's final files.
"""

import asyncio
from dataclasses import replace

from selfmend.checks.command import Command
from selfmend.core.check import Verdict
from selfmend.core.ending import FINISHED, Ending, ErrorDetails
from selfmend.core.errors import ConflictError
from selfmend.core.text import some_of
from selfmend.ledger.log import RunLog
from selfmend.refinement.regressions import NEARLY, regression, verdict_on
from selfmend.runtime.context import RunContext
from selfmend.runtime.holdout import own_holdouts
from selfmend.runtime.rounds import Round, latest_rounds

MAX_NAMED = 10
HOLDOUT_FAILED = (
    "The visible check passes, but a hidden one fails. Solve the task in general, "
    "rather than for the cases that you can see."
)
NAME_TAKEN = "The check passes, but files that you cannot see are named {}. Use other names."
IN_PART = "The holdout did not pass whole."
"""The note of a pass that only broke nothing in it."""


async def judged(run: RunContext, round_: Round, snapshot: str, passed: Verdict) -> Verdict:
    """The pass, or a failure that tells nothing of the holdout's tests."""
    if not ((before := round_.holdout_baseline) and (own := run.checks.holdout_of(round_.node))):
        return passed
    merge, holdout = run.project.store.merge, Command(own.command)
    try:
        whole = await asyncio.to_thread(merge, round_.origin, round_.project, snapshot)
    except ConflictError as error:
        taken = NAME_TAKEN.format(some_of(error.paths, 5))
        return replace(passed, score=NEARLY, passed=False, feedback=taken)
    now = await run.checks.run(round_.node, holdout, whole, before, place="private")
    if now.passed:
        await run.preflight.examine_new_skips(round_.node, holdout, whole, before, now, "private")
        return passed
    if round_.shares_holdout and not regression(holdout.cmd, before, now):
        return replace(passed, notes=(*passed.notes, IN_PART))
    return replace(passed, score=NEARLY, passed=False, feedback=HOLDOUT_FAILED)


def passed_whole(log: RunLog, round_: Round) -> bool:
    """Whether an attempt of the round has passed all of the holdout."""
    attempts = round_.attempts(log) if round_.holdout_baseline else ()
    return any(one.accepted and IN_PART not in one.verdict.notes for one in attempts)


def shared_rounds(run: RunContext) -> list[Round]:
    """Those of the finished tasks that were not held to all of the holdout."""
    rounds = latest_rounds(run.log) if run.settings.holdout else ()
    own = own_holdouts(run.journal) if rounds else {}
    finished = (one for one in rounds if one.ended in FINISHED)
    return [one for one in finished if one.shares_holdout or one.node in own]


async def final_failure(run: RunContext, first: Round, files: str) -> Ending | None:
    """How a plan ends whose tasks left the holdout failing. `first` is a round that shared it."""
    holdout = str(run.settings.holdout)
    now = await verdict_on(run, first.node, holdout, files, "private")
    before = first.holdout_baseline.tests if first.holdout_baseline else {}
    skipped = now.tests_that("skipped")
    if now.passed and all(before.get(test, "skipped") == "skipped" for test in skipped):
        return None
    problem = f"Every node finished, but the holdout `{holdout}` fails on the final files."
    advice = f"Put that right, or add a task that does, then `selfmend resume {run.id}`."
    return Ending("failed", f"{problem}\n{advice}", error=ErrorDetails("undone", problem, advice))


def with_unproven(run: RunContext, ending: Ending) -> Ending:
    """Adds, to a plan that ends short, whose edits stand although the holdout never passed."""
    if ending.status in FINISHED or not (rounds := shared_rounds(run)):
        return ending
    if any(passed_whole(run.log, one) for one in latest_rounds(run.log)):
        return ending
    said = (
        f"The holdout has not passed whole, so the work of "
        f"{some_of([one.node for one in rounds], MAX_NAMED)} may fit only the visible tests. Read "
        f"`selfmend diff {run.id}`. `selfmend undo {run.id}` takes back what was applied."
    )
    return replace(ending, recommendation=f"{ending.recommendation}\n{said}")
