"""A second check whose files and output the agent never sees."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from selfmend.checks.command import Command
from selfmend.checks.integrity.paths import is_test
from selfmend.core.check import Verdict
from selfmend.refinement.run import Run
from selfmend.refinement.trials import trial
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Sandbox


def hidden_files(
    project: Project, snapshot: str, holdout: str, visible: Sequence[str]
) -> list[str]:
    """The files under the paths that the holdout names, but for those the visible check needs."""
    files = project.store.files(snapshot)
    shared = {path for command in visible for path in _named(command, project.root)}
    groups = [
        [file for file in files if _within(file, path) and not _claimed(file, path, shared)]
        for path in _named(holdout, project.root)
    ]
    named = {file for group in groups for file in group}
    tests = (file for file in files if is_test(file) and file not in named)
    sources = (project.store.read(snapshot, test) or b"" for test in tests)
    words = {word for source in sources for word in re.findall(rb"[\w-]+", source)}
    hidden: set[str] = set()
    for group in groups:
        stems = {PurePosixPath(file).stem.encode() for file in group if not is_test(file)}
        under_test = bool(stems & words)  # As in `mypy src`: the visible tests import it.
        hidden.update(file for file in group if is_test(file) or not under_test)
    return sorted(hidden)


async def try_holdout(
    run: Run, node: str, holdout: str, snapshot: str, baseline: Verdict | None
) -> Verdict:
    """In a fresh copy, so that no later attempt finds a trace of it."""
    outside = [word for word in _words(holdout) if word.startswith("/") and Path(word).exists()]
    isolation = replace(run.isolation, readable=(*run.isolation.readable, *outside))
    sandbox = Sandbox.choose(isolation)
    return await trial(run, node, Command(holdout), snapshot, baseline, fresh=True, sandbox=sandbox)


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = command.split()
    return [word.rpartition("=")[2].partition("::")[0] for word in words]


def _named(command: str, root: Path) -> set[str]:
    """The project's paths that a command names, as paths, patterns or Python modules."""
    named: set[Path] = set()
    for word in filter(None, _words(command)):
        if len(word) < 255 and not word.startswith("/") and "**" not in word and "*" in word:
            named.update(root.glob(word))
        named.update([root / word, root / f"{word.replace('.', '/')}.py"])
    inside = [path for path in named if path.is_relative_to(root) and path != root]
    return {path.relative_to(root).as_posix() for path in inside}


def _within(file: str, path: str) -> bool:
    return file == path or file.startswith(f"{path}/")


def _claimed(file: str, path: str, shared: set[str]) -> bool:
    """Whether the visible check names `file` at least as closely as the holdout's `path` does."""
    return any(_within(file, other) and len(other) >= len(path) for other in shared)
