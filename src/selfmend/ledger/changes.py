"""The one record of a project's changes, of every kind."""

import secrets
import time
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from selfmend.core.change import Change, ChangeStatus
from selfmend.core.errors import NotFoundError, UsageError
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import changes, runs

_FIELDS = [field.name for field in fields(Change)]
_TEXTS = ("subject", "reason", "diff", "result")
_STAMP = "changed"


class Changes:
    """What is read back stays redacted, fit to show or to send. `codec.unpack` restores it."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._ours = changes.c.project == ledger.project

    def add(self, change: Change) -> Change:
        row = {"project": self._ledger.project, **self._encoded(vars(change))}
        self._ledger.insert(changes, row)
        self._announce()
        return change

    def all(
        self,
        kind: str | None = None,
        *,
        subject: str | None = None,
        run_id: str | None = None,
    ) -> list[Change]:
        """The oldest first."""
        wanted = {"kind": kind, "subject": subject, "run_id": run_id}
        text = self._ledger.codec.text
        return self._where(
            *(changes.c[name] == text(value) for name, value in wanted.items() if value is not None)
        )

    def get(self, change_id: str) -> Change | None:
        return next(iter(self._where(changes.c.id == change_id)), None)

    def find(self, reference: str) -> Change:
        """The change with this id or unique prefix."""
        start = self._ledger.codec.text(reference).strip().lower()
        found = self._where(changes.c.id.startswith(start, autoescape=True)) if start else []
        found = [change for change in found if change.id == start] or found
        if len(found) > 1:
            ids = ", ".join(change.id for change in found[:5])
            raise UsageError(f"{start!r} starts several changes' ids ({ids}). Give more of it.")
        if not found:
            raise NotFoundError(
                f"There is no change {start!r} in {self._ledger.project}. "
                "`selfmend changes` lists them, and --dir names another project."
            )
        return found[0]

    def move(self, change: Change, status: ChangeStatus, result: str, **columns: object) -> Change:
        """Give it a new status, unless someone else has since it was read.

        `columns` may set `evidence` and `details` in the same step.
        """
        moved = {"moved_at": time.time()} if status != change.status else {}
        values = self._encoded({**columns, **moved, "status": status, "result": result})
        unmoved = (changes.c.id == change.id, changes.c.status == change.status)
        done = self._ledger.write(changes.update().where(self._ours, *unmoved).values(values))
        now = self.find(change.id)
        if not done:
            raise UsageError(f"Change {now.id} has just become {now.status}, so it was left alone.")
        self._announce()
        return now

    def _announce(self) -> None:
        (self._ledger.folder / _STAMP).write_text(secrets.token_hex(8))

    def _where(self, *conditions: sa.ColumnElement[bool]) -> list[Change]:
        query = sa.select(*(changes.c[name] for name in _FIELDS)).where(self._ours, *conditions)
        rows = self._ledger.read(query.order_by(changes.c.created_at, changes.c.id))
        return [Change(**row._asdict()) for row in rows]

    def _encoded(self, columns: dict[str, Any]) -> dict[str, Any]:
        codec = self._ledger.codec
        return {
            name: codec.text(value) if name in _TEXTS else codec.encode(value)
            for name, value in columns.items()
        }


def require_status(change: Change, allowed: Collection[ChangeStatus], done: str) -> None:
    if change.status not in allowed:
        raise UsageError(
            f"Change {change.id} is {change.status.replace('_', ' ')}. "
            f"Only one that is {' or '.join(allowed)} can be {done}."
        )


def run_exists(ledger: Ledger, change: Change) -> bool:
    """A change outlives the run that made it, which `gc` may delete."""
    query = sa.select(runs.c.id).where(runs.c.id == change.run_id)
    return bool(change.run_id and ledger.read(query))


def stamp(folder: Path) -> str:
    """A token that changes with each write from this machine, and is quick to read."""
    try:
        return (folder / _STAMP).read_text()
    except OSError:
        return ""
