"""Show only what the first failure touches."""

from selfmend.core.failures import classify
from selfmend.intervention.technique import Retry, Situation


class ContextPruning:
    name = "context_pruning"

    def suitability(self, situation: Situation) -> float:
        last = situation.history[-1]
        if last.kind == "unusable" and classify(last.feedback).kind == "context_overflow":
            return 0.95
        if situation.small_agent:
            return 0.3  # Its prompts are spare already.
        return 0.65 if situation.diagnosis.trouble == "crash" else 0.45

    async def apply(self, situation: Situation) -> Retry:
        return Retry(prune=True)
