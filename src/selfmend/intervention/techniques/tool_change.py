"""Change the means: the agent, the library that is failing, or the format of edits."""

from selfmend.intervention import symptoms
from selfmend.intervention.technique import Retry, Situation


class ToolChange:
    name = "tool_change"

    def suitability(self, situation: Situation) -> float:
        if situation.agents_above:
            return 0.9
        if situation.diagnosis.trouble == "missing":
            return 0.7
        if not situation.has_files:
            return 0.0
        return 0.85 if situation.diagnosis.trouble == "unusable" else 0.3

    async def apply(self, situation: Situation) -> Retry:
        if situation.agents_above:
            return Retry(next_agent=True)
        if name := symptoms.absent(situation.verdict):
            return Retry(
                advice=f"`{name}` is not available. If it is a library or a program, do without "
                "it: use the standard library, or something that the project already uses."
            )
        return Retry(whole_files=True)
