"""Lists and reads a working copy's files after a command, which may have left links or pipes."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from selfmend.checks.reports.report import MAX_REPORT_BYTES
from selfmend.workspace.disk import look_through

FOREIGN = {".git", ".venv", ".tox", ".nox", "node_modules", "site-packages", "__pycache__"}
Stamps = dict[str, tuple[int, int, int]]
"""By path. Any write changes a file's stamp, even one that restores its date."""


class FolderFiles(NamedTuple):
    folder: str
    """With its slash, unless it is the root."""
    names: frozenset[str]
    xml: Stamps


def project_files(folder: Path) -> list[FolderFiles]:
    """The regular files under a folder, without those of dependencies. Links are not followed."""
    return look_through(folder, _listed)


def _listed(folder: str, entries: Mapping[str, os.DirEntry[str]]) -> tuple[FolderFiles, list[str]]:
    names = frozenset(name for name in entries if entries[name].is_file(follow_symlinks=False))
    xml = {
        folder + name: ((stat := entries[name].stat()).st_ino, stat.st_ctime_ns, stat.st_size)
        for name in names
        if name.endswith(".xml")
    }
    others = entries.keys() - names - FOREIGN
    inner = [name for name in others if entries[name].is_dir(follow_symlinks=False)]
    return FolderFiles(folder, names, xml), inner


def read_bounded(path: Path) -> bytes:
    """The start of a regular file; nothing for a link, a pipe or a file that cannot be read."""
    if path.is_file() and not path.is_symlink():
        with suppress(OSError), path.open("rb") as file:
            return file.read(MAX_REPORT_BYTES)
    return b""
