"""Step up and state the algorithm, or step down and trace one failing input."""

from selfmend.intervention.technique import Retry, Situation


class AbstractionShift:
    name = "abstraction_shift"

    def suitability(self, situation: Situation) -> float:
        return 0.65 if situation.diagnosis.trouble in ("wrong", "crash", "repetition") else 0.35

    async def apply(self, situation: Situation) -> Retry:
        if situation.verdict.faults and not situation.copies:
            return Retry(reasoning="trace")
        return Retry(reasoning="algorithm", hide=situation.copies)
