"""The rule for a slow plan: put commands that seem to share no file into a `Parallel`."""

import ast
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from selfmend.core.tree import parent_of
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan
from selfmend.rewriting.authoring.files import is_script, paths_in
from selfmend.rewriting.authoring.plan_code import Piece
from selfmend.rewriting.sources import Texts
from selfmend.rewriting.validation.survey import SurveyedNode


def side_by_side(faulty: FaultyPlan) -> Iterator[tuple[str, Texts]]:
    if faulty.trouble.trigger != "time":
        return
    apart = {entry.path for entry in faulty.entries if entry.kind == "Parallel"}
    rows = groupby(faulty.entries, lambda entry: (parent_of(entry.path), entry.kind))
    found = [
        run
        for (parent, kind), row in rows
        if kind == "Shell" and parent not in apart
        for run in _independent(list(row))
    ]
    for run in sorted(found, key=len, reverse=True):
        calls = [call for call in map(faulty.code.call_of, run) if call]
        row = faulty.code.siblings(calls[0]) if calls else []
        nodes = [call.node for call in calls]
        if len(calls) == len(run) > 1 and set(pairwise(nodes)) <= set(pairwise(row)):
            names = ", ".join(entry.name for entry in run)
            yield f"Run {names} side by side.", _grouped(faulty, calls, f"{run[0].name}-group")


def _independent(row: Sequence[SurveyedNode]) -> Iterator[list[SurveyedNode]]:
    """Runs of commands that each name a file of their own, and share only their scripts."""
    run: list[SurveyedNode] = []
    for entry in row:
        own = _data(entry)
        if not own or any(own & _data(other) for other in run):
            yield run
            run = []
        if own:
            run.append(entry)
    yield run


def _data(entry: SurveyedNode) -> set[str]:
    run = filter(is_script, paths_in(" ".join(entry.text.split()[:2])))
    return set(paths_in(entry.text)).difference(run)


def _grouped(faulty: FaultyPlan, calls: Sequence[Piece], name: str) -> Texts:
    first = calls[0]
    indent = " " * first.node.col_offset
    lines = "".join(f"{indent}    {faulty.code.of(call)},\n" for call in calls)
    group = f'Parallel(\n{indent}    "{name}",\n{lines}{indent})'
    edits = [(first, group), *((call, "") for call in calls[1:])]
    for node in faulty.code.trees[first.name].body:
        if isinstance(node, ast.ImportFrom) and node.module == "selfmend":
            names = {ast.unparse(alias) for alias in node.names}
            if not names & {"Parallel", "*"}:
                line = f"from selfmend import {', '.join(sorted({*names, 'Parallel'}))}"
                edits.append((Piece(first.name, node), line))
    return faulty.code.edited(*edits)
