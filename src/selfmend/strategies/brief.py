"""Everything that a prompt is made from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from selfmend.checks.spectrum import Spectrum
from selfmend.core.attempt import Attempt
from selfmend.core.backend import Role
from selfmend.core.check import Verdict
from selfmend.intervention.remedies import Retry


def nothing(path: str) -> bool:
    return False


@dataclass(frozen=True)
class Brief:
    task: str
    check: str
    """The check's label; empty where there is none."""
    verdict: Verdict | None
    """Of the files now in `folder`, or of `base.solution` for a task without files."""
    folder: Path | None = None
    history: tuple[Attempt, ...] = ()
    """Earlier attempts, oldest first."""
    base: Attempt | None = None
    """The attempt that `folder` holds; `None` for the starting files."""
    protected: Callable[[str], bool] = nothing
    role: Role = "solve"
    system: str = ""
    schema: Mapping[str, Any] | None = None
    seed: int = 0
    """Equal briefs give equal requests, so sampling again without history needs a new seed."""
    retry: Retry = field(default_factory=Retry)
    """What an intervention wants done differently."""
    tries: int = 0
    """The attempts that it has had."""
    spectrum: Spectrum = field(default_factory=Spectrum)

    @property
    def words(self) -> str:
        """The task with the advice that follows it."""
        return f"{self.task.strip()}\n\n{self.retry.advice.strip()}".strip()
