"""The verbs that judge a change which was made elsewhere, and carry the verdict to other tools."""

import json
import sys
from functools import partial
from typing import Annotated

import typer

from selfmend.cli.options import RunReference
from selfmend.cli.terminal import prose, say
from selfmend.cli.verbs import Invocation, wait_for
from selfmend.cli.work import watch
from selfmend.core.errors import UsageError
from selfmend.core.text import harmless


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


def findings(
    cli: Invocation,
    run: RunReference = "last",
    sarif: Annotated[bool, typer.Option("--sarif", help="As SARIF 2.1.0.")] = False,
    github: Annotated[
        bool, typer.Option("--github", help="As annotations, for a step of GitHub Actions.")
    ] = False,
) -> None:
    """Print a run's findings, with paths from the top of the repository."""
    from selfmend.api import annotations

    if sarif + github + cli.json > 1:
        raise UsageError("Choose one of --sarif, --github and --json.")
    result = annotations.from_top(cli.directory, run)
    lines = annotations.workflow_commands(result) if github else map(str, result.findings)
    text = json.dumps(annotations.sarif(result), indent=2) if sarif else "\n".join(lines)
    document = {"format": 1, "run_id": result.run_id, "findings": result.to_json()["findings"]}
    cli.answer(document, partial(print, harmless(text), end="\n" if text else ""))


def hook(
    cli: Invocation,
    install: Annotated[
        bool, typer.Option("--install", help="Add it to .claude/settings.local.json.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take it out of that file.")] = False,
    respond: Annotated[
        bool, typer.Option("--respond", help="Answer Claude Code. The hook runs this.")
    ] = False,
) -> None:
    """Print or install a hook that keeps Claude Code from finishing until `verify` passes."""
    from selfmend.api import stop_hook

    if install and remove:
        raise UsageError("Choose one of --install and --remove.")
    if respond:
        if answer := wait_for(
            stop_hook.respond(cli.directory, sys.stdin.buffer.read(), cli.settings)
        ):
            print(json.dumps(answer))
        return
    settings = {"hooks": {}} if remove else stop_hook.hooks_for(cli.directory, cli.settings)
    if not (install or remove):
        print(json.dumps(settings, indent=2))
        return
    file = stop_hook.install(cli.directory, settings["hooks"])
    said = f"{file} no longer has selfmend's hook."
    if install:
        said = (
            f"Added the hook to {file}. It takes effect in Claude Code's next session in this "
            "folder. `selfmend hook --remove` takes it out."
        )
    cli.answer({"format": 1, "file": str(file), **settings}, partial(say, prose(said)))
