"""Where a project's state lives: in a folder named for its path, which follows it when it moves."""

import ctypes
import hashlib
import json
import os
import re
import secrets
import stat
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import platformdirs

from selfmend.core.errors import UsageError
from selfmend.ledger.ownership import any_owned, exclusively
from selfmend.ledger.privacy import make_private_folder
from selfmend.workspace.disk import LIBC, explained, remove, write_whole

NOTE = "project.json"
KEPT_IDENTITIES = 8
SAMPLED_FILES = 64
_HOME_ENTRIES = ("projects.lock", "worker", "stand-ins", "latest-demo")
_STATE_NAME = re.compile(r".+-[0-9a-f]{12}(-[0-9a-f]{8})?")
_AT_FDCWD, _STATX_BTIME, _STATX_BYTES, _BTIME_OFFSET = -100, 0x800, 256, 80

Sample = dict[str, list[int]]
"""The size and modification time of some files. A move keeps both; a clone or `cp -r` does not."""


class Identity(NamedTuple):
    """What a folder keeps through a rename, and no copy or later user of its inode has."""

    inode: int
    born: int
    """In nanoseconds, or 0 where the file system does not say."""

    @classmethod
    def of(cls, folder: Path) -> "Identity | None":
        try:
            return cls(folder.stat().st_ino, _birth_time(folder))
        except OSError:
            return None

    def look_in(self, parent: Path) -> Path | None:
        """The folder, if it is one of `parent`'s."""
        with suppress(OSError), os.scandir(parent) as entries:
            for entry in entries if self.born else ():
                if entry.is_dir(follow_symlinks=False) and Identity.of(Path(entry)) == self:
                    return Path(entry)
        return None


@dataclass(frozen=True)
class StateNote:
    """What a state folder knows of its project's folder."""

    path: str
    identities: list[list[int]]
    """Of the folders that have had this state, the latest first."""
    device: int
    modified: int
    sample: Sample
    worktree: str | None
    """Where git keeps its record of the project's checkout, if that is a linked worktree."""
    repository: list[int] | None
    """The identity of the `.git` folder that holds that record."""

    @classmethod
    def read(cls, state: Path) -> "StateNote | None":
        try:
            return cls(**json.loads((state / NOTE).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None  # The state is then found by its path alone.

    @property
    def root(self) -> Path:
        return Path(self.path)

    @property
    def identity(self) -> Identity:
        return Identity(*self.identities[0])

    def renamed_to(self) -> Path | None:
        """The folder's new name, if it is still in the same parent."""
        found = self.identity.look_in(self.root.parent)
        return found if found != self.root else None

    def is_gone(self) -> bool:
        """Whether the folder has left its place, rather than been renamed or unmounted."""
        nearest = next(filter(os.path.isdir, (self.root, *self.root.parents)))
        mounted = nearest.stat().st_dev == self.device
        return nearest != self.root and mounted and not self.renamed_to()

    def is_removed_worktree(self) -> bool:
        """Whether git, too, has dropped the checkout. It keeps one that was only moved."""
        if not (self.worktree and self.repository) or Path(self.worktree).exists():
            return False
        repository = Identity.of(Path(self.worktree).parent.parent)
        return repository == Identity(*self.repository) and self.is_gone()


def home_folder() -> Path:
    chosen = os.environ.get("SELFMEND_HOME") or platformdirs.user_state_path("selfmend")
    return Path(chosen).expanduser().resolve()


def state_path(root: Path, home: Path) -> Path:
    """Where the state of the project at this resolved path belongs."""
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", root.name).strip(".-")[:32] or "project"
    return home / "projects" / f"{name}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:12]}"


def state_folder(root: Path, home: Path) -> Path:
    """The project's state folder, which may not exist yet. That of a moved project is fetched."""
    root = root.resolve()
    state = state_path(root, home)
    note, identity = StateNote.read(state), Identity.of(root)
    if identity is None or not os.access(state.parent, os.W_OK):
        return state
    with explained("find the project's state", f"Make {home} writable."):
        if note and (note.root, note.identity) == (root, identity):
            if note.modified != root.stat().st_mtime_ns:
                write_note(state, root)
            return state
        with exclusively(home / "projects.lock"):
            _claim(state, root, identity)
    return state


def write_note(state: Path, root: Path) -> None:
    """Record in a state folder how to recognise its project."""
    if (identity := Identity.of(root)) is None:
        return
    earlier, status, worktree = StateNote.read(state), root.stat(), _worktree_record(root)
    others = earlier.identities if earlier else []
    if list(identity) in others:  # Those that came after it have no claim any more.
        others = others[others.index(list(identity)) + 1 :]
    repository = Identity.of(worktree.parent.parent) if worktree else None
    note = StateNote(
        str(root),
        [list(identity), *others][:KEPT_IDENTITIES],
        status.st_dev,
        status.st_mtime_ns,
        take_sample(root),
        str(worktree) if worktree else None,
        list(repository) if repository else None,
    )
    with suppress(OSError):  # On a full disk, `gc` must still start.
        write_whole(state / NOTE, json.dumps(vars(note)).encode())


def make_home_folder(home: Path) -> None:
    """SELFMEND_HOME may be a folder of the user's, even one with a `projects` of their own."""

    def is_state(path: Path) -> bool:
        return bool(_STATE_NAME.fullmatch(path.name))

    def is_ours(path: Path) -> bool:
        if path.name == "projects":
            return all(map(is_state, path.iterdir()))
        return path.name in _HOME_ENTRIES

    make_private_folder(home, is_ours)
    make_private_folder(home / "projects", is_state)


def make_state_folder(state: Path, root: Path) -> None:
    """Makes it, or makes it private if it is there."""
    is_new = not state.is_dir()
    make_home_folder(state.parent.parent)
    make_private_folder(state)
    if is_new:
        write_note(state, root)


def noted_states(home: Path) -> Iterator[tuple[Path, StateNote]]:
    for file in sorted(home.glob(f"projects/*/{NOTE}")):
        if note := StateNote.read(file.parent):
            yield file.parent, note


def drop_copies(state: Path) -> None:
    """Delete the working copies of a state that no run is using."""
    for name in ("copies", "setups", "history"):
        remove(trash := state / "dropped")
        with suppress(FileNotFoundError):
            (state / name).rename(trash)  # In one step, so that no crash leaves half of one.
        remove(trash)


def _claim(state: Path, root: Path, identity: Identity) -> None:
    """Put the right state at a path that has none, or whose folder is not the one it was.

    A folder that replaces another keeps the path's state, as a redeployed service expects. The
    earlier folder takes it back if it turns out to have moved.
    """
    notes = dict(noted_states(state.parent.parent))
    own = _earlier_state(notes, root, identity)
    owner_lives = state in notes and notes[state].renamed_to()
    if own != state and (own or owner_lives):
        for folder in filter(None, (own, state)):
            if any_owned(folder):
                raise UsageError(
                    f"{root} was moved or replaced while a run was working on it. "
                    "Wait for that run, or end its process; `selfmend resume` goes on from there."
                )
            drop_copies(folder)  # They have the old paths in them.
        if state.exists():  # Its own project finds it by its note.
            state.rename(state.with_name(f"{state.name}-{secrets.token_hex(4)}"))
        if own:
            own.rename(state)
    if state.is_dir():
        write_note(state, root)


def _earlier_state(notes: dict[Path, StateNote], root: Path, identity: Identity) -> Path | None:
    """The state that this folder had under another path."""
    device, alike = root.stat().st_dev, []
    for state, note in notes.items():
        known = list(identity) in note.identities
        # A bind mount, or a file system's snapshot, shows one identity at two paths.
        if known and identity.born and (note.root == root or Identity.of(note.root) != identity):
            return state
        # With no time of birth, or from another file system, only the files can tell.
        moved = (
            not os.path.lexists(note.root) if known else note.device != device and note.is_gone()
        )
        if moved and resembles(root, note.sample):
            alike.append(state)
    return alike[0] if len(alike) == 1 else None


def _worktree_record(root: Path) -> Path | None:
    with suppress(OSError, StopIteration):
        top = next(folder for folder in (root, *root.parents) if (folder / ".git").exists())
        link = os.fsdecode((top / ".git").read_bytes()).removeprefix("gitdir:").strip()
        if (record := (top / link).resolve()).parent.name == "worktrees":
            return record
    return None


def take_sample(root: Path) -> Sample:
    """From the top two levels. Below them, even a clone keeps the times of git's objects."""
    paths = islice(chain(root.glob("*"), root.glob("*/*")), 10 * SAMPLED_FILES)
    found = ((str(path.relative_to(root)), _stamp(path)) for path in paths)
    return dict(islice(((name, stamp) for name, stamp in found if stamp), SAMPLED_FILES))


def resembles(root: Path, sample: Sample) -> bool:
    """Whether at least half of the sampled files are in the folder, untouched."""
    same = sum(_stamp(root / name) == stamp for name, stamp in sample.items())
    return same > 0 and 2 * same >= len(sample)


def _stamp(path: Path) -> list[int]:
    with suppress(OSError):
        if stat.S_ISREG((status := path.lstat()).st_mode):
            return [status.st_size, status.st_mtime_ns]
    return []


def _birth_time(folder: Path) -> int:
    if sys.platform != "linux":
        return int(getattr(folder.stat(), "st_birthtime", 0) * 10**9)
    # On Linux only statx tells it, and Python does not offer that call.
    statx, answer = getattr(LIBC, "statx", None), ctypes.create_string_buffer(_STATX_BYTES)
    if not statx or statx(_AT_FDCWD, bytes(folder), 0, _STATX_BTIME, answer):
        return 0
    (filled,) = struct.unpack_from("I", answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds) if filled & _STATX_BTIME else 0
