"""What the user allows in the sandbox, and how far a check is kept from the rest of the machine."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase, translate
from functools import lru_cache
from pathlib import Path
from typing import Literal, Protocol, Self

from selfmend.core.confinement import Access, Mechanism
from selfmend.core.errors import UsageError
from selfmend.core.secrets import may_be_secret
from selfmend.core.settings import Settings
from selfmend.workspace import mechanisms
from selfmend.workspace.disk import remove
from selfmend.workspace.mounts import REBUILT_CACHES, View, as_arguments, as_rules, mounts_for
from selfmend.workspace.process import SHELL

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
TOOL_VARIABLES = """
    COLUMNS LINES FORCE_COLOR PY_COLORS SOURCE_DATE_EPOCH XDG_CACHE_HOME
    PYTHONDEVMODE PYTHONOPTIMIZE PYTHONUNBUFFERED PYTHONIOENCODING PYTHONSAFEPATH PYTHONNOUSERSITE
    PYTHONFAULTHANDLER PYTHONASYNCIODEBUG PYTHONBREAKPOINT PYTHONWARNDEFAULTENCODING PYTHON_GIL
    PYTHONDONTWRITEBYTECODE WORKON_HOME
    PYTEST_ADDOPTS PYTEST_PLUGINS PYTEST_DISABLE_PLUGIN_AUTOLOAD SETUPTOOLS_SCM_PRETEND_VERSION*
    TOXENV TOX_* NOXSESSION NOX_* POETRY_VIRTUALENVS_* POETRY_CACHE_DIR HATCH_DATA_DIR NX_*
    RUST_BACKTRACE RUST_LOG RUST_MIN_STACK RUST_TEST_THREADS RUSTDOCFLAGS CARGO_TARGET_DIR
    CARGO_INCREMENTAL CARGO_BUILD_JOBS CARGO_NET_OFFLINE CARGO_PROFILE_*
    GOCACHE GODEBUG GOEXPERIMENT GOMAXPROCS GOWORK GO111MODULE CGO_*
    GRADLE_USER_HOME GRADLE_OPTS MAVEN_OPTS JAVA_OPTS JAVA_TOOL_OPTIONS
""".split()  # noqa: SIM905
"""Passed on too, unless one looks as if it holds a secret."""
INSTALLER_VARIABLES = """
    *_PROXY *_proxy GOPROXY GOSUMDB GOPRIVATE CARGO_HTTP_CAINFO
    PIP_*INDEX* PIP_CERT PIP_TRUSTED_HOST PIP_FIND_LINKS UV_*INDEX* UV_NATIVE_TLS UV_SYSTEM_CERTS
    npm_config_registry NPM_CONFIG_REGISTRY npm_config_cafile NPM_CONFIG_CAFILE
    COREPACK_NPM_REGISTRY
""".split()  # noqa: SIM905
INSTALLER_SETTINGS = ("~/.config/pip", "~/.pip", "~/.config/uv")
Wrapped = AbstractContextManager[list[str]]
_LISTS: tuple[Literal["env", "read", "write"], ...] = ("env", "read", "write")


@dataclass(frozen=True)
class Grant:
    """One thing that the setting `sandbox_<kind>` can let a check have."""

    kind: Literal["network", "env", "read", "write"]
    name: str = ""
    """The variable or the path."""


@dataclass(frozen=True)
class Isolation:
    """What the user asked for. Each field after `mode` widens the sandbox.

    A variable or path that starts with `!` is one that the user has chosen to withhold.
    """

    mode: Literal["auto", "require", "off"] = "auto"
    network: bool | None = None
    """`None` where the user has not chosen, which gives no network."""
    env: tuple[str, ...] = ()
    """Names of variables to pass on; `*` matches any text."""
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    """These paths may start with `~`, or be relative to the project."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(
            settings.sandbox,
            network=settings.sandbox_network,
            env=settings.sandbox_env,
            readable=settings.sandbox_read,
            writable=settings.sandbox_write,
        )

    def as_settings(self) -> dict[str, object]:
        lists = {f"sandbox_{kind}": self.listed(kind) for kind in _LISTS}
        return {"sandbox": self.mode, "sandbox_network": self.network, **lists}

    @property
    def paths(self) -> list[str]:
        """Those that checks may read, or write too."""
        return _given([*self.readable, *self.writable])

    def rules(self, root: Path) -> dict[Path, Access]:
        """The same by their real paths, in a project at `root`."""
        kinds: dict[Access, Sequence[str]] = {"read": self.readable, "write": self.writable}
        named = ((one, kind) for kind, entries in kinds.items() for one in _given(entries))
        paths = ((root / os.path.expanduser(one), kind) for one, kind in named)  # noqa: PTH111
        return {path.resolve(): kind for path, kind in paths if os.path.exists(path)}  # noqa: PTH110

    def listed(self, kind: str) -> tuple[str, ...]:
        """The entries of the setting for one kind of grant."""
        return {"env": self.env, "read": self.readable, "write": self.writable}.get(kind, ())

    def declines(self, grant: Grant) -> bool:
        """Whether the user has chosen that checks do without this."""
        if grant.kind == "network":
            return self.network is False
        refusals = (entry[1:] for entry in self.listed(grant.kind) if entry.startswith("!"))
        name = os.path.expanduser(grant.name)  # noqa: PTH111
        patterns = (os.path.expanduser(entry).rstrip("/") for entry in refusals)  # noqa: PTH111
        return any(name == one or _matches(name, [one, f"{one}/*"]) for one in patterns)

    @property
    def declines_any(self) -> bool:
        entries = [*self.env, *self.readable, *self.writable]
        return self.network is False or _given(entries) != entries

    def granting(self, grants: Collection[Grant]) -> Self:
        def extended(kind: str) -> tuple[str, ...]:
            return (*self.listed(kind), *(grant.name for grant in grants if grant.kind == kind))

        return replace(
            self,
            network=Grant("network") in grants or self.network,
            env=extended("env"),
            readable=extended("read"),
            writable=extended("write"),
        )

    def within(self, limit: Self) -> Self:
        """What both allow. Every path is an entry of the limit's, so none can uncover a secret."""
        if limit.mode == "off":
            return self
        if self.mode == "off":
            return limit
        names = (name for name in os.environ if _matches(name, _given(self.env)))
        env = [name for name in names if limit._passes(name, os.environ[name])]
        readable = _overlapping(limit.paths, self.readable + self.writable)
        writable = _overlapping(_given(limit.writable), self.writable)

        def with_refusals(kind: str, given: list[str]) -> tuple[str, ...]:
            entries = (*self.listed(kind), *limit.listed(kind))
            return (*given, *(entry for entry in entries if entry.startswith("!")))

        return replace(
            self,
            mode="require" if "require" in (self.mode, limit.mode) else "auto",
            network=self.network and limit.network,
            env=with_refusals("env", env),
            readable=with_refusals("read", [path for path in readable if path not in writable]),
            writable=with_refusals("write", writable),
        )

    def beyond(self, limit: Self) -> list[Grant]:
        """What this asks for, and `within` leaves out in whole or in part."""
        withheld = [name for name, value in os.environ.items() if not limit._passes(name, value)]
        paths = {"read": limit.paths, "write": _given(limit.writable)}
        return [
            *([Grant("network")] if self.network and not limit.network else []),
            *(
                Grant("env", pattern)
                for pattern in _given(self.env)
                if any(fnmatchcase(name, pattern) for name in withheld)
            ),
            *(
                Grant(kind, path)
                for kind in _LISTS[1:]
                for path in _given(self.listed(kind))
                if not any(_holds(folder, path) for folder in paths[kind])
            ),
        ]

    def for_setup(self) -> Self:
        """The same, opened as far as installing packages needs."""
        env, readable = (*self.env, *INSTALLER_VARIABLES), (*self.readable, *INSTALLER_SETTINGS)
        return replace(self, network=True, env=env, readable=readable)

    def variables(self) -> dict[str, str]:
        """Those of our variables that a command may have."""
        return {name: value for name, value in os.environ.items() if self._passes(name, value)}

    def _passes(self, name: str, value: str) -> bool:
        if self.mode == "off":
            return not _aims_git(name)
        if self.declines(Grant("env", name)):
            return False
        if _matches(name, [*KEPT_VARIABLES, *self.env]):
            return True
        # With the network come the settings by which installers reach it.
        harmless = [*TOOL_VARIABLES, *(INSTALLER_VARIABLES if self.network else ())]
        return _matches(name, harmless) and not may_be_secret(name, value)


class Sandbox(Protocol):
    """A way to confine a command, as far as this machine can give what the user asked for."""

    @property
    def isolation(self) -> Isolation: ...

    @property
    def mechanism(self) -> Mechanism | None:
        """What confines commands. Only bubblewrap shows a copy at the project's own path."""

    @property
    def offline(self) -> bool:
        """Whether commands have a network namespace of their own, which nothing can leave."""

    @property
    def summary(self) -> str: ...

    def environment(self) -> dict[str, str]:
        """Those of our variables that a command may have."""

    def wrap(self, command: str, view: View, env: Mapping[str, str]) -> Wrapped:
        """The arguments that run a shell command in this sandbox, good until the block ends."""


@dataclass(frozen=True)
class Bubblewrap:
    isolation: Isolation
    mechanism: Mechanism = "bubblewrap"

    @property
    def offline(self) -> bool:
        return not self.isolation.network

    @property
    def summary(self) -> str:
        return _summary(self.mechanism, "no network", self.isolation)

    def environment(self) -> dict[str, str]:
        return self.isolation.variables() | {"TMPDIR": "/tmp"}

    def wrap(self, command: str, view: View, env: Mapping[str, str]) -> Wrapped:
        readable, writable = _given(self.isolation.readable), _given(self.isolation.writable)
        mounts = as_arguments(mounts_for(view, command, env, readable, writable))
        start = ["--chdir", str(view.cwd), "--", *SHELL, command]
        return nullcontext([*mechanisms.bubblewrap(offline=self.offline), *mounts, *start])


@dataclass(frozen=True)
class Restricted:
    """Landlock or Seatbelt. They deny a command what bubblewrap would not show it."""

    isolation: Isolation
    mechanism: Mechanism
    offline = False

    @property
    def summary(self) -> str:
        network = "only the loopback" if self.mechanism == "Seatbelt" else "TCP only to high ports"
        if not mechanisms.limits_connections(self.mechanism):
            network = "this kernel cannot limit the network"
        return _summary(self.mechanism, network, self.isolation)

    def environment(self) -> dict[str, str]:
        return self.isolation.variables()

    @contextmanager
    def wrap(self, command: str, view: View, env: Mapping[str, str]) -> Iterator[list[str]]:
        readable, writable = _given(self.isolation.readable), _given(self.isolation.writable)
        mounts = mounts_for(view, command, env, readable, writable)
        private = Path(tempfile.mkdtemp(prefix="selfmend-")).resolve()
        try:
            rules = as_rules(mounts)
            rules[private] = "write"
            moved = _private_folders(private, rules, env)
            prefix = mechanisms.prefix(self.mechanism, rules, offline=not self.isolation.network)
            yield [*prefix, "/usr/bin/env", *moved, *SHELL, command]
        finally:
            remove(private)


@dataclass(frozen=True)
class Unconfined:
    """No sandbox, which a run has only if the user turned it off."""

    isolation: Isolation
    mechanism = None
    offline = False
    summary = "none (turned off)"

    def environment(self) -> dict[str, str]:
        return self.isolation.variables()

    def wrap(self, command: str, view: View, env: Mapping[str, str]) -> Wrapped:
        return nullcontext([*SHELL, command])


def choose_sandbox(isolation: Isolation) -> Sandbox:
    """The best that this machine has. Without any, a `UsageError` names the way to go on."""
    if isolation.mode == "off":
        return Unconfined(isolation)
    if not (obstacle := mechanisms.obstacle("bubblewrap")):
        return Bubblewrap(isolation)
    if isolation.mode == "require":
        raise UsageError(f"Bubblewrap is required, but {obstacle}. Or use --sandbox auto.")
    if second := mechanisms.obstacle(mechanisms.fallback()):
        raise UsageError(
            f"There is no sandbox for the code that a model writes: {second}, and {obstacle}. "
            "To run it with all of your rights, pass --sandbox off."
        )
    return Restricted(isolation, mechanisms.fallback())


def _private_folders(top: Path, rules: Mapping[Path, Access], env: Mapping[str, str]) -> list[str]:
    """Variables for an empty temporary folder, and a home with links to what may be read of yours.

    Many programs do without a file of settings that is missing, and fail on one that is denied.
    """
    home, moved = Path.home().resolve(), {"HOME": top / "home", "TMPDIR": top / "tmp"}
    for name in (*REBUILT_CACHES, "XDG_DATA_HOME"):
        if env.get(name, "")[:1] == "/" and rules.get(Path(env[name]).resolve()) != "write":
            moved[name] = top / name
    for name, folder in moved.items():
        folder.mkdir()
        real = top if name == "TMPDIR" else Path(env.get(name, home)).resolve()
        shown = {path for path in rules if rules[path] != "none" and real in path.parents}
        for path in (path for path in shown if shown.isdisjoint(path.parents)):
            (link := folder / path.relative_to(real)).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
    if rules.get(home, "none") != "none":
        del moved["HOME"]
    return [f"{name}={folder}" for name, folder in moved.items()]


def _summary(mechanism: Mechanism, without_network: str, asked: Isolation) -> str:
    network = "network allowed" if asked.network else without_network
    writes = "writes only to the copy" + _listed(" and", asked.writable)
    reads = _listed("; reads", asked.readable)
    return f"{mechanism} ({network}; {_secrets_summary(asked)}; {writes}{reads})"


def agent_summary(sandbox: Sandbox) -> str:
    if not sandbox.mechanism:
        return sandbox.summary
    asked = sandbox.isolation
    writes = "writes only to the copy and its own state" + _listed(" and", asked.writable)
    return f"{sandbox.mechanism} (network allowed; {writes}{_listed('; reads', asked.readable)})"


def _secrets_summary(isolation: Isolation) -> str:
    return "no secrets in the environment" + _listed(" but", isolation.env)


def _aims_git(name: str) -> bool:
    """Git sets these for its hooks. They would turn a command in a copy on the user's own tree."""
    return name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return bool(_any_of(*patterns).match(name))


@lru_cache(maxsize=32)
def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")


def _given(entries: Sequence[str]) -> list[str]:
    return [entry for entry in entries if not entry.startswith("!")]


def _holds(folder: str, path: str) -> bool:
    outer, inner = (Path(os.path.normpath(os.path.expanduser(one))) for one in (folder, path))  # noqa: PTH111
    return inner.is_relative_to(outer)


def _overlapping(allowed: Sequence[str], asked: Sequence[str]) -> list[str]:
    return [
        path
        for path in allowed
        if any(_holds(path, other) or _holds(other, path) for other in _given(asked))
    ]


def _listed(prefix: str, entries: Sequence[str]) -> str:
    return f"{prefix} {', '.join(given)}" if (given := _given(entries)) else ""
