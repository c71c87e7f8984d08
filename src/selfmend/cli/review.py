"""The verbs that look at runs and act on their results."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer

from selfmend.cli import reports
from selfmend.cli.options import RunReference
from selfmend.cli.terminal import plain, prose, say
from selfmend.cli.verbs import Invocation, wait_for
from selfmend.core.errors import UsageError
from selfmend.core.text import plural

AttemptNumber = Annotated[
    int | None, typer.Option("--attempt", min=1, metavar="N", help="This attempt, not the best.")
]
Node = Annotated[
    str | None, typer.Option("--node", metavar="PATH", help="In a plan, whose attempt is meant.")
]
Task = Annotated[
    str | None, typer.Argument(metavar="[NODE]", help="Only this task, or group, of a plan.")
]


def runs(
    cli: Invocation,
    limit: Annotated[
        int, typer.Option(min=1, max=10**9, metavar="N", help="At most so many.")
    ] = 50,
) -> None:
    """List this project's runs, newest first."""
    from selfmend.api.listings import Wanted, page

    listed = page(cli.directory, Wanted(), limit).runs
    cli.answer([asdict(run) for run in listed], partial(reports.listing, listed))


def show(
    cli: Invocation,
    run: RunReference = "last",
    frame: Annotated[
        int | None, typer.Option(metavar="N", help="Print the tree after N changes, as XML.")
    ] = None,
    artifact: Annotated[
        str | None, typer.Option(metavar="NAME", help="Print this artifact.")
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the text of a pull request.")
    ] = False,
) -> None:
    """Show a run's nodes and attempts, and how it ended."""
    from selfmend.api import descriptions, details

    if (frame is not None) + (artifact is not None) + markdown > 1:
        raise UsageError("Give only one of --frame, --artifact and --markdown.")
    if frame is not None:
        run_id, count, xml = details.frame(cli.directory, run, frame)
        document = {"format": 1, "run_id": run_id, "frame": frame, "frames": count, "xml": xml}
        cli.answer(document, partial(say, plain(xml)))
    elif artifact is not None:
        content = details.artifact(cli.directory, run, artifact)
        text = content.decode(errors="replace")
        cli.answer({"format": 1, "name": artifact, "text": text}, partial(_print_file, content))
    elif markdown:
        result = details.redacted(cli.directory, run)
        text = descriptions.markdown(result)
        document = {"format": 1, "run_id": result.run_id, "markdown": text}
        cli.answer(document, partial(print, text, end=""))
    else:
        result = details.show(cli.directory, run)
        cli.answer(result.to_json(), partial(reports.details, result))


def _print_file(content: bytes) -> None:
    if sys.stdout.isatty():
        say(plain(content.decode(errors="replace")))
    else:
        sys.stdout.buffer.write(content)


def diff(
    cli: Invocation,
    run: RunReference = "last",
    task: Task = None,
    attempt: AttemptNumber = None,
    node: Node = None,
) -> None:
    """Print a run's best attempt, or one task's edits, as a patch."""
    from selfmend.api.details import diff

    node = node if task is None else task
    run_id, patch = diff(cli.directory, run, attempt, node)

    def show() -> None:
        if not patch:
            say(prose(f"{node or f'Run {run_id}'} has no change to show."), stderr=True)
        elif sys.stdout.isatty():
            reports.diff(patch)
        else:
            sys.stdout.buffer.write(patch.encode(errors="surrogateescape"))

    cli.answer({"format": 1, "run_id": run_id, "diff": patch}, show)


def apply(
    cli: Invocation,
    run: RunReference,
    force: Annotated[
        bool, typer.Option("--force", help="Write the attempt even if it failed.")
    ] = False,
    attempt: AttemptNumber = None,
    node: Node = None,
) -> None:
    """Write a run's passing attempt to your files."""
    from selfmend.api.runs import apply
    from selfmend.cli.progress import progress

    _require_attempt(attempt, node)
    with progress(stderr=cli.json) as on_event:
        applying = apply(cli.directory, run, on_event, force=force, attempt=attempt, node=node)
        run_id, paths, notes = wait_for(applying)
    said = f"`selfmend undo {run_id}` takes it back." if paths else "It is applied already."
    _report_writes(cli, run_id, paths, notes, said)


def undo(cli: Invocation, run: RunReference, task: Task = None) -> None:
    """Take back a run's edits, commit or branch, and keep what you did since."""
    from selfmend.api.runs import undo

    run_id, paths, notes = wait_for(undo(cli.directory, run, task))
    said = f"Restored {plural(len(paths), 'file')}. `selfmend apply {run_id}` applies a pass again."
    if not paths:
        nothing = f"{task or f'Run {run_id}'} has nothing applied, so nothing changed."
        said = "None of your files changed." if notes else nothing
    _report_writes(cli, run_id, paths, notes, said)


def _require_attempt(attempt: int | None, node: str | None) -> None:
    if node is not None and attempt is None:
        raise UsageError("--node says whose attempt is meant, so it needs --attempt N.")


def _report_writes(
    cli: Invocation, run_id: str, paths: Sequence[str], notes: Sequence[str], said: str
) -> None:
    document = {"format": 1, "run_id": run_id, "paths": paths, "notes": notes}
    cli.answer(document, partial(say, prose("\n".join([said, *notes]))))


def stop(cli: Invocation, run: RunReference) -> None:
    """Stop a run that is going on elsewhere. It can be resumed."""
    from selfmend.api.runs import stop

    result = wait_for(stop(cli.directory, run))
    cli.answer(result.to_json(), partial(reports.summary, result))
