"""`Fix`, the form that a change has in rsi-loop's API and files, and conversions to and from it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from selfmend.core.change import Change
from selfmend.core.errors import UsageError
from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import Ledger
from selfmend.tuning.outcomes.outcome import iso_time
from selfmend.tuning.policies.proposals import ADVICE
from selfmend.tuning.policies.trials import exclusively
from selfmend.tuning.policies.tweaks import KIND
from selfmend.tuning.store import log

MAX_FILE_BYTES = 100_000
_UNREADABLE = (OSError, UsageError, ValueError, TypeError, AttributeError, RecursionError)


@dataclass
class Fix:
    id: str = ""
    pattern_id: str = ""
    type: str = "manual"
    """"auto" if it needs no approval."""
    status: str = "draft"
    """That of the change, except that one which waits for a person is a "draft"."""
    target: str = ""
    changes: list[dict[str, str]] = field(default_factory=list)
    safe_category: str = ""
    description: str = ""
    created_at: str = ""
    _change: Change | None = field(default=None, init=False, repr=False, compare=False)

    @property
    def result(self) -> str:
        """Why it has its status. For a trial, that gives the figures of both arms."""
        return self._change.result if self._change else ""

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_change"}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        names = {each.name for each in fields(cls)} - {"_change"}
        return cls(**{name: data[name] for name in names if name in data})


def fix_of(change: Change, safe_categories: list[str]) -> Fix:
    fix = Fix.from_dict(change.details.get("inherited", {}))
    fix.type, fix.safe_category = "manual", ""
    if change.diff:
        fix.target = change.subject
        fix.changes = [{"target": fix.target, "action": change.reason, "detail": change.diff}]
    safe = change.kind == KIND and change.details["category"] in safe_categories
    if safe and not change.details.get("risk"):
        fix.type, fix.safe_category = "auto", change.details["category"]
    waits = change.status == "proposed" and fix.type == "manual"
    fix.id, fix.pattern_id, fix._change = change.id, change.details.get("pattern_id", ""), change
    fix.status = "draft" if waits else change.status
    fix.description, fix.created_at = change.reason, iso_time(change.created_at)
    return fix


def change_of(fix: Fix) -> Change:
    """The change behind a fix. A fix made elsewhere becomes advice, whatever its status says."""
    if fix._change:
        return fix._change
    known: dict[str, Any] = {"id": str(fix.id).lower()} if fix.id else {}
    if known and not re.fullmatch(r"[\w-]{1,64}", known["id"]):
        raise UsageError(f"A proposal's id must be letters, digits and dashes, not {fix.id!r}.")
    if fix.created_at:
        known["created_at"] = datetime.fromisoformat(fix.created_at).timestamp()
    details = {"pattern_id": str(fix.pattern_id), "frequency": 0, "inherited": fix.to_dict()}
    return Change(
        ADVICE,
        str(fix.pattern_id or fix.target),
        str(fix.description),
        "",
        "rejected" if fix.status == "rejected" else "proposed",
        details=details,
        **known,
    )


def adopt(folder: Path, ledger: Ledger) -> None:
    """Take in the proposals that rsi-loop left in its data folder, each once."""
    if paths := sorted(folder.glob("proposals/*.json")):
        with exclusively(ledger):
            changes = Changes(ledger)
            for change in _unknown(paths, {one.id for one in changes.all()}):
                changes.add(change)


def _unknown(paths: list[Path], known: set[str]) -> Iterator[Change]:
    for path in paths:
        if path.stem.lower() in known:
            continue
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise ValueError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
            data = {key.lower(): value for key, value in json.loads(path.read_bytes()).items()}
            change = change_of(Fix.from_dict({"id": path.stem, **data}))
        except _UNREADABLE as error:
            log.warning("%s was left out, since it is not a proposal: %s", path, error)
            continue
        if change.id not in known:
            known.add(change.id)
            yield change
