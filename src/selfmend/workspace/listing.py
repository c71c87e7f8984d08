"""Which of a folder's files belong in a snapshot."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from selfmend.workspace.disk import folders_of, is_folder, is_within
from selfmend.workspace.git import GitError, git, records

DEPENDENCIES = (".venv", "node_modules")
DRAFT_PREFIX = ".selfmend-draft-"
DISPOSABLE = (
    *("__pycache__", "*.pyc", "*.pyo", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
    *(".hypothesis", ".tox", ".nox", ".coverage", ".coverage.*", "htmlcov", ".nyc_output"),
    *(".eslintcache", ".gradle", ".DS_Store", ".*.sw[op]", ".hg", ".svn", ".jj", ".[Gg][Ii][Tt]"),
    f"{DRAFT_PREFIX}*",
)
"""Names that are in no snapshot unless they are tracked, and are carried into no copy."""
LEFT_OUT = (*DEPENDENCIES, *DISPOSABLE, "*.egg-info")
MARKERS = ("/pyvenv.cfg", "/conda-meta/history", "/CACHEDIR.TAG")
"""Each gives away the folder above it as an environment or a cache, whatever its name."""
SUBMODULE = "160000"
MAX_NAMED = 50


def project_files(folder: Path, store: Path) -> set[str]:
    """What the folder's repository tracks, if it has one, and what is neither there nor ignored."""
    with suppress(GitError):
        tracked = records(git("ls-files", "-z", "--stage", cwd=folder))
        files = {line.partition("\t")[2] for line in tracked} | _untracked(folder)
        nested = {line.partition("\t")[2] for line in tracked if line.startswith(SUBMODULE)}
        nested |= {path for path in files if path.endswith("/")}
        # With nothing to list, an enclosing repository ignores the whole folder and has no say.
        if files - {"./"}:
            for path in nested:
                if is_folder(folder / path):
                    files |= _under(path, project_files(folder / path, store))
            return files - nested
    return plain_files(folder, store)


def plain_files(
    folder: Path, store: Path, rules: Sequence[str] = (), only: Sequence[str] | None = None
) -> set[str]:
    """The files that no .gitignore excludes. Nothing in a .git folder is consulted.

    With `only`, those that are not at or under these paths may be left out.
    """
    if only is not None and not only:
        return set()
    markers = (above + marker for above in folders_of(only or ()) for marker in MARKERS)
    paths = [*only, *markers] if only and len(only) <= MAX_NAMED else []
    files = _untracked(folder, rules, paths, GIT_DIR=str(store), GIT_WORK_TREE=".")
    for path in [path for path in files if path.endswith("/")]:
        files.remove(path)
        files |= _under(path, plain_files(folder / path, store))
    return files


def inherited_rules(folder: Path) -> list[str]:
    """The ignore rules that reach a folder from outside it, and so are missing from a copy."""
    above = [folder, *folder.parents]
    top = next((parent for parent in above if (parent / ".git").exists()), folder)
    sources = [parent / ".gitignore" for parent in above[1 : above.index(top) + 1]]
    rules = []
    for source in [*sources, top / ".git/info/exclude"]:
        with suppress(OSError):
            text = os.fsdecode(source.read_bytes()).removeprefix("\ufeff")
            rules += [rule for rule in text.splitlines() if "\0" not in rule]
    if any(rule.startswith("!") or rule.strip() in ("*", "**") for rule in rules):
        # Such rules cannot be judged apart from their exceptions; those for one suffix are safe.
        rules = [rule for rule in rules if rule.startswith("*.") and rule != "*.*"]
    rules = [rule.strip() for rule in rules if rule.strip() and not rule.startswith("#")]
    return [rule for rule in rules if top == folder or "/" not in rule.rstrip("/")]


def _untracked(
    folder: Path, rules: Sequence[str] = (), only: Sequence[str] = (), **variables: str
) -> set[str]:
    """A repository inside the folder is listed as its own path and a slash."""
    excludes = [f"--exclude={rule}" for rule in (*LEFT_OUT, *rules)]
    command = ("ls-files", "-z", "--others", "--exclude-standard", *excludes, "--", *only)
    paths = records(git("--literal-pathspecs", *command, cwd=folder, **variables))
    marked = {
        path.removesuffix(marker)
        for path in paths
        if path.endswith(MARKERS)
        for marker in MARKERS
        if path.endswith(marker)
    }
    return {path for path in paths if not (marked and is_within(path, marked))}


def _under(folder: str, paths: set[str]) -> set[str]:
    return {f"{folder.rstrip('/')}/{path}" for path in paths}
