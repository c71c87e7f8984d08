"""Start again from the last gain, with no history and perhaps with the suspect hidden."""

from selfmend.intervention.technique import Retry, Situation


class FreshStart:
    name = "fresh_start"

    def suitability(self, situation: Situation) -> float:
        if situation.diagnosis.trouble in ("missing", "unusable", "broad"):
            return 0.35
        if situation.copies:
            return 0.9
        return 0.4 if situation.improved else 0.7

    async def apply(self, situation: Situation) -> Retry:
        return Retry(fresh=True, hide=situation.copies)
