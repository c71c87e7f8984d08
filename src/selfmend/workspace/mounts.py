"""The file system inside the sandbox. It starts empty, and only what is listed is put in."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from selfmend.core.confinement import Access
from selfmend.core.text import shell_words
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
"""Masked in the sandbox if a folder above one of them is mounted."""
REBUILT_CACHES = ("XDG_CACHE_HOME", "GOCACHE", "CARGO_TARGET_DIR", "GRADLE_USER_HOME")
"""A tool fails if it cannot write where one of these points."""
ABSOLUTE_PATH = re.compile(r"""'(/[^']+)'|"(/[^"]+)"|(?<![^\s=(;&|<])(/[^\s'";&|<>():]+)""")
Mounts = dict[Path, list[str]]
"""By each path in the sandbox, bubblewrap's option for it and that option's source."""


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


def mounts_for(
    view: View,
    command: str,
    env: Mapping[str, str],
    readable: Sequence[str],
    writable: Sequence[str],
) -> Mounts:
    def located(names: Sequence[str]) -> dict[Path, Path]:
        return _resolved(view.cwd / os.path.expanduser(name) for name in names)  # noqa: PTH111

    reads, writes = located(readable), located(writable)
    secrets = [*located(SECRETS).values(), *_resolved(view.hidden).values()]
    system = _resolved(map(Path, [*SYSTEM, "/etc/resolv.conf"]))
    wanted = system | _needed(view, command, env)
    closed = [*view.writable, *writes.values(), *secrets, Path("/proc"), Path("/dev")]
    shown = _outermost([*reads.values(), *(p for p in wanted.values() if not _inside(p, closed))])
    filled = [*shown, *writes.values()]

    private = _resolved([Path("/tmp"), Path("/var/tmp"), Path.home()])
    mounts = {path: ["--tmpfs"] for path in private.values() if not _inside(path, filled)}
    for cache in (Path(env[name]) for name in REBUILT_CACHES if env.get(name, "")[:1] == "/"):
        if not _inside(cache.resolve(), [*closed, *mounts]):
            mounts[cache.resolve()] = ["--tmpfs"]
    mounts.pop(Path("/"), None)
    mounts |= {path: ["--ro-bind", str(path)] for path in shown}
    for path in secrets:
        if _inside(path, filled):
            mounts[path] = ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull]
    # What the user names exactly is shown even where it is a secret, or the copy lies over it.
    mounts |= {path: ["--ro-bind", str(path)] for path in reads.values() if _inside(path, closed)}
    mounts |= {path: ["--bind", str(path)] for path in writes.values()}
    mounts |= {inner: ["--ro-bind", str(outer)] for inner, outer in view.readable.items()}
    mounts |= {inner: ["--bind", str(outer)] for inner, outer in view.writable.items()}
    # Only real paths are mounted. Another name stays a link, so it leads to the copy as they do.
    names = private | wanted | reads | writes
    for name in _outermost(name for name, real in names.items() if name != real):
        if not _inside(name, [*filled, *view.writable, Path("/proc"), Path("/dev")]):
            mounts[name] = ["--symlink", str(names[name])]
    return mounts


def as_arguments(mounts: Mounts) -> list[str]:
    outer_first = [word for path in sorted(mounts) for word in (*mounts[path], str(path))]
    return [*outer_first, "--proc", "/proc", "--dev", "/dev", "--remount-ro", "/"]


def as_rules(mounts: Mounts) -> dict[Path, Access]:
    """The same where nothing can be mounted: each source is used in its own place."""
    kinds: dict[str, Access] = {"--ro-bind": "read", "--bind": "write"}
    sources: dict[Path, Access] = {
        Path(how[1]): kinds[how[0]]
        for how in sorted(mounts.values(), reverse=True)
        if how[0] in kinds and how[1] != os.devnull
    }
    covered = {path for path, how in mounts.items() if how[0] != "--symlink"} - sources.keys()
    # The project may lie in a folder of the system's, as it often does in a container.
    rules: dict[Path, Access] = {path: "none" for path in covered if _inside(path, sources)}
    return {path: access for path, access in rules.items() if not path.is_symlink()} | sources


def opened_by(command: str, allowed: Iterable[Path], *, is_holdout: bool = False) -> list[Path]:
    """The user's data, outside `allowed`, that a sandbox shows because a command names it.

    An installed program is no data. A holdout is shown whatever it names, even a secret.
    """
    named = (Path("".join(groups)) for groups in ABSOLUTE_PATH.findall(command))
    asked = _resolved(path for path in named if path in _asked_for([path]))
    exact = _resolved(_absolute_words(command) if is_holdout else ())
    data = (real for path, real in (asked | exact).items() if not _is_program(path))
    usual = _resolved([*map(Path, [*SYSTEM, os.devnull]), *allowed]).values()
    secrets = _resolved(Path(secret).expanduser() for secret in SECRETS).values()
    uncovered = (path for path in exact.values() if _inside(path, secrets))
    return sorted({*uncovered, *(path for path in data if not _inside(path, usual))})


def _absolute_words(command: str) -> list[Path]:
    paths = (word.rpartition("=")[2].partition("::")[0] for word in shell_words(command))
    return [Path(path) for path in paths if path.startswith("/")]


def _needed(view: View, command: str, env: Mapping[str, str]) -> dict[Path, Path]:
    """The folders that a command needs. Paths in the copy are skipped: they may link anywhere."""

    def trusted(paths: Iterable[str]) -> list[str]:
        return [path for path in paths if not _inside(Path(path), view.writable.values())]

    chosen = [(name, value) for name, value in env.items() if name in VARIABLES]
    settings = {name: ":".join(trusted(value.split(":"))) for name, value in chosen}
    settings["PATH"] = ":".join([settings.get("PATH", ""), *map(str, view.programs)])
    named = trusted("".join(groups) for groups in ABSOLUTE_PATH.findall(command))
    asked = [*map(Path, named), *view.linked]
    bins = frozenset(path.parent for path in asked if _is_program(path))
    if (key := (frozenset(settings.items()), bins)) not in view.toolchains:
        view.toolchains[key] = _resolved([*toolchain_folders(settings), *program_folders(bins)])
    return view.toolchains[key] | _resolved(_asked_for(asked))


def _is_program(path: Path) -> bool:
    is_file = os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises if the name is too long.
    return path.parent.name == "bin" and is_file and os.access(path, os.X_OK)


def _asked_for(paths: Iterable[Path]) -> Iterator[Path]:
    """A path that a command spells out is let in, unless it is a socket or a home's dot file."""
    for path in paths:
        if os.path.isfile(path) or os.path.isdir(path):  # noqa: PTH112, PTH113
            real = path.resolve()
            dotted = str(real).startswith(f"{Path.home().resolve()}/.")
            if not (dotted or is_broad(real) or _inside(real, [Path("/run"), Path("/var/run")])):
                yield path


def _resolved(paths: Iterable[Path]) -> dict[Path, Path]:
    """The real path of each that exists, by the way in which it is written."""
    found = {}
    for path in set(paths):
        if os.path.exists(path):  # noqa: PTH110 - Path.exists raises where it may not look.
            tidy, real = Path(os.path.normpath(path)), path.resolve()
            found[tidy if tidy == path or tidy.resolve() == real else real] = real
    return found


def _inside(path: Path, folders: Iterable[Path]) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/".replace("//", "/") for folder in folders))


def _outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(set(paths)):
        if not _inside(path, kept[-1:]):
            kept.append(path)
    return kept
