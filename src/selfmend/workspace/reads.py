"""Tells which files a command has opened, by their access times. That works for any program.

Linux's default, `relatime`, records the first read after a change, as macOS does.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path


def start_watching(files: Collection[str], scratch: Path) -> bool:
    """Mark the files as unread. False if their file system, which `scratch` is on, cannot tell."""
    (sample := scratch / "unread").write_text(".")
    for file in (*files, str(sample)):
        with suppress(OSError):
            os.utime(file, ns=(0, os.lstat(file).st_mtime_ns), follow_symlinks=False)
    sample.read_text()
    return was_read(str(sample))


def was_read(file: str) -> bool:
    """Whether a file has been read since it was last changed, or its times were set."""
    with suppress(OSError):
        status = os.lstat(file)
        return status.st_atime_ns >= status.st_ctime_ns
    return False
