"""A reversible change to a policy, its trial's stored details, and the policy that results."""

import difflib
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
REMEMBERED_DAYS = 90
"""How long a change that was rolled back or rejected is not proposed again."""
TAKEN_BACK = "Taken back by the user."

Knob = Literal["timeout", "retries", "backoff", "routing", "ladder", "prompt", "memory"]
Goal = Literal["success", "cost", "time", "any"]
"""What a change must improve. "any" is one of those, or quality."""
NOT_FOR_RUNS: frozenset[Knob] = frozenset({"ladder", "prompt"})
"""selfmend's own runs write their own prompts, and take their models from `--agent`."""
_ORDER: frozenset[Knob] = frozenset({"routing", "ladder"})


@dataclass(frozen=True)
class Tweak:
    before: dict[Knob, Any] = field(default_factory=dict)
    after: dict[Knob, Any] = field(default_factory=dict)
    lesson: str = ""
    models: tuple[str, ...] = ()
    """What a new routing chooses among, unless the user lists the models."""
    by_user: bool = False

    def __post_init__(self) -> None:
        for values in (self.before, self.after):
            for knob, value in values.items():
                values[knob] = tuple(value) if isinstance(value, list) else value  # From JSON.

    @classmethod
    def of(cls, policy: Policy, wanted: dict[Knob, Any]) -> "Tweak":
        after = {knob: value for knob, value in wanted.items() if value != getattr(policy, knob)}
        return cls({knob: getattr(policy, knob) for knob in after}, after)

    def __bool__(self) -> bool:
        return bool(self.after or self.lesson)

    def fits(self, policy: Policy) -> bool:
        """Whether the policy still has the values that this replaces, and lacks its lesson."""
        unchanged = all(getattr(policy, knob) == value for knob, value in self.before.items())
        forbidden = self.reorders and policy.keep_order and not self.by_user
        return unchanged and not forbidden and self.lesson not in policy.lessons

    @property
    def reorders(self) -> bool:
        return not _ORDER.isdisjoint(self.after)

    def clashes(self, other: "Tweak") -> bool:
        same_knob = not self.after.keys().isdisjoint(other.after)
        return self == other or same_knob or (self.reorders and other.reorders)

    def applied_to(self, policy: Policy) -> Policy:
        lessons = (*policy.lessons, self.lesson)[-MAX_LESSONS:] if self.lesson else policy.lessons
        values: dict[str, Any] = {"lessons": lessons, "ladder": policy.ladder or self.models}
        return replace(policy, **values | {str(knob): new for knob, new in self.after.items()})

    @property
    def diff(self) -> str:
        lines = [
            line for knob, new in self.after.items() for line in _diff(knob, self.before[knob], new)
        ]
        lines += [f"+lesson = {self.lesson}"] if self.lesson else []
        return "".join(f"{line}\n" for line in lines)


def _diff(knob: Knob, old: Any, new: Any) -> list[str]:
    if knob == "prompt":
        before, after = (f"prompt = {text}".splitlines() if text else [] for text in (old, new))
        return [*difflib.unified_diff(before, after, lineterm="")][3:]
    if knob == "ladder":
        return [f"-models = {', '.join(old)}", f"+models = {', '.join(new)}"][not old :]
    if knob == "memory":
        old, new = (", ".join(kinds) or "none" for kinds in (old, new))
    return [f"-{knob} = {old}", f"+{knob} = {new}"]


@dataclass(frozen=True)
class Sample:
    """One task of a trial. What is not known is `None`."""

    arm: Arm
    success: bool
    quality: float | None = None
    cost: float | None = None
    time: float | None = None
    """In milliseconds."""
    at: float = 0.0
    spent: float | None = None
    """Only in replays that 0.1.0 stored: the cost or the time, whichever was the goal."""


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
    share: float = 1.0
    """Of the tasks that could join its trial, the share that does. Half of those get the change."""
    lost: bool = False
    """It was rolled back on its evidence, and not by a person or a later change."""
    amended: bool = False
    """Feedback has changed one of its outcomes since its trial ended."""

    @classmethod
    def of(cls, change: Change) -> "TrialDetails":
        return as_record(cls, change.details)


def standing(start: Policy, changes: Sequence[Change]) -> Policy:
    """The starting policy with each verified change that still fits it."""
    verified = (change.details["version"] for change in changes if change.status == "verified")
    undone = (change.details["version_without"] for change in changes)
    return replace(built_from(start, changes)[0], version=max([0, *undone, *verified]))


def built_from(start: Policy, changes: Sequence[Change]) -> tuple[Policy, list[Change]]:
    """The policy that the verified changes make of `start`, and those of them that fitted."""
    verified = (change for change in changes if change.status == "verified")
    policy, fitted = start, []
    for change in sorted(verified, key=lambda change: change.details["version"]):
        if (tweak := TrialDetails.of(change).tweak).fits(policy):
            policy = tweak.applied_to(policy)
            fitted.append(change)
    return policy, fitted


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
    joinable = [
        (trial, details.share)
        for trial, details in zip(trials, map(TrialDetails.of, trials), strict=True)
        if details.tweak.fits(policy) and not details.tweak.after.keys() & fixed
    ]
    if not joinable:
        return policy
    trial, share = chance.choice(joinable)
    # Fewer tasks join, and the coin stays fair, since the pairing depends on that.
    if share < 1 and chance.random() >= share:
        return policy
    return in_arm(policy, trial, "new" if chance.random() < 0.5 else "old")
