"""Let the task that supplies what is missing go first."""

from pathlib import PurePosixPath

from selfmend.intervention import symptoms
from selfmend.intervention.technique import Reorder, Situation


class DependencyReordering:
    name = "dependency_reordering"

    def suitability(self, situation: Situation) -> float:
        return 0.95 if _supplier(situation) else 0.0

    async def apply(self, situation: Situation) -> Reorder | None:
        supplier = _supplier(situation)
        return Reorder(supplier) if supplier else None


def _supplier(situation: Situation) -> str | None:
    """The task whose words best match the name that the check cannot find."""
    name = symptoms.absent(situation.verdict) or ""
    words, extension = symptoms.topics(name), symptoms.topics(PurePosixPath(name).suffix)
    wanted = words - extension or words
    matches = {
        path: len(wanted & symptoms.topics(f"{path} {task}"))
        for path, task in situation.other_tasks.items()
    }
    best = max(matches, key=matches.__getitem__, default=None)
    return best if best and matches[best] else None
