"""A node's check is pinned when it is first rendered, so no state can weaken it afterwards."""

from typing import Any

from selfmend.checks.combined import as_check, members
from selfmend.checks.command import Command
from selfmend.checks.judge import Judge
from selfmend.checks.metric import Metric
from selfmend.core.check import Check
from selfmend.ledger.codec import Codec
from selfmend.ledger.journal import Journal


def described(check: Check) -> list[dict[str, Any]] | None:
    """The check as JSON, unless part of it is code."""
    parts = [one.traits.stored for one in members(check)]
    return [dict(part) for part in parts if part] if all(parts) else None


def restored(parts: list[dict[str, Any]]) -> Check:
    return as_check(list(map(_restored, parts)))


def _restored(part: dict[str, Any]) -> Check:
    if "metric" in part:
        return Metric(part["metric"], part["maximize"])
    return Command(**part) if "cmd" in part else Judge(**part)


class Pins:
    """Each node's first check. A pin lasts until the plan is edited."""

    def __init__(self, journal: Journal, codec: Codec, version: str) -> None:
        self._journal, self._codec, self._version = journal, codec, version
        self._checks: dict[str, Check] = {}

    def pin(self, path: str, check: Check | None) -> Check | None:
        """The first check that was offered for this path."""
        if path not in self._checks:
            key = f"check:{self._version}:{path}"
            stored, offered = self._journal.get(key, list), check and described(check)
            self._codec.learn(offered)
            stored = self._codec.whole(stored, f"The check of {path!r}")
            if stored and stored != offered:
                check = restored(stored)
            elif offered and not stored:
                self._journal.stage(key, offered)
            if check is not None:
                self._checks[path] = check
        return self._checks.get(path)

    def release(self, group: str) -> None:
        """Drop the pins within a group that the user has approved another text for."""
        self._checks = {k: v for k, v in self._checks.items() if not k.startswith(f"{group}/")}
        self._journal.clear(f"check:{self._version}:{group}/")
