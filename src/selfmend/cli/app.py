"""The `selfmend` command."""

import gc
from typing import Annotated

import typer

from selfmend.cli import (
    bench,
    changes,
    deployment,
    options,
    outcomes,
    review,
    upkeep,
    verification,
    work,
)
from selfmend.cli.help import Overview
from selfmend.cli.terminal import protect_streams
from selfmend.cli.verbs import add_verb

app = typer.Typer(
    cls=Overview,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

add_verb(app, work.demo, options.AGENT, options.LIMITS, options.NOTIFY, panel="Work")
add_verb(app, upkeep.init, options.INIT, panel="Work")
add_verb(app, work.fix, options.CHECK, options.JOB, panel="Work")
add_verb(app, work.optimize, options.CHECK, options.JOB, panel="Work")
add_verb(app, verification.verify, options.VERIFY, options.NOTIFY, panel="Work")
add_verb(app, bench.bench, options.BENCH, panel="Work")
reading_only = (options.AGENT, options.CONDUCT, options.SETUP, options.LIMITS, options.SANDBOX)
add_verb(app, work.plan, options.KEPT, *reading_only, options.NOTIFY, panel="Work")
for planned in (work.build, work.run):
    add_verb(app, planned, options.KEPT, options.JOB, panel="Work")
for working in (work.resume, work.answer):
    add_verb(app, working, options.JOB, panel="Work")
for verb in (review.runs, review.show, review.diff, review.apply, review.undo, review.stop):
    add_verb(app, verb, panel="Runs")
add_verb(app, verification.findings, panel="Runs")
for reading in (outcomes.techniques, outcomes.observe, outcomes.analyze, outcomes.export):
    add_verb(app, reading, panel="Outcomes")
add_verb(app, changes.improve, options.IMPROVE, panel="Changes")
add_verb(app, changes.policy, panel="Changes")
add_verb(app, changes.propose, panel="Changes")
for decision in (changes.changes, changes.approve, changes.reject, changes.rollback):
    add_verb(app, decision, panel="Changes")
add_verb(app, deployment.worker, options.SANDBOX, panel="Many machines")
add_verb(app, deployment.copy_ledger, panel="Many machines")
add_verb(app, deployment.serve, panel="Servers")
add_verb(app, deployment.mcp, options.MCP, panel="Servers")
add_verb(app, verification.hook, options.VERIFY, panel="Servers")
add_verb(app, upkeep.doctor, options.COMPARED, options.SETUP, options.SANDBOX, panel="Upkeep")
add_verb(app, upkeep.trust, panel="Upkeep")
add_verb(app, upkeep.gc, panel="Upkeep")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"selfmend {version('selfmend')}")
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Runs AI agents until a check that they cannot edit passes."""


def main() -> None:
    gc.set_threshold(20_000)  # At the default, the API's imports set off hundreds of collections.
    protect_streams()
    app(prog_name="selfmend")
