"""Show what right looks like: cases from the tests, code nearby, a similar task's solution."""

from selfmend.core.templates import render
from selfmend.intervention.technique import Retry, Situation


class ExampleInjection:
    name = "example_injection"

    def suitability(self, situation: Situation) -> float:
        if not (situation.has_files or situation.similar):
            return 0.0
        if situation.diagnosis.issue_type == "clarity":
            return 0.8
        return 0.7 if situation.diagnosis.trouble in ("wrong", "crash", "repetition") else 0.4

    async def apply(self, situation: Situation) -> Retry:
        advice = ""
        if solved := situation.similar:
            advice = render(__package__, "precedent.jinja", solved=solved, same_error=False)
        return Retry(examples=True, hide=situation.copies, advice=advice)
