"""Rows name their project by its path. This brings them along when the project has moved."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from selfmend.ledger.codec import map_text
from selfmend.ledger.tables import changes, journal, metadata, runs


def last_place(note: Path) -> tuple[Path, Path] | None:
    """Where the project and its state folder were when its rows were last used."""
    try:
        root, folder = map(Path, json.loads(note.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    return root, folder


def note_place(note: Path, root: Path, folder: Path) -> None:
    """The caller holds a lock against other writers."""
    draft = note.with_suffix(".new")
    with suppress(OSError):  # A full disk must not stop a reader. The next one tries again.
        draft.write_text(json.dumps([str(root), str(folder)]))
        draft.replace(note)


def rename_project(connection: sa.Connection, old: str, new: str) -> None:
    """Give the rows of `old` to `new`, but for any whose key `new` has already."""
    for table in (table for table in metadata.sorted_tables if "project" in table.c):
        rename = table.update().where(table.c.project == old).values(project=new)
        if table.c.project.primary_key:
            twin = table.alias()
            same = (twin.c[key.name] == key for key in table.primary_key if key.name != "project")
            rename = rename.where(~sa.exists().where(twin.c.project == new, *same))
        connection.execute(rename)


def replace_paths(
    connection: sa.Connection, project: str, old: str, new: str, is_local: Callable[[str], bool]
) -> None:
    """Rewrite the folder `old` as `new` in all that `resume`, `apply` and `rollback` act on."""
    pattern = re.compile(rf"(?<![\w./-]){re.escape(old)}(?![\w.-])")
    of_project = sa.select(runs.c.id).where(runs.c.project == project)
    places: list[tuple[sa.Column[Any], sa.Column[Any], sa.ColumnElement[bool]]] = [
        (runs.c.spec, runs.c.id, runs.c.project == project),
        (journal.c.value, journal.c.run_id, journal.c.run_id.in_(of_project)),
        (changes.c.details, changes.c.run_id, changes.c.project == project),
    ]
    for column, run_id, ours in places:
        keys = list(column.table.primary_key)
        mentions = sa.cast(column, sa.Text).contains(json.dumps(old)[1:-1], autoescape=True)
        query = sa.select(column, run_id.label("run"), *keys).where(ours, mentions)
        for value, run, *key in connection.execute(query).all():
            if run and is_local(run):
                moved = map_text(value, lambda text: pattern.sub(lambda _: new, text))
                row = (name == part for name, part in zip(keys, key, strict=True))
                connection.execute(column.table.update().where(*row).values({column: moved}))
