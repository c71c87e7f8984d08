"""Bring in the verified fix of an earlier failure with the same signature."""

from selfmend.core.evidence import Precedent
from selfmend.core.templates import render
from selfmend.intervention import symptoms
from selfmend.intervention.technique import Retry, Situation


class ErrorPatternMatch:
    name = "error_pattern_match"

    def suitability(self, situation: Situation) -> float:
        if not _match(situation):
            return 0.0
        names_something = any(quote in symptoms.signature(situation.verdict) for quote in "'\"`")
        return 0.95 if names_something or not situation.has_files else 0.5

    async def apply(self, situation: Situation) -> Retry:
        solved = _match(situation)
        return Retry(advice=render(__package__, "precedent.jinja", solved=solved, same_error=True))


def _match(situation: Situation) -> Precedent | None:
    signature = symptoms.signature(situation.verdict)
    return next((one for one in situation.precedents if signature in one.signatures), None)
