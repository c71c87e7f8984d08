"""The record of one try at a task."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from selfmend.core.check import Verdict
from selfmend.core.findings import Finding
from selfmend.core.usage import Usage

MAX_KEPT_DIFF = 200_000
SEARCH = "search (no call)"
"""Stands for the agent of an attempt that selfmend found by itself."""
AttemptKind = Literal[
    "checked",
    "unchecked",  # The task has no check.
    "unjudged",  # The check itself failed. This costs no attempt.
    "held",  # It changes dependencies, and no setup command would install them.
    "repeat",
    "unusable",
    "breach",
    "refused",
]


@dataclass(frozen=True)
class Attempt:
    node: str
    iteration: int
    """Counts from 1 within its node, across rounds and experts."""
    agent: str
    kind: AttemptKind
    verdict: Verdict
    approach: str = ""
    solution: str = ""
    """The reply, or the diff from the round's starting files."""
    reply: str = ""
    snapshot: str | None = None
    fingerprint: str = ""
    """Equal for candidates that differ only in layout and comments."""
    fixed: tuple[str, ...] = ()
    broke: tuple[str, ...] = ()
    """With `fixed`, the tests that changed since the last checked attempt."""
    technique: str | None = None
    round: int = 1
    """Scores compare only within a round. New requirements or new files start the next."""
    expert: int = 1
    rung: int = 0
    """The agent's place on the ladder."""
    parent: int = 0
    """The iteration that it built on; 0 for the starting point."""
    usage: Usage = Usage()
    call: int | None = None
    """The number of the call that drafted it, under which its prompt is stored."""
    findings: tuple[Finding, ...] = ()
    """What the review found, if the check passed."""
    review_seconds: float = 0.0

    @property
    def accepted(self) -> bool:
        return self.kind == "unchecked" or (self.kind == "checked" and self.verdict.passed)

    @property
    def searched(self) -> bool:
        return self.agent == SEARCH

    @property
    def doubts(self) -> tuple[Finding, ...]:
        """The findings for which it would be held."""
        return tuple(one for one in self.findings if one.severity == "doubtful")

    @property
    def kept(self) -> bool:
        """Whether it passed the check, and beat the best before it on a metric."""
        return bool(self.verdict.measurement and self.verdict.measurement.kept)

    @property
    def score(self) -> float:
        return self.verdict.score

    @property
    def feedback(self) -> str:
        return self.verdict.feedback


def best_kept(attempts: Iterable[Attempt]) -> Attempt | None:
    """The attempt that leads on a metric, if any has beaten the original."""
    return max((one for one in attempts if one.kept), key=lambda one: one.score, default=None)
