"""The verbs that look after the installation."""

from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer
from rich.table import Table

from selfmend.cli.terminal import plain, prose, say
from selfmend.cli.verbs import Invocation
from selfmend.core.text import plural


def doctor(cli: Invocation) -> int:
    """Say what is usable here, and what is missing."""
    from selfmend.api.upkeep import doctor

    health = doctor(cli.directory)
    table = Table(box=None, show_header=False, pad_edge=False)
    for _ in ("mark", "name", "detail"):
        table.add_column(overflow="fold")  # A path that is cut short is of no use.
    for part in (*health.essentials, health.sandbox, *health.agents):
        mark = plain("ok", "green") if part.usable else plain("missing", "yellow")
        table.add_row(mark, plain(part.name, "bold"), prose(part.detail))
    cli.answer({"format": 1, **asdict(health)}, partial(say, table))
    return 0 if health.ready else 1


def gc(
    cli: Invocation,
    days: Annotated[
        float | None,
        typer.Option(min=0, metavar="N", help="Also delete runs older than this, with their undo."),
    ] = None,
) -> None:
    """Give back the disk space of idle copies, unused snapshots and removed worktrees."""
    from selfmend.api.upkeep import collect_garbage

    runs, freed = collect_garbage(cli.directory, days)
    text = f"Freed {freed / 1e6:,.1f} MB and deleted {plural(runs, 'run')}."
    if days is None and not runs and not cli.directory.expanduser().is_dir():
        text += " The project may have moved, so its runs are kept. `--days 0` deletes them."
    said = prose(text)
    cli.answer({"format": 1, "deleted_runs": runs, "freed_bytes": freed}, partial(say, said))
