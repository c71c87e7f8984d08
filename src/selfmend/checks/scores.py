"""What counts as a score."""

from typing import SupportsFloat

from selfmend.core.errors import UsageError


def as_score(value: object) -> float | None:
    """The value as a float from 0 to 1, or `None` if it is anything else."""
    try:
        number = float(value) if isinstance(value, SupportsFloat) else None
    except (TypeError, ValueError, OverflowError):
        return None
    return number if number is not None and 0 <= number <= 1 else None


def require_threshold(threshold: object) -> None:
    if not as_score(threshold):
        raise UsageError(f"threshold must be above 0 and at most 1, not {threshold!r}.")
