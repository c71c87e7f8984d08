"""The verbs that import, analyse and export outcomes, and report on techniques."""

from dataclasses import asdict, astuple
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from selfmend.cli.terminal import plain, prose, say
from selfmend.cli.verbs import Invocation
from selfmend.core.text import first_line, plural

if TYPE_CHECKING:
    from selfmend.api.outcomes import FileIntake, OutcomeAnalysis, Pattern
    from selfmend.api.techniques import Effectiveness, Techniques

SHOWN_PROBLEMS = 20
SHOWN_PATTERNS = 12
ELSEWHERE = "If your agent records into a data_dir, name that folder with `--dir`."
_TREND_STYLES = {"new": "yellow", "increasing": "red", "decreasing": "green", "stable": "dim"}


def observe(
    cli: Invocation,
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="JSON Lines, JSON, CSV, OTLP JSON or a Claude Code transcript."
        ),
    ],
    columns: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="FIELD=COLUMN", help="Read a field from this column."),
    ] = None,
    quality_scale: Annotated[
        str | None, typer.Option(metavar="WORST-BEST", help="Of the quality column, as in 0-10.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how the columns are read, and store nothing.")
    ] = False,
) -> int:
    """Record any agent's outcomes from files. Reading a file again adds nothing."""
    from selfmend.api.outcomes import Layout, observe

    layout = Layout.parse(columns or (), quality_scale)
    read = observe(cli.directory, files, layout, dry_run=dry_run)
    counts = ("added", "duplicates", "expired", "unusable")
    totals = {name: sum(getattr(intake, name) for _, intake in read) for name in counts}
    each = [{"file": str(path), **asdict(intake)} for path, intake in read]
    cli.answer({"format": 1, **totals, "files": each}, partial(_show_intakes, read, dry_run))
    return 2 if totals["unusable"] and totals["unusable"] == sum(totals.values()) else 0


def analyze(
    cli: Invocation,
    days: Annotated[
        float | None, typer.Option(metavar="N", help="How far to look back. Default: 7.")
    ] = None,
) -> None:
    """Show health, and what keeps going wrong. It changes nothing."""
    from selfmend.api.outcomes import analyze

    analysis = analyze(cli.directory, days)
    cli.answer({"format": 1, **asdict(analysis)}, partial(_show_analysis, analysis))


def export(
    cli: Invocation,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is made if need be.")],
) -> None:
    """Write outcomes.jsonl, patterns.json and proposals/ into a folder."""
    from selfmend.api.outcomes import export

    done = export(cli.directory, folder)
    counts = f"{plural(done.outcomes, 'outcome')}, {plural(done.patterns, 'pattern')}"
    said = plain(f"Wrote {counts} and {plural(done.proposals, 'proposal')} to {done.folder}.")
    cli.answer({"format": 1, **asdict(done)}, partial(say, said))


def _show_intakes(read: list[tuple[Path, "FileIntake"]], dry_run: bool) -> None:
    for path, intake in read:
        others = {
            "known already": intake.duplicates,
            "older than retention_days": intake.expired,
            "unusable": intake.unusable,
        }
        counts = [f"{count:,} {what}" for what, count in others.items() if count]
        added = f"{plural(intake.added, 'outcome')} {'would be added' if dry_run else 'added'}"
        say(plain(", ".join([f"{path}: {added}", *counts]) + "."))
        if dry_run and intake.columns:
            table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
            for heading in ("column", "field", "example", "read as"):
                table.add_column(heading, overflow="fold")
            for column in intake.columns:
                table.add_row(*map(plain, astuple(column)))
            say(table)
        for note in intake.notes:
            say(plain(f"  {note}", "dim"))
        _show_problems(intake)


def _show_problems(intake: "FileIntake") -> None:
    """A fault of a whole column is told once."""
    lines: dict[str, list[int]] = {}
    for problem in intake.problems:
        lines.setdefault(problem.reason, []).append(problem.line)
    shown = [*lines.items()][:SHOWN_PROBLEMS]
    for reason, (first, *others) in shown:
        more = f" and {len(others):,} more" if others else ""
        say(plain(f"  line {first}{more}: {reason}", "yellow"))
    if rest := intake.unusable - sum(len(numbers) for _, numbers in shown):
        say(plain(f"  … and {rest:,} more. --json lists {len(intake.problems):,}.", "dim"))


def _show_analysis(analysis: "OutcomeAnalysis") -> None:
    period = "the last day" if analysis.days == 1 else f"the last {analysis.days:g} days"
    if analysis.health is None:
        say(plain("Health: no data", "bold") + plain(f"  in {period}", "dim"))
        say(prose("Runs record their outcomes, and `selfmend observe FILE` reads any agent's."))
        say(prose("`selfmend analyze --days N` looks further back."))
        say(prose(ELSEWHERE))
        return
    basis = f"{analysis.success_rate:.0%} succeeded, mean quality {analysis.mean_quality:.1f} of 5"
    say(plain(f"Health: {analysis.health:.2f}", "bold") + plain(f"  {basis}"))
    say(plain(f"{plural(analysis.outcomes, 'outcome')} in {period}", "dim"))
    groups = [pattern for pattern in analysis.patterns if pattern.issue == "error_cluster"]
    issues = [pattern for pattern in analysis.patterns if pattern.issue != "error_cluster"]
    _show_patterns(issues, "issue", "task type")
    _show_patterns(groups, "error, across task types")
    if not analysis.patterns:
        say("No patterns.")
    if analysis.correlations:
        say()
        say(plain("Within an hour of each other, in different sources", "dim"))
    for found in analysis.correlations:
        say(plain(f"{' and '.join(found['issues'])}: {first_line(', '.join(found['sources']))}"))


def _show_patterns(patterns: list["Pattern"], *headings: str) -> None:
    if not patterns:
        return
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("impact", justify="right", no_wrap=True)
    table.add_column("times", justify="right", no_wrap=True)
    table.add_column("trend", no_wrap=True, min_width=max(map(len, _TREND_STYLES)))
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for pattern in patterns[:SHOWN_PATTERNS]:
        cells = [pattern.issue, pattern.task_type] if headings[1:] else [pattern.description]
        table.add_row(
            f"{pattern.impact_score:.2f}",
            f"{pattern.frequency:,}",
            plain(pattern.trend, _TREND_STYLES[pattern.trend]),
            *(plain(first_line(cell, 120)) for cell in cells),
        )
    say()
    say(table)
    if rest := patterns[SHOWN_PATTERNS:]:
        say(plain(f"… and {len(rest)} more. --json lists them, with samples and sources.", "dim"))


def techniques(cli: Invocation) -> None:
    """Show which changes of approach were tried here, and which led to a pass."""
    from selfmend.api.techniques import report

    found = report(cli.directory)
    cli.answer({"format": 1, **asdict(found)}, partial(_show_techniques, found))


def _show_techniques(found: "Techniques") -> None:
    table = Table("Technique", box=None, pad_edge=False)
    for heading in ("Issued", "Verified", "Rate", "95% interval", "Calls", "Cost"):
        table.add_column(heading, justify="right")
    for record in found.techniques:
        table.add_row(*map(plain, _cells(record)), style="" if record.issued else "dim")
    total = found.total
    if not total.issued:
        say(table)
        say(prose("\nNo task has been stuck here yet. `selfmend fix` intervenes when one is."))
        return
    if questions := total.issued - sum(record.issued for record in found.techniques):
        table.add_row("(none left)", f"{questions:,}")
    table.add_row(*map(plain, _cells(total)), style="bold")
    best = f"Most effective: {found.most_effective}." if found.most_effective else ""
    say(table)
    say(plain(f"\n{plural(total.escalate, 'question')} went to a person. {best}".rstrip()))


def _cells(record: "Effectiveness") -> list[str]:
    if record.interval is None:
        return [record.name, "0"]
    return [
        record.name,
        f"{record.issued:,}",
        f"{record.verified:,}",
        f"{record.verified_rate:.0%}",
        "{:.0%} to {:.0%}".format(*record.interval),
        f"{record.calls:,}",
        record.usage.cost,
    ]
