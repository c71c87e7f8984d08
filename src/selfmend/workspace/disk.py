"""File operations that never follow a link. Hot loops take strings: `Path` triples their time."""

import ctypes
import marshal
import os
import secrets
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from selfmend.core.errors import UsageError
from selfmend.core.text import first_line
from selfmend.workspace.git import GitError

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"
"""The modes that git records."""
LIBC = ctypes.CDLL(None)
Signature = tuple[int, int, int, int]


def signature(status: os.stat_result) -> Signature:
    """Changes whenever the file does: no program can set a ctime back."""
    return (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)


def parents(path: str) -> Iterator[str]:
    """The folders above a relative path, innermost first."""
    while path := path.rpartition("/")[0]:
        yield path


def folder_of(path: str) -> str:
    """The folder that holds a relative path, which is empty at the root."""
    return path.rpartition("/")[0]


def folders_of(paths: Iterable[str]) -> set[str]:
    direct = set(map(folder_of, paths)) - {""}
    return direct.union(*map(parents, direct))


def is_within(path: str, tops: Collection[str]) -> bool:
    return path in tops or any(parent in tops for parent in parents(path))


def is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def read_file(path: Path) -> tuple[str, bytes]:
    """The mode and content that git would record."""
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return LINK, os.readlink(os.fsencode(path))  # noqa: PTH115 - Path would tidy the target.
    return EXECUTABLE if mode & stat.S_IXUSR else FILE, path.read_bytes()


def statuses(root: Path, paths: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Each of these paths that is there, with its status."""
    top = f"{root}/"
    for path in paths:
        try:
            yield path, os.lstat(top + path)
        except (FileNotFoundError, NotADirectoryError):
            continue


def remove(path: Path) -> None:
    """Delete whatever is there, however deep and whatever its permissions."""
    pending, folders = [path], []
    while pending:
        path = pending.pop()
        with suppress(FileNotFoundError, NotADirectoryError):
            if stat.S_ISDIR(path.lstat().st_mode):
                path.chmod(0o700)
                folders.append(path)
                pending += path.iterdir()
            else:
                path.unlink()
    for folder in reversed(folders):
        with suppress(FileNotFoundError):
            folder.rmdir()


def renew(folder: Path) -> None:
    """Replace whatever is there with an empty folder."""
    remove(folder)
    folder.mkdir(parents=True)


def reclaim(folder: Path) -> None:
    """Restore a folder that an agent may have deleted, replaced or locked."""
    if not is_folder(folder):
        renew(folder)
    folder.chmod(0o755)


def write_whole(path: Path, data: bytes) -> None:
    """Write a file of ours so that a reader, or a crash, sees all of it or none."""
    draft = path.with_name(f"tmp_obj_{secrets.token_hex(8)}")  # A name that `git prune` tidies.
    try:
        draft.write_bytes(data)
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def save(path: Path, notes: dict[str, Any]) -> None:
    write_whole(path, marshal.dumps(notes))


def load(path: Path) -> dict[str, Any]:
    """What `save` wrote. These notes only spare work, so a missing or torn file is empty."""
    try:
        return dict(marshal.loads(path.read_bytes()))
    except (FileNotFoundError, EOFError, ValueError, TypeError):
        return {}


@contextmanager
def explained(action: str, advice: str) -> Iterator[None]:
    """Turn an `OSError` or a `GitError` into a `UsageError` with advice."""
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise UsageError(f"Cannot {action}: {error.strerror or error}{where}. {advice}") from error
    except GitError as error:
        raise UsageError(f"Cannot {action}: {first_line(error.reason, 300)}. {advice}") from error
