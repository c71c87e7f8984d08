"""Git's index file, in version 2 of its format. Git itself would read and hash it all each time."""

import hashlib
import os
import struct
from bisect import bisect_left
from pathlib import Path

from selfmend.workspace.trees import Edits

LONGEST_NAME = 0xFFF
# Times, inode, owner and size stay zero, so git looks at each file for itself.
_ROW = struct.Struct(">24xI12x20sH")


class Index:
    def __init__(self) -> None:
        self._paths: list[bytes] = []
        self._rows: list[bytes] = []
        self._file: tuple[bytes, bytes] | None = None

    def edit(self, edits: Edits) -> None:
        self._file = None
        for path, entry in sorted((os.fsencode(path), entry) for path, entry in edits.items()):
            start = bisect_left(self._paths, path)
            place = slice(start, start + (self._paths[start : start + 1] == [path]))
            self._paths[place] = [path] if entry else []
            self._rows[place] = [_row(path, *entry)] if entry else []

    def write(self, path: Path) -> None:
        if self._file is None:
            body = b"".join([struct.pack(">4sII", b"DIRC", 2, len(self._rows)), *self._rows])
            self._file = body, hashlib.sha1(body, usedforsecurity=False).digest()
        with path.open("wb") as file:
            file.writelines(self._file)


def _row(path: bytes, mode: str, name: str) -> bytes:
    row = _ROW.pack(int(mode, 8), bytes.fromhex(name), min(len(path), LONGEST_NAME)) + path
    return row + bytes(8 - len(row) % 8)
