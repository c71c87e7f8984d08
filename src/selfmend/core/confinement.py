"""What an agent that is a program may read and write."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Mechanism = Literal["bubblewrap", "Landlock", "Seatbelt"]
Access = Literal["none", "read", "write", "temporary"]
"""A temporary folder starts empty and is discarded, where the mechanism can do that."""


@dataclass(frozen=True)
class Confinement:
    """The run's part of an agent's sandbox. The rest follows from which program the agent is."""

    mechanism: Mechanism
    rules: Mapping[Path, Access]
    """For the project, the holdout and selfmend's own files."""
    granted: Mapping[Path, Access]
    """What the user has named, which wins over any other rule for the same path."""
    variables: tuple[str, ...]
    """Patterns for the variables that the user has passed on."""
    cache: Path | None
    """Where package managers may keep what they download for agents."""
    warn: Callable[[str], None]
    explained: set[Path]
    """The denied places that the user has been told of in this run."""
