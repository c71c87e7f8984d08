"""A task type's policy, as a pure function of where it started and of its changes."""

import random
from collections.abc import Collection, Sequence
from dataclasses import replace

from selfmend.core.change import Change
from selfmend.core.policy import Arm, Policy
from selfmend.tuning.fixing.tweaks import Details, Knob


def standing(start: Policy, changes: Sequence[Change]) -> Policy:
    """With the verified changes. One that no longer fits yields to the user's new start."""
    verified = [Details.of(change) for change in changes if change.status == "verified"]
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
        details = Details.of(trial)
        policy = replace(details.tweak.applied_to(policy), version=details.version)
    return replace(policy, trial=trial.id, arm=arm)


def assign(
    policy: Policy, trials: Sequence[Change], chance: random.Random, fixed: Collection[Knob] = ()
) -> Policy:
    """Enter one task in one of the trials, if any, and toss a coin for its arm.

    A task takes no part in the trial of a knob that is `fixed` for it.
    """
    tweaks = [(trial, Details.of(trial).tweak) for trial in trials]
    joinable = [t for t, tweak in tweaks if tweak.fits(policy) and not tweak.after.keys() & fixed]
    if not joinable:
        return policy
    return in_arm(policy, chance.choice(joinable), "new" if chance.random() < 0.5 else "old")
