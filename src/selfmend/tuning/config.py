"""What the user decides about tuning."""

import math
import os
from dataclasses import KW_ONLY, dataclass, field

from selfmend.core.errors import UsageError
from selfmend.core.policy import SAFE_CATEGORIES


@dataclass
class Config:
    data_dir: str | os.PathLike[str] | None = None
    """A folder with a ledger of its own. Unset, the project's ledger is used."""
    analysis_window_days: float = 7
    recurrence_threshold: int = 3
    auto_fix_enabled: bool = True
    safe_categories: list[str] = field(default_factory=lambda: [*SAFE_CATEGORIES])
    _: KW_ONLY
    project: str | os.PathLike[str] = "."
    retention_days: float | None = None

    def __post_init__(self) -> None:
        require_positive("analysis_window_days", self.analysis_window_days)
        require_positive("recurrence_threshold", self.recurrence_threshold)
        if self.retention_days is not None:
            require_positive("retention_days", self.retention_days)


def require_positive(name: str, value: object) -> None:
    if not (isinstance(value, int | float) and 0 < value < math.inf):
        raise UsageError(f"{name} cannot be {value!r}: it should be a number above 0.")
