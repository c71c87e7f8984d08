"""The verbs that start or resume a run: of one task, a task list or a plan."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from selfmend.cli import trees
from selfmend.cli.options import RunReference
from selfmend.cli.terminal import prose, ring, say
from selfmend.cli.verbs import EXIT_CODES, Invocation, wait_for
from selfmend.core.errors import UsageError

if TYPE_CHECKING:
    from selfmend.api.launch import Watcher
    from selfmend.api.results import Result

# Programs whose next word says what to run.
_LAUNCHER = re.compile(r"npm|npx|pnpm|yarn|bun|node|go|cargo|make|just|mvn|python[\d.]*|(?:ba)?sh")
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the plan, and run nothing.")]


def fix(
    cli: Invocation,
    task: Annotated[str, typer.Argument(metavar="[TASK]", help="What is wanted, in words.")] = "",
) -> int:
    """Have an agent change the project until a check passes."""
    from selfmend.api import tasks

    _require_quotes("check", cli.settings["check"] or "", task)
    return watch(cli, partial(tasks.fix, cli.directory, task, cli.settings))


def optimize(
    cli: Invocation,
    task: Annotated[str, typer.Argument(metavar="[TASK]", help="Where to look, in words.")] = "",
    metric: Annotated[
        str, typer.Option(metavar="CMD", help="Prints the number, last on its standard output.")
    ] = "",
    maximize: Annotated[bool, typer.Option("--maximize", help="Higher is better.")] = False,
) -> int:
    """Have an agent lower a number, such as a time or a size, while a check keeps passing."""
    from selfmend.api import tasks

    if not metric.strip():
        raise UsageError('Name a command that prints a number, as in --metric "python bench.py".')
    _require_quotes("check", cli.settings["check"] or "", task)
    _require_quotes("metric", metric, task)
    work = partial(
        tasks.fix, cli.directory, task, cli.settings, metric=tasks.Metric(metric, maximize)
    )
    return watch(cli, work)


def _require_quotes(flag: str, command: str, task: str) -> None:
    if _LAUNCHER.fullmatch(command) and len(task.split()) == 1:
        raise UsageError(
            f"The {flag} would be `{command}` alone, and the task {task!r}. If that is meant, say "
            f"more in the task. If not, quote the command: --{flag} "
            + shlex.quote(f"{command} {task}")
        )


def resume(
    cli: Invocation,
    run: RunReference,
    task: Annotated[
        str | None, typer.Option(metavar="TEXT", help="New requirements; scores start again.")
    ] = None,
    here: Annotated[
        bool, typer.Option("--here", help="Go on even if you have moved to another branch.")
    ] = False,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="NODE", help="Run this node and those after it again."),
    ] = None,
    fork: Annotated[
        bool, typer.Option("--fork", help="With --from: do that as a new run.")
    ] = False,
) -> int:
    """Go on with a run, keeping its attempts and its spend."""
    from selfmend.api import runs

    work = partial(runs.resume, cli.directory, run, task, cli.settings)
    return watch(cli, partial(work, here=here, start=start, fork=fork))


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
        "  `selfmend fix`  in a project of yours with a failing test"
    )
    say(prose(steps), stderr=cli.json)
    return code


def watch(cli: Invocation, work: Callable[["Watcher"], Coroutine[Any, Any, "Result"]]) -> int:
    """Show the work as it goes and its result at the end, and return the exit code."""
    from selfmend.api.launch import Watcher
    from selfmend.cli import reports
    from selfmend.cli.progress import progress

    with _keeping_json_clean(cli), progress(stderr=cli.json) as on_event:
        result = wait_for(work(Watcher(on_event, signals=True, on_question=ring)))
    cli.answer(result.to_json(), partial(reports.conclusion, result))
    return EXIT_CODES.get(result.status, 1)


@contextmanager
def _keeping_json_clean(cli: Invocation) -> Iterator[None]:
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


def run(
    cli: Invocation,
    plan: Annotated[Path, typer.Argument(metavar="PLAN.py", help="Defines plan(ctx).")],
    inputs: Annotated[
        list[str] | None, typer.Option("--input", metavar="K=V", help="For ctx.inputs.")
    ] = None,
    dry_run: DryRun = False,
    supervise: Annotated[
        bool, typer.Option("--supervise", help="Propose a rewrite of the plan if it fails.")
    ] = False,
) -> int:
    """Run a plan that is written in Python. It survives kills and edits."""
    return _start(cli, "run", plan, _pairs(inputs or []), dry_run, supervise=supervise)


def build(
    cli: Invocation,
    tasks: Annotated[Path, typer.Argument(metavar="TASKS.yaml", help="YAML, JSON or TOML.")],
    dry_run: DryRun = False,
) -> int:
    """Work through a list of tasks, each with its check, in parallel where they allow it."""
    return _start(cli, "build", tasks, {}, dry_run)


def plan(
    cli: Invocation,
    task: Annotated[str, typer.Argument(metavar="TASK", help="What is wanted, in words.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="In the project. A .yaml, .json or .toml file gets a task list. Default: plan.py.",
        ),
    ] = Path("plan.py"),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> int:
    """Have an agent write a plan or a task list for you to read. None of it is run."""
    from selfmend.api import planning

    work = partial(planning.write, cli.directory, task, output, cli.settings, force=force)
    return watch(cli, work)


def answer(
    cli: Invocation,
    run: RunReference,
    node: Annotated[str, typer.Argument(metavar="NODE", help="Its path, or the end of that.")],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Your answer.")],
) -> int:
    """Answer a node that waits for a person, and go on with its run."""
    from selfmend.api import runs

    return watch(cli, partial(runs.answer, cli.directory, run, node, text, cli.settings))


def _start(
    cli: Invocation,
    kind: Literal["run", "build"],
    file: Path,
    inputs: dict[str, str],
    dry_run: bool,
    *,
    supervise: bool = False,
) -> int:
    from selfmend.api import plans

    if not dry_run:
        start = partial(plans.run, cli.directory, kind, file, inputs, supervise=supervise)
        return watch(cli, partial(start, cli.settings))
    with _keeping_json_clean(cli):
        preview = wait_for(plans.preview(cli.directory, kind, file, inputs))
    document = {"format": 1, "nodes": list(map(asdict, preview.nodes)), "xml": preview.xml}
    cli.answer(document, lambda: say(trees.whole(preview.nodes, preview.needs)))
    return 0


def _pairs(given: list[str]) -> dict[str, str]:
    inputs: dict[str, str] = {}
    for pair in given:
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise UsageError(f"--input takes KEY=VALUE, not {pair!r}.")
        if inputs.setdefault(key, value) != value:
            raise UsageError(f"--input gives {key!r} two values.")
    return inputs
