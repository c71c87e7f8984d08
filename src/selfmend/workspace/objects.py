"""Git's loose objects. The store never packs, so a file's content costs no process to reach."""

import hashlib
import os
import stat
import zlib
from contextlib import suppress
from pathlib import Path

from selfmend.core.errors import UsageError
from selfmend.workspace.disk import write_whole

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"
Entry = tuple[str, str]
"""A mode and an object id."""


def object_id(data: bytes, kind: str = "blob") -> str:
    digest = hashlib.sha1(_header(data, kind), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def _header(data: bytes, kind: str) -> bytes:
    return f"{kind} {len(data)}\0".encode()


def read_file(path: Path) -> tuple[str, bytes]:
    """The mode and content that git would record."""
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return LINK, os.readlink(os.fsencode(path))  # noqa: PTH115 - Path would tidy the target.
    return EXECUTABLE if mode & stat.S_IXUSR else FILE, path.read_bytes()


def create_file(path: Path | str, mode: str, data: bytes) -> None:
    """The reverse of `read_file`, where nothing is yet."""
    if mode == LINK:
        Path(path).symlink_to(os.fsdecode(data))
        return
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with os.fdopen(os.open(path, flags, 0o777 if mode == EXECUTABLE else 0o666), "wb") as file:
        file.write(data)


class Objects:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        return Path(self._place(name))

    def renew(self, name: str) -> bool:
        """Say whether an object is here, and put off its collection and that of all it holds."""
        try:
            os.utime(self._place(name))
        except FileNotFoundError:
            return False
        return True

    def put(self, data: bytes, kind: str = "blob") -> str:
        name = object_id(data, kind)
        if not self.renew(name):
            path = self.path(name)
            path.parent.mkdir(exist_ok=True)
            write_whole(path, zlib.compress(_header(data, kind) + data, level=1))
        return name

    def borrow(self, name: str, lender: "Objects") -> None:
        with suppress(OSError):
            os.link(lender._place(name), self._place(name))
            return
        self.path(name).parent.mkdir(exist_ok=True)
        write_whole(self.path(name), lender.path(name).read_bytes())

    def get(self, name: str) -> bytes:
        try:
            with open(self._place(name), "rb", buffering=0) as file:  # noqa: PTH123
                return zlib.decompress(file.readall()).partition(b"\0")[2]
        except (FileNotFoundError, zlib.error):
            raise UsageError(
                f"The store has lost the file {name}. Delete {self.folder.parent} to start afresh; "
                "earlier runs can then no longer be applied or undone."
            ) from None

    def _place(self, name: str) -> str:
        return f"{self.folder}/{name[:2]}/{name[2:]}"
