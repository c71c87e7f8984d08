"""The verb that compares agents on a repository's past bugs, and its report."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table
from rich.text import Text

from selfmend.cli import reports
from selfmend.cli.questions import can_ask, confirm
from selfmend.cli.terminal import console, plain, prose, say
from selfmend.cli.verbs import EXIT_CODES, Invocation, wait_for
from selfmend.core import defaults
from selfmend.core.durations import format_duration
from selfmend.core.text import first_line, plural
from selfmend.core.usage import Usage

if TYPE_CHECKING:
    from selfmend.api.bench_reports import AgentRecord, BenchReport
    from selfmend.api.benches import Options
    from selfmend.api.experiments import Proposal
    from selfmend.core.events import Event, OnEvent

PLOT_WIDTH = 41
NAME_WIDTH = 60


def _flag(name: str, metavar: str | None, text: str, panel: str | None = "The tasks") -> object:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel)


Tasks = Annotated[
    int | None, _flag("--tasks", "N", f"The newest so many. Default: {defaults.BENCH_TASKS}.")
]
Since = Annotated[str | None, _flag("--since", "DATE", "No commit before this, as in 2024-01-31.")]
MaxLines = Annotated[
    int | None, _flag("--max-lines", "N", "Only fixes that add and remove at most so many.")
]
MaxFiles = Annotated[
    int | None, _flag("--max-files", "N", "Only fixes to at most so many source files.")
]
Import = Annotated[
    Path | None, _flag("--import", "FILE", "Take the commits from an exported list.")
]
Budget = Annotated[
    float | None,
    _flag("--budget", "USD", f"For a whole bench. Default: {defaults.BENCH_COST:g}.", "Limits"),
]
Yes = Annotated[bool, _flag("--yes", None, "Start the bench without asking.")]
Fresh = Annotated[bool, _flag("--fresh", None, "Start over, though this work is unfinished.")]

_TRIED = "A change on past bugs"
OnBench = Annotated[
    bool, _flag("--bench", None, "Try a change to fix, in place of the cycle.", _TRIED)
]
Lesson = Annotated[str | None, _flag("--lesson", "TEXT", "Advice to add to the prompt.", _TRIED)]
ChangeId = Annotated[str | None, _flag("--change", "ID", "A lesson that is proposed.", _TRIED)]


def bench(
    cli: Invocation,
    agents: Annotated[
        list[str] | None, _flag("--agent", "SPEC", "As for fix. Repeat it to compare agents.", None)
    ] = None,
    tasks: Tasks = None,
    since: Since = None,
    max_lines: MaxLines = None,
    max_files: MaxFiles = None,
    import_file: Import = None,
    export_file: Annotated[
        Path | None, _flag("--export", "FILE", "List the tasks there. With no --agent, only that.")
    ] = None,
    budget: Budget = None,
    jobs: Annotated[
        int | None, _flag("--jobs", "N", "Runs at once. Default: 1, or one a worker.", "Limits")
    ] = None,
    yes: Yes = False,
    fresh: Fresh = False,
    report: Annotated[
        str | None, _flag("--report", "RUN", "Only print a bench's report: its id or `last`.", None)
    ] = None,
) -> int:
    """Compare agents on this repository's past bugs. Limits hold for each task."""
    from selfmend.api import bench_reports, benches

    if report is not None:
        found = bench_reports.report(cli.directory, report)
        cli.answer(found.to_json(), partial(_show, found))
        return 0
    wanted = (tasks, since, max_lines, max_files, import_file, export_file)
    found = _run(cli, agents or (), benches.Options(*wanted, budget, jobs, fresh), yes=yes)
    cli.answer(found.to_json(), partial(_show, found))
    return EXIT_CODES.get(found.status, 1)


@dataclass(frozen=True)
class Trying:
    """The flags of `improve --bench` that are no settings."""

    lesson: str | None
    change: str | None
    tasks: int | None
    since: str | None
    max_lines: int | None
    max_files: int | None
    import_file: Path | None
    budget: float | None
    yes: bool
    fresh: bool


def try_change(cli: Invocation, agent: str | None, flags: Trying) -> int:
    """`improve --bench`. Its `--memory` is the change to try, and no setting of both arms."""
    from selfmend.api import benches, changes
    from selfmend.api.experiments import Proposal

    proposal = Proposal(cli.settings["memory"], flags.lesson, flags.change)
    cli = replace(cli, settings={**cli.settings, "memory": None})
    agents = () if agent is None else (agent,)
    wanted = (flags.tasks, flags.since, flags.max_lines, flags.max_files, flags.import_file)
    options = benches.Options(*wanted, budget=flags.budget, fresh=flags.fresh)
    found = _run(cli, agents, options, proposal, yes=flags.yes)
    made = next((one for one in changes.listed(cli.directory) if one.run_id == found.run_id), None)
    document = {**found.to_json(), "change": made and changes.to_json(made)}
    cli.answer(document, partial(_show, found))
    return EXIT_CODES.get(found.status, 1)


def _run(
    cli: Invocation,
    agents: Sequence[str],
    options: "Options",
    proposal: "Proposal | None" = None,
    *,
    yes: bool,
) -> "BenchReport":
    from selfmend.api.benches import compare
    from selfmend.api.launch import Watcher
    from selfmend.cli.progress import progress

    with ExitStack() as stack:
        screens: list[OnEvent] = []

        def on_event(event: "Event") -> None:
            if not screens:  # Not before the question, which a live screen would draw over.
                screens.append(stack.enter_context(progress(stderr=cli.json)))
            screens[0](event)

        watcher, approve = Watcher(on_event, signals=True), partial(_approve, cli, yes=yes)
        return wait_for(
            compare(cli.directory, cli.settings, agents, options, watcher, approve, proposal)
        )


def _approve(cli: Invocation, estimate: str, *, yes: bool) -> None:
    say(plain(estimate), stderr=cli.json)
    if not yes and can_ask() and not confirm("Start?", default=True):
        raise typer.Abort


def _show(report: "BenchReport") -> None:
    names = {one.agent: first_line(one.agent, NAME_WIDTH) for one in report.agents}
    if report.trials:
        for part in (_table(report), _plot(report)):
            say()
            say(part)
    for index, pair in enumerate(report.comparisons if report.trials else ()):
        if not index:
            say()
        first, second = names[pair.first], names[pair.second]
        verdict = f"{first} is better than {second}"
        if not pair.proven:
            verdict = f"That {first} is better than {second} is unproven"
        counts = f"it won {pair.only_first} and lost {pair.only_second}"
        say(plain(verdict, "bold") + plain(f": of {plural(pair.tasks, 'task')}, {counts}."))
    if ladder := report.ladder:
        cost = Usage(1, cost_usd=ladder.cost_usd).cost
        spend = f"{format_duration(ladder.seconds)}, cost {cost}"
        solves = f"solves {ladder.solved} of {ladder.tasks} ({spend})"
        say(plain(f"\nThe best ladder on these tasks {solves}. For selfmend.toml:\n"))
        console().print(plain(ladder.toml, "cyan"), soft_wrap=True)  # To be copied as one line.
    spend = f"{report.usage.summary}, {format_duration(report.seconds)}"
    say()
    say(reports.status(report.status) + plain(f"  run {report.run_id}: {spend}", "dim"))
    if report.status != "success" or not report.trials:
        say(prose(report.recommendation))
    for note in report.notes:
        say(prose(note, "yellow"))
    if report.trials:
        say(prose(f"Every attempt: `selfmend show {report.run_id}`, `selfmend serve`", "dim"))


def _table(report: "BenchReport") -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("agent", overflow="fold")
    for heading in ("solved", "95% interval", "held", "findings", "cost", "time a task"):
        table.add_column(heading, justify="right", no_wrap=True)
    for one in report.agents:
        table.add_row(
            plain(first_line(one.agent, NAME_WIDTH)),
            f"{one.solved} of {one.tasks}",
            "{:.0%} to {:.0%}".format(*one.interval),
            str(one.held),
            str(one.findings + one.breaches),
            Usage(one.calls, cost_usd=one.cost_usd).cost,
            "" if one.median_seconds is None else format_duration(one.median_seconds),
        )
    return table


def _plot(report: "BenchReport") -> Table:
    """The share that each agent solved, within its interval."""
    plot = Table(box=None, pad_edge=False, header_style="dim")
    plot.add_column(overflow="fold")
    plot.add_column(f"0%{'50%':^{PLOT_WIDTH - 4}}"[:-2] + "100%", no_wrap=True)
    for one in report.agents:
        plot.add_row(plain(first_line(one.agent, NAME_WIDTH)), _interval(one))
    return plot


def _interval(record: "AgentRecord") -> Text:
    if record.rate is None:
        return Text("·" * PLOT_WIDTH, "dim")
    shares = sorted([*record.interval, record.rate])
    low, at, high = (round(share * (PLOT_WIDTH - 1)) for share in shares)
    within = "━" * (at - low) + "●" + "━" * (high - at)
    after = "·" * (PLOT_WIDTH - 1 - high)
    return Text.assemble(("·" * low, "dim"), (within, "cyan"), (after, "dim"))
