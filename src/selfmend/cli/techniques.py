"""The verb that shows which interventions have worked."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from rich.table import Table

from selfmend.cli.terminal import plain, prose, say
from selfmend.cli.verbs import Invocation
from selfmend.core.text import plural

if TYPE_CHECKING:
    from selfmend.api.techniques import Record, Techniques


def techniques(cli: Invocation) -> None:
    """Show which changes of approach were tried here, and which led to a pass."""
    from selfmend.api.techniques import report

    found = report(cli.directory)
    cli.answer({"format": 1, **asdict(found)}, partial(_show, found))


def _show(found: "Techniques") -> None:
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


def _cells(record: "Record") -> list[str]:
    if record.interval is None:
        return [record.name, "0"]
    return [
        record.name,
        f"{record.issued:,}",
        f"{record.verified:,}",
        f"{record.verified_rate:.0%}",
        "{:.0%} to {:.0%}".format(*record.interval),
        f"{record.calls:,}",
        "unknown" if record.cost_usd is None else f"${record.cost_usd:.2f}",
    ]
