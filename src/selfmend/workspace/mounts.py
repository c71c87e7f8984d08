"""The file system inside the sandbox. It starts empty, and only what is listed is put in."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from selfmend.workspace.toolchains import (
    VARIABLES,
    Toolchains,
    is_broad,
    program_folders,
    toolchain_folders,
)

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
    *("/nix/store", "/gnu/store", "/snap", "/var/cache/fontconfig"),
)
SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/environment"),
    *("/etc/ssh", "/etc/ssl/private", "/etc/kubernetes", "~/.ssh", "~/.aws", "~/.gnupg"),
    *("~/.netrc", "~/.git-credentials", "~/.pypirc", "~/.npmrc", "~/.docker", "~/.kube"),
    *("~/.azure", "~/.config/gcloud", "~/.config/gh", "~/.claude", "~/.claude.json", "~/.codex"),
    *("~/.cargo/credentials", "~/.cargo/credentials.toml"),
)
"""Covered over, should a folder above one of them be let in."""
ABSOLUTE_PATH = re.compile(r"""'(/[^']+)'|"(/[^"]+)"|(?<![^\s=(;&|<])(/[^\s'";&|<>():]+)""")


@dataclass(frozen=True)
class View:
    """What one folder's commands see, beside the system and its toolchains."""

    cwd: Path
    writable: Mapping[Path, Path]
    """From the path inside the sandbox to the path outside."""
    readable: Mapping[Path, Path] = field(default_factory=dict)
    linked: Sequence[Path] = ()
    """Places that the user's own folder has links to."""
    programs: Sequence[Path] = ()
    """The user's originals of the folders on PATH that are copies."""
    hidden: Sequence[Path] = ()
    toolchains: Toolchains = field(default_factory=dict)


def mount_arguments(
    view: View,
    command: str,
    env: Mapping[str, str],
    readable: Sequence[str],
    writable: Sequence[str],
) -> list[str]:
    def located(names: Sequence[str]) -> list[Path]:
        paths = (view.cwd / os.path.expanduser(name) for name in names)  # noqa: PTH111
        return list(_spellings(paths))

    reads, writes = located(readable), located(writable)
    secrets = [*located(SECRETS), *_spellings(view.hidden)]
    wanted = _needed(view, command, env)
    closed = [*view.writable, *writes, *secrets, Path("/proc"), Path("/dev")]
    system = _spellings(map(Path, [*SYSTEM, "/etc/resolv.conf"]))
    shown = _outermost([*system, *reads, *(path for path in wanted if not _inside(path, closed))])

    private = {Path("/tmp"), Path("/var/tmp"), Path.home()} - {Path("/")}
    mounts = {path: ["--tmpfs"] for path in private if not _inside(path, [*shown, *writes])}
    mounts |= {path: ["--ro-bind", str(path)] for path in shown}
    for path in secrets:
        if _inside(path, [*shown, *writes]) and path == path.resolve():
            mounts[path] = ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull]
    # What the user names exactly is shown even where it is a secret, or the copy lies over it.
    mounts |= {path: ["--ro-bind", str(path)] for path in reads if _inside(path, closed)}
    mounts |= {path: ["--bind", str(path)] for path in writes}
    mounts |= {inner: ["--ro-bind", str(outer)] for inner, outer in view.readable.items()}
    mounts |= {inner: ["--bind", str(outer)] for inner, outer in view.writable.items()}
    outer_first = [word for path in sorted(mounts) for word in (*mounts[path], str(path))]
    return [*outer_first, "--proc", "/proc", "--dev", "/dev", "--remount-ro", "/"]


def _needed(view: View, command: str, env: Mapping[str, str]) -> Iterator[Path]:
    """Nothing in the copy has a say here, or a link that the agent left would open any folder."""

    def trusted(paths: Iterable[str]) -> list[str]:
        return [path for path in paths if not _inside(Path(path), view.writable.values())]

    chosen = [(name, value) for name, value in env.items() if name in VARIABLES]
    settings = {name: ":".join(trusted(value.split(":"))) for name, value in chosen}
    settings["PATH"] = ":".join([settings.get("PATH", ""), *map(str, view.programs)])
    if (key := frozenset(settings.items())) not in view.toolchains:
        view.toolchains[key] = list(_spellings(toolchain_folders(settings)))
    yield from view.toolchains[key]
    named = trusted("".join(groups) for groups in ABSOLUTE_PATH.findall(command))
    yield from _spellings(_asked_for([*map(Path, named), *view.linked]))


def _asked_for(paths: Iterable[Path]) -> Iterator[Path]:
    """A path that a command spells out is let in, unless it is a socket or a home's dot file."""
    for path in paths:
        if os.path.isfile(path) and os.access(path, os.X_OK):  # noqa: PTH113 - It may be too long.
            yield from program_folders(path)
        if os.path.isfile(path) or os.path.isdir(path):  # noqa: PTH112, PTH113
            real = path.resolve()
            dotted = str(real).startswith(f"{Path.home().resolve()}/.")
            if not (dotted or is_broad(real) or _inside(real, [Path("/run"), Path("/var/run")])):
                yield path


def _spellings(paths: Iterable[Path]) -> Iterator[Path]:
    """Each path that exists, as it is written and as it really is."""
    for path in set(paths):
        if os.path.exists(path):  # noqa: PTH110 - Path.exists raises where it may not look.
            tidy, real = Path(os.path.normpath(path)), path.resolve()
            yield from {tidy, real} if tidy.resolve() == real else {real}


def _inside(path: Path, folders: Iterable[Path]) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/".replace("//", "/") for folder in folders))


def _outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(set(paths)):
        if not _inside(path, kept[-1:]):
            kept.append(path)
    return kept
