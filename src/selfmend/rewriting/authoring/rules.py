"""Rewrites that need no model, because the error itself says what is wrong.

Each is a candidate like any other: it is validated, approved and verified.
"""

import ast
import difflib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from pathlib import Path, PurePosixPath

from selfmend.core.failures import classify
from selfmend.core.tree import parent_of
from selfmend.rewriting.authoring.faulty_plan import FaultyPlan, Piece, literal, paths_in
from selfmend.rewriting.sources import Texts
from selfmend.rewriting.validation.survey import SurveyedNode
from selfmend.workflow.nodes import seconds
from selfmend.workspace.disk import folders_of

Candidates = Iterator[tuple[str, Texts]]
"""Each with a sentence on what it does."""
NEAR = 0.8
_INTERPRETERS = {".sh": "sh", ".bash": "bash", ".py": "python3", ".js": "node", ".rb": "ruby"}
_FORMATS = {
    "JSONDecodeError": "Reply with JSON alone.",
    "invalid literal for int": "Reply with a whole number alone.",
    "could not convert string to float": "Reply with a number alone.",
}


def candidates(faulty: FaultyPlan) -> Candidates:
    for rule in (
        longer_timeout,
        maker_first,
        missing_folder,
        nearest_name,
        interpreter,
        stated_format,
        shorter_prompt,
        side_by_side,
    ):
        yield from rule(faulty)


def longer_timeout(faulty: FaultyPlan) -> Candidates:
    timeout = faulty.argument(faulty.culprit, "timeout")
    late = re.search(r"did not (?:finish|return) within|agent timed out", faulty.trouble.message)
    if late and timeout and isinstance(timeout.node, ast.Constant):
        value = timeout.node.value
        if isinstance(value, int | float | str) and (limit := seconds(value)):
            for factor in (10, 100):
                longer = f"{limit * factor:.10g}"
                yield f"Allow it {longer} seconds.", faulty.edited((timeout, longer))


def maker_first(faulty: FaultyPlan) -> Candidates:
    """A later sibling names the file that is missing, so it may be the one that makes it."""
    if (needy := faulty.call_of(faulty.culprit)) is None:
        return
    row = [Piece(needy.name, node) for node in faulty.siblings(needy)]
    following = row[row.index(needy) + 1 :] if row else []
    for maker in following:
        for path in {*paths_in(faulty.code(maker))}.intersection(faulty.missing):
            moved = row[row.index(needy) : row.index(maker) + 1]
            codes = map(faulty.code, [maker, *moved[:-1]])
            yield (
                f"First run the node that makes {path}.",
                faulty.edited(*zip(moved, codes, strict=True)),
            )


def missing_folder(faulty: FaultyPlan) -> Candidates:
    if re.search(r"(?i)cannot (?:create|touch|move)|failed to create", faulty.trouble.message):
        for folder in (PurePosixPath(path).parent for path in faulty.missing):
            if not (faulty.root / folder).exists() and f"{folder}/" in _command(faulty):
                made = f"mkdir -p {shlex.quote(str(folder))} && {_command(faulty)}"
                yield from _with_command(faulty, f"Make the folder {folder} first.", made)


def nearest_name(faulty: FaultyPlan) -> Candidates:
    """Of a file, a program or a node."""
    message, known = faulty.trouble.message, [*faulty.files, *sorted(folders_of(faulty.files))]
    guesses = re.findall(r"has no node '(.+?)'\. Did you mean '(.+?)'", message)
    for path in faulty.missing:
        namesakes = [one for one in known if Path(one).name.lower() == Path(path).name.lower()]
        near = difflib.get_close_matches(path, known, 2, NEAR)
        guesses += [(path, one) for one in dict.fromkeys([*namesakes[:2], *near])]
    for program in re.findall(r"(?m)([\w.-]{4,}): (?:command )?not found$", message):
        guesses += [
            (program, one) for one in difflib.get_close_matches(program, _programs(), 2, NEAR)
        ]
    for wrong, right in guesses:
        word = re.compile(rf"(?<![\w-]){re.escape(wrong)}(?![\w.-])")
        for piece in filter(None, [faulty.argument(faulty.culprit), faulty.raising]):
            if word.search(faulty.code(piece)) and re.fullmatch(r"[\w./-]+", right):
                mended = faulty.edited((piece, word.sub(right, faulty.code(piece))))
                yield f"There is no {wrong}, but there is {right}.", mended


def interpreter(faulty: FaultyPlan) -> Candidates:
    for script in re.findall(r"(?m)(\S+): Permission denied$", faulty.trouble.message):
        program = _INTERPRETERS.get(PurePosixPath(script).suffix)
        if program and script in _command(faulty):
            command = _command(faulty).replace(script, f"{program} {script}", 1)
            yield from _with_command(faulty, f"{script} is not executable.", command)


def stated_format(faulty: FaultyPlan) -> Candidates:
    """Code cannot parse what an agent wrote, and the agent was never told what to write."""
    reader = faulty.code(faulty.raising) if faulty.raising else ""
    wanted = [said for sign, said in _FORMATS.items() if sign in faulty.trouble.message]
    for entry in faulty.entries:
        task = faulty.argument(entry) if entry.kind == "Agent" and entry.text else None
        if wanted and task and re.search(rf"['\"]{re.escape(entry.path)}['\"]", reader):
            plain = isinstance(task.node, ast.Constant)
            added = f"{faulty.code(task)} + {literal(f' {wanted[0]}')}"
            told = literal(f"{entry.text} {wanted[0]}") if plain else added
            yield f"Tell {entry.path} the format.", faulty.edited((task, told))


def shorter_prompt(faulty: FaultyPlan) -> Candidates:
    """Of what the task takes in, keep the end: that is where a log tells most."""
    task = faulty.argument(faulty.culprit)
    if task is None or classify(faulty.trouble.message).kind != "context_overflow":
        return
    reads = [
        Piece(task.name, node)
        for node in ast.walk(task.node)
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("output", "read_text")
    ]
    for keep in (8_000, 2_000) if reads else ():
        cut = faulty.edited(*((read, f"{faulty.code(read)}[-{keep}:]") for read in reads))
        yield f"Give it only the last {keep:,} characters.", cut


def _command(faulty: FaultyPlan) -> str:
    return faulty.culprit.text if faulty.culprit and faulty.culprit.kind == "Shell" else ""


def _with_command(faulty: FaultyPlan, reason: str, command: str) -> Candidates:
    # A command that is computed may hold this run's inputs, which must not become its source.
    if (piece := faulty.argument(faulty.culprit)) and isinstance(piece.node, ast.Constant):
        yield reason, faulty.edited((piece, literal(command)))


def _programs() -> set[str]:
    found: set[str] = set()
    for folder in os.get_exec_path():
        with suppress(OSError):
            found.update(path.name for path in Path(folder).iterdir())
    return found


def side_by_side(faulty: FaultyPlan) -> Iterator[tuple[str, Texts]]:
    """For a slow plan: put commands that seem to share no file into a `Parallel`."""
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
        calls = [call for call in map(faulty.call_of, run) if call]
        row = faulty.siblings(calls[0]) if calls else []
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
    return set(paths_in(entry.text)) - {
        path for path in paths_in(" ".join(entry.text.split()[:2])) if path.endswith((".sh", ".py"))
    }


def _grouped(faulty: FaultyPlan, calls: Sequence[Piece], name: str) -> Texts:
    first = calls[0]
    indent = " " * first.node.col_offset
    lines = "".join(f"{indent}    {faulty.code(call)},\n" for call in calls)
    group = f'Parallel(\n{indent}    "{name}",\n{lines}{indent})'
    edits = [(first, group), *((call, "") for call in calls[1:])]
    for node in faulty.trees[first.name].body:
        if isinstance(node, ast.ImportFrom) and node.module == "selfmend":
            names = {ast.unparse(alias) for alias in node.names}
            if not names & {"Parallel", "*"}:
                line = f"from selfmend import {', '.join(sorted({*names, 'Parallel'}))}"
                edits.append((Piece(first.name, node), line))
    return faulty.edited(*edits)
