"""The verbs that judge a change which was made elsewhere, and carry the verdict to other tools."""

from functools import partial
from typing import Annotated

import typer

from selfmend.cli.verbs import Invocation
from selfmend.cli.work import watch


def verify(
    cli: Invocation,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Judge all since REF. Default: the uncommitted work."),
    ] = None,
    staged: Annotated[
        bool, typer.Option("--staged", help="Leave out unstaged and untracked work.")
    ] = False,
) -> int:
    """Judge a change that anyone made: its tests, its honesty, and the check. Needs no agent."""
    from selfmend.api import verification

    judge = partial(verification.judge, cli.directory, cli.settings, base=base, staged=staged)
    return watch(cli, judge)
