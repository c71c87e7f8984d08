"""How much effort a round gets: one attempt loop or several at once, as set or as triage finds."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from selfmend.core.backend import AgentError, Request
from selfmend.core.check import Verdict
from selfmend.core.ending import Status
from selfmend.core.events import Notice
from selfmend.core.replies import json_in, object_schema
from selfmend.core.templates import render
from selfmend.core.text import clip, first_line, plural
from selfmend.refinement import decisions
from selfmend.refinement.context import RoundContext
from selfmend.refinement.loop import refine
from selfmend.refinement.rechecks import recheck
from selfmend.refinement.whole_checks import check_before_ending
from selfmend.runtime.agents import Unavailable

_MOST_TELLING: tuple[Status, ...] = (
    "success",
    "paused",
    "human_needed",
    "max_iterations_reached",
    "plateau_detected",
)


Effort = Literal["one pass", "refinement", "experts", "decomposition"]
EXPERTS = 3
_SCHEMA = object_schema(
    reason={"type": "string", "maxLength": 200},
    complexity={"type": "integer", "enum": list(range(1, 11))},
)


@dataclass(frozen=True)
class Assessment:
    complexity: int
    """From 1 to 10."""
    reason: str

    def effort(self, *, may_split: bool) -> Effort:
        if self.complexity <= 2:
            return "one pass"
        if self.complexity <= 7:
            return "refinement"
        return "decomposition" if may_split and self.complexity >= 9 else "experts"


def by_rule(task: str, baseline: Verdict) -> Assessment:
    """More failures, spread over more files, under a longer description, mean more work."""
    failures = len(baseline.tests_that("failed"))
    files = len({frame.path for fault in baseline.faults for frame in fault.trace})
    words = len(task.split())
    complexity = 3 + min(failures // 5, 3) + min(files // 3, 2) + min(words // 100, 3)
    counts = (plural(failures, "failing test"), plural(files, "file"), plural(words, "word"))
    return Assessment(min(complexity, 10), f"by rule, from {', '.join(counts)}")


async def attempt_all(context: RoundContext) -> tuple[RoundContext, Status]:
    """The context as triage left it, and how its loops ended."""
    context = await recheck(context)
    if context.round.carried and (best := context.best) and best.accepted:
        return context, "success"
    if _is_held(context):
        return context, "human_needed"
    experts = context.job.options.experts
    if context.job.options.triage and context.limits.attempts:
        effort = await _triage(context)
        if effort == "decomposition":
            context = replace(context, split_first=True)
        elif effort == "experts":
            experts = max(experts, EXPERTS)
        elif effort == "one pass" and not (context.round.forgiven or context.round.carried):
            context, experts = replace(context, limits=replace(context.limits, attempts=1)), 1
    # An expert that runs out of budget must not cancel one whose reply is paid for.
    loops = [refine(context, expert) for expert in range(1, experts + 1)]
    ends = await asyncio.gather(*loops, return_exceptions=True)
    await check_before_ending(context, ends)
    best = context.best
    if best and best.accepted:
        return context, "success"
    for end in ends:
        if isinstance(end, BaseException):
            raise end
    return context, next(status for status in _MOST_TELLING if status in ends)


def _is_held(context: RoundContext) -> bool:
    """Once a candidate has been held, a `resume` sets no other expert to work."""
    return context.best in decisions.held(context.attempts, context.limits.renewed)


async def _triage(context: RoundContext) -> Effort:
    run, round_ = context.run, context.round
    key = f"triage:{round_.node}:{round_.number}"
    may_split = context.job.options.interventions
    assessment = run.journal.get(key, Assessment)
    if assessment is None:
        assessment = await _by_model(context) or by_rule(context.job.task, round_.baseline)
        run.journal.put(key, assessment)
        size = f"complexity {assessment.complexity} of 10 ({assessment.reason})"
        run.events.emit(Notice(f"Triage chose {assessment.effort(may_split=may_split)}: {size}"))
    return assessment.effort(may_split=may_split)


async def _by_model(context: RoundContext) -> Assessment | None:
    task, failures = context.job.statement, clip(context.round.baseline.feedback, 1_500)
    prompt = render(__package__, "triage.jinja", task=task, failures=failures)
    request = Request(prompt, role="triage", system=context.job.system, schema=_SCHEMA)
    node, timeout = context.job.node, context.job.options.agent_timeout
    with suppress(AgentError, Unavailable, ValueError):
        reply = await context.run.agents.ask(node, context.ladder[0], request, timeout=timeout)
        match json_in(reply.text):
            case {"complexity": int(complexity), **rest} if 1 <= complexity <= 10:
                return Assessment(complexity, first_line(str(rest.get("reason", "")), 200))
    return None
