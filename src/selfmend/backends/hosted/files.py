"""Text files inside one folder, read and written the way they were saved."""

import os
from collections.abc import Iterator
from pathlib import Path

from selfmend.core.encodings import TextFile

MAX_BYTES = 2_000_000
UNLISTED = {".git", ".venv", "venv", "node_modules", "__pycache__", ".tox", ".mypy_cache"}


class ToolError(Exception):
    """A tool was used wrongly. The message is for the model."""


def read_file(path: Path) -> TextFile:
    if not path.is_file():
        raise ToolError("there is no such file.")
    if path.stat().st_size > MAX_BYTES:
        raise ToolError(f"the file is larger than {MAX_BYTES:,} bytes.")
    if not (file := TextFile.decode(path.read_bytes())):
        raise ToolError("the file is binary.")
    return file


def save_file(path: Path, file: TextFile, text: str) -> None:
    """Write `text` in the encoding of `file`."""
    try:
        data = file.encode_verbatim(text)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise ToolError(f"the file cannot hold {character!a}. Use an escape sequence.") from None
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def with_endings_of(file: TextFile, text: str) -> str:
    """`text`, with the line ending that most of the file's lines have."""
    if "\n" not in file.saved:
        return text
    windows = 2 * file.saved.count("\r\n") > file.saved.count("\n")
    return unix_lines(text).replace("\n", "\r\n" if windows else "\n")


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n")


def inside(root: Path, name: str) -> Path:
    """Where `name` really leads, if that is within `root`, which must be resolved already."""
    path = Path(os.path.realpath(root / name))
    # realpath gives up at a loop of links, and leaves the rest of the path unresolved.
    if not path.is_relative_to(root) or any(part.is_symlink() for part in (path, *path.parents)):
        raise ToolError("the path leads outside the project. Give one relative to its root.")
    if ".git" in (part.lower() for part in path.relative_to(root).parts):
        raise ToolError(".git is off limits.")
    return path


def walk(start: Path) -> Iterator[Path]:
    """The regular files at or under `start`, without links and dependencies."""
    if not start.exists():
        raise ToolError("there is no such file or folder.")
    if start.is_file():
        yield start
    for folder, folders, names in os.walk(start):
        folders[:] = sorted(name for name in folders if name.lower() not in UNLISTED)
        paths = (Path(folder, name) for name in sorted(names) if name.lower() != ".git")
        yield from (path for path in paths if path.is_file() and not path.is_symlink())
