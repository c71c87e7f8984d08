"""What all JSON documents share."""

from datetime import UTC, datetime

FORMAT = 1


def timestamp(epoch: float) -> str:
    return datetime.fromtimestamp(epoch, UTC).isoformat(timespec="seconds")
