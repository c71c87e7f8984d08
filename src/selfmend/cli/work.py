"""The verbs that start or resume a run of one task."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from selfmend.cli.options import RunReference
from selfmend.cli.terminal import prose, say
from selfmend.cli.verbs import EXIT_CODES, Invocation, wait_for
from selfmend.core.errors import UsageError

if TYPE_CHECKING:
    from selfmend.api.launch import Watcher
    from selfmend.api.results import Result

# Programs whose next word says what to run.
_LAUNCHER = re.compile(r"npm|npx|pnpm|yarn|bun|node|go|cargo|make|just|mvn|python[\d.]*|(?:ba)?sh")


def fix(
    cli: Invocation,
    task: Annotated[str, typer.Argument(metavar="[TASK]", help="What is wanted, in words.")] = "",
) -> int:
    """Have an agent change the project until a check passes."""
    from selfmend.api import tasks

    check = cli.settings["check"] or ""
    if _LAUNCHER.fullmatch(check) and len(task.split()) == 1:
        raise UsageError(
            f"The check would be `{check}` alone, and the task {task!r}. If that is meant, say "
            f"more in the task. If not, quote the command: --check {shlex.quote(f'{check} {task}')}"
        )
    return watch(cli, partial(tasks.fix, cli.directory, task, cli.settings))


def resume(
    cli: Invocation,
    run: RunReference,
    task: Annotated[
        str | None, typer.Option(metavar="TEXT", help="New requirements; scores start again.")
    ] = None,
) -> int:
    """Go on with a run, keeping its attempts and its spend."""
    from selfmend.api import runs

    return watch(cli, partial(runs.resume, cli.directory, run, task, cli.settings))


def demo(
    cli: Invocation,
    workflow: Annotated[
        bool, typer.Option("--workflow", help="Watch a workflow rewrite its own source instead.")
    ] = False,
) -> int:
    """Watch a local model repair a small project. Needs no key and costs nothing."""
    from selfmend.api import demo

    folder = demo.make_project(workflow=workflow)
    say(
        prose(f"Made a small {'workflow' if workflow else 'project'} with a bug in {folder}"),
        stderr=cli.json,
    )
    code = watch(cli, partial(demo.heal if workflow else demo.repair, folder, cli.settings))
    offer = "" if workflow else "  `selfmend demo --workflow`  a workflow that rewrites itself\n"
    steps = (
        "\nNext:\n"
        f"  `selfmend show last --dir {shlex.quote(str(folder))}`  every attempt of this run\n"
        f"  `selfmend serve --dir {shlex.quote(str(folder))}`  the same in your browser\n"
        f"{offer}"
        "  `selfmend doctor`  the agents that you can use\n"
        '  `selfmend fix --check "pytest -q"`  in a project of yours with a failing test'
    )
    say(prose(steps), stderr=cli.json)
    return code


def watch(cli: Invocation, work: Callable[["Watcher"], Coroutine[Any, Any, "Result"]]) -> int:
    """Show the work as it goes and its result at the end, and return the exit code."""
    from selfmend.api.launch import Watcher
    from selfmend.cli import reports
    from selfmend.cli.progress import progress

    with keeping_json_clean(cli), progress(stderr=cli.json) as on_event:
        result = wait_for(work(Watcher(on_event, signals=True)))
    cli.answer(result.to_json(), partial(reports.conclusion, result))
    return EXIT_CODES.get(result.status, 1)


@contextmanager
def keeping_json_clean(cli: Invocation) -> Iterator[None]:
    """With --json, what a plan's own code and its children print goes to standard error."""
    if not cli.json:
        yield
        return
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)
