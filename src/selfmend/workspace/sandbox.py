"""How far a check is kept from the rest of the machine."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Literal, Self

from selfmend.core.errors import UsageError
from selfmend.core.text import first_line
from selfmend.workspace.mounts import SYSTEM, View, mount_arguments
from selfmend.workspace.process import SHELL

CONFINEMENT = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
KEPT_VARIABLES = """
    PATH HOME USER LOGNAME SHELL TERM TZ LANG LANGUAGE LC_* CI NO_COLOR TMPDIR XDG_DATA_HOME
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS
    LD_LIBRARY_PATH DYLD_LIBRARY_PATH LIBRARY_PATH CPATH PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR
    CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS OMP_NUM_THREADS OPENBLAS_* CUDA_HOME
    VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYENV_ROOT PYENV_VERSION UV_PYTHON_INSTALL_DIR
    PYTHONPATH PYTHONHASHSEED PYTHONUTF8 PYTHONWARNINGS DJANGO_SETTINGS_MODULE
    NODE_ENV NODE_OPTIONS NODE_PATH NVM_DIR VOLTA_HOME PNPM_HOME ASDF_DIR ASDF_DATA_DIR
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS GOROOT GOPATH GOMODCACHE GOFLAGS GOTOOLCHAIN
    JAVA_HOME GEM_HOME GEM_PATH RBENV_ROOT RBENV_VERSION DOTNET_ROOT
""".split()  # noqa: SIM905
INSTALLER_VARIABLES = """
    *_PROXY *_proxy GOPROXY GOSUMDB GOPRIVATE CARGO_HTTP_CAINFO
    PIP_*INDEX* PIP_CERT PIP_TRUSTED_HOST PIP_FIND_LINKS UV_*INDEX* UV_NATIVE_TLS UV_SYSTEM_CERTS
    npm_config_registry NPM_CONFIG_REGISTRY npm_config_cafile NPM_CONFIG_CAFILE
    COREPACK_NPM_REGISTRY
""".split()  # noqa: SIM905
INSTALLER_SETTINGS = ("~/.config/pip", "~/.pip", "~/.config/uv")


@dataclass(frozen=True)
class Isolation:
    """What the user asked for. Each field after `mode` widens the sandbox."""

    mode: Literal["auto", "require", "off"] = "auto"
    network: bool = False
    env: tuple[str, ...] = ()
    """Names of variables to pass on; `*` matches any text."""
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    """These paths may start with `~`, or be relative to the project."""


@dataclass(frozen=True)
class Sandbox:
    """What this machine can give."""

    isolation: Isolation
    program: str | None = None
    warning: str | None = None

    @classmethod
    def choose(cls, isolation: Isolation) -> Self:
        if isolation.mode == "off":
            return cls(isolation)
        program = shutil.which("bwrap")
        obstacle = _probe(program) if program else _absence()
        if not obstacle:
            return cls(isolation, program)
        if isolation.mode == "require":
            raise UsageError(f"A sandbox is required, but {obstacle}. Or use --sandbox auto.")
        risk = "Checks run the agent's code with your network and your files"
        return cls(isolation, warning=f"{risk}, because {obstacle}.")

    @property
    def active(self) -> bool:
        return self.program is not None

    @property
    def summary(self) -> str:
        asked = self.isolation
        if asked.mode == "off":
            return "none (turned off)"
        secrets = "no secrets in the environment" + _listed(" but", asked.env)
        if not self.active:
            return f"none ({secrets})"
        network = "network allowed" if asked.network else "no network"
        writes = "writes only to the copy" + _listed(" and", asked.writable)
        return f"bubblewrap ({network}; {secrets}; {writes}{_listed('; reads', asked.readable)})"

    def for_setup(self) -> Self:
        """The same sandbox, opened as far as installing packages needs."""
        asked = self.isolation
        env = (*asked.env, *INSTALLER_VARIABLES)
        readable = (*asked.readable, *INSTALLER_SETTINGS)
        return replace(self, isolation=replace(asked, network=True, env=env, readable=readable))

    def environment(self) -> dict[str, str]:
        """Those of our variables that a command may have."""
        if self.isolation.mode == "off":
            return {name: value for name, value in os.environ.items() if not _aims_git(name)}
        patterns = (*KEPT_VARIABLES, *self.isolation.env)
        kept = {
            name: value
            for name, value in os.environ.items()
            if any(fnmatchcase(name, pattern) for pattern in patterns)
        }
        return kept | ({"TMPDIR": "/tmp"} if self.active else {})

    def wrap(self, command: str, view: View, env: Mapping[str, str]) -> list[str]:
        """The arguments that run a shell command in this sandbox."""
        if self.program is None:
            return [*SHELL, command]
        asked = self.isolation
        mounts = mount_arguments(view, command, env, asked.readable, asked.writable)
        network = ["--share-net"] if asked.network else []
        start = ["--chdir", str(view.cwd), "--", *SHELL, command]
        return [self.program, *CONFINEMENT, *network, *mounts, *start]


def _aims_git(name: str) -> bool:
    """Git sets these for its hooks. They would turn a command in a copy on the user's own tree."""
    return name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def _listed(prefix: str, items: Sequence[str]) -> str:
    return f"{prefix} {', '.join(items)}" if items else ""


def _absence() -> str:
    if sys.platform == "linux":
        return "bubblewrap is not installed; install your system's package `bubblewrap`"
    return "bubblewrap exists only on Linux; run selfmend in a Linux virtual machine to get it"


@cache
def _probe(program: str) -> str | None:
    """Why bubblewrap does not work here, if it does not. Containers often forbid it."""
    system = [word for path in SYSTEM for word in ("--ro-bind-try", path, path)]
    command = [program, *CONFINEMENT, *system, "--proc", "/proc", "--dev", "/dev", *SHELL, ":"]
    try:
        done = subprocess.run(
            command, cwd=Path("/"), stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = str(error)
    else:
        if done.returncode == 0:
            return None
        reason = first_line(done.stderr.decode(errors="replace"), 200)
    return f"bubblewrap cannot start here ({reason}); it needs user namespaces to be allowed"
