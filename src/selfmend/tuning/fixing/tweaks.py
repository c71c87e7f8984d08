"""A typed, reversible change to a policy, and what the ledger keeps about its trial."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from selfmend.core.change import Change
from selfmend.core.policy import Arm, Policy
from selfmend.ledger.codec import as_record

KIND = "policy"
MAX_LESSONS = 5
MAX_TRIAL_DAYS = 30

Knob = Literal["timeout", "retries", "backoff", "routing"]
Goal = Literal["success", "cost", "time"]


@dataclass(frozen=True)
class Tweak:
    before: dict[Knob, Any] = field(default_factory=dict)
    after: dict[Knob, Any] = field(default_factory=dict)
    lesson: str = ""

    @classmethod
    def of(cls, policy: Policy, wanted: dict[Knob, Any]) -> "Tweak":
        after = {knob: value for knob, value in wanted.items() if value != getattr(policy, knob)}
        return cls({knob: getattr(policy, knob) for knob in after}, after)

    def __bool__(self) -> bool:
        return bool(self.after or self.lesson)

    def fits(self, policy: Policy) -> bool:
        """As with a patch, what it replaces must still be there."""
        unchanged = all(getattr(policy, knob) == value for knob, value in self.before.items())
        return unchanged and self.lesson not in policy.lessons

    def clashes(self, other: "Tweak") -> bool:
        return self == other or not self.after.keys().isdisjoint(other.after)

    def applied_to(self, policy: Policy) -> Policy:
        lessons = (*policy.lessons, self.lesson)[-MAX_LESSONS:] if self.lesson else policy.lessons
        values: dict[str, Any] = {str(knob): value for knob, value in self.after.items()}
        return replace(policy, **values, lessons=lessons)

    @property
    def diff(self) -> str:
        lines = [f"-{k} = {self.before[k]}\n+{k} = {self.after[k]}\n" for k in self.after]
        return "".join(lines) + (f"+lesson = {self.lesson}\n" if self.lesson else "")


@dataclass(frozen=True)
class Sample:
    arm: Arm
    success: bool
    spent: float | None = None
    """Dollars or milliseconds, whichever the trial is about."""
    at: float = 0.0


@dataclass(frozen=True)
class Replayed:
    run_id: str
    old: Sample
    new: Sample


@dataclass(frozen=True)
class Details:
    """The `details` of a change whose kind is "policy"."""

    tweak: Tweak
    category: str
    pattern_id: str
    frequency: int = 0
    """Of the pattern, when this was proposed."""
    goal: Goal = "success"
    ceiling: float = 1.0
    """For cost or time: the dollars or milliseconds at which a task scores nothing."""
    learnt_from: tuple[str, ...] = ()
    """The runs that a lesson came from, which cannot also vouch for it."""
    version: int = 0
    """The policy's version with it, set when its trial starts."""
    alpha: float = 0.0
    replays: tuple[Replayed, ...] = ()
    version_without: int = 0
    """The policy's version once it had been verified and then taken back."""

    @classmethod
    def of(cls, change: Change) -> "Details":
        return as_record(cls, change.details)
