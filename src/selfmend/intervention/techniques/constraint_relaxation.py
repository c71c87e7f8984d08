"""Ask for less, for now: put off a preference, or aim at a part. Task and check stay whole."""

from selfmend.intervention import symptoms
from selfmend.intervention.technique import Retry, Situation

# It names no sentence, since words alone cannot tell a wish from a rule: "never try to".
ESSENTIALS_FIRST = Retry(
    advice="For now, what the task only prefers may wait. All that it requires or forbids holds."
)


class ConstraintRelaxation:
    name = "constraint_relaxation"

    def suitability(self, situation: Situation) -> float:
        retry = _relaxed(situation)
        if retry is None:
            return 0.0
        suits = retry is ESSENTIALS_FIRST or situation.diagnosis.issue_type == "complexity"
        return 0.7 if suits else 0.35

    async def apply(self, situation: Situation) -> Retry | None:
        return _relaxed(situation)


def _relaxed(situation: Situation) -> Retry | None:
    stated = symptoms.requirements(situation.task)
    if 0 < sum(map(symptoms.is_preference, stated)) < len(stated):
        return ESSENTIALS_FIRST
    groups = list(symptoms.groups(situation.verdict).values())
    if sum(map(len, groups)) > 1:
        part = groups[0] if groups[1:] else groups[0][:1]
        advice = "For now, mend only the failures that are shown, and break nothing else."
        return Retry(targets=tuple(fault.subject for fault in part), advice=advice)
    breakdown = situation.verdict.breakdown
    unmet = [name for name, score in breakdown.items() if score < 1]
    if len(unmet) > 1 and not situation.verdict.tests:
        nearest = max(unmet, key=breakdown.__getitem__)
        return Retry(advice=f"For now, improve only this, and keep the rest as good: {nearest}.")
    return None
