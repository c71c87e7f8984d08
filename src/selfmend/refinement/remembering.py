"""What a round leaves in the project's memory, and what its attempts get from there."""

from collections.abc import Iterator

from selfmend.checks.combined import commands_of
from selfmend.core.attempt import Attempt
from selfmend.core.check import Verdict
from selfmend.ledger import solutions
from selfmend.memory.precedents import precedent_of
from selfmend.memory.recall import Recalled, recall
from selfmend.refinement.context import RoundContext
from selfmend.strategies.strategy import Strategy

_FOR_EVERY_ATTEMPT = {"places", "hints", "example", "notes"}


def remember(context: RoundContext) -> None:
    """Keep a verified fix. That holds whatever the switches are, so one can be turned on later."""
    run, baseline, best = context.run, context.round.baseline, context.best
    if best is None or not best.verdict.passed or baseline.passed:
        return
    failed = (one for one in context.attempts if one.kind == "checked" and not one.accepted)
    precedent = precedent_of(
        context.job.task,
        [baseline, *(attempt.verdict for attempt in failed)],
        best.solution,
        read=lambda path: run.project.store.read(best.snapshot, path) if best.snapshot else None,
        redact=run.redactor.redact,
        notes=list(_notes(context, best)),
    )
    solutions.remember(run.log.ledger, run.id, context.job.node, precedent)


def recalled(context: RoundContext, strategy: Strategy, verdict: Verdict | None) -> Recalled:
    job = context.job
    if context.role != "solve" or _FOR_EVERY_ATTEMPT.isdisjoint(job.options.memory):
        return Recalled()
    return recall(
        solutions.precedents(context.run.log.ledger),
        job.task,
        verdict,
        job.options.memory,
        has_tools=strategy.explores and context.round.has_files,
        small=strategy.small,
    )


def _notes(context: RoundContext, best: Attempt) -> Iterator[str]:
    """Only commands that ran and passed, since an agent's own account is not verified."""
    if not context.round.has_files:
        return
    if setup := context.run.settings.setup:
        yield f"`{setup}` prepares a checkout."
    place = f" in {context.job.folder}/" if context.job.folder else ""
    for command in commands_of(context.job.check)[:2]:
        yield f"`{command}`{place} {'runs tests' if best.verdict.tests else 'checks it'}."
