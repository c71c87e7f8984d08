"""The verbs for a team with several machines."""

from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer

from selfmend.cli.terminal import prose, say
from selfmend.cli.verbs import Invocation, wait_for
from selfmend.core.text import plural


def worker(
    cli: Invocation,
    slots: Annotated[int, typer.Option(min=1, max=256, metavar="N", help="Jobs at once.")] = 4,
) -> None:
    """Do the agents' jobs of any run on the queue at SELFMEND_TEMPORAL, until stopped."""
    from selfmend.api.machines import work

    jobs = wait_for(work(slots, lambda text: say(prose(text), stderr=True)))
    said = prose(f"Stopped after {plural(jobs, 'job')}.")
    cli.answer({"format": 1, "jobs": jobs}, partial(say, said))


def copy_ledger(
    cli: Invocation,
    url: Annotated[str, typer.Argument(metavar="URL", help="postgresql://USER@HOST/DATABASE")],
) -> None:
    """Copy this project's ledger into a database that a team shares. It is safe to repeat."""
    from selfmend.api.machines import copy_ledger

    copied = copy_ledger(cli.directory, url)
    counts = {"runs": copied.rows["runs"], "rows": sum(copied.rows.values())}
    runs, rows = plural(counts["runs"], "run"), plural(counts["rows"], "row")
    said = prose(
        f"Copied {runs} ({rows} in all) to {copied.target}, as the project {copied.project}.\n"
        f"It is used wherever SELFMEND_DB names it. {copied.source} is kept."
    )
    cli.answer({"format": 1, **asdict(copied), **counts}, partial(say, said))
