"""Figures as docs/benchmarks.md shows them."""

from collections.abc import Iterable, Sequence

from selfmend.core.evidence import wilson


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def share(hits: int, total: int) -> str:
    """A count, with the 95% interval of its rate."""
    return "{} of {} ({:.0%} to {:.0%})".format(hits, total, *wilson(hits, total))
