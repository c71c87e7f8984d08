"""A plan's nodes, drawn as a tree."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich.text import Text

from selfmend.cli.terminal import plain
from selfmend.core.text import first_line
from selfmend.core.tree import OVER, NodeReport, in_order

_MARKS = {
    "pending": ("·", "dim"),
    "queued": ("·", "cyan"),
    "running": ("▶", "cyan"),
    "waiting": ("?", "yellow"),
    "interrupted": ("‖", "yellow"),
    "failed": ("✗", "red"),
    "done": ("✓", "green"),
    "unchecked": ("✓", "yellow"),
    "skipped": ("-", "dim"),
    "orphaned": ("-", "dim"),
}
_PLAIN_FROM_THE_MARK = ("pending", "running", "done")


def whole(nodes: Iterable[NodeReport], needs: Mapping[str, Sequence[str]] | None = None) -> Text:
    lines: list[Text] = []
    for depth, node in in_order(nodes):
        lines += _lines(depth, node)
        if needs and node.path in needs:
            lines.append(plain(f"{'  ' * depth}    needs {', '.join(needs[node.path])}", "dim"))
    return Text("\n").join(lines)


def excerpt(nodes: Iterable[NodeReport], height: int) -> list[Text]:
    """The tree, or as much of it as fits around the first unfinished work."""
    rows = list(in_order(nodes))
    groups = {index for index in range(len(rows) - 1) if rows[index + 1][0] > rows[index][0]}
    active = (
        index
        for index, (_, node) in enumerate(rows)
        if index not in groups and node.status not in (*OVER, "orphaned")
    )
    start = max(0, min(next(active, len(rows)) - height // 3, len(rows) - height))
    lines = [line for row in rows[start : start + height] for line in _lines(*row)]
    if len(rows) > height:
        over = sum(node.status in OVER for _, node in rows)
        lines.append(plain(f"… {over:,} of {len(rows):,} nodes have finished", "dim"))
    return lines


def _lines(depth: int, node: NodeReport) -> Iterator[Text]:
    status = "" if node.status in _PLAIN_FROM_THE_MARK else f" {node.status}"
    if node.applied is False:
        status += " (edits not applied)"
    elif node.kind == "While" and node.output == "max":
        status += " (reached its limit)"
    elif node.applied and node.status not in OVER:
        status += " (edits applied)"
    kind = "" if node.kind == "Iteration" else f"  {node.kind}"
    line = _marked(depth, node.status, node.name) + plain(status, _MARKS[node.status][1])
    yield line + plain(f"{kind}  {first_line(node.label, 70)}".rstrip(), "dim")
    for subtask in node.subtasks:
        yield _marked(depth + 1, subtask.status, first_line(subtask.description, 70))


def _marked(depth: int, status: str, text: str) -> Text:
    mark, style = _MARKS[status]
    return plain(f"{'  ' * depth}{mark} ", style) + plain(text)
