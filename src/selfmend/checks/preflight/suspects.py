"""Lists the variables, paths and ports that a check may have missed, without running it again."""

import asyncio
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from selfmend.checks.preflight import symptoms
from selfmend.checks.preflight.observation import ObservedRun, invisible
from selfmend.checks.reports.files import read_bounded
from selfmend.code.paths import is_test
from selfmend.core.check import Workdir
from selfmend.workspace.project import Project
from selfmend.workspace.sandbox import Grant, Sandbox
from selfmend.workspace.store import Store
from selfmend.workspace.toolchains import is_broad

MAX_TESTS = 50
MAX_FILES = 100
MAX_SOURCE_BYTES = 2**18
MAX_PATHS = 2_000
SERVICE_PORTS = {
    *(1025, 1433, 1521, 1883, 2181, 2375, 2379, 3306, 4222, 4444, 4566, 5432, 5672, 5984, 6379),
    *(7233, 7687, 8086, 8123, 9000, 9042, 9092, 9200, 11211, 11434, 26257, 27017),
}
_NEVER_MISSED = re.compile(
    r"_|PWD|OLDPWD|SHLVL|PS[1-4]|SELFMEND_\w+"
    r"|GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR)"
)
_NOT_CODE = re.compile(
    r"""\.(?:md|mdx|rst|txt|adoc|html|svg|lock|sum|map|example|sample|ipynb)$ | -lock\.\w+$
      | (?:^|/)(?:docs?|\.github|\.circleci|\.buildkite|\.devcontainer|\.vscode|\.idea)/
      | (?:^|/)(?:readme|change(?:log|s)|license|jenkinsfile|dockerfile)(?:\.(?!py$)\w+)?$
      | (?:^|/)(?:\.gitlab-ci|\.travis|azure-pipelines|(?:docker-)?compose)[\w.-]*\.ya?ml$""",
    re.VERBOSE | re.IGNORECASE,
)
_PATH = re.compile(
    r"""(?<=["'])(?:~|\.\.)?/[^"'\n]{1,300}(?=["'])
      | (?:(?<=:///)|(?<=://)|(?<![\w./}~)*<-]))(?:~|\$HOME|\$\{HOME\}|\.\.)?/[\w.@+/-]{1,300}""",
    re.VERBOSE,
)
_JOINED_PATH = re.compile(
    r"""(?:(?P<home>(?i:home(?:dir)?)(?:\(\)|["']\]|["']\))?|["']~["']\))
          |parents?(?:\[\d\])?|["']\.\.["'])
        (?P<parts>(?:\s?[/,+]\s?["'][\w.@/-]{1,99}["']){1,9})""",
    re.VERBOSE,
)
"""As in `Path.home() / "data"` and `join(__dirname, "..", "shared")`."""


@dataclass(frozen=True)
class Suspects:
    variables: tuple[str, ...] = ()
    """Withheld, and named by the command, its output or the project's code."""
    paths: tuple[Path, ...] = ()
    """Named by the check, there for the user, and not there in the sandbox."""
    ports: tuple[int, ...] = ()
    """Open on the user's loopback, while the check was refused some connection on its own."""


async def find_suspects(
    seen: ObservedRun, workdir: Workdir, sandbox: Sandbox, project: Project, snapshot: str
) -> Suspects:
    """What the check may have missed, apart from what the user has chosen to withhold."""
    code, withheld = _Code(project.store, snapshot), withheld_variables(sandbox, workdir.env)
    variables = await asyncio.to_thread(_variables, withheld, seen, code)
    # Landlock and Seatbelt let a path be seen, and say so where they deny it: see `causes.denied`.
    if sandbox.mechanism != "bubblewrap" or not (seen.failures or seen.skips):
        return Suspects(variables)
    passed = [name for name in workdir.env if name in sandbox.isolation.env]
    values = "\n".join(os.environ.get(name, "") for name in (*variables, *passed))
    paths = await asyncio.to_thread(_outside_paths, seen, values, code, project)
    paths = [path for path in paths if not sandbox.isolation.declines(Grant("read", str(path)))]
    ports: tuple[int, ...] = ()
    if seen.counters.get("TcpAttemptFails") and sandbox.isolation.network is None:
        settings = [read_bounded(file).decode("latin-1") for file in workdir.path.glob(".env*")]
        ports = await asyncio.to_thread(_ports, seen, "\n".join([values, *settings]), code)
    return Suspects(variables, tuple(await invisible(paths, seen.run.command, workdir)), ports)


def withheld_variables(sandbox: Sandbox, given: Mapping[str, str]) -> list[str]:
    """The user's variables that a check is not given, though the user did not choose so."""
    return sorted(
        name
        for name in os.environ.keys() - given.keys()
        if name.isidentifier() and not _NEVER_MISSED.fullmatch(name)
        if not sandbox.isolation.declines(Grant("env", name))
    )


@dataclass(frozen=True)
class _Code:
    """Searches and reads a snapshot. Searches leave out its documents and its CI's settings."""

    store: Store
    snapshot: str

    def search(self, words: Iterable[str]) -> list[tuple[str, str]]:
        hits = self.store.search(self.snapshot, words)
        return [(file, word) for file, word in hits if not _NOT_CODE.search(file)]

    def read(self, file: str) -> str:
        data = self.store.read(self.snapshot, file) or b""
        return data[:MAX_SOURCE_BYTES].decode(errors="replace")


def _variables(withheld: Sequence[str], seen: ObservedRun, code: _Code) -> tuple[str, ...]:
    complaints = "\n".join(line for _, line in seen.complaints())
    found = {name for name in withheld if symptoms.names(complaints, name)}
    found |= {name for name in withheld if _reads(f"{seen.run.command}\n{seen.run.log}", name)}
    for file, name in code.search(name for name in withheld if name not in found):
        if name not in found and ("_" in name or _reads(code.read(file), name)):
            found.add(name)
    return tuple(sorted(found))


def _reads(text: str, name: str) -> bool:
    """A name of one word, such as DEBUG, counts only where it is quoted or looked up."""
    lookup = r"""(?:["'$]|\$[{(]|(?i:env)(?:[.:{]| +)|ifn?def )"""
    before = r"\b" if "_" in name else lookup
    return name in text and bool(re.search(rf"{before}{name}\b|\b{name}\b.{{0,99}}\.env\b", text))


def _outside_paths(seen: ObservedRun, values: str, code: _Code, project: Project) -> list[Path]:
    """The user's files outside the project that the output, variables, tests or links name."""
    root, lines = project.root, list(dict.fromkeys(line for _, line in seen.complaints()))
    named = list(paths_in("\n".join([*lines, seen.run.command, values]), [root]))
    wanted = [*filter(symptoms.ABSENT.search, lines), *set(seen.skips.values())]
    words = list(dict.fromkeys(re.findall(r"\w[\w.+-]*\w", "\n".join(wanted))))
    named += [Path(program) for word in words[:MAX_PATHS] if (program := shutil.which(word))]
    for file in _files_of_tests(seen, code):
        named += paths_in(code.read(file), [root, (root / file).parent])
    inventory = project.inventory()
    named += (
        Path(os.path.realpath(inventory.scope.top / link)) for link in inventory.tracked_links
    )
    never = (root, project.home, Path("/proc"), Path("/dev"))
    return [
        path
        for path in list(dict.fromkeys(named))[:MAX_PATHS]
        if os.path.exists(path) and not is_broad(path)  # noqa: PTH110 - It may be too long.
        if not any(map(path.resolve().is_relative_to, never))
        if not root.is_relative_to(path)
    ]


def paths_in(text: str, folders: Sequence[Path]) -> Iterator[Path]:
    """The absolute paths that a text may mean, where `..` starts from one of the folders."""
    names = [re.sub(r"^\$\{?HOME\}?", "~", name).rstrip(".") for name in _PATH.findall(text)]
    for joined in _JOINED_PATH.finditer(text):
        parts = re.findall(r"[\"']([^\"']+)[\"']", joined["parts"])
        names.append("/".join(["~" if joined["home"] else "..", *parts]))
    for name in names:
        for folder in folders if "\0" not in name else ():
            path = os.path.normpath(folder / os.path.expanduser(name))  # noqa: PTH111
            yield Path("/", path.lstrip("/"))


def _files_of_tests(seen: ObservedRun, code: _Code) -> list[str]:
    """Where the failed and skipped tests are written, and the scripts that the command names."""
    tests = [*list(seen.skips)[:MAX_TESTS], *list(seen.failures)[:MAX_TESTS]]
    known = set(code.store.files(code.snapshot))
    files, titles = re.findall(r"[\w./-]+", seen.run.command), set()
    for test in tests:
        name = re.sub(r"\[.*| \(loading\)$| #\d+$", "", test, flags=re.DOTALL)
        places = known & {name.partition("::")[0], name.replace(".", "/") + ".py"}
        files += places
        if not places and test != seen.run.command:  # Many runners' ids name no file.
            titles.add(re.split(r"::|\.", name)[-1].partition("/")[0])
    hits = code.search(title for title in titles if title and title.isprintable())
    files += [file for file, _ in hits if is_test(file) or file.endswith(".rs")]
    files = [os.path.normpath(file) for file in files]
    files += [str(folder / "conftest.py") for file in files for folder in Path(file).parents]
    return [file for file in dict.fromkeys(files) if file in known][:MAX_FILES]


def _ports(seen: ObservedRun, settings: str, code: _Code) -> tuple[int, ...]:
    listening = {
        one.laddr.port
        for one in psutil.net_connections("tcp")
        if one.status == psutil.CONN_LISTEN and one.laddr
    }
    # A port may be computed, or be a library's default. So a complaint makes suspects of them all.
    complaints = "\n".join(line for _, line in seen.complaints())
    if symptoms.REFUSED.search(complaints) or symptoms.OFFLINE_REASON.search(complaints):
        return tuple(sorted(listening))
    numbers = [str(port) for port in listening if port >= 1024]
    text = "\n".join([seen.run.command, seen.run.log, settings])
    named = {int(number) for number in numbers if symptoms.names(text, number)}
    named |= {int(number) for _, number in code.search(numbers)}
    return tuple(sorted(named | (listening & SERVICE_PORTS)))
