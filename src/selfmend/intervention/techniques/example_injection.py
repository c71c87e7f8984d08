"""Show what right looks like: cases from the tests, code nearby, a similar task's solution."""

from selfmend.core.evidence import Precedent
from selfmend.core.templates import render
from selfmend.intervention import symptoms
from selfmend.intervention.technique import Retry, Situation

SIMILAR = 0.4


class ExampleInjection:
    name = "example_injection"

    def suitability(self, situation: Situation) -> float:
        if not (situation.has_files or _similar(situation)):
            return 0.0
        if situation.diagnosis.issue_type == "clarity":
            return 0.8
        return 0.7 if situation.diagnosis.trouble in ("wrong", "crash", "repetition") else 0.4

    async def apply(self, situation: Situation) -> Retry:
        advice = ""
        if solved := _similar(situation):
            advice = render(__package__, "precedent.jinja", solved=solved, same_error=False)
        return Retry(examples=True, hide=situation.copies, advice=advice)


def _similar(situation: Situation) -> Precedent | None:
    """The solved task that shares the most words with this one, if it shares enough."""
    wanted = symptoms.topics(situation.task)

    def likeness(precedent: Precedent) -> float:
        known = symptoms.topics(precedent.task)
        return len(wanted & known) / (len(wanted | known) or 1)

    nearest = max(situation.precedents, key=likeness, default=None)
    return nearest if nearest and likeness(nearest) >= SIMILAR else None
