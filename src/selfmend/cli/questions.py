"""Questions to the user. They go to standard error, so that `--json` stays one document."""

import sys

import typer

from selfmend.cli.terminal import plain, prose, say
from selfmend.core.errors import MissingCheckError


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def confirm(question: str, *, default: bool) -> bool:
    return typer.confirm(question, default=default, err=True)


def agreed_check(missing: MissingCheckError, question: str = "Use it?") -> str:
    """The first of the project's test commands that the user accepts."""
    if not (missing.proposals and can_ask()):
        raise missing
    for proposal in missing.proposals:
        say(prose(f"A check for this project, from {proposal.source}:"), stderr=True)
        say(plain(f"  {proposal.command}", "bold cyan"), stderr=True)
        if proposal.command.startswith("cd .."):
            say(prose("Only this subfolder is the project. `--dir` names another."), stderr=True)
        if confirm(question, default=True):
            return proposal.command
    raise MissingCheckError((), missing.hint)
