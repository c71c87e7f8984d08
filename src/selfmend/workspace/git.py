"""Runs the git program, without the user's variables, global configuration or hooks."""

import os
import subprocess
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import MappingProxyType

from selfmend.core.errors import SelfmendError, UsageError

SEALED = {
    "HOME": os.devnull,
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
}
OPTIONS = (
    # A user's repository is only read, and fsmonitor is the one hook that reading can start.
    *("-c", "core.fsmonitor=", "-c", "safe.directory=*"),
    # Names must come back as the disk spells them.
    *("-c", "core.protectNTFS=false", "-c", "core.ignoreCase=false"),
    *("-c", "core.precomposeUnicode=false"),
)
Variables = Mapping[str, str]
NONE: Variables = MappingProxyType({})
HERE = {"GIT_DIR": "."}


class GitError(SelfmendError):
    """Git exited with an error, which `reason` holds."""

    def __init__(self, folder: Path, reason: str) -> None:
        super().__init__(f"git failed in {folder}: {reason}")
        self.reason = reason


def start_git(*args: str, cwd: Path, env: Variables = NONE) -> subprocess.Popen[bytes]:
    """Start git, with a pipe on each of its three streams."""
    try:
        return subprocess.Popen(
            ["git", *OPTIONS, *args],
            cwd=cwd,
            env={"PATH": os.environ.get("PATH", os.defpath), **SEALED, **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is ours to handle; it must not look like a git fault.
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise UsageError(f"The folder {cwd} no longer exists.") from None
        raise UsageError("selfmend needs git for its snapshots. Install it, on PATH.") from None


def git(
    *args: str, cwd: Path, stdin: bytes = b"", env: Variables = NONE, query: bool = False
) -> bytes:
    """Git's output. For a `query`, exit code 1 means that nothing was found, and is no error."""
    with start_git(*args, cwd=cwd, env=env) as process:
        output, complaint = process.communicate(stdin)
    if process.returncode not in (0, query):
        raise GitError(cwd, complaint.decode(errors="replace").strip())
    return output


def line(output: bytes) -> str:
    return os.fsdecode(output).removesuffix("\n")


def records(output: bytes) -> list[str]:
    """The records that `-z` prints."""
    return os.fsdecode(output).split("\0")[:-1]


def as_records(texts: Iterable[str]) -> bytes:
    """The input that `-z` reads."""
    return os.fsencode("".join(f"{text}\0" for text in texts))


class BlobReader:
    """One `git cat-file --batch` serves all reads, of which a review may make thousands."""

    def __init__(self, git_dir: Path) -> None:
        self._git_dir = git_dir
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self.close: Callable[[], object] = lambda: None

    def read(self, name: str) -> bytes | None:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._process = start_git("cat-file", "--batch", cwd=self._git_dir, env=HERE)
                self.close = weakref.finalize(self, _end, self._process)
            assert self._process.stdin
            assert self._process.stdout
            os.write(self._process.stdin.fileno(), f"{name}\n".encode())
            match self._process.stdout.readline().split():
                case [_, b"blob", size]:
                    content = self._process.stdout.read(int(size) + 1)
                    return content[:-1] if len(content) > int(size) else None
            return None


def _end(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()
