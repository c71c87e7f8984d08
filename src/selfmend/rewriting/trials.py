"""A rewrite for performance is tried on later runs, which take turns with the user's version."""

import random
from collections.abc import Sequence
from statistics import median
from typing import Literal

from selfmend.core.change import Change
from selfmend.core.paired import PairedTest
from selfmend.rewriting.records import PlanMetrics
from selfmend.rewriting.rewrites import Rewrite, Rewrites

Arm = Literal["old", "new"]
MAX_PAIRS = 30
MARGIN = 0.05
"""A smaller difference is a tie."""


def draw(rewrite: Rewrite) -> Arm:
    """The version for the next run to play. Each pair of runs has both, in random order."""
    old, new = (len(_samples(rewrite, arm)) for arm in ("old", "new"))
    return "new" if new < old or (new == old and random.SystemRandom().random() < 0.5) else "old"


def compare(old: Sequence[float], new: Sequence[float]) -> PairedTest:
    """A paired test of two series of costs, in which less is better."""
    test = PairedTest()
    for before, after in zip(old, new, strict=False):
        test.add(old=before < after * (1 - MARGIN), new=after < before * (1 - MARGIN))
    return test


def add(rewrites: Rewrites, rewrite: Rewrite, arm: Arm, metrics: PlanMetrics) -> Change:
    """Count a run that passed, and act on the verdict if there is one."""
    unit = "seconds" if rewrite.details.trouble.trigger == "time" else "tokens"
    samples = {side: _samples(rewrite, side) for side in ("old", "new")}
    samples[arm].append(getattr(metrics, unit))
    evidence = {**samples, **({"after": metrics} if arm == "new" else {})}
    test = compare(samples["old"], samples["new"])
    if not test.pairs:
        return rewrites.move(rewrite, "applied", "On trial: no pair of runs yet.", **evidence)
    old, new = median(samples["old"]), median(samples["new"])
    found = f"a median of {new:,.1f} {unit} against {old:,.1f}; pairs of runs: {test.pairs}."
    if test.verdict == "better":
        return rewrites.verify(rewrite, f"It is better, with {found}", **evidence)
    if test.verdict == "worse":
        return rewrites.withdraw(rewrite, f"It is worse, with {found}", **evidence)
    if test.pairs >= MAX_PAIRS:
        return rewrites.withdraw(rewrite, f"No gain was shown, with {found}", **evidence)
    return rewrites.move(rewrite, "applied", f"Not enough evidence yet, with {found}", **evidence)


def _samples(rewrite: Rewrite, arm: str) -> list[float]:
    return list(rewrite.change.evidence.get(arm, ()))
