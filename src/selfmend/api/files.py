"""Reads the text files that people write for selfmend, however their editor saved them."""

from pathlib import Path

from selfmend.core.encodings import charset_of, plain_newlines
from selfmend.core.errors import UsageError

MAX_BYTES = 10_000_000


def read_text(path: Path) -> str:
    """The file's text, with Unix line endings."""
    return as_text(read_bytes(path), path)


def read_bytes(path: Path) -> bytes:
    """No more than it takes to tell that the file is too large."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error


def as_text(data: bytes, path: Path) -> str:
    """`path` is what an error calls the data."""
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    try:
        text = data.decode(charset_of(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from error
    return plain_newlines(text)
