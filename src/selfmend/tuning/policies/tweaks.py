"""A reversible change to a policy, its trial's stored details, and the policy that results."""

import random
from collections.abc import Collection, Sequence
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
    models: tuple[str, ...] = ()
    """What a new routing chooses among, unless the user lists the models."""

    @classmethod
    def of(cls, policy: Policy, wanted: dict[Knob, Any]) -> "Tweak":
        after = {knob: value for knob, value in wanted.items() if value != getattr(policy, knob)}
        return cls({knob: getattr(policy, knob) for knob in after}, after)

    def __bool__(self) -> bool:
        return bool(self.after or self.lesson)

    def fits(self, policy: Policy) -> bool:
        """Whether the policy still has the values that this replaces, and lacks its lesson."""
        unchanged = all(getattr(policy, knob) == value for knob, value in self.before.items())
        return unchanged and self.lesson not in policy.lessons

    def clashes(self, other: "Tweak") -> bool:
        return self == other or not self.after.keys().isdisjoint(other.after)

    def applied_to(self, policy: Policy) -> Policy:
        lessons = (*policy.lessons, self.lesson)[-MAX_LESSONS:] if self.lesson else policy.lessons
        values: dict[str, Any] = {str(knob): value for knob, value in self.after.items()}
        return replace(policy, **values, lessons=lessons, ladder=policy.ladder or self.models)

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
class TrialDetails:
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
    risk: str = ""
    """Why it waits for approval, even if its category is safe."""

    @classmethod
    def of(cls, change: Change) -> "TrialDetails":
        return as_record(cls, change.details)


def standing(start: Policy, changes: Sequence[Change]) -> Policy:
    """The starting policy with each verified change that still fits it."""
    verified = [TrialDetails.of(change) for change in changes if change.status == "verified"]
    policy = start
    for details in sorted(verified, key=lambda details: details.version):
        if details.tweak.fits(policy):
            policy = details.tweak.applied_to(policy)
    undone = (change.details["version_without"] for change in changes)
    return replace(policy, version=max([0, *undone, *(details.version for details in verified)]))


def next_version(changes: Sequence[Change]) -> int:
    numbers = (change.details[key] for change in changes for key in ("version", "version_without"))
    return int(max(numbers, default=0)) + 1


def in_arm(policy: Policy, trial: Change, arm: Arm) -> Policy:
    if arm == "new":
        details = TrialDetails.of(trial)
        policy = replace(details.tweak.applied_to(policy), version=details.version)
    return replace(policy, trial=trial.id, arm=arm)


def assign(
    policy: Policy, trials: Sequence[Change], chance: random.Random, fixed: Collection[Knob] = ()
) -> Policy:
    """Enter one task in one of the trials, if any, and toss a coin for its arm.

    A task takes no part in the trial of a knob that is `fixed` for it.
    """
    tweaks = [(trial, TrialDetails.of(trial).tweak) for trial in trials]
    joinable = [t for t, tweak in tweaks if tweak.fits(policy) and not tweak.after.keys() & fixed]
    if not joinable:
        return policy
    return in_arm(policy, chance.choice(joinable), "new" if chance.random() < 0.5 else "old")
