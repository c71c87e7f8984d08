"""A project's latest run ids, for the shell's completion, which cannot wait for SQLAlchemy."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from selfmend.ledger import FILE_NAME
from selfmend.workspace.state import home_folder, state_path

MAX_IDS = 20
_QUERY = "SELECT id FROM runs WHERE project = ? ORDER BY started_at DESC LIMIT ?"


def recent_run_ids(directory: Path) -> list[str]:
    """Empty unless the project's own SQLite file can be read at once."""
    if os.environ.get("SELFMEND_DB"):
        return []
    with suppress(sqlite3.Error, OSError, RuntimeError, ValueError):
        root = directory.expanduser().resolve()
        address = f"{(state_path(root, home_folder()) / FILE_NAME).as_uri()}?mode=rw"
        with closing(sqlite3.connect(address, timeout=0.1, uri=True)) as ledger:
            return [run_id for (run_id,) in ledger.execute(_QUERY, (str(root), MAX_IDS))]
    return []
