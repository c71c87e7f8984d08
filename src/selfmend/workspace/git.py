"""The git program, deaf to the user's variables, configuration and hooks."""

import os
import subprocess
from pathlib import Path

from selfmend.core.errors import SelfmendError, UsageError
from selfmend.workspace.disk import write_whole

SEALED = {
    "HOME": os.devnull,
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
}
OPTIONS = (
    # All that we ask of a user's repository is `ls-files`, for which fsmonitor is the only hook.
    *("-c", "core.fsmonitor=", "-c", "safe.directory=*"),
    # Names must come back as the disk spells them.
    *("-c", "core.protectNTFS=false", "-c", "core.ignoreCase=false"),
    *("-c", "core.precomposeUnicode=false"),
)


class GitError(SelfmendError):
    """Git refused."""


def git(*args: str, cwd: Path, stdin: str = "", **variables: str) -> bytes:
    try:
        done = subprocess.run(
            ["git", *OPTIONS, *args],
            cwd=cwd,
            env={"PATH": os.environ.get("PATH", os.defpath), **SEALED, **variables},
            input=os.fsencode(stdin),
            capture_output=True,
            start_new_session=True,  # Ctrl-C is ours to handle; it must not look like a git fault.
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise UsageError(f"The folder {cwd} no longer exists.") from None
        raise UsageError("selfmend needs git for its snapshots. Install it, on PATH.") from None
    if done.returncode:
        raise GitError(f"git failed in {cwd}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def records(output: bytes) -> list[str]:
    """The records that `-z` prints."""
    return os.fsdecode(output).split("\0")[:-1]


def lay_out(repository: Path, config: str) -> None:
    """Make an empty repository. Unlike `git init`, this is safe to race and has one format."""
    for folder in ("objects/info", "refs/heads", "info"):
        (repository / folder).mkdir(parents=True, exist_ok=True)
    # With these attributes unset, no .gitattributes file can make git alter a byte.
    attributes = b"* -text -eol -filter -ident -working-tree-encoding\n"
    write_whole(repository / "info/attributes", attributes)
    write_whole(repository / "config", config.encode())
    write_whole(repository / "HEAD", b"ref: refs/heads/main\n")
