"""The three ways in which a system can confine a process, and which of them works here."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from selfmend.core.confinement import Access, Mechanism
from selfmend.core.text import first_line
from selfmend.workspace.mounts import SYSTEM
from selfmend.workspace.process import SHELL

NAMESPACES = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")
GPUS = ("nvidia*", "dri", "kfd", "dxg")
ON_MACOS = ("/System", "/Library", "/Applications", "/private/var/db", "/private/var/select")
INSTALL = "install your system's package `bubblewrap`"
ALLOW = (
    "allow it user namespaces: on Ubuntu with AppArmor's profile `bwrap-userns-restrict`, "
    "in Docker with `--security-opt` set to `unconfined` for seccomp, apparmor and systempaths"
)


def obstacle(mechanism: Mechanism) -> str | None:
    """Why it cannot be had on this machine, and what would help."""
    if mechanism != "bubblewrap":
        reason = _failure(*prefix(mechanism, {Path("/"): "read"}, offline=False))
        return reason and f"{mechanism} is not available ({reason})"
    if sys.platform != "linux":
        return "bubblewrap exists only on Linux; run selfmend in a Linux virtual machine to get it"
    if not shutil.which("bwrap"):
        return f"bubblewrap is not installed; {INSTALL}"
    system = [word for path in SYSTEM for word in ("--ro-bind-try", path, path)]
    reason = _failure(*bubblewrap(offline=True), *system, "--proc", "/proc", "--dev", "/dev")
    return reason and f"bubblewrap cannot start here ({reason}); {ALLOW}"


def fallback() -> Mechanism:
    """What stands in for bubblewrap on this system."""
    return "Seatbelt" if sys.platform == "darwin" else "Landlock"


def limits_connections(mechanism: Mechanism) -> bool:
    if mechanism != "Landlock":
        return True
    from selfmend.workspace import landlock_launcher

    return landlock_launcher.version() >= landlock_launcher.WITH_TCP


def bubblewrap(*, offline: bool) -> list[str]:
    return [shutil.which("bwrap") or "bwrap", *NAMESPACES, *([] if offline else ["--share-net"])]


def prefix(mechanism: Mechanism, rules: Mapping[Path, Access], *, offline: bool) -> list[str]:
    """The arguments to put before a command's, so that it has these rules for the real paths.

    The nearest rule at or above a path holds for it.
    """
    if mechanism == "bubblewrap":
        return [*bubblewrap(offline=offline), *_mounts(rules), "--"]
    every = sorted({**_usual(mechanism), **rules}.items())
    words = [word for path, kind in every if kind != "temporary" for word in (kind, str(path))]
    # Only Seatbelt's launcher needs an installed package.
    python = [sys.executable, "-I", *(["-S"] if mechanism == "Landlock" else [])]
    script = Path(__file__).with_name(f"{mechanism.lower()}_launcher.py")
    return [*python, str(script), "offline" if offline else "online", *words, "--"]


def gpus() -> list[Path]:
    return [path for pattern in GPUS for path in Path("/dev").glob(pattern)]


def _usual(mechanism: Mechanism) -> dict[Path, Access]:
    """What bubblewrap makes anew for each command."""
    if mechanism == "Seatbelt":
        return {Path("/dev"): "write", **dict.fromkeys(map(Path, ON_MACOS), "read")}
    devices: dict[Path, Access] = {Path("/dev", name).resolve(): "write" for name in DEVICES}
    return {Path("/proc"): "read", Path("/dev"): "none", **devices}


def _mounts(rules: Mapping[Path, Access]) -> list[str]:
    words: list[str] = []
    covers: list[str] = []
    for path, access in sorted({Path("/proc"): "none", Path("/dev"): "none", **rules}.items()):
        name = str(path)
        if name in ("/proc", "/dev"):
            words += [f"--{path.name}", name]
        elif access == "write":
            words += ["--dev-bind-try" if path.parts[1:2] == ("dev",) else "--bind-try", name, name]
        elif access == "read":
            words += ["--ro-bind-try", name, name]
        elif os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where it may not look.
            words += ["--tmpfs", name]
            covers += ["--remount-ro", name] if access == "none" else []
        elif os.path.exists(path):  # noqa: PTH110
            words += ["--ro-bind", os.devnull, name]
    return [*words, *covers]


@cache
def _failure(*launcher: str) -> str | None:
    """What it says if it cannot start a shell."""
    try:
        done = subprocess.run(
            [*launcher, *SHELL, ":"],
            cwd=Path("/"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    said = first_line(done.stderr.decode(errors="replace"), 200)
    return (said or f"exit code {done.returncode}") if done.returncode else None
