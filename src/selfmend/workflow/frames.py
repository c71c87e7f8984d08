"""The tree at each moment of a run, as XML. The journal's changes are all that is stored."""

import re
from collections.abc import Iterable, Iterator
from html import escape

from selfmend.core.tree import NodeReport, in_order
from selfmend.ledger.codec import as_record
from selfmend.ledger.journal import Journal
from selfmend.workflow.records import NodeRecord, Recorded, Shape

_PREFIXES = ("shape:", "node:")
_NOT_XML = re.compile("[^\t\n\x20-\x7e\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def count(journal: Journal) -> int:
    return max(_numbered(journal.keys_in_order(_PREFIXES)), default=0)


def frame(journal: Journal, number: int) -> Recorded:
    """The tree after so many changes. Frame 1 is the plan as it was first rendered."""
    entries, recorded = journal.history(_PREFIXES), Recorded()
    for at, (key, value) in zip(_numbered(key for key, _ in entries), entries, strict=True):
        if at > number:
            break
        kind, _, path = key.partition(":")
        if kind == "node":
            recorded.records[path] = as_record(NodeRecord, value)
        elif value is None:
            del recorded.shapes[path]
        else:
            recorded.shapes[path] = as_record(Shape, value)
    return recorded


def as_xml(nodes: Iterable[NodeReport]) -> str:
    lines, open_tags = ["<plan>"], list[str]()
    ordered = list(in_order(nodes))
    depths_after = [depth for depth, _ in ordered[1:]] + [0]
    for (depth, node), after in zip(ordered, depths_after, strict=False):
        tag, indent = node.kind.lower(), "  " * (depth + 1)
        start = f'{indent}<{tag} name="{_text(node.name)}" status="{node.status}">'
        lines.append(start + _text(node.label))
        lines += [
            f'{indent}  <subtask status="{one.status}">{_text(one.description)}</subtask>'
            for one in node.subtasks
        ]
        if after > depth or node.subtasks:
            open_tags.append(f"{indent}</{tag}>")
        else:
            lines[-1] += f"</{tag}>"
        while len(open_tags) > after:
            lines.append(open_tags.pop())
    return "\n".join([*lines, "</plan>"])


def _numbered(keys: Iterable[str]) -> Iterator[int]:
    """The frame number of each key. A node's change is one frame, and so is a whole render."""
    number, rendering = 0, False
    for key in keys:
        continues, rendering = rendering, key.startswith("shape:")
        number += not (continues and rendering)
        yield number


def _text(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text))
