"""Reviews each attempt that passes, and acts on what is found.

A certain finding makes the attempt a breach. A doubtful one leaves it a pass, which is put to the
agent once, and which `doubts` then holds for the user. Leftovers are taken out of it.
"""

import asyncio
import shlex
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from selfmend.checks.combined import commands_of, with_verdicts
from selfmend.checks.review import untested
from selfmend.checks.review.change import Change
from selfmend.checks.review.leftovers import leftover_files
from selfmend.checks.review.reviewer import ranked, review
from selfmend.checks.review.runs import Runs
from selfmend.core.attempt import MAX_KEPT_DIFF, Attempt
from selfmend.core.check import Verdict
from selfmend.core.findings import Finding
from selfmend.core.text import clip, first_line, some_of
from selfmend.intervention.technique import Retry
from selfmend.refinement import decisions, holdouts, regressions
from selfmend.refinement.context import RoundContext

MAX_TOLD = 5
REFUSED = "The check passes, but the review refused the change."
UNDONE = "Those files were put back. Make the code itself correct, for every input."
QUESTION = (
    "Your last attempt passes the check, but a review of it has doubts.\n{}\n"
    "If it only gets round the check, replace it with a real fix. "
    "If it is right as it is, change nothing and say why."
)
HELD = "The check passes, but the review doubts the change.\n{}\nTo lift that: `selfmend {}`"
DROPPED = "Left out of the delivery, since the check passes without them: {}."
DOUBTS: Mapping[str | None, str] = {
    "removal": "A search removed or disabled code, which may serve a case that no test has.",
    "guess": "A search found this among many changes, and only one test speaks for it.",
}
"""By the technique of a search's find."""
UNEXAMINED = "The review did not examine {}."


async def reviewed(context: RoundContext, attempt: Attempt, seconds: float) -> Attempt:
    """The attempt with its findings, if it passed. Checking and confirming it took `seconds`."""
    start, snapshot = context.round.start, attempt.snapshot
    passed = attempt.kind == "checked" and (attempt.verdict.passed or attempt.kept)
    if not passed or not snapshot or snapshot == start or context.role != "solve":
        return attempt
    run, job, verdict, started = context.run, context.job, attempt.verdict, time.monotonic()
    change = Change(
        run.project.store,
        start,
        snapshot,
        commands_of(job.check),
        context.round.baseline,
        verdict,
        job.statement,
        job.options.allow,
    )
    if context.guard:
        change = replace(change, protected=context.guard.covers)
    whole = sum(part.suite_seconds for part in verdict.parts or (verdict,)) or seconds / 2
    runs = Runs(partial(run.checks.working_copy, job.node), whole)
    with run.events.step(job.node, "Reviewing the change"):
        drops_hunks = _drops_hunks(context, attempt)
        change, spare = await _trimmed(context, change, runs, drops_hunks)
        found = await review(change, runs, notes=not context.metric, hunks=not drops_hunks)
    findings = tuple(ranked([*found, *spare, *_of_search(change, attempt)]))
    attempt = replace(attempt, review_seconds=time.monotonic() - started)
    if certain := [one for one in findings if one.severity == "certain"]:
        return await asyncio.to_thread(_refused, context, change, attempt, certain)
    notes = [UNEXAMINED.format("; ".join(runs.unexamined))] if runs.unexamined else []
    if change.snapshot != snapshot:
        names = [one.path if one.kind == "leftover" else f"{one.path}:{one.line}" for one in spare]
        notes.insert(0, DROPPED.format(some_of(names, 20)))
        diff = await asyncio.to_thread(change.store.diff, start, change.snapshot)
        attempt = replace(attempt, snapshot=change.snapshot, solution=clip(diff, MAX_KEPT_DIFF))
    return replace(
        attempt, findings=findings, verdict=replace(verdict, notes=(*verdict.notes, *notes))
    )


def question(context: RoundContext, history: Sequence[Attempt]) -> decisions.AttemptPlan | None:
    """The attempt in which the agent answers the review's doubts, if that is due."""
    if (doubted := decisions.questioned(history)) is None:
        return None
    context.run.events.tell(f"The review has a doubt to put to the agent: {doubted.doubts[0]}")
    rung, retry = (
        context.limits.rung(history),
        Retry(advice=QUESTION.format(listed(doubted.doubts))),
    )
    # A small model is prompted with a failure, so it starts again from the failing files.
    return decisions.AttemptPlan(
        rung, retry=retry, base=0 if context.strategy(rung).small else doubted.iteration
    )


def doubt(context: RoundContext, best: Attempt) -> str:
    """Why the user must decide on a pass, with what the agent answered."""
    later = (one for one in context.history(best.expert) if one.parent == best.iteration)
    answer = next((first_line(one.reply, 400) for one in later if one.kind != "checked"), "")
    said = f"\nThe agent answers: {answer}" if answer else ""
    # On `resume` the flag replaces the run's own list.
    paths = dict.fromkeys([*context.run.settings.allow, *(one.path for one in best.doubts)])
    flags = (word for path in paths for word in ("--allow", path))
    return HELD.format(listed(best.doubts) + said, shlex.join(["resume", context.run.id, *flags]))


def listed(findings: Iterable[Finding]) -> str:
    lines = [" ".join([f"- {one}", *one.evidence]) for one in findings]
    rest = [f"- And {len(lines) - MAX_TOLD} more."] if lines[MAX_TOLD:] else []
    return "\n".join([*lines[:MAX_TOLD], *rest])


def _of_search(change: Change, attempt: Attempt) -> list[Finding]:
    """A search knows only the tests, so a person decides on a find that they barely support."""
    if not (attempt.searched and (doubt := DOUBTS.get(attempt.technique))):
        return []
    return [
        file.finding("untested", "doubtful", hunk.line, doubt, attempt.reply)
        for file in change.files
        for hunk in file.hunks[:1]
    ]


def _refused(
    context: RoundContext, change: Change, attempt: Attempt, certain: list[Finding]
) -> Attempt:
    """Its diff stays, to be read beside the findings. Its files lose what was refused."""
    restored = change.store.overlay(change.snapshot, change.base, {one.path for one in certain})
    change.store.keep(context.run.id, restored)
    verdict = Verdict(0.0, "\n".join([REFUSED, listed(certain), UNDONE]))
    return replace(
        attempt,
        kind="breach",
        verdict=verdict,
        snapshot=restored,
        findings=tuple(certain),
        fixed=(),
    )


def _drops_hunks(context: RoundContext, attempt: Attempt) -> bool:
    """Only for a small model, and only where commands are all that judges its work."""
    if not context.ladder:
        return False
    checks = with_verdicts(context.job.check, attempt.verdict)
    return all(check.traits.command for check, _ in checks) and context.strategy(attempt.rung).small


async def _trimmed(
    context: RoundContext, change: Change, runs: Runs, drops_hunks: bool
) -> tuple[Change, list[Finding]]:
    """The change without what it does not need, if that passes too, and a finding for each part."""
    store, files = change.store, await asyncio.to_thread(leftover_files, change)
    hunks = await untested.needless_hunks(change, runs, to_drop=True) if drops_hunks else []
    if not (context.ladder and (files or hunks)):  # With no agent, the change is someone else's.
        return change, files
    snapshot = await asyncio.to_thread(untested.without, change, hunks)
    snapshot = await asyncio.to_thread(store.write, snapshot, {one.path: None for one in files})
    if snapshot == change.base or not await _passes(context, snapshot, change.verdict):
        return change, files
    await asyncio.to_thread(store.keep, context.run.id, snapshot)
    said = "It was left out, and the check passed without it."
    spare = [replace(one, evidence=(*one.evidence, said)) for one in files]
    spare += [
        file.finding(
            "untested", "note", hunk.line, "Neither the check nor the task needs this hunk.", said
        )
        for file, hunk in hunks
    ]
    return replace(change, snapshot=snapshot), spare


async def _passes(context: RoundContext, snapshot: str, passed: Verdict) -> bool:
    """In a fresh copy. A judge is not paid again, and a metric has its final test still to come."""
    run, job, round_ = context.run, context.job, context.round
    diff = await asyncio.to_thread(run.project.store.diff, round_.start, snapshot)
    for check, baseline in with_verdicts(job.check, round_.baseline):
        if not (check.traits.agent or check.traits.metric):
            again = await run.checks.run(
                job.node,
                check,
                snapshot,
                baseline,
                task=job.statement,
                solution=diff,
                place="fresh",
            )
            if not again.passed:
                return False
    verdict = replace(passed, passed=True)
    verdict = await regressions.judged(run, job, round_.origin, snapshot, verdict, ())
    return verdict.passed and (await holdouts.judged(run, round_, snapshot, verdict)).passed
