"""The verbs that run plans and task lists."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from selfmend.cli import trees
from selfmend.cli.options import RunReference
from selfmend.cli.terminal import say
from selfmend.cli.verbs import Invocation, wait_for
from selfmend.cli.work import keeping_json_clean, watch
from selfmend.core.errors import UsageError

DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the plan, and run nothing.")]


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
    with keeping_json_clean(cli):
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
