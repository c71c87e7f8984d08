"""What the front doors know of a bench without loading it."""

from dataclasses import dataclass

from selfmend.core.events import Event

BENCH = "bench"
"""The kind of its run."""


@dataclass(frozen=True)
class BenchProgressed(Event):
    stored = False
    doing: str
    done: int
    total: int
    """The tasks to find, and then the runs to make."""

    def __str__(self) -> str:
        return f"{self.doing} ({self.done} of {self.total} done)"
