"""A copy's own .git folder. It borrows objects, and shares nothing else with the user's.

Mostly it has the user's history, refs and index. Where the history would reveal a hidden file, or
would let an agent take back uncommitted work, it has a single commit instead.
"""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from selfmend.workspace.disk import remove
from selfmend.workspace.git import GitError, as_records, git, line, records
from selfmend.workspace.repository import Repository
from selfmend.workspace.store import Store

KEPT_SETTINGS = re.compile(
    r"core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|abbrev|sparsecheckout.*)"
    r"|extensions\.objectformat|user\.(name|email)|(branch|submodule|filter\.lfs|index)\..+"
    r"|remote\..+\.(url|fetch)"
)
DEFAULT_SETTINGS = (("user.name", "selfmend"), ("user.email", "selfmend@localhost"))
FIXED_SETTINGS = (
    ("core.repositoryformatversion", "1"),
    ("core.hookspath", ".git/hooks"),
    ("commit.gpgsign", "false"),
    ("tag.gpgsign", "false"),
    # A copy's files have the times and sizes of the user's, so the user's index fits them.
    ("core.checkstat", "minimal"),
    ("core.trustctime", "false"),
)
OWN_FILES = ("index", "sharedindex.*", "info/sparse-checkout", "*_HEAD")
COMMON_FILES = ("shallow", "info/attributes", "info/grafts")
FIXED_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "selfmend"), ("DATE", "946684800 +0000"))
}
"""For the commit that a copy starts from. The user's own name may be one that git refuses."""
UNUSED_SECONDS = 86_400


@dataclass(frozen=True)
class GitFolder:
    files: Mapping[str, bytes]
    objects: Sequence[Path]
    """The folders from which it borrows."""
    index_time: int | None = None
    """Git doubts the entries that are as new as the index, so its time must be kept."""

    def write(self, folder: Path, aliases: Callable[[Path], Path] = Path) -> None:
        """`aliases` gives the name under which a command finds a folder of objects."""
        borrowed = os.fsencode("".join(f"{aliases(objects)}\n" for objects in self.objects))
        (folder / "refs").mkdir(parents=True)
        for name, content in {**self.files, "objects/info/alternates": borrowed}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        if self.index_time:
            os.utime(folder / "index", ns=(self.index_time, self.index_time))

    def ignoring(self, rules: Iterable[str]) -> "GitFolder":
        more = os.fsencode("".join(f"{rule}\n" for rule in rules))
        return replace(
            self, files={**self.files, "info/exclude": self.files["info/exclude"] + more}
        )


def full_history(repository: Repository) -> GitFolder:
    """The user's repository without its stash, hooks and credentials, and unable to push."""
    files = _basics(repository)
    packed = ""
    listed = repository.ask("for-each-ref", "--format=%(objectname) %(refname) %(symref)")
    for name, ref, target in (row.split(" ") for row in os.fsdecode(listed).split("\n")[:-1]):
        if target:
            files[ref] = os.fsencode(f"ref: {target}\n")
        elif ref != "refs/stash":
            packed += f"{name} {ref}\n"
    files["packed-refs"] = os.fsencode(packed)
    if not repository.ask("symbolic-ref", "-q", "HEAD"):
        files["HEAD"] = repository.ask("rev-parse", "HEAD")
    index = repository.git_dir / "index"
    index_time = index.stat().st_mtime_ns if index.exists() else None
    files |= _read(repository.git_dir, OWN_FILES) | _read(repository.common_dir, COMMON_FILES)
    return GitFolder(files, repository.object_folders, index_time)


def is_committed(repository: Repository, prefix: str, snapshot: str) -> bool:
    """Whether the snapshot is exactly what HEAD has in the project's folder."""
    return line(repository.ask("rev-parse", "--verify", "-q", f"HEAD:{prefix}")) == snapshot


def known_blobs(repository: Repository, paths: Iterable[str]) -> set[str]:
    """The ids of those files' contents that the repository has among its objects."""
    files = (repository.top / path for path in paths if "\n" not in path)
    readable = [file for file in files if os.access(file, os.R_OK) and file.is_file()]
    listed = os.fsencode("".join(f"{file}\n" for file in readable if file.stat().st_size))
    if not listed:
        return set()
    ids = git("hash-object", "--no-filters", "--stdin-paths", cwd=repository.top, stdin=listed)
    rows = line(git("cat-file", "--batch-check", cwd=repository.top, stdin=ids)).split("\n")
    return {row.split()[0] for row in rows if not row.endswith(" missing")}


def snapshot_alone(
    store: Store, tree: str, repository: Repository | None, *, packs: Path | None
) -> GitFolder:
    """A repository whose one commit is a tree of the store's.

    With `packs`, it gets its objects from a pack there, and so can reach no others.
    """
    rows = records(store.git("ls-tree", "-r", "-z", tree))
    basics = _basics(repository, without=("extensions.objectformat", "core.sparsecheckout"))
    empty = GitFolder(basics, [store.path / "objects"])
    return _one_commit(empty, rows, rows, _nearest_tag(repository), packs)


def head_alone(repository: Repository, hides: Callable[[str, str], bool], packs: Path) -> GitFolder:
    """The user's HEAD and index, less each path and blob that `hides` accepts."""

    def kept(rows: Iterable[str], column: int) -> list[str]:
        parts = (row.partition("\t") for row in rows)
        return [f"{a}\t{path}" for a, _, path in parts if not hides(path, a.split()[column])]

    committed = []
    with suppress(GitError):  # There is no commit yet.
        committed = kept(records(repository.ask("ls-tree", "-r", "-z", "HEAD")), 2)
    staged = kept(records(repository.ask("ls-files", "-z", "--stage")), 1)
    empty = GitFolder(_basics(repository), repository.object_folders)
    return _one_commit(empty, committed, staged, _nearest_tag(repository), packs)


def _one_commit(
    empty: GitFolder, committed: Sequence[str], staged: Sequence[str], tag: str, packs: Path | None
) -> GitFolder:
    """The rows are as `git update-index --index-info` reads them."""
    if packs:
        packs.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="selfmend-", dir=packs) as name:
        empty.write(folder := Path(name, ".git"))
        run = partial(git, cwd=folder.parent, env=FIXED_AUTHOR)
        run("update-index", "-z", "--index-info", stdin=as_records(committed))
        tree = line(run("write-tree", "--missing-ok"))
        run("update-ref", "HEAD", line(run("commit-tree", "-m", "Start", tree)))
        if tag:  # So `git describe`, and a version that is taken from it, still work.
            run("tag", "--annotate", "--message", tag, "--", tag)
        if staged is not committed:
            (folder / "index").unlink(missing_ok=True)
            run("update-index", "-z", "--index-info", stdin=as_records(staged))
        objects = empty.objects
        if packs:
            wanted = ("--objects", "--indexed-objects", "--missing=allow-any", "HEAD")
            objects = [_packed(run("rev-list", *wanted), folder, packs)]
        made = _read(folder, ["index", "refs/**/*", "objects/??/*"])
    return GitFolder({**empty.files, **made}, objects)


def _packed(names: bytes, git_dir: Path, packs: Path) -> Path:
    """A folder with exactly these objects."""
    folder = packs / hashlib.sha256(names).hexdigest()[:16]
    (folder / "pack").mkdir(parents=True, exist_ok=True)
    os.utime(folder)
    if not any(folder.glob("pack/pack-*.idx")):
        git("pack-objects", "-q", "--window=0", f"{folder}/pack/pack", cwd=git_dir, stdin=names)
        for other in packs.iterdir():
            with suppress(FileNotFoundError):
                if other.stat().st_mtime < time.time() - UNUSED_SECONDS:
                    remove(other)
    return folder


def _basics(repository: Repository | None, without: Collection[str] = ()) -> dict[str, bytes]:
    settings = [*DEFAULT_SETTINGS]
    for key, value in repository.settings if repository else ():
        if KEPT_SETTINGS.fullmatch(key) and key not in without:
            settings.append((key, re.sub(r"(?<=://)[^/]*@", "", value)))
            if key.startswith("remote.") and key.endswith(".url"):
                settings.append((f"{key[:-3]}pushurl", os.devnull))
    branch = repository and repository.ask("symbolic-ref", "-q", "HEAD")
    return {
        "HEAD": b"ref: " + (branch or b"refs/heads/main\n"),
        "config": os.fsencode("".join(_setting(*one) for one in [*settings, *FIXED_SETTINGS])),
        "info/exclude": repository.ignore_rules if repository else b"",
    }


def _setting(key: str, value: str) -> str:
    def quoted(text: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'

    section, *middle, name = key.split(".")
    header = f"{section} {quoted('.'.join(middle))}" if middle else section
    return f"[{header}]\n\t{name} = {quoted(value)}\n"


def _nearest_tag(repository: Repository | None) -> str:
    with suppress(GitError):
        return line(repository.ask("describe", "--tags", "--abbrev=0")) if repository else ""
    return ""


def _read(folder: Path, patterns: Iterable[str]) -> dict[str, bytes]:
    found = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}
