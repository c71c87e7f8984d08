"""Which of a folder's files belong in a snapshot."""

import fnmatch
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from selfmend.workspace.disk import is_folder, is_within
from selfmend.workspace.git import NONE, Variables, git, records
from selfmend.workspace.store import Store

DEPENDENCIES = (".venv", "node_modules", ".tox", ".nox")
DRAFT_PREFIX = ".selfmend-draft-"
DISPOSABLE = (
    *("__pycache__", "*.pyc", "*.pyo", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
    *(".hypothesis", ".coverage", ".coverage.*", "htmlcov", ".nyc_output", ".eslintcache"),
    *(".DS_Store", ".*.sw[op]", ".hg", ".svn", ".jj", ".[Gg][Ii][Tt]", f"{DRAFT_PREFIX}*"),
)
"""Names that are in no snapshot unless they are tracked, and are carried into no copy."""
LEFT_OUT = (*DEPENDENCIES, *DISPOSABLE, "*.egg-info", ".gradle")
MARKERS = ("/pyvenv.cfg", "/conda-meta/history", "/CACHEDIR.TAG")
"""Each gives away the folder above it as an environment or a cache, whatever its name."""
SUBMODULE = "160000"

is_disposable = re.compile("|".join(map(fnmatch.translate, DISPOSABLE))).match
is_left_out = re.compile("|".join(map(fnmatch.translate, LEFT_OUT))).match
_DOTENV = re.compile(r"\.envrc|[^/]*\.env|\.env[.-][^/]+")
_NOT_DOTENV = re.compile(r"(?i)example|sample|template|schema|\.(?:dist|tpl|md|py|[cm]?[jt]s)$")


@dataclass
class Listing:
    files: set[str] = field(default_factory=set)
    submodules: set[str] = field(default_factory=set)
    """Those that are checked out. Their files are among `files`."""
    empty_submodules: set[str] = field(default_factory=set)
    checkouts: set[str] = field(default_factory=set)
    """Worktrees and clones that merely lie in the folder. Their files are not among `files`."""

    def include(self, folder: str, inner: "Listing") -> None:
        """Add the listing of one of its folders."""
        for name, paths in vars(inner).items():
            getattr(self, name).update(f"{folder}/{path}" if folder else path for path in paths)


def is_dotenv(path: str) -> bool:
    """Whether a file's name says that it holds variables, and is no template for such a file."""
    name = path.rpartition("/")[2]
    return ".env" in name and bool(_DOTENV.fullmatch(name)) and not _NOT_DOTENV.search(name)


def literal_rule(path: str) -> str:
    """The ignore rule that matches just this path."""
    return "/" + re.sub(r"[*?[\\ ]", r"\\\g<0>", path).replace("\n", "?")


def list_repository(folder: Path, ignore_file: Path) -> Listing:
    """What the repository around a folder tracks there, and what it neither tracks nor ignores."""
    listing = _untracked(folder, ["-c", f"core.excludesFile={ignore_file}"])
    for row in records(git("ls-files", "-z", "--stage", cwd=folder)):
        path = row.partition("\t")[2]
        if not row.startswith(SUBMODULE):
            listing.files.add(path)
        elif path != "./" and is_folder(folder / path) and (folder / path / ".git").exists():
            listing.submodules.add(path)
            listing.include(path, list_repository(folder / path, ignore_file))
        else:
            listing.empty_submodules.add(path)
    return listing


def list_plain(folder: Path, store: Store) -> Listing:
    """The files that no .gitignore file in the folder excludes."""
    return _untracked(folder, [], store.as_git_dir)


def _untracked(folder: Path, options: Iterable[str], env: Variables = NONE) -> Listing:
    excludes = (f"--exclude={name}" for name in LEFT_OUT)
    command = (*options, "ls-files", "-z", "--others", "--exclude-standard", *excludes)
    paths = records(git(*command, cwd=folder, env=env))
    marked = {
        path.removesuffix(marker)
        for path in paths
        if path.endswith(MARKERS)
        for marker in MARKERS
        if path.endswith(marker)
    }
    paths = [path for path in paths if path != "./" and not (marked and is_within(path, marked))]
    # Git lists another repository as its path and a slash.
    checkouts = {path[:-1] for path in paths if path.endswith("/")}
    return Listing({path for path in paths if not path.endswith("/")}, checkouts=checkouts)
