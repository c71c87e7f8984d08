"""Lists and reads a working copy's files after a command, which may have left links or pipes."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from selfmend.checks.reports.report import MAX_REPORT_BYTES
from selfmend.workspace.scans import look_through

FOREIGN = {".git", ".venv", ".tox", ".nox", "node_modules", "site-packages", "__pycache__"}


class FolderFiles(NamedTuple):
    folder: str
    """With its slash, unless it is the root."""
    names: frozenset[str]


def project_files(folder: Path) -> list[FolderFiles]:
    """The regular files under a folder, without those of dependencies. Links are not followed."""
    return look_through(folder, lambda at, it: (FolderFiles(at, it.files), it.folders - FOREIGN))


def read_bounded(path: Path) -> bytes:
    """The start of a regular file; nothing for a link, a pipe or a file that cannot be read."""
    if path.is_file() and not path.is_symlink():
        with suppress(OSError), path.open("rb") as file:
            return file.read(MAX_REPORT_BYTES)
    return b""
