"""A project's runs: creating, finding and reading them."""

import copy
import hashlib
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from selfmend.core.ending import Ending, Status
from selfmend.core.errors import NotFoundError, UsageError
from selfmend.core.secrets import Redactor
from selfmend.ledger import addresses, ownership, relocation
from selfmend.ledger.codec import Codec, as_record
from selfmend.ledger.database import Rows, Work
from selfmend.ledger.tables import metadata, runs

T = TypeVar("T")
SEARCHED_FOR_LAST = 1_000


@dataclass(frozen=True)
class RunRecord:
    id: str
    kind: str
    title: str
    status: Status
    spec: Mapping[str, Any]
    """All that `resume` needs to start the run again."""
    ending: Ending | None
    started_at: float
    seconds: float
    """The time that counts against the limit."""


class Ledger:
    """One project's rows in a database, and the locks on its runs."""

    def __init__(self, project: Path, folder: Path, redactor: Redactor, url: str | None) -> None:
        self.root = project
        self.folder = folder
        self.codec = Codec(redactor)
        self.shared = addresses.is_server(url)
        """Other machines use it too, and know the project by a name rather than by its path."""
        name = addresses.shared_name(project) if self.shared else str(project)
        self.project = self.codec.text(name)
        self._database = addresses.open_database(folder, url)
        self._fence: Work[object] = lambda _: None
        # A move must reach each database that the project has used, whenever that is next opened.
        database = hashlib.sha256(ascii(self.place).encode()).hexdigest()[:12] if url else "own"
        self._follow_project(folder / f"place-{database}.json")

    @property
    def place(self) -> str:
        return self._database.place

    def close(self) -> None:
        self._database.close()

    def scan(self) -> None:
        """Read all of it, and raise if any part is damaged."""
        self._database.scan()

    def fenced(self, project: str, fence: Work[object]) -> "Ledger":
        """A view of any project's rows, whose every write starts with `fence`, which may raise."""
        view = copy.copy(self)
        view.project, view._fence = project, fence
        return view

    def read(self, query: sa.Executable) -> list[Any]:
        return self._database.look(lambda connection: list(connection.execute(query).all()))

    def write(self, *statements: sa.Executable) -> int:
        """Execute the statements in one transaction. Returns the last one's row count."""
        return self.transact(lambda c: [c.execute(one).rowcount for one in statements][-1])

    def insert(self, table: sa.Table, row: Mapping[str, object]) -> None:
        self.transact(lambda connection: connection.execute(table.insert(), row))

    def transact(self, work: Work[T]) -> T:
        def within_the_fence(connection: sa.Connection) -> T:
            self._fence(connection)
            return work(connection)

        return self._database.transact(within_the_fence)

    def append(self, rows: Rows) -> None:
        """The quickest way to insert, for a run's owner. The rows' JSON is already text."""
        self._database.append(rows)

    @contextmanager
    def exclusively(self, name: str) -> Iterator[None]:
        """Wait until nobody else who works on the project is in a block of this name."""
        with (
            ownership.exclusively(self.folder / f"{name}.lock"),
            self._database.holding(f"{self.project} {name}", alone=True),
        ):
            yield

    @contextmanager
    def create(self, kind: str, title: str, spec: Mapping[str, Any]) -> Iterator[str]:
        """Add a run, and own it for the length of the block."""
        run_id = secrets.token_hex(5)
        row = {
            "id": run_id,
            "project": self.project,
            "kind": kind,
            "title": self.codec.text(title),
            "status": "running",
            "spec": self.codec.pack(spec),
            "started_at": time.time(),
            "seconds": 0,
            "stop_requested": False,
        }
        with self._owned(run_id):
            self.insert(runs, row)
            yield run_id

    @contextmanager
    def own(self, run_id: str) -> Iterator[None]:
        if not self.is_local(run_id):
            raise UsageError(
                f"Run {run_id} belongs to another checkout of {self.project}, which has its files. "
                "Do this there. From here you can show, answer and stop it."
            )
        with self._owned(run_id):
            yield

    def is_local(self, run_id: str) -> bool:
        """Whether the run works on this checkout's files, and has its snapshots here."""
        return not self.shared or ownership.was_owned(self.folder, run_id)

    def update(self, run_id: str, **columns: object) -> None:
        update, values = runs.update().where(runs.c.id == run_id), self.codec.encode(columns)
        if "spec" in columns:
            values["spec"] = self.codec.pack(columns["spec"])
        self.transact(lambda connection: connection.execute(update, values))

    def delete(self, run_id: str) -> None:
        tables = reversed(metadata.sorted_tables)
        parts = (one for one in tables if any(key.references(runs) for key in one.foreign_keys))
        self.write(
            *(part.delete().where(part.c.run_id == run_id) for part in parts),
            runs.delete().where(runs.c.id == run_id),
        )

    def stop_requested(self, run_id: str) -> bool:
        query = sa.select(runs.c.stop_requested).where(runs.c.id == run_id)
        return any(row.stop_requested for row in self.read(query))

    def recent(self, limit: int | None = None) -> list[RunRecord]:
        """The project's runs, the newest first."""
        return [self._record(row) for row in self.read(self._newest.limit(limit))]

    def unended(self) -> list[RunRecord]:
        """The runs that are running or have crashed."""
        rows = self.read(self._newest.where(runs.c.status == "running"))
        return [self._record(row) for row in rows]

    def find(self, reference: str) -> RunRecord:
        """The run with this id or unique prefix, or the `last` one."""
        reference = self.codec.text(reference).strip().lower()
        if reference == "last":
            rows = self._last()
        elif not (rows := self.read(self._newest.where(runs.c.id == reference))):
            matching = runs.c.id.startswith(reference, autoescape=True)
            rows = self.read(self._newest.where(matching).limit(5)) if reference else []
        if len(rows) > 1:
            ids = ", ".join(row.id for row in rows)
            raise UsageError(f"{reference!r} starts several runs' ids ({ids}). Give more of it.")
        if not rows:
            raise NotFoundError(
                f"There is no run {reference!r} in {self.project}. "
                "`selfmend runs` lists them, and --dir names another project."
            )
        return self._record(rows[0])

    def _follow_project(self, note: Path) -> None:
        """If the project has moved, and its state folder with it, bring its rows up to date."""
        if relocation.last_place(note) == (self.root, self.folder):
            return
        with ownership.exclusively(self.folder / "ledger.lock"):
            root, folder = relocation.last_place(note) or (self.root, self.folder)
            if root != self.root and folder != self.folder:
                self.transact(partial(self._take_rows, root))
            relocation.note_place(note, self.root, self.folder)

    def _take_rows(self, former: Path, connection: sa.Connection) -> None:
        old, new = (self.codec.text(str(root)) for root in (former, self.root))
        by_path = addresses.name_on_this_host if self.shared else str
        was, now = (self.codec.text(by_path(root)) for root in (former, self.root))
        # A name that comes from the repository's remote, or from the user, stays as it is.
        name = was if self.project == now else self.project
        relocation.replace_paths(connection, name, old, new, self.is_local)
        if name != self.project:
            relocation.rename_project(connection, name, self.project)

    @contextmanager
    def _owned(self, run_id: str) -> Iterator[None]:
        # Only this checkout can own the run, so the file lock decides. The other tells the team.
        with ownership.own(self.folder, run_id), self._database.holding(run_id, alone=False):
            yield

    def _has_owner(self, run_id: str) -> bool:
        if self.is_local(run_id):
            return ownership.is_owned(self.folder, run_id)
        return self._database.is_held(run_id)

    def _last(self) -> Sequence[Any]:
        """This checkout's newest run, so that `undo last` never means a teammate's."""
        ids = self._newest.with_only_columns(runs.c.id).limit(SEARCHED_FOR_LAST)
        own = next((row.id for row in self.read(ids) if self.is_local(row.id)), None)
        return self.read(self._newest.where(runs.c.id == own) if own else self._newest.limit(1))

    @property
    def _newest(self) -> sa.Select[Any]:
        return (
            runs.select().where(runs.c.project == self.project).order_by(runs.c.started_at.desc())
        )

    def _record(self, row: Any) -> RunRecord:
        status = row.status
        if status == "running" and not self._has_owner(row.id):
            # Read again: the owner may have finished since the row was fetched.
            (row,) = self.read(runs.select().where(runs.c.id == row.id)) or (row,)
            status = "crashed" if row.status == "running" else row.status
        ending = as_record(Ending, row.ending) if row.ending else None
        spec = self.codec.unpack(row.spec)
        return RunRecord(
            row.id, row.kind, row.title, status, spec, ending, row.started_at, row.seconds
        )


def take_turn(connection: sa.Connection, run_id: str) -> None:
    """Lock the run's row until the transaction ends, so that its writers go one at a time."""
    connection.execute(runs.update().where(runs.c.id == run_id).values(kind=runs.c.kind))
