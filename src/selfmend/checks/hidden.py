"""The holdout of a task without files: a check of which the agent learns only pass or fail."""

from dataclasses import dataclass, replace

from selfmend.core.check import Candidate, Check, CheckTraits, Verdict

FAILED = (
    "The visible check passes, but this one fails. Solve the task in general, "
    "rather than for the cases that you can see."
)


@dataclass(frozen=True)
class HiddenCheck:
    """In a list of checks, it runs only once all the others pass."""

    check: Check
    label = "a hidden check"

    @property
    def traits(self) -> CheckTraits:
        return replace(self.check.traits, stored=None, hidden=True)

    async def evaluate(self, candidate: Candidate) -> Verdict:
        passed = (await self.check.evaluate(candidate)).passed
        return Verdict(float(passed), "" if passed else FAILED, passed=passed)
