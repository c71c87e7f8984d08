"""The rule for a slow plan: commands that seem to share no file need not wait for each other."""

import ast
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from selfmend.core.tree import parent_of
from selfmend.rewriting.authoring.scene import Piece, Scene, paths_in
from selfmend.rewriting.sources import Texts
from selfmend.rewriting.validating.survey import Entry


def side_by_side(scene: Scene) -> Iterator[tuple[str, Texts]]:
    if scene.trouble.trigger != "time":
        return
    apart = {entry.path for entry in scene.entries if entry.kind == "Parallel"}
    rows = groupby(scene.entries, lambda entry: (parent_of(entry.path), entry.kind))
    found = [
        run
        for (parent, kind), row in rows
        if kind == "Shell" and parent not in apart
        for run in _independent(list(row))
    ]
    for run in sorted(found, key=len, reverse=True):
        calls = [call for call in map(scene.call_of, run) if call]
        row = scene.siblings(calls[0]) if calls else []
        nodes = [call.node for call in calls]
        if len(calls) == len(run) > 1 and set(pairwise(nodes)) <= set(pairwise(row)):
            names = ", ".join(entry.name for entry in run)
            yield f"Run {names} side by side.", _grouped(scene, calls, f"{run[0].name}-group")


def _independent(row: Sequence[Entry]) -> Iterator[list[Entry]]:
    """Runs of commands that each name a file of their own, and share only their scripts."""
    run: list[Entry] = []
    for entry in row:
        own = _data(entry)
        if not own or any(own & _data(other) for other in run):
            yield run
            run = []
        if own:
            run.append(entry)
    yield run


def _data(entry: Entry) -> set[str]:
    return set(paths_in(entry.text)) - {
        path for path in paths_in(" ".join(entry.text.split()[:2])) if path.endswith((".sh", ".py"))
    }


def _grouped(scene: Scene, calls: Sequence[Piece], name: str) -> Texts:
    first = calls[0]
    indent = " " * first.node.col_offset
    lines = "".join(f"{indent}    {scene.code(call)},\n" for call in calls)
    group = f'Parallel(\n{indent}    "{name}",\n{lines}{indent})'
    edits = [(first, group), *((call, "") for call in calls[1:])]
    for node in scene.trees[first.name].body:
        if isinstance(node, ast.ImportFrom) and node.module == "selfmend":
            names = {ast.unparse(alias) for alias in node.names}
            if not names & {"Parallel", "*"}:
                line = f"from selfmend import {', '.join(sorted({*names, 'Parallel'}))}"
                edits.append((Piece(first.name, node), line))
    return scene.edited(*edits)
