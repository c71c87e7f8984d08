"""Reads files that a command wrote, and so may be anything."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from selfmend.checks.reports.report import MAX_REPORT_BYTES

FOREIGN = {".git", ".venv", ".tox", ".nox", "node_modules", "site-packages", "__pycache__"}


def project_files(folder: Path) -> Iterator[os.DirEntry[str]]:
    """The regular files under a folder, without those of dependencies. Links are not followed."""
    pending = [str(folder)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    yield entry
                elif entry.is_dir(follow_symlinks=False) and entry.name not in FOREIGN:
                    pending.append(entry.path)


def read_bounded(path: Path) -> bytes:
    """The start of a regular file; nothing for a link, a pipe or a file that cannot be read."""
    if path.is_file() and not path.is_symlink():
        with suppress(OSError), path.open("rb") as file:
            return file.read(MAX_REPORT_BYTES)
    return b""
