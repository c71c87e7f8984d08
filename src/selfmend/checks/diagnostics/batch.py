"""Chooses the diagnostics that an agent is shown, and lists them by file."""

from collections.abc import Callable, Sequence
from itertools import groupby

from selfmend.checks.diagnostics.reader import Diagnostics
from selfmend.checks.reports.scrubber import Scrubber
from selfmend.code.paths import is_test
from selfmend.core.check import DiagnosticCount, Fault, Location
from selfmend.core.text import clip, some_of

MAX_BATCH = 50
MAX_MESSAGE = 600


def faults_of(found: Diagnostics, scrubber: Scrubber) -> list[Fault]:
    """Errors before warnings, a file at a time. What hides others leads, and tests come last."""
    files = {path: rank for rank, path in enumerate(dict.fromkeys(d.path for d in found.kept))}
    hiding = {one.path for one in found.kept if one.hides_others}
    ordered = sorted(
        found.kept,
        key=lambda d: (d.warning, d.path not in hiding, is_test(d.path), files[d.path], d.line),
    )
    return [
        Fault(
            one.path,
            clip(scrubber.clean("\n".join([one.message, *one.details])), MAX_MESSAGE),
            (Location(one.path, one.line),),
        )
        for one in ordered[:MAX_BATCH]
    ]


def headline(left: DiagnosticCount) -> str:
    said = [f"It reports {left}."] if left.files else []
    if left.erased:
        names = some_of(left.erased, 3)
        said.append(f"Deleting or emptying {names} is no progress. Mend the code instead.")
    elif left.partial:
        said.append("It stopped short of checking everything, so mend this first.")
    return " ".join(said)


def listing(faults: Sequence[Fault], total: int, fits: Callable[[str], bool]) -> str:
    """As many of the diagnostics as fit, and at least one, under the names of their files."""
    texts = (_listed(faults[:count], total) for count in range(len(faults), 1, -1))
    return next(filter(fits, texts), _listed(faults[:1], total))


def _listed(faults: Sequence[Fault], total: int) -> str:
    blocks = [
        "\n  ".join([path, *map(_row, group)])
        for path, group in groupby(faults, key=lambda fault: fault.subject)
    ]
    if total > len(faults):
        blocks.append(f"And {total - len(faults):,} more, which will be shown as these go.")
    return "\n\n".join(blocks)


def _row(fault: Fault) -> str:
    return f"{fault.trace[0].line}: {fault.message}".replace("\n", "\n    ")
