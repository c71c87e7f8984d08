"""Sizes up a task before the first attempt, to choose how much effort it gets."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from selfmend.core.backend import AgentError, Request
from selfmend.core.check import Verdict
from selfmend.core.events import Notice
from selfmend.core.replies import json_in
from selfmend.core.templates import render
from selfmend.core.text import clip, first_line, plural
from selfmend.refinement.bench import Bench
from selfmend.runtime.agents import Unavailable

Strategy = Literal["one pass", "refinement", "experts", "decomposition"]
EXPERTS = 3
_SCHEMA = {
    "type": "object",
    "properties": {
        "reason": {"type": "string", "maxLength": 200},
        "complexity": {"type": "integer", "enum": list(range(1, 11))},
    },
    "required": ["reason", "complexity"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Assessment:
    complexity: int
    """From 1 to 10."""
    reason: str

    def strategy(self, *, may_split: bool) -> Strategy:
        if self.complexity <= 2:
            return "one pass"
        if self.complexity <= 7:
            return "refinement"
        return "decomposition" if may_split and self.complexity >= 9 else "experts"


def by_rule(task: str, baseline: Verdict) -> Assessment:
    """More failures, spread over more files, under a longer description, mean more work."""
    failures = sum(outcome == "failed" for outcome in baseline.tests.values())
    files = len({frame.path for finding in baseline.findings for frame in finding.trace})
    words = len(task.split())
    complexity = 3 + min(failures // 5, 3) + min(files // 3, 2) + min(words // 100, 3)
    counts = (plural(failures, "failing test"), plural(files, "file"), plural(words, "word"))
    return Assessment(min(complexity, 10), f"by rule, from {', '.join(counts)}")


async def triage(bench: Bench) -> Strategy:
    run, round_ = bench.run, bench.round
    key = f"triage:{round_.node}:{round_.number}"
    may_split = run.settings.interventions
    assessment = run.journal.get(key, Assessment)
    if assessment is None:
        assessment = await _by_model(bench) or by_rule(bench.job.task, round_.baseline)
        run.journal.put(key, assessment)
        size = f"complexity {assessment.complexity} of 10 ({assessment.reason})"
        run.emit(Notice(f"Triage chose {assessment.strategy(may_split=may_split)}: {size}"))
    return assessment.strategy(may_split=may_split)


async def _by_model(bench: Bench) -> Assessment | None:
    task, failures = clip(bench.job.task, 3_000), clip(bench.round.baseline.feedback, 1_500)
    prompt = render(__package__, "triage.jinja", task=task, failures=failures)
    request = Request(prompt, role="triage", schema=_SCHEMA)
    node, timeout = bench.job.node, bench.job.agent_timeout
    with suppress(AgentError, Unavailable, ValueError):
        reply = await bench.run.agents.ask(node, bench.ladder[0], request, timeout=timeout)
        match json_in(reply.text):
            case {"complexity": int(complexity), **rest} if 1 <= complexity <= 10:
                return Assessment(complexity, first_line(str(rest.get("reason", "")), 200))
    return None
