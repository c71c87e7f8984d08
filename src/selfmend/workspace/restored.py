"""Undoes changes to a client's settings where the sandbox could not prevent them.

A client renews its login by renaming a file in the folder that holds its settings. Landlock cannot
allow that and protect the settings, and no mount can protect a file that is not there yet.
"""

import os
import secrets
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

MAX_FILES = 500
MAX_BYTES = 2**20
"""A folder with more files, and a file that is larger, are not watched."""


class Content(NamedTuple):
    data: bytes | str | None
    """A file's bytes, a link's target, or `None` for a file that is too large."""
    mode: int = 0


_lock = threading.Lock()
_watchers: Counter[Path] = Counter()
_originals: dict[Path, dict[Path, Content] | None] = {}
"""Shared, so that a call which starts late does not take another's change for the original."""


@contextmanager
def restoring(paths: Iterable[Path], warn: Callable[[str], None]) -> Iterator[None]:
    """Puts these files and folders back afterwards. The change may be the user's, so it is kept."""
    paths = set(paths)
    with _lock:
        _originals.update({path: _contents(path) for path in paths if not _watchers[path]})
        _watchers.update(paths)
    try:
        yield
    finally:
        with _lock:
            _watchers.subtract(paths)
            for path in paths:
                if (original := _originals[path]) is not None and _contents(path) != original:
                    warn(_restore(path, original))


def _restore(path: Path, original: dict[Path, Content]) -> str:
    aside = path.with_name(f"{path.name}.refused-{secrets.token_hex(3)}")
    said = f"{path} changed while the agent ran, and can name programs that run unconfined later."
    try:
        with suppress(FileNotFoundError):
            path.rename(aside)
        for file, (data, mode) in original.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(data, str):
                file.symlink_to(data)
            elif data is None:
                with suppress(FileNotFoundError):
                    shutil.copy(aside / file.relative_to(path), file)
            else:
                file.touch(mode)
                file.write_bytes(data)
    except OSError as error:
        return f"{said} It could not be put back ({error}), so look at it."
    kept = f" If the change was yours, it is in {aside.name}." if os.path.lexists(aside) else ""
    return f"{said} It is as it was before.{kept}"


def _contents(path: Path) -> dict[Path, Content] | None:
    is_folder = os.path.isdir(path) and not os.path.islink(path)  # noqa: PTH112, PTH114
    entries = list(islice(path.rglob("*"), MAX_FILES)) if is_folder else [path]
    found = {}
    for entry in entries:
        with suppress(OSError):
            if entry.is_symlink():
                found[entry] = Content(str(entry.readlink()))
            elif entry.is_file() and "__pycache__" not in entry.parts:
                status = entry.stat()
                data = entry.read_bytes() if status.st_size <= MAX_BYTES else None
                found[entry] = Content(data, status.st_mode & 0o777)
    return found if len(entries) < MAX_FILES else None
