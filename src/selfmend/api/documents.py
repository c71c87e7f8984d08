"""The format number and time format of all JSON documents."""

from datetime import UTC, datetime

FORMAT = 1


def timestamp(epoch: float) -> str:
    return datetime.fromtimestamp(epoch, UTC).isoformat(timespec="seconds")
