"""The `selfmend` command."""

from typing import Annotated

import typer

from selfmend.cli import changes, machines, outcomes, plans, review, servers, tuning, upkeep, work
from selfmend.cli.help import Overview
from selfmend.cli.options import (
    AGENT,
    CHECK,
    COMPARED,
    JOB,
    LIMITS,
    REPLAY_LIMITS,
    SANDBOX,
    SETUP,
)
from selfmend.cli.terminal import protect_streams
from selfmend.cli.verbs import add_verb

app = typer.Typer(
    cls=Overview,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

add_verb(app, work.demo, AGENT, LIMITS, panel="Work")
add_verb(app, work.fix, CHECK, JOB, panel="Work")
for working in (plans.build, plans.run, work.resume, plans.answer):
    add_verb(app, working, JOB, panel="Work")
for verb in (review.runs, review.show, review.diff, review.apply, review.undo, review.stop):
    add_verb(app, verb, panel="Runs")
add_verb(app, outcomes.techniques, panel="Outcomes")
for reading in (outcomes.observe, outcomes.analyze, outcomes.export):
    add_verb(app, reading, panel="Outcomes")
add_verb(app, tuning.improve, REPLAY_LIMITS, panel="Changes")
add_verb(app, tuning.policy, panel="Changes")
for decision in (changes.changes, changes.approve, changes.reject, changes.rollback):
    add_verb(app, decision, panel="Changes")
for shared in (machines.worker, machines.copy_ledger):
    add_verb(app, shared, panel="Many machines")
add_verb(app, servers.serve, panel="Servers")
add_verb(app, servers.mcp, AGENT, SETUP, LIMITS, SANDBOX, panel="Servers")
add_verb(app, upkeep.doctor, COMPARED, SETUP, SANDBOX, panel="Upkeep")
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
    protect_streams()
    app(prog_name="selfmend")
