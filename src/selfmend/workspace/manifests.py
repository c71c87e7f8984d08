"""Reads manifests and lock files, to tell a change of dependencies from any other edit."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple
from xml.etree import ElementTree

from selfmend.core.encodings import charset_of
from selfmend.workspace.store import Store

_MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|\.python-version"
    r"|package\.json|npm-shrinkwrap\.json|pnpm-workspace\.yaml|Cargo\.toml|go\.(mod|sum|work)"
    r"|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?|libs\.versions\.toml|pylock\.toml"
    r"|requirements/[^/]+)$"
    r"|(\.lockb?|-lock\.(json|yaml))$|(requirements|constraints)[^/]{0,80}\.(txt|in)$"
)
_LOCK_FILE = re.compile(r"(\.lockb?|-lock\.(json|yaml)|shrinkwrap\.json|pylock\.toml)$")
# The tests' own dependencies lie at the top of their folder, or of one suite's.
_FIXTURE = re.compile(
    r"(^|/)(_*(test[_-]?)?fixtures?_*|test[_-]?data"
    r"|_*(tests?|testing|spec)_*/(?!(requirements|unit|integration|e2e)/[^/]+$)[^/]+)/",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(?:^|(?<=\s))(?:#|//).*")
_WORD = re.compile(r"[\w@./*+!<>=~^-]+")
_PIN = re.compile(
    r"""(?<![\w.-])([a-z][\w.-]{0,99})["' :=@]*([<>=!~^]=? *\d[\w.*]*|\d+\.[\w.*]+)"""
)
_REQUIREMENT = re.compile(r"([\w.-]+) *(\[.*?\])? *\(?((?:[<>=!~]=* *\d[\w.*+-]*[ ,]*)*)\)?(;.*)?")
_SETUP_KEYWORDS = ("install_requires", "extras_require", "setup_requires", "tests_require")
_UNREADABLE = (ValueError, SyntaxError, RecursionError, configparser.Error)


class Dependency(NamedTuple):
    """One fact about what is to be installed, spelt the same however its file is laid out."""

    keys: tuple[str, ...]
    """Where the file has it, such as `("project", "optional-dependencies", "test")`."""
    value: str


def is_manifest(path: str) -> bool:
    """Whether an installer may read this file. Lock files count."""
    return bool(_MANIFEST.search(path))


def changed_manifests(store: Store, old: str, new: str) -> list[str]:
    """The files that ask for other dependencies in the snapshot `new` than in `old`."""
    return [
        change.path
        for change in store.changes(old, new)
        if is_manifest(change.path) and not _FIXTURE.search(change.path)
        # A new lock file only records what the manifest asks for already.
        if change.kind == "modified" or not _LOCK_FILE.search(change.path)
        if _differ(change.path, text_of(store, old, change.path), text_of(store, new, change.path))
    ]


def text_of(store: Store, snapshot: str, path: str) -> str:
    """The file's text with Unix line endings, or nothing if there is no such file."""
    data = store.read(snapshot, path) or b""
    return "\n".join(data.decode(charset_of(data), "backslashreplace").splitlines())


def dependencies(path: str, text: str) -> set[Dependency] | None:
    """What a manifest or lock file asks for, or `None` if its syntax is broken."""
    name = posixpath.basename(path)
    reader = next((one for glob, one in _READERS.items() if fnmatchcase(name, glob)), None)
    try:
        return set(reader(text)) if reader and text.strip() else set()
    except _UNREADABLE:
        return None


def _differ(path: str, old: str, new: str) -> bool:
    before, after = dependencies(path, old), dependencies(path, new)
    if before is not None and after is not None:
        return before != after
    # One side cannot be parsed: compare what looks like a pin, and look for new names.
    known = set(re.findall(r"[a-z0-9]+", old.lower()))
    asked = " ".join(f"{' '.join(one.keys[-1:])} {one.value}" for one in after or ())
    return _pins(old) != _pins(new) or not known.issuperset(re.findall(r"[a-z0-9]+", asked.lower()))


def _pins(text: str) -> set[tuple[str, str]]:
    found = _PIN.findall(_COMMENT.sub("", text).lower())
    return {(name, pin.replace(" ", "")) for name, pin in found if "version" not in name}


def _lines(text: str, keep: str = "", drop: str = "(?!)") -> Iterator[Dependency]:
    """For a format that has no parser here: the words of each line that `keep` matches."""
    for line in re.sub(drop, "", _COMMENT.sub("", text), flags=re.MULTILINE).splitlines():
        if re.search(keep, line) and (words := _WORD.findall(line)):
            yield Dependency((), " ".join(words))


def _requirement(text: str) -> str:
    """One spelling of a Python requirement. Other text only loses its spaces."""
    if found := _REQUIREMENT.fullmatch(text.strip()):
        name, extras, versions, marker = (part.replace(" ", "") for part in found.groups(""))
        lists = (",".join(sorted(part.split(","))) for part in (extras.strip("[]"), versions))
        return " ".join([re.sub(r"[-_.]+", "-", name.lower()), *lists, marker.replace("'", '"')])
    return text.replace(" ", "")


def _requirements(text: str, keys: tuple[str, ...] = ()) -> Iterator[Dependency]:
    text = re.sub(r"--hash[= ]\S+", "", _COMMENT.sub("", text).replace("\\\n", " "))
    for line in map(str.strip, text.splitlines()):
        if _REQUIREMENT.fullmatch(line) or re.search(r"^--?\w|^\.|://|[=@]|\.whl$", line):
            yield Dependency(keys, _requirement(line))


def _leaves(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, keys)
    else:
        yield keys, value


def _tables(parse: Callable[[str], Any], wanted: str, text: str) -> Iterator[Dependency]:
    """The values under the keys that `wanted` matches, where tabs join a value's keys."""
    for keys, value in _leaves(parse(text)):
        if re.match(rf"(?:{wanted})(?:\t|$)", "\t".join(keys)):
            short = keys[:-1] if keys[-1] == "version" else keys  # `a = { version = "1" }`
            yield Dependency(short, _requirement(str(value)))


def _locked(parse: Callable[[str], Any], text: str, *, sourced: bool = False) -> list[Dependency]:
    """Each package's name, version and commit. With `sourced`, one without a source is local."""

    def packages(value: Any, key: str) -> Iterator[Dependency]:
        if isinstance(value, list):
            for item in value:
                yield from packages(item, key)
        elif isinstance(value, dict):
            source = str(value.get("source", ""))
            local = re.match(r"\{'(editable|virtual)'", source) or (sourced and not source)
            if key and not local and isinstance(version := value.get("version"), str):
                commit = re.findall(r"#[0-9a-f]{40}", f"{source} {value.get('resolved')}")
                name = value.get("name") or key.rpartition("node_modules/")[2]
                yield Dependency((str(name),), " ".join([version, *commit]))
            for inner, item in value.items():
                # npm lists the workspace's own packages by their folders.
                if inner != "_meta" and (key != "packages" or "node_modules/" in inner):
                    yield from packages(item, inner)

    return list(packages(parse(text), ""))


def _setup_py(text: str) -> Iterator[Dependency]:
    """The strings that reach setup()'s keywords, directly or through variables."""
    values, names = _assignments(text), list(_SETUP_KEYWORDS)
    while names:
        for value in values.pop(names.pop(), ()):
            for node in ast.walk(value):
                if isinstance(node, ast.Name):
                    names.append(node.id)
                elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield from _requirements(node.value)


def _assignments(text: str) -> dict[str, list[ast.expr]]:
    """What Python source puts into each variable, keyword argument and key of setup()."""
    values: dict[str, list[ast.expr]] = {}
    for node in ast.walk(ast.parse(text)):
        match node:
            case (
                ast.keyword(arg=str(name), value=value)
                | ast.Assign(targets=[ast.Name(name) | ast.Subscript(ast.Name(name))], value=value)
                | ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value)
                | ast.AugAssign(target=ast.Name(name), value=value)
                | ast.Call(ast.Attribute(ast.Name(name), "append" | "extend"), [value])
            ):
                values.setdefault(name, []).append(value)
            case ast.Dict(keys, items):
                for key, item in zip(keys, items, strict=True):
                    if isinstance(key, ast.Constant) and key.value in _SETUP_KEYWORDS:
                        values.setdefault(str(key.value), []).append(item)
    return values


def _setup_cfg(text: str) -> Iterator[Dependency]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    for section in parser.sections():
        for key, value in parser[section].items():
            if section == "options.extras_require" or key in _SETUP_KEYWORDS:
                yield from _requirements(value, (section, key))


def _pom(text: str) -> Iterator[Dependency]:
    project = ElementTree.fromstring(text)
    known = {one.tag.rpartition("}")[2]: one.text for one in project.iterfind("{*}properties/*")}
    # A parent of the project's own group is one of its modules, and carries its version.
    own = project.findtext("{*}groupId") in (None, project.findtext("{*}parent/{*}groupId"))
    for path in (".//{*}dependency", ".//{*}plugin", *([] if own else ["{*}parent"])):
        for one in project.iterfind(path):
            fields = (one.findtext(f"{{*}}{tag}", "") for tag in ("artifactId", "version", "scope"))
            words = " ".join([one.findtext("{*}groupId", ""), *fields])
            words = re.sub(r"\$\{(.*?)\}", lambda found: known.get(found[1]) or found[0], words)
            yield Dependency((), " ".join(words.split()))


_toml, _json = partial(_tables, tomllib.loads), partial(_tables, json.loads)
_READERS: dict[str, Callable[[str], Iterable[Dependency]]] = {
    "pyproject.toml": partial(
        _toml,
        r"project\t(optional-)?dependencies|dependency-groups|build-system\trequires"
        r"|tool\t(poetry|pdm|uv|hatch|rye|pixi)\t(.*\t)?([\w-]+-)?dependencies(?!\tpython$)"
        r"|tool\t(uv\t(sources|index)|(poetry|pdm)\tsource|pdm\tresolution\toverrides)",
    ),
    "setup.py": _setup_py,
    "setup.cfg": _setup_cfg,
    "Pipfile": partial(_toml, r"(?!scripts|pipenv)[^\t]+"),
    "environment.y*ml": partial(_lines, keep=r"^\s*- "),
    ".python-version": _lines,
    "package.json": partial(
        _json, r"\w*[dD]ependencies|overrides|resolutions|catalogs?|pnpm\toverrides"
    ),
    "pnpm-workspace.yaml": partial(_lines, keep=r":.*\d"),
    "Cargo.toml": partial(
        _toml, r"(workspace\t|target\t[^\t]+\t)?(\w+[-_])?dependencies|patch|replace"
    ),
    "go.sum": lambda _: [],  # Checksums alone: go.mod has the versions.
    **dict.fromkeys(
        ("go.mod", "go.work"), partial(_lines, keep=r"\S\s+v\d|=>", drop=r"^(require|retract.*)")
    ),
    "Gemfile": partial(_lines, keep=r"^\s*(gem|gemspec|source|git|path)\b"),
    "composer.json": partial(_json, r"require(-dev)?|repositories"),
    "pom.xml": _pom,
    "build.gradle*": partial(
        _lines, keep=r"""["'][\w.-]+:[\w.-]+[:"']|\blibs\.|\S\s+version\W+\d|\w_?[vV]ersion *="""
    ),
    "libs.versions.toml": partial(_toml, r"[^\t]+"),
    "Cargo.lock": partial(_locked, tomllib.loads, sourced=True),
    **dict.fromkeys(
        ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"), partial(_locked, tomllib.loads)
    ),
    **dict.fromkeys(
        ("package-lock.json", "npm-shrinkwrap.json", "Pipfile.lock", "composer.lock"),
        partial(_locked, json.loads),
    ),
    "Gemfile.lock": partial(_lines, keep=r"^    \S|revision:", drop=r"^PATH\n(.+\n)+"),
    "*.lockb": _lines,
    **dict.fromkeys(("*.txt", "*.in", "*.pip"), _requirements),
    "*[.-]lock*": partial(_lines, keep=r"\d\.\d|[0-9a-f]{40}", drop=r"^.*lockfileVersion.*"),
}
