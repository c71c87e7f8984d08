"""Spares a slow suite: the tests that were failing run first, and the rest only if they pass.

Such a partial verdict can refuse an attempt, and never accept one. It is believed only while the
tests behave alone as they do in the suite, and `whole_checks` replaces it where it may mislead.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from selfmend.checks.combined import as_check, members, with_verdicts
from selfmend.checks.selection import SelectedTests, failing_tests
from selfmend.core.attempt import Attempt
from selfmend.core.check import Candidate, CheckTraits, Fault, Verdict
from selfmend.core.secrets import is_lost
from selfmend.refinement.context import RoundContext
from selfmend.runtime.waivers import of_node

SLOW_SECONDS = 5.0
MAX_SELECTED = 200
MAX_SHARE = 0.5
"""Of the suite's tests and of its time. Beyond it, a second run costs more than it saves."""


async def early_failure(
    context: RoundContext, parent: int, snapshot: str, solution: str
) -> Verdict | None:
    """A partial verdict on a change to attempt `parent`, or `None` if the whole check must run."""
    job, round_ = context.job, context.round
    if not snapshot or context.metric or is_distrusted(context):
        return None
    reference = _last_whole(context, parent)
    for at, (check, whole) in enumerate(with_verdicts(job.check, reference)):
        command, tests = check.traits.command, failing_tests(whole)
        if waivers := of_node(context.run.journal, job.node).get(command or ""):
            tests -= set(waivers.flaky)  # They may have been set aside since that run.
        few = 0 < len(tests) <= min(MAX_SELECTED, MAX_SHARE * len(whole.tests))
        if not (command and few and whole.suite_seconds >= SLOW_SECONDS) or is_lost(command):
            continue
        baseline = with_verdicts(job.check, round_.baseline)[at][1]
        selected = SelectedTests(command, tests, whole.tests)
        verdict = await _refusal(context, selected, snapshot, baseline, whole.suite_seconds)
        if verdict is None or not reference.parts:
            return verdict
        checks = list(members(job.check))
        checks[at] = _Judged(command, verdict)
        merged = await context.run.checks.run(
            job.node,
            as_check(checks),
            snapshot,
            round_.baseline,
            task=job.statement,
            solution=solution,
        )
        return replace(merged, partial=True)
    return None


def is_distrusted(context: RoundContext) -> bool:
    """Whether a whole run of this round has contradicted a partial one."""
    return bool(context.run.journal.get(_key(context, "distrusted"), bool))


def distrust(context: RoundContext) -> None:
    context.run.journal.put(_key(context, "distrusted"), True)


def seen_in_suite(context: RoundContext) -> list[Fault]:
    """Every failure that a whole run of this round has shown."""
    verdicts = (context.round.baseline, *(attempt.verdict for attempt in context.attempts))
    return [found for verdict in verdicts if not verdict.partial for found in verdict.faults]


def failures_in(verdict: Verdict) -> list[Fault]:
    return [found for found in verdict.faults if verdict.tests.get(found.subject) == "failed"]


def last_known(verdicts: Sequence[Verdict]) -> dict[str, str]:
    """The outcomes in the last verdict, and from before it for the tests that it did not run."""
    outcomes: dict[str, str] = {}
    for verdict in verdicts:
        outcomes = {**(outcomes if verdict.partial else {}), **verdict.tests}
    return outcomes


async def _refusal(
    context: RoundContext, selected: SelectedTests, snapshot: str, baseline: Verdict, whole: float
) -> Verdict | None:
    """The selected tests' verdict, if one of them fails as it would in the suite."""
    run, node = context.run, context.job.node
    names = "\n".join([selected.command, *sorted(selected.tests)])
    key = _key(context, f"useful:{zlib.crc32(names.encode(errors='replace'))}")
    if (useful := run.journal.get(key, bool)) is False:
        return None
    verdict = await run.checks.run(node, selected, snapshot, baseline)
    if MAX_SHARE * whole < verdict.suite_seconds < run.checks.timeout:
        run.journal.put(key, False)
    seen, failures = seen_in_suite(context), failures_in(verdict)
    if any(found in seen for found in failures):
        return verdict
    # A test that now fails at another of its lines may only lack what an earlier test sets up.
    lines = {(found.subject, found.trace[:1]) for found in seen}
    if not any(not found.trace or (found.subject, found.trace[:1]) in lines for found in failures):
        return None
    if useful is None:
        control = replace(selected, known=baseline.tests)
        useful = _agrees(
            await run.checks.run(node, control, context.round.start, baseline), baseline
        )
        run.journal.put(key, useful and run.journal.get(key, bool) is not False)
    return verdict if useful else None


def _agrees(alone: Verdict, whole: Verdict) -> bool:
    """Whether the tests that ran alone did just what they did in the suite, on the same files."""
    return bool(alone.tests) and not contradicted(alone, whole)


def contradicted(alone: Verdict, whole: Verdict) -> bool:
    messages = {found.subject: found.message for found in failures_in(whole)}
    return any(whole.tests.get(test, got) != got for test, got in alone.tests.items()) or any(
        messages.get(found.subject, found.message) != found.message for found in failures_in(alone)
    )


def _last_whole(context: RoundContext, iteration: int) -> Verdict:
    """The verdict on that attempt, or on the nearest that it builds on and that was run whole."""
    attempts: dict[int, Attempt] = {one.iteration: one for one in context.attempts}
    while attempt := attempts.pop(iteration, None):
        verdict = attempt.verdict
        alike = len(verdict.parts) == len(context.round.baseline.parts)
        if attempt.kind == "checked" and alike and not verdict.partial:
            return verdict
        iteration = attempt.parent
    return context.round.baseline


def _key(context: RoundContext, fact: str) -> str:
    return f"failing first:{context.job.node}:{context.round.number}:{fact}"


@dataclass(frozen=True)
class _Judged:
    """Takes the place, in a list of checks, of one whose verdict is known."""

    label: str
    verdict: Verdict
    traits = CheckTraits()

    async def evaluate(self, candidate: Candidate) -> Verdict:
        return self.verdict
