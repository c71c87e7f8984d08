"""What all verbs share: their common flags, their output, and how errors reach the user."""

import inspect
import json
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import typer

from selfmend.cli.help import VerbPage
from selfmend.cli.options import Directory, Json, Options
from selfmend.cli.questions import agreed_check
from selfmend.cli.terminal import plain, ring, say
from selfmend.core.errors import MissingCheckError, SelfmendError, UsageError

T = TypeVar("T")

EXIT_CODES = {"success": 0, "unchecked": 0, "human_needed": 3, "paused": 3, "interrupted": 130}
EXIT_CODES["running"] = 0  # An answer was handed to the run's owner.
ABANDONED = "Stopped, as you chose."
LONG_SECONDS = 30.0
"""After this long the user may be looking elsewhere, so a verb ends with the bell."""


@dataclass(frozen=True)
class Invocation:
    directory: Path
    json: bool
    settings: dict[str, Any]

    def answer(self, document: object, show: Callable[[], None]) -> None:
        if self.json:
            print(json.dumps(document, indent=2))
        else:
            show()


Verb = Callable[..., int | None]


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    import asyncio  # Late, like the API, so that `--help` is quick.

    return asyncio.run(work)


def add_verb(app: typer.Typer, verb: Verb, *groups: Options, panel: str) -> None:
    """Register a function that takes an `Invocation`, then its own arguments."""
    shared = [option for group in groups for option in group]

    def command(*, directory: Path, as_json: bool, **arguments: Any) -> None:
        settings = {option.name: arguments.pop(option.name) for option in shared}
        invocation, started = Invocation(directory, as_json, settings), time.monotonic()
        try:
            code = _with_a_check(partial(verb, **arguments), invocation)
        except (SelfmendError, OSError) as error:
            code = _complain(invocation, error)
        except typer.Abort as abort:
            raise typer.Exit(_abandon(invocation, abort)) from None
        has_outcome = code not in (None, EXIT_CODES["interrupted"])  # A server has none.
        if has_outcome and time.monotonic() - started >= LONG_SECONDS:
            ring()
        raise typer.Exit(code or 0)

    keyword = inspect.Parameter.KEYWORD_ONLY
    common = [
        inspect.Parameter("directory", keyword, default=Path(), annotation=Directory),
        inspect.Parameter("as_json", keyword, default=False, annotation=Json),
    ]
    own = list(inspect.signature(verb).parameters.values())[1:]
    parameters = [*own, *shared, *common]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    name = verb.__name__.replace("_", "-")
    app.command(name, cls=VerbPage, help=verb.__doc__, rich_help_panel=panel)(command)


def _with_a_check(verb: Verb, invocation: Invocation) -> int | None:
    """A verb that lacks a check has done nothing yet, so it starts again with the agreed one."""
    try:
        return verb(invocation)
    except MissingCheckError as missing:
        settings = {**invocation.settings, "check": agreed_check(missing)}
    return verb(replace(invocation, settings=settings))


def _complain(invocation: Invocation, error: Exception) -> int:
    wrong_use = isinstance(error, UsageError)
    say(plain("Error: ", "bold red") + plain(str(error)), stderr=True)
    details = {"type": "usage_error" if wrong_use else "error", "message": str(error)}
    invocation.answer({"format": 1, "error": details}, lambda: None)
    return 2 if wrong_use else 1


def _abandon(invocation: Invocation, abort: typer.Abort) -> int:
    """The user said no to a question, or left it with Ctrl-C or Ctrl-D."""
    say(plain(("\n" if abort.__context__ else "") + ABANDONED), stderr=True)
    details = {"type": "error", "message": ABANDONED}
    invocation.answer({"format": 1, "error": details}, lambda: None)
    return EXIT_CODES["interrupted"] if isinstance(abort.__context__, KeyboardInterrupt) else 1
