"""The supervisor's records: what a plan used, the trouble that it met, and the analysis."""

from dataclasses import dataclass, replace
from typing import Literal

from selfmend.core.durations import format_duration
from selfmend.core.ending import Ending
from selfmend.core.text import plural
from selfmend.core.usage import Usage
from selfmend.ledger.journal import Journal

NODE = "[rewrite]"
"""Stands for the supervisor in the record of attempts and calls. No node can have this path."""
Trigger = Literal["failure", "goal", "errors", "stall", "time", "tokens", "custom"]
PERFORMANCE: tuple[Trigger, ...] = ("time", "tokens")


@dataclass(frozen=True)
class PlanMetrics:
    seconds: float = 0.0
    tokens: int = 0
    cost_usd: float | None = 0.0
    """Of the calls of known price. `None` if there were only others."""
    iterations: int = 0
    """Turns of loops."""
    errors: int = 0
    """Replies of agents that could not be used. Outages are not among them."""
    calls: int = 0
    unpriced_calls: int = 0

    def __sub__(self, earlier: "PlanMetrics") -> "PlanMetrics":
        used = {
            name: (now or 0) - (getattr(earlier, name) or 0) for name, now in vars(self).items()
        }
        since = PlanMetrics(**used)
        return (
            replace(since, cost_usd=None) if since.unpriced_calls and not since.cost_usd else since
        )

    def __str__(self) -> str:
        counts = {"token": self.tokens, "iteration": self.iterations, "error": self.errors}
        usage = Usage(self.calls, cost_usd=self.cost_usd).leaving_out(self.unpriced_calls)
        counted = (plural(count, noun) for noun, count in counts.items())
        return ", ".join([format_duration(self.seconds), f"cost {usage.cost}", *counted])


@dataclass(frozen=True)
class Trouble:
    trigger: Trigger
    message: str
    metrics: PlanMetrics
    """What the plan has used since the last switch of version."""
    node: str | None = None
    ending: Ending | None = None
    """How the run ends unless a rewrite helps. Without one, the plan can go on as it is."""
    score: float = 0.0
    """The goal's score, if that is what failed."""

    @property
    def blocks(self) -> bool:
        """Whether playing the same version again would only end the same way."""
        return self.trigger in ("failure", "goal", "stall")


@dataclass(frozen=True)
class PlanAnalysis:
    trigger: Trigger
    node: str | None
    rewrite: bool
    """The plan is at fault."""
    reason: str
    by: str
    """An agent's name, or "rule"."""
    version: str
    frame: int
    metrics: PlanMetrics


def analyses(journal: Journal) -> list[PlanAnalysis]:
    return list(journal.under("analysis:", PlanAnalysis))
