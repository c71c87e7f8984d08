"""The verbs that list selfmend's changes to itself, and decide about them."""

import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.padding import Padding

from selfmend.cli import reports
from selfmend.cli.terminal import plain, prose, say
from selfmend.cli.verbs import Invocation

if TYPE_CHECKING:
    from selfmend.core.change import Change

Reference = Annotated[str, typer.Argument(metavar="ID", help="A change's id, or its start.")]
_COLOURS = {"proposed": "yellow", "applied": "cyan", "verified": "green", "rolled_back": "red"}


def changes(cli: Invocation) -> None:
    """List the changes to policies and workflows, newest first."""
    from selfmend.api.changes import listed, to_json

    found = listed(cli.directory)
    empty = "No changes yet. They come from `selfmend improve`, and from a plan's Supervisor."
    cli.answer(
        [to_json(change) for change in found],
        partial(describe, found, cli.directory) if found else partial(say, prose(empty)),
    )


def approve(cli: Invocation, change: Reference) -> None:
    """Apply a proposed change."""
    from selfmend.api.changes import approve

    _answer(cli, approve(cli.directory, change))


def reject(cli: Invocation, change: Reference) -> None:
    """Turn down a proposed change."""
    from selfmend.api.changes import reject

    _answer(cli, reject(cli.directory, change))


def rollback(cli: Invocation, change: Reference) -> None:
    """Take back a change to a policy or a workflow."""
    from selfmend.api.changes import rollback

    _answer(cli, rollback(cli.directory, change))


def describe(found: Sequence["Change"], directory: Path) -> None:
    there = "" if directory.resolve() == Path.cwd() else f" --dir {shlex.quote(str(directory))}"
    for index, change in enumerate(found):
        if index:
            say()
        status = plain(change.status, f"bold {_COLOURS.get(change.status, 'dim')}")
        say(plain(f"{change.id}  ") + status + plain(f"  {change.kind} for {change.subject}"))
        for sentence in filter(None, (change.reason, change.result)):
            say(Padding.indent(prose(sentence), 2))
        if change.diff:
            # Whoever is to approve it must see all of it.
            limit = None if change.status == "proposed" else reports.SHORT_DIFF_LINES
            reports.diff(change.diff, limit)
            if change.status == "proposed":
                which = f"{change.id}{there}"
                say(prose(f"  `selfmend approve {which}` or `selfmend reject {which}`"))


def _answer(cli: Invocation, change: "Change") -> None:
    from selfmend.api.changes import to_json

    cli.answer(to_json(change), partial(describe, [change], cli.directory))
