"""What the user's folder holds at one moment: the snapshot's files, and everything beside them.

Paths here start at the top of the repository, of which the project may be only a subfolder.
"""

import fnmatch
import os
import posixpath
import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.workspace.credentials import is_dotenv
from selfmend.workspace.disk import LINK, folders_of, is_folder, is_within, parents, statuses
from selfmend.workspace.git import NONE, Variables, git, records
from selfmend.workspace.index import Index
from selfmend.workspace.repository import Repository
from selfmend.workspace.scans import read_entries, survey
from selfmend.workspace.store import Store
from selfmend.workspace.toolchains import is_broad

MAX_FILES = 200_000
MAX_BYTES = 2 * 2**30
MAX_FILE_BYTES = 512 * 2**20
ADVICE = "List what is not source in a .gitignore file, or choose a smaller folder with --dir."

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
"""Each marks the folder above it as an environment or a cache, whatever its name."""
SUBMODULE = "160000"

is_disposable = re.compile("|".join(map(fnmatch.translate, DISPOSABLE))).match
is_left_out = re.compile("|".join(map(fnmatch.translate, LEFT_OUT))).match


@dataclass
class FileListing:
    files: set[str] = field(default_factory=set)
    submodules: set[str] = field(default_factory=set)
    """Those that are checked out. Their files are among `files`."""
    empty_submodules: set[str] = field(default_factory=set)
    checkouts: set[str] = field(default_factory=set)
    """Worktrees and clones that merely lie in the folder. Their files are not among `files`."""
    tracked_links: set[str] = field(default_factory=set)

    def include(self, folder: str, inner: "FileListing") -> None:
        """Add the listing of one of its subfolders."""
        for name, paths in vars(inner).items():
            getattr(self, name).update(f"{folder}/{path}" if folder else path for path in paths)


@dataclass(frozen=True)
class Scope:
    """Where the project lies, and what beyond its own files `--allow` makes part of it."""

    root: Path
    top: Path
    """The top of what a copy holds: the repository's, or else the project's."""
    allow: Sequence[str]

    @cached_property
    def prefix(self) -> str:
        return "" if self.root == self.top else self.root.relative_to(self.top).as_posix()

    def from_top(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.prefix, path))

    def from_root(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self.prefix}")

    def is_inside(self, path: str) -> bool:
        return not self.prefix or path.startswith(f"{self.prefix}/")

    def opens(self, path: str, closed: str) -> bool:
        """Whether a glob that starts with the name of `closed` matches a path at or under it.

        A glob that merely matches, such as `*.py`, is not meant for another checkout or package.
        """
        globs = tuple(f"/{self.from_top(glob)}" for glob in self.globs_for(closed))
        return bool(globs) and matcher(globs)(path)

    def globs_for(self, closed: str) -> list[str]:
        """`closed` is a path from the project's root, such as `..`."""
        globs = (glob.removeprefix("./").lstrip("/") for glob in self.allow)
        return [glob for glob in globs if f"{glob}/".startswith(f"{closed}/")]


@dataclass(frozen=True, eq=False)
class Inventory:
    scope: Scope
    repository: Repository | None
    """Unset where the copy is to have no repository of the user's."""
    snapshot: str
    tree: str
    """The snapshot, seen from the top."""
    attributes: Mapping[str, tuple[int, int]]
    """Each file's mode, and its modification time in nanoseconds."""
    taken_at: int
    left_out: Sequence[str]
    """The topmost files and folders that the snapshot does not hold."""
    submodules: Collection[str]
    empty_submodules: Collection[str]
    checkouts: Collection[str]
    tracked_links: Collection[str]
    """They came with the repository, so anyone may have chosen where they lead."""
    is_saved: bool = False
    """Its files come from a commit, so none of them is the user's only copy."""

    @cached_property
    def tracked_outside(self) -> frozenset[str]:
        """What git tracks in the repository around a subfolder: left out, but not ignored."""
        if not (self.repository and self.scope.prefix):
            return frozenset()
        tracked = records(self.repository.ask("ls-files", "-z"))
        return frozenset(path for path in tracked if not self.scope.is_inside(path))


def take_inventory(root: Path, allow: Sequence[str], store: Store, index: Path) -> Inventory:
    """Store the project's files: tracked, uncommitted and untracked, but not ignored ones."""
    taken_at = time.time_ns()
    repository, own = _listed(root, store)
    if repository and repository.top != root and is_broad(repository.top):
        repository = None  # A home whose dot files are in git is not the project's surroundings.
    scope = Scope(root, repository.top if repository else root, allow)
    (listing := FileListing()).include(scope.prefix, own)
    listing.files.update(_opened(scope, repository, listing.checkouts))
    secret = [path for path in listing.files if is_dotenv(path)]
    listing.files.difference_update(p for p in secret if not scope.opens(p, scope.from_root(p)))
    if len(listing.files) > MAX_FILES:
        raise _too_big(scope, f"{MAX_FILES:,} files", dict.fromkeys(listing.files, 1))
    folders = folders_of([*listing.files, f"{scope.prefix}/."])
    present = survey(scope.top, listing.files, folders, read_entries)
    found = dict(statuses(scope.top, present.found))
    require_within_limits(scope, found.keys(), found)
    tree = Index(store, scope.top, index).record(found.keys())
    return Inventory(
        scope,
        repository,
        store.from_within(tree, scope.prefix),
        tree,
        {path: (status.st_mode, status.st_mtime_ns) for path, status in found.items()},
        taken_at,
        sorted(present.strays),
        listing.submodules,
        listing.empty_submodules,
        listing.checkouts,
        listing.tracked_links,
    )


def require_within_limits(
    scope: Scope, files: Collection[str], to_store: Mapping[str, os.stat_result]
) -> None:
    sizes = {path: status.st_size for path, status in to_store.items()}
    if len(files) > MAX_FILES:
        raise _too_big(scope, f"{MAX_FILES:,} files", dict.fromkeys(files, 1))
    if sum(sizes.values()) > MAX_BYTES:
        raise _too_big(scope, f"{MAX_BYTES // 2**30} GiB", sizes)
    if large := {path: size for path, size in sizes.items() if size > MAX_FILE_BYTES}:
        raise _too_big(scope, f"{MAX_FILE_BYTES // 2**20} MiB in one file", large)


def is_generated(path: Path) -> bool:
    """Whether this is an environment, a cache or the like, whatever git's rules say of it."""
    return bool(is_left_out(path.name)) or any(os.path.lexists(f"{path}{m}") for m in MARKERS)


@cache
def matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    """Tells whether a path matches globs that are written as in .gitignore."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(globs).match_file


def _listed(root: Path, store: Store) -> tuple[Repository | None, FileListing]:
    """The folder's repository and files. A repository that ignores them all counts as none."""
    if (repository := Repository.around(root)) is None:
        return None, list_plain(root, store)
    listing = list_repository(root, repository.global_ignore_file)
    if not listing.files and repository.top != root:
        plain = list_plain(root, store)
        return (None, plain) if plain.files else (repository, listing)
    return repository, listing


def _opened(
    scope: Scope, repository: Repository | None, checkouts: Collection[str]
) -> Iterator[str]:
    """The files of other checkouts, and of the repository around, that `--allow` names."""
    closed = {scope.from_root(path): path for path in checkouts}
    if scope.prefix:
        closed[".."] = ""
    ignore_file = repository.global_ignore_file if repository else Path(os.devnull)
    for name, folder in closed.items():
        if scope.globs_for(name):
            files = list_repository(scope.top / folder, ignore_file).files
            paths = (posixpath.join(folder, path) for path in files)
            yield from (path for path in paths if scope.opens(path, name))


def _too_big(scope: Scope, limit: str, weights: Mapping[str, int]) -> UsageError:
    tops = Counter[str]()
    for path, weight in weights.items():
        own = path.removeprefix(f"{scope.prefix}/")
        tops[own if len(weights) == 1 else [own, *parents(own)][-1]] += weight
    heaviest = tops.most_common(1)[0][0]
    return UsageError(
        f"{scope.root} is over a snapshot's limit of {limit}, mostly in {heaviest}. {ADVICE}"
    )


def literal_rule(path: str) -> str:
    """The ignore rule that matches just this path."""
    return "/" + re.sub(r"[*?[\\ ]", r"\\\g<0>", path).replace("\n", "?")


def list_repository(folder: Path, ignore_file: Path) -> FileListing:
    """What the repository around a folder tracks there, and what it neither tracks nor ignores."""
    listing = _untracked(folder, ["-c", f"core.excludesFile={ignore_file}"])
    for row in records(git("ls-files", "-z", "--stage", cwd=folder)):
        path = row.partition("\t")[2]
        if row.startswith(LINK):
            listing.tracked_links.add(path)
        if not row.startswith(SUBMODULE):
            listing.files.add(path)
        elif path != "./" and is_folder(folder / path) and (folder / path / ".git").exists():
            listing.submodules.add(path)
            listing.include(path, list_repository(folder / path, ignore_file))
        else:
            listing.empty_submodules.add(path)
    return listing


def list_plain(folder: Path, store: Store) -> FileListing:
    """The files that no .gitignore file in the folder excludes."""
    return _untracked(folder, [], store.as_git_dir)


def _untracked(folder: Path, options: Iterable[str], env: Variables = NONE) -> FileListing:
    excludes = (f"--exclude={name}" for name in LEFT_OUT)
    command = (*options, "ls-files", "-z", "--others", "--exclude-standard", *excludes)
    paths = records(git(*command, cwd=folder, env=env))
    markers = (path for path in paths if path.endswith(MARKERS))
    marked = {path.removesuffix(end) for path in markers for end in MARKERS if path.endswith(end)}
    paths = [path for path in paths if path != "./" and not (marked and is_within(path, marked))]
    # Git lists another repository as its path and a slash.
    checkouts = {path[:-1] for path in paths if path.endswith("/")}
    return FileListing({path for path in paths if not path.endswith("/")}, checkouts=checkouts)
