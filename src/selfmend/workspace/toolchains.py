"""The folders that the programs on PATH need in order to run, and no more."""

import os
import re
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from pathlib import Path

from selfmend.workspace.venvs import editable_roots, is_venv, site_folders

IN_HOME = (
    *(".pyenv", ".rbenv", ".asdf", ".tool-versions", ".nvm", ".volta", ".rustup", ".local/lib"),
    *(".sdkman/candidates", ".local/share/uv/python", ".local/share/mise/installs"),
    ".cache/ms-playwright",
)
CACHES = {
    # By the variable that moves them: the usual folder, and the parts that hold no settings.
    "CARGO_HOME": (".cargo", ["registry", "git"]),
    "CARGO_TARGET_DIR": (None, [""]),
    "GOMODCACHE": (None, [""]),
    "GOCACHE": (None, [""]),
    "GOPATH": ("go", ["pkg/mod"]),
    "GRADLE_USER_HOME": (".gradle", ["caches", "wrapper", "jdks"]),
    "HATCH_DATA_DIR": (None, [""]),
    "POETRY_CACHE_DIR": (None, ["virtualenvs"]),
    "TOX_WORK_DIR": (None, [""]),
    "POETRY_VIRTUALENVS_PATH": (None, [""]),
    "WORKON_HOME": (None, [""]),
    "HOME": ("", [".m2/repository", ".m2/wrapper", ".ivy2/cache", ".nuget/packages", ".npm/_npx"]),
    "XDG_CACHE_HOME": (
        ".cache",
        ["go-build", "pypoetry/virtualenvs", "hatch", "uv", "pre-commit", "node/corepack", "yarn"],
    ),
    "XDG_DATA_HOME": (".local/share", ["hatch", "pdm/venvs", "virtualenvs", "pnpm", "virtualenv"]),
}
IN_CARGO_HOME = ("bin", "config.toml")
CARGO_SOURCE = re.compile(r"""(?m)^\s*(?:directory|local-registry)\s*=\s*["'](.+)["']""")
IN_VARIABLES = (
    *("PYENV_ROOT", "RUSTUP_HOME", "GOROOT", "JAVA_HOME", "CONDA_PREFIX", "GEM_HOME"),
    *("UV_PYTHON_INSTALL_DIR", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "DOTNET_ROOT"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT"),
    *("PIP_FIND_LINKS", "CARGO_HTTP_CAINFO", "NPM_CONFIG_CAFILE", "npm_config_cafile"),
)
REBUILT = ("go-build", "uv")
"""Caches that a tool cannot use read-only, and can do without."""
VARIABLES = {"PATH", *CACHES, *IN_VARIABLES} - {"GOCACHE", "CARGO_TARGET_DIR"}
"""All that `toolchain_folders` reads."""
SIGNS_OF_AN_INSTALLATION = ("lib", "libexec", "pkg/tool", "versions", "conda-meta")
SHARED = ("/tmp", "/var/tmp", "/run", "/mnt", "/media", "/srv", "/home", "/root")
Toolchains = dict[tuple[frozenset[tuple[str, str]], frozenset[Path]], dict[Path, Path]]
"""The folders found so far, by the variables and the folders of programs that led to them."""


def toolchain_folders(env: Mapping[str, str]) -> Iterator[Path]:
    home = Path.home()
    yield from (home / name for name in IN_HOME)
    cargo = Path(env.get("CARGO_HOME") or home / ".cargo")
    yield from (cargo / name for name in IN_CARGO_HOME)
    with suppress(OSError):
        sources = CARGO_SOURCE.findall((cargo / "config.toml").read_text(errors="replace"))
        yield from (path for path in map(cargo.parent.joinpath, sources) if not is_broad(path))
    yield from (folder for folder in cache_folders(env) if folder.name not in REBUILT)
    for name in IN_VARIABLES:
        yield from (path for path in _paths(env.get(name, "")) if not is_broad(path))
    yield from program_folders(set(_paths(env.get("PATH", ""))))


def cache_folders(env: Mapping[str, str]) -> Iterator[Path]:
    """Where tools keep the environments, packages and builds that projects' checks use."""
    for variable, (usual, parts) in CACHES.items():
        bases = _paths(env.get(variable, "")) or ([] if usual is None else [Path.home() / usual])
        yield from (base / part for base in bases for part in parts if part or not is_broad(base))


def program_folders(bins: Set[Path]) -> Iterator[Path]:
    """What the programs in these folders need."""
    for folder in {*bins}.union(*map(_link_targets, bins)):
        yield from _installation(folder)


def is_broad(folder: Path) -> bool:
    """Whether letting a folder in would show far more than one tool."""
    home = os.path.realpath(Path.home()).rstrip("/")
    shared = [*SHARED, f"{home}/.local/share", f"{home}/.config", f"{home}/.cache"]
    real = f"{os.path.realpath(folder)}/".replace("//", "/")
    return any(f"{path}/".startswith(real) for path in shared)


def _paths(value: str) -> list[Path]:
    return [Path(entry) for entry in value.split(os.pathsep) if entry.startswith("/")]


def _link_targets(folder: Path) -> set[Path]:
    """Where a folder's programs really are, as with pipx, or a virtual environment's Python."""
    targets = set()
    if str(folder) not in ("/usr/bin", "/usr/sbin", "/bin", "/sbin"):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_symlink() and entry.is_file():
                    targets.add(os.path.join(folder, os.readlink(entry)))  # noqa: PTH115, PTH118
    hops = {Path(os.path.normpath(target.rpartition("/")[0])) for target in targets}
    return hops | {Path(t).resolve().parent for t in targets if os.path.islink(t)}  # noqa: PTH114


def _installation(programs: Path) -> Iterator[Path]:
    with suppress(OSError):
        if is_broad(programs):
            return
        yield programs
        prefix = programs.parent
        is_checkout = (prefix / ".git").exists() and programs.name != "shims"
        if is_broad(prefix) or is_checkout:
            return
        if is_venv(prefix):
            yield prefix
            for site in site_folders(prefix):
                yield from (root for root in editable_roots(site) if not is_broad(root))
        elif any((prefix / sign).is_dir() for sign in SIGNS_OF_AN_INSTALLATION):
            yield prefix
        yield from (folder for folder in programs.parents if folder.name == "node_modules")
