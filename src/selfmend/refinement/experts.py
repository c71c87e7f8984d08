"""Runs one attempt loop, or several independent ones at once on the same budget."""

import asyncio
from dataclasses import replace

from selfmend.core.ending import Status
from selfmend.refinement import decisions, triage
from selfmend.refinement.bench import Bench
from selfmend.refinement.loop import refine
from selfmend.refinement.rechecking import recheck

_MOST_TELLING: tuple[Status, ...] = (
    "success",
    "paused",
    "human_needed",
    "max_iterations_reached",
    "plateau_detected",
)


async def attempt_all(bench: Bench) -> tuple[Bench, Status]:
    """The bench as triage left it, and how its loops ended."""
    bench = await recheck(bench)
    if bench.round.carried and (best := bench.best) and best.accepted:
        return bench, "success"
    if _is_held(bench):
        return bench, "human_needed"
    experts = bench.run.settings.experts
    if bench.run.settings.triage and bench.allowance.attempts:
        strategy = await triage.triage(bench)
        if strategy == "decomposition":
            bench = replace(bench, split_first=True)
        elif strategy == "experts":
            experts = max(experts, triage.EXPERTS)
        elif strategy == "one pass" and not (bench.round.forgiven or bench.round.carried):
            bench, experts = replace(bench, allowance=replace(bench.allowance, attempts=1)), 1
    # An expert that runs out of budget must not cancel one whose reply is paid for.
    loops = [refine(bench, expert) for expert in range(1, experts + 1)]
    ends = await asyncio.gather(*loops, return_exceptions=True)
    best = bench.best
    if best and best.accepted:
        return bench, "success"
    for end in ends:
        if isinstance(end, BaseException):
            raise end
    return bench, next(status for status in _MOST_TELLING if status in ends)


def _is_held(bench: Bench) -> bool:
    """Once a candidate has been held, a `resume` sets no other expert to work."""
    return bench.best in decisions.held(bench.attempts, bench.allowance.renewed)
