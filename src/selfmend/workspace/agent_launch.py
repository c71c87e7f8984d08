"""Starts an agent that is a program, in the sandbox.

Its settings and MCP servers may lie anywhere. So, unlike a check, it reads all that is not hidden.
"""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from selfmend.core.backend import Request
from selfmend.core.confinement import Access, Confinement
from selfmend.core.text import shell_words
from selfmend.workspace import footprints, mechanisms
from selfmend.workspace.disk import remove
from selfmend.workspace.footprints import Footprint, located
from selfmend.workspace.process import SHELL
from selfmend.workspace.restored import restoring
from selfmend.workspace.toolchains import is_broad

__all__ = ["Footprint", "Launch", "launching"]

OWN_STATE = "SELFMEND_AGENT_STATE"
CACHES = {
    "npm_config_cache": "npm",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "GOCACHE": "go-build",
}
"""`npx`, `uvx` and their like must write these, and the user later runs what is in their own."""
SELF_UPDATING = ("plugins", "local", "packages", "extensions")
"""A client changes these itself, so a change there is not undone."""
CONFIGURATION = (".json", ".jsonc", ".toml", ".yaml", ".yml")
MAX_READ = 2**20
MAX_SCRIPTS = 4
MAX_WARNINGS = 3
_STARTS_ANOTHER = re.compile(r"python[\d.]*|node|bunx?|npx|uvx|ruby|perl|php|(?:ba|da|z)?sh|exec")
_DENIED = re.compile(
    r"(?i)read-only file system|permission denied|operation not permitted|\bE(?:ROFS|ACCES|PERM)\b"
)
_PATH = re.compile(r"""(?<=['"‘`])/[^'"’`\\\n]{1,300}(?=['"’`])|(?<![\w./])/[\w.@+/-]{1,300}""")  # noqa: RUF001


class Launch:
    """All that starting the program takes, for one request."""

    def __init__(self, request: Request, scratch: Path) -> None:
        self.folder = request.folder or scratch / "empty"
        """Where to start it: the request's folder, or an empty one."""
        self.scratch = scratch
        """For files that its arguments name. It is deleted afterwards."""
        self.env = {**os.environ, **(request.env or {}), "PWD": str(self.folder)}
        self.confined = False
        """Whether the sandbox holds it, so that it needs none of its own."""
        self._request = request

    def command(self, argv: Sequence[str]) -> list[str]:
        """From the program's own arguments to those that are to be run."""
        return [*self._request.launcher, *argv]

    def saw(self, output: str) -> None:
        """Tell the user if this output of the program's shows that the sandbox stopped it."""

    def denials(self, output: str) -> dict[Path, str]:
        """The places that this output shows to be denied by the sandbox, each with its advice."""
        return {}


class _Confined(Launch):
    def __init__(
        self, request: Request, scratch: Path, own: Footprint, run: Confinement, stack: ExitStack
    ) -> None:
        super().__init__(request, scratch)
        self.confined = True
        self._own, self._run, self._stack = own, run, stack
        self._rules: dict[Path, Access] = {}
        cache = run.cache or scratch / "cache"
        for folder in (cache, scratch / "tmp"):
            folder.mkdir(exist_ok=True)
        self._writable = [self.folder, scratch, cache]
        self.env |= {name: str(cache / folder) for name, folder in CACHES.items()}
        self.env.pop("NPM_CONFIG_CACHE", None)
        self.env |= dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR"), str(scratch / "tmp"))

    def command(self, argv: Sequence[str]) -> list[str]:
        run, env = self._run, self.env
        named, text = _named_by(argv)
        own = self._own | footprints.of_clients_in(text)
        files = _configuration(located(name, env) for name in own.settings)
        settings = {file: _text(file) for file in files}
        # Claude Code caches its service's own flags in that file, and they may name any cloud.
        chosen = (said for file, said in settings.items() if file.name != ".claude.json")
        models = (word for word in argv if word.startswith("--model="))
        own |= footprints.of_clouds_in(" ".join([text, *chosen, *env, *models]))
        text = "\n".join([text, *settings.values()])
        self._rules = self._rules_for(own, named)
        withheld = [
            name
            for name in footprints.withheld_variables(own, env, text)
            if not any(fnmatchcase(name, pattern) for pattern in run.variables)
        ]
        unset = ["/usr/bin/env", *(word for name in withheld for word in ("-u", name))]
        prefix = mechanisms.prefix(run.mechanism, self._rules, offline=False)
        return super().command([*(unset if withheld else []), *prefix, *argv])

    def saw(self, output: str) -> None:
        denials, explained = self.denials(output), self._run.explained
        for place in [place for place in denials if place not in explained][:MAX_WARNINGS]:
            explained.add(place)
            self._run.warn(denials[place])

    def denials(self, output: str) -> dict[Path, str]:
        names: list[str] = []
        for denial in _DENIED.finditer(output):
            before = re.split(r"\n|\\n", output[max(0, denial.start() - 400) : denial.start()])[-1]
            after = re.split(r"\n|\\n", output[denial.start() : denial.end() + 400])[0]
            names += _PATH.findall(before)[-1:] + _PATH.findall(after)[:1]
        paths = (_real(Path(name.rstrip("."))) for name in dict.fromkeys(names))
        return dict(filter(None, map(self._explain, paths)))

    def _explain(self, path: Path) -> tuple[Path, str] | None:
        place = next(filter(os.path.exists, [path, *path.parents]))
        access = _access(self._rules, path)
        if access == "write" or place == Path("/") or not os.access(place, os.W_OK):
            return None  # It is not the sandbox that denies it.
        # All of a home is far more than one new file in it needs.
        is_new = place == _real(Path.home()) != path
        place = path if is_new else place
        doing, kind = ("writing to", "write") if access == "read" else ("opening", "read")
        flag = f"--sandbox-{kind} {shlex.quote(str(place))}"
        advice = f"To allow that, {'create it and ' if is_new else ''}use {flag}"
        project = self._request.project
        if kind == "write" and project and path.is_relative_to(_real(project)):
            advice = f"It is to edit its copy. For unchecked edits with no undo, use {flag}"
        return place, f"The sandbox kept the agent from {doing} {path}. {advice}"

    def _rules_for(self, own: Footprint, named: Sequence[Path]) -> dict[Path, Access]:
        run, env = self._run, self.env
        declared = list(filter(None, env.get(OWN_STATE, "").split(os.pathsep)))
        for name in (*own.state, *declared, *own.settings, *own.temporary):
            if name.endswith("/"):
                with suppress(OSError):
                    located(name, env).mkdir(0o700, parents=True, exist_ok=True)
        state = [_real(located(name, env)) for name in own.state]
        settings = [located(name, env) for name in own.settings]
        its_own = [*state, *map(_real, settings)]
        secrets = _each(footprints.others_secrets(own, env), "none")
        rules: dict[Path, Access] = {
            path: access
            for path, access in (secrets | dict(run.rules)).items()
            if not any(map(path.is_relative_to, its_own))
        }
        rules.setdefault(Path("/"), "read")
        rules |= _each([*state, *(located(one, env) for one in declared)], "write")
        rules |= _each([*self._writable, *mechanisms.gpus()], "write")
        rules |= _each((located(name, env) for name in own.temporary), "temporary")
        rules |= self._request.reach
        self._protect(settings, rules)
        # A program may lie in a hidden folder, as in ~/.docker/bin.
        programs = [*named, *map(Path, filter(os.path.isabs, os.get_exec_path(env)))]
        hidden = (one for one in map(_real, programs) if _access(rules, one) == "none")
        rules |= _each((one for one in hidden if one in named or _access(secrets, one)), "read")
        return _essential({**rules, **run.granted})

    def _protect(self, settings: Sequence[Path], rules: dict[Path, Access]) -> None:
        """Add rules that keep the settings as they are, or else undo any change afterwards."""
        run, watched = self._run, []
        for path in settings:
            real = _real(path)
            if run.granted.get(real) == "write":
                continue
            is_exposed = _access(rules, _real(path.parent)) == "write"
            if run.mechanism == "Landlock" and _access(rules, real.parent) == "write":
                watched += [path, real]
                continue
            rules |= _each([real], "read")
            if is_exposed and (path.is_symlink() or not path.exists()):
                watched.append(path)
        watched = [path for path in watched if path.name not in SELF_UPDATING]
        self._stack.enter_context(restoring(watched, run.warn))


@asynccontextmanager
async def launching(request: Request, own: Footprint | None = None) -> AsyncIterator[Launch]:
    """A place for the program. It must have ended before the block does.

    `own` adds to the footprint of any well-known client that the program is.
    """
    run = await request.confinement() if request.confinement else None
    with ExitStack() as stack:
        scratch = Path(tempfile.mkdtemp(prefix="selfmend-")).resolve()
        stack.callback(remove, scratch)
        (scratch / "empty").mkdir()
        if run:
            yield _Confined(request, scratch, own or Footprint(), run, stack)
        else:
            yield Launch(request, scratch)


def _named_by(argv: Sequence[str]) -> tuple[list[Path], str]:
    """The program and script that a command runs, and the text that says what those start.

    A script is read where selfmend started, since the agent can change the one in its copy.
    """
    is_shell = tuple(argv[: len(SHELL)]) == SHELL
    words = [word for word in (shell_words(argv[-1]) if is_shell else argv) if word[:1] != "-"]
    count = 2 if words and _STARTS_ANOTHER.fullmatch(Path(words[0]).name) else 1
    names = "".join(f"{word.rpartition('/')[2]} --\n" for word in words[:count])
    paths = [os.path.expanduser(os.path.expandvars(word)) for word in words]  # noqa: PTH111
    paths[:1] = [shutil.which(path) or path for path in paths[:1]]
    is_client = footprints.of_clients_in(names).state
    scripts = [] if is_client else [_text(Path(path)) for path in paths[:MAX_SCRIPTS]]
    # A relative path leads into the copy, so the user's file of that name stays as it is.
    files = [_real(Path(path)) for path in filter(os.path.isfile, paths[:count]) if path[0] == "/"]
    return files, "\n".join([names, argv[-1] if is_shell else "", *scripts])


def _configuration(paths: Iterable[Path]) -> Iterator[Path]:
    """The files among a client's settings that say what it connects to."""
    for path in paths:
        files = sorted(path.glob("*.*")) if os.path.isdir(path) else [path]  # noqa: PTH112
        yield from (one for one in files if one.suffix in CONFIGURATION or one.name == ".env")


def _text(file: Path) -> str:
    """The start of a text file."""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                data = stream.read(MAX_READ)
            return "" if b"\0" in data else data.decode(errors="replace")
    return ""


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _each(paths: Iterable[Path], access: Access) -> dict[Path, Access]:
    """One rule for each that exists. A link to a whole home, or to a device, hides nothing."""
    real = [_real(path) for path in filter(os.path.exists, paths)]
    if access == "none":
        real = [one for one in real if not (is_broad(one) or one.is_relative_to("/dev"))]
    return dict.fromkeys(real, access)


def _access(rules: Mapping[Path, Access], path: Path) -> Access | None:
    return next((rules[one] for one in (path, *path.parents) if one in rules), None)


def _essential(rules: Mapping[Path, Access]) -> dict[Path, Access]:
    """Without those that say what a folder above them does. Each costs a mount."""
    kept: dict[Path, Access] = {}
    for path, access in sorted(rules.items()):
        if _access(kept, path) != access:
            kept[path] = access
    return kept
