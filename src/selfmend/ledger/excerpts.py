"""A ledger that holds one run, for a process that must not reach the real one."""

from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from selfmend.core.secrets import Redactor
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.log import RunLog
from selfmend.ledger.tables.plans import artifacts, memories
from selfmend.ledger.tables.runs import attempts, calls, journal, runs


def copy_run(log: RunLog, folder: Path) -> None:
    """All that a plan's `ctx` can read, with its secrets still redacted."""
    log.journal.commit()
    wanted = {
        runs: runs.c.id == log.id,
        memories: memories.c.project == log.ledger.project,
        **{table: table.c.run_id == log.id for table in (journal, attempts, calls, artifacts)},
    }
    with closing(Ledger(log.ledger.root, folder, Redactor({}), None)) as excerpt:

        def fill(connection: sa.Connection) -> None:
            for table, ours in wanted.items():
                # A shared ledger knows the project by another name.
                renamed = {"project": excerpt.project} if "project" in table.c else {}
                if rows := log.ledger.read(table.select().where(ours)):
                    connection.execute(table.insert(), [row._asdict() | renamed for row in rows])

        excerpt.transact(fill)
