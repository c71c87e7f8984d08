"""Git's loose objects. The store never packs, so a file's content costs no process to reach."""

import hashlib
import os
import stat
import zlib
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.workspace.disk import write_whole

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"
Entry = tuple[str, str]
"""A mode and an object id."""


def blob_id(data: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def read_file(path: Path) -> tuple[str, bytes]:
    """The mode and content that git would record."""
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return LINK, os.readlink(os.fsencode(path))  # noqa: PTH115 - Path would tidy the target.
    return EXECUTABLE if mode & stat.S_IXUSR else FILE, path.read_bytes()


def create_file(path: Path, mode: str, data: bytes) -> None:
    """The reverse of `read_file`, where nothing is yet."""
    if mode == LINK:
        path.symlink_to(os.fsdecode(data))
        return
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with os.fdopen(os.open(path, flags, 0o777 if mode == EXECUTABLE else 0o666), "wb") as file:
        file.write(data)


class Objects:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        return self.folder / f"{name[:2]}/{name[2:]}"

    def renew(self, name: str) -> bool:
        """Say whether an object is here, and put off its collection and that of all it holds."""
        try:
            os.utime(self.path(name))
        except FileNotFoundError:
            return False
        return True

    def put(self, data: bytes) -> str:
        name = blob_id(data)
        if not self.renew(name):
            path = self.path(name)
            path.parent.mkdir(exist_ok=True)
            write_whole(path, zlib.compress(b"blob %d\0" % len(data) + data, level=1))
        return name

    def get(self, name: str) -> bytes:
        try:
            return zlib.decompress(self.path(name).read_bytes()).partition(b"\0")[2]
        except (FileNotFoundError, zlib.error):
            raise UsageError(
                f"The store has lost the file {name}. Delete {self.folder.parent} to start afresh; "
                "earlier runs can then no longer be applied or undone."
            ) from None
