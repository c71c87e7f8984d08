"""Holds edits in memory until all are known to apply, and then writes them."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from selfmend.core.encodings import TextFile
from selfmend.core.errors import SelfmendError
from selfmend.core.text import first_line

MAX_FILE_BYTES = 32 * 2**20


class EditError(SelfmendError):
    """No file was changed. The message is written for the agent, which sees it next time."""


class NoEditError(EditError):
    """The reply holds no edit at all, so it may be a plain answer."""


class PendingEdits:
    """Changes to a folder's text files. Nothing is written before `commit`."""

    def __init__(self, folder: Path, ignored: Collection[str] = ()) -> None:
        """`ignored` holds the absolute paths of files that no message may quote."""
        self._root, self._ignored = folder.resolve(), ignored
        self._saved: dict[str, TextFile | None] = {}
        self._texts: dict[str, str | None] = {}
        self._origins: dict[str, str] = {}

    def resolve(self, name: str) -> str:
        """The path from the folder to the file that `name` means."""
        try:
            target = Path(os.path.realpath(self._root / name.replace("\\", "/")))
        except (OSError, ValueError):
            raise EditError(f"{first_line(name)!r} is not a usable file name.") from None
        if not target.is_relative_to(self._root):
            raise EditError(f"{name} is outside the project. Give a path from the project's root.")
        relative = target.relative_to(self._root)
        if ".git" in (part.lower() for part in relative.parts):
            raise EditError(f"{name} belongs to git and cannot be edited.")
        return relative.as_posix()

    def read(self, name: str) -> str | None:
        """The file with the edits so far; `None` if there is no such file."""
        path = self.resolve(name)
        if path not in self._saved:
            saved = self._saved[path] = self._load(path)
            self._texts[path] = saved.text if saved else None
        return self._texts[path]

    def write(self, name: str, text: str) -> None:
        before = self.read(name)
        if before and not before.endswith("\n"):
            text = text.removesuffix("\n")
        self._texts[self.resolve(name)] = text

    def move(self, name: str, new_name: str | None) -> None:
        """`None` deletes the file."""
        text, path = self.read(name), self.resolve(name)
        if text is None:
            raise EditError(f"There is no file {name} to move or delete.")
        self._texts[path] = None
        if new_name:
            self.write(new_name, text)
            if self._saved[path]:
                self._origins[self.resolve(new_name)] = path

    def commit(self) -> list[str]:
        """Write every file that changed, or none of them."""
        changes = {
            path: self._encode(path, text)
            for path, text in self._texts.items()
            if text != (saved.text if (saved := self._saved[path]) else None)
        }
        done: list[str] = []
        # Deletions cannot be taken back with their mode, so they go last.
        for path in sorted(changes, key=lambda path: changes[path] is None):
            done.append(path)
            try:
                self._store(path, changes[path])
            except OSError as error:
                self._restore(done)
                raise EditError(f"{path} cannot be written: {error.strerror}.") from None
        return sorted(changes)

    def _load(self, path: str) -> TextFile | None:
        file = self._root / path
        if str(file) in self._ignored:
            raise EditError(f"{path} is ignored by git, so it cannot be read or edited.")
        try:
            if not file.exists():
                return None
            if not file.is_file():
                raise EditError(f"{path} is not a file. Name the file to change.")
            if file.stat().st_size > MAX_FILE_BYTES:
                raise EditError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, too large to edit.")
            saved = TextFile.decode(file.read_bytes())
        except OSError as error:
            raise EditError(f"{first_line(path)} cannot be read: {error.strerror}.") from None
        if saved is None:
            raise EditError(f"{path} is a binary file and cannot be edited.")
        return saved

    def _encode(self, path: str, text: str | None) -> bytes | None:
        saved = self._saved[self._origins.get(path, path)] or TextFile()
        try:
            return None if text is None else saved.encode(text)
        except UnicodeEncodeError as error:
            raise EditError(
                f"{path} cannot hold {error.object[error.start]!a}: its encoding lacks that, "
                "or is unknown. Use an escape sequence."
            ) from None

    def _store(self, path: str, data: bytes | None) -> None:
        file = self._root / path
        if data is None:
            file.unlink()
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            if path in self._origins:
                shutil.copymode(self._root / self._origins[path], file)

    def _restore(self, paths: list[str]) -> None:
        for path in paths:
            saved = self._saved[path]
            with suppress(OSError):
                self._store(path, saved.encode_verbatim(saved.saved) if saved else None)
