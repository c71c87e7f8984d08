"""Rewrites that need no model, because the error itself says what is wrong.

Each is a candidate like any other: it is validated, approved and verified.
"""

import ast
import difflib
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from selfmend.core.failures import classify
from selfmend.rewriting.authoring.parallel import side_by_side
from selfmend.rewriting.authoring.scene import Piece, Scene, literal, paths_in
from selfmend.rewriting.sources import Texts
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


def candidates(scene: Scene) -> Candidates:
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
        yield from rule(scene)


def longer_timeout(scene: Scene) -> Candidates:
    timeout = scene.argument(scene.culprit, "timeout")
    late = re.search(r"did not (?:finish|return) within|agent timed out", scene.trouble.message)
    if late and timeout and isinstance(timeout.node, ast.Constant):
        value = timeout.node.value
        if isinstance(value, int | float | str) and (limit := seconds(value)):
            for factor in (10, 100):
                longer = f"{limit * factor:.10g}"
                yield f"Allow it {longer} seconds.", scene.edited((timeout, longer))


def maker_first(scene: Scene) -> Candidates:
    """A later sibling names the file that is missing, so it may be the one that makes it."""
    if (needy := scene.call_of(scene.culprit)) is None:
        return
    row = [Piece(needy.name, node) for node in scene.siblings(needy)]
    following = row[row.index(needy) + 1 :] if row else []
    for maker in following:
        for path in {*paths_in(scene.code(maker))}.intersection(scene.missing):
            moved = row[row.index(needy) : row.index(maker) + 1]
            codes = map(scene.code, [maker, *moved[:-1]])
            yield (
                f"First run the node that makes {path}.",
                scene.edited(*zip(moved, codes, strict=True)),
            )


def missing_folder(scene: Scene) -> Candidates:
    if re.search(r"(?i)cannot (?:create|touch|move)|failed to create", scene.trouble.message):
        for folder in (PurePosixPath(path).parent for path in scene.missing):
            if not (scene.root / folder).exists() and f"{folder}/" in _command(scene):
                made = f"mkdir -p {shlex.quote(str(folder))} && {_command(scene)}"
                yield from _with_command(scene, f"Make the folder {folder} first.", made)


def nearest_name(scene: Scene) -> Candidates:
    """Of a file, a program or a node."""
    message, known = scene.trouble.message, [*scene.files, *sorted(folders_of(scene.files))]
    guesses = re.findall(r"has no node '(.+?)'\. Did you mean '(.+?)'", message)
    for path in scene.missing:
        namesakes = [one for one in known if Path(one).name.lower() == Path(path).name.lower()]
        near = difflib.get_close_matches(path, known, 2, NEAR)
        guesses += [(path, one) for one in dict.fromkeys([*namesakes[:2], *near])]
    for program in re.findall(r"(?m)([\w.-]{4,}): (?:command )?not found$", message):
        guesses += [
            (program, one) for one in difflib.get_close_matches(program, _programs(), 2, NEAR)
        ]
    for wrong, right in guesses:
        word = re.compile(rf"(?<![\w-]){re.escape(wrong)}(?![\w.-])")
        for piece in filter(None, [scene.argument(scene.culprit), scene.raising]):
            if word.search(scene.code(piece)) and re.fullmatch(r"[\w./-]+", right):
                mended = scene.edited((piece, word.sub(right, scene.code(piece))))
                yield f"There is no {wrong}, but there is {right}.", mended


def interpreter(scene: Scene) -> Candidates:
    for script in re.findall(r"(?m)(\S+): Permission denied$", scene.trouble.message):
        program = _INTERPRETERS.get(PurePosixPath(script).suffix)
        if program and script in _command(scene):
            command = _command(scene).replace(script, f"{program} {script}", 1)
            yield from _with_command(scene, f"{script} is not executable.", command)


def stated_format(scene: Scene) -> Candidates:
    """Code cannot parse what an agent wrote, and the agent was never told what to write."""
    reader = scene.code(scene.raising) if scene.raising else ""
    wanted = [said for sign, said in _FORMATS.items() if sign in scene.trouble.message]
    for entry in scene.entries:
        task = scene.argument(entry) if entry.kind == "Agent" and entry.text else None
        if wanted and task and re.search(rf"['\"]{re.escape(entry.path)}['\"]", reader):
            plain = isinstance(task.node, ast.Constant)
            added = f"{scene.code(task)} + {literal(f' {wanted[0]}')}"
            told = literal(f"{entry.text} {wanted[0]}") if plain else added
            yield f"Tell {entry.path} the format.", scene.edited((task, told))


def shorter_prompt(scene: Scene) -> Candidates:
    """Of what the task takes in, keep the end: that is where a log tells most."""
    task = scene.argument(scene.culprit)
    if task is None or classify(scene.trouble.message).kind != "context_overflow":
        return
    reads = [
        Piece(task.name, node)
        for node in ast.walk(task.node)
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("output", "read_text")
    ]
    for keep in (8_000, 2_000) if reads else ():
        cut = scene.edited(*((read, f"{scene.code(read)}[-{keep}:]") for read in reads))
        yield f"Give it only the last {keep:,} characters.", cut


def _command(scene: Scene) -> str:
    return scene.culprit.text if scene.culprit and scene.culprit.kind == "Shell" else ""


def _with_command(scene: Scene, reason: str, command: str) -> Candidates:
    # A command that is computed may hold this run's inputs, which must not become its source.
    if (piece := scene.argument(scene.culprit)) and isinstance(piece.node, ast.Constant):
        yield reason, scene.edited((piece, literal(command)))


def _programs() -> set[str]:
    found: set[str] = set()
    for folder in os.get_exec_path():
        with suppress(OSError):
            found.update(path.name for path in Path(folder).iterdir())
    return found
