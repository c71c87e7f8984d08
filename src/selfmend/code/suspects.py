"""Ranks the files, and then the units of code, in which a fault may be or which may be missing."""

import heapq
import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from selfmend.code.clues import Clues
from selfmend.code.edits.editor import Focus
from selfmend.code.imports import find_module, imports_of
from selfmend.code.lines import join_lines
from selfmend.code.paths import is_code, is_test
from selfmend.code.similarity import similarities
from selfmend.code.sources import ProjectFiles
from selfmend.code.syntax import used_names, words
from selfmend.code.units import Unit

_FILES = 10
_FILES_WITH_REACH = 20
_MOST_SIMILAR = 12
_CALLERS = 8
_RELATED_FILE_WEIGHT = 0.1
_FLAGGED_FILE_WEIGHT = 25
_ONLY_WHEN_FAILING = 5
_SAME_SYMPTOMS = 2
_FAILURES_A_CYCLE = 200
_FUNCTION_VALUE = re.compile(r"=>|= (?:async )?function\b")
_MISSING_FROM_MODULE = (
    re.compile(r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'"),
    re.compile(r"module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'"),
)
_MISSING_MEMBER = re.compile(r"'(\w+)' (?:object )?has no attribute '(\w+)'")
_MISSING_NAME = re.compile(r"name '(\w+)' is not defined")
_MISSING_MODULE = re.compile(r"No module named '([\w.]+)'")
_MISSING_SCRIPT = re.compile(r"(?:Cannot find module|Failed to resolve import) ['\"](\.[\w./-]+)")
# Lower case only: Node.js is not a file.
_FILE_NAME = re.compile(r"(?<![\w./-])[a-z_][\w/-]{0,80}\.[a-z]{1,4}\b")

_FILES_FOLLOWED = 60
_FILES_KEPT = 30
_TEST_PART = re.compile(r"^test_?|[._-]?(?:[tT]ests?|[sS]pec)$")
_WORD_PART = re.compile(r"[A-Z]?[a-z]{3,}")
_LOOKS_LIKE_CODE = re.compile(r"`([A-Za-z_]\w+)|\b(\w++)\(|\b((?=\w{0,40}(?:_|[a-z][A-Z]))\w++)")

_SCANNED_BYTES = 30_000_000
_SCANNED_IN_A_FILE = 200_000
# Every file of the project is scanned, for which a parser would be too slow.
_DEFINITION = re.compile(rb"(?:def|class|function|func|fn|const|struct|type|\)) (\w+)")


@dataclass(frozen=True)
class Suspect:
    """A place that may need the edit. The higher its weight, the likelier."""

    focus: Focus
    weight: float
    unit: Unit | None = None
    """`None` for a whole file, loose lines, or something that does not exist yet."""


def rank_files(sources: ProjectFiles, clues: Clues) -> dict[str, float]:
    """The files that anything points to, with their weights, heaviest first."""
    weights: defaultdict[str, float] = defaultdict(float)
    for frame, weight in clues.frames.items():
        weights[frame.path] = max(weights[frame.path], 8 * weight)
    for place, weight in clues.reached.items():
        weights[place.path] = max(weights[place.path], 12 * weight)
    for path in clues.entries:
        weights[path] = 6
    for path in clues.named:
        weights[path] += 10
    for path, weight in [*_by_file_name(sources, clues), *_by_definition(sources, clues)]:
        weights[path] += weight
    for path, weight in _by_import(sources, clues, weights).items():
        weights[path] += weight
    for (path, _), likeness in clues.earlier.items():
        weights[path] = max(weights[path], 8 * likeness)
    if len(weights) < _FILES_KEPT and len(sources.paths) < 100:
        for path in filter(is_code, sources.paths):
            weights[path] += 0.05
    weights.update(_by_diagnostics(clues))
    ranked = sorted(weights, key=lambda path: (-weights[path], path))[: 2 * _FILES_KEPT]
    return {path: weights[path] for path in [p for p in ranked if sources.text(p)][:_FILES_KEPT]}


def rank_suspects(
    sources: ProjectFiles, clues: Clues, files: dict[str, float], protected: Callable[[str], bool]
) -> list[Suspect]:
    most = _FILES_WITH_REACH if clues.reached else _FILES
    paths = [path for path in files if not protected(path) and not is_test(path)][:most]
    weights = _weigh_units(sources, clues, {path: files[path] for path in paths})
    for path, unit in weights:
        weights[path, unit] *= 1 + _SAME_SYMPTOMS * clues.earlier.get((path, unit.name), 0)
    suspects = [Suspect(Focus(path, u.name), weight, u) for (path, u), weight in weights.items()]
    suspects += _loose_lines(sources, clues, paths)
    suspects += (s for s in _missing(sources, clues, paths) if not protected(s.focus.path))
    for path in paths:
        # Imports, scripts and faults that span several units need the whole file.
        best = max((s.weight for s in suspects if s.focus.path == path), default=0)
        only_imports = {unit.kind for unit in sources.units(path)} - {"docstring"} == {"import"}
        alone = files[path] / (40 if only_imports else 2)
        if not best or len(sources.units(path)) > 1:
            suspects.append(Suspect(Focus(path), best / 5 or alone))
    return sorted(suspects, key=lambda suspect: -suspect.weight)


def next_suspect(suspects: list[Suspect], failures: int) -> Suspect:
    """Each failure halves the weight of the suspect that it tried, so every one gets a turn."""
    weights = [suspect.weight for suspect in suspects]
    for _ in range(failures % _FAILURES_A_CYCLE):
        weights[weights.index(max(weights))] /= 2
    return suspects[weights.index(max(weights))]


def _weigh_units(
    sources: ProjectFiles, clues: Clues, files: dict[str, float]
) -> dict[tuple[str, Unit], float]:
    named, topics = words(clues.task), _word_parts(clues.task)
    weights: dict[tuple[str, Unit], float] = {}
    for path, file_weight in files.items():
        for unit in sources.units(path):
            if unit.kind in ("function", "value"):
                name = unit.owner if unit.short_name == "__init__" else unit.short_name
                runs = is_function(sources, path, unit)
                # In an unrelated file, a variable has a name from the test only by chance.
                linked = runs or file_weight >= _RELATED_FILE_WEIGHT
                weight = 6 * linked * clues.names.get(name, 0) + 4 * (name in named)
                weight += len(topics & _word_parts(unit.name)) + file_weight / 50
                weights[path, unit] = weight * (1 if runs else 0.6)
    for frame, weight in clues.frames.items():
        around = sources.unit_at(frame.path, frame.line - 1) if frame.path in files else None
        if around and (frame.path, around) in weights:
            weights[frame.path, around] += 8 * weight
    for _ in range(0 if clues.only_diagnostics else 2):
        _pass_on_to_callees(sources, weights)
    if clues.titles or clues.reached:
        return _weigh_by_tests(sources, clues, files, weights)
    return weights


def _weigh_by_tests(
    sources: ProjectFiles,
    clues: Clues,
    files: dict[str, float],
    weights: dict[tuple[str, Unit], float],
) -> dict[tuple[str, Unit], float]:
    """Adds what the failing tests say and run. Neither points at one line, so size counts too."""
    related = [
        (path, unit)
        for path, unit in weights
        if files[path] >= _RELATED_FILE_WEIGHT or is_function(sources, path, unit)
    ]
    for key, similarity in similarities(sources, clues, related).items():
        weights[key] += _MOST_SIMILAR * similarity**2
    if clues.reached:
        _weigh_by_reach(sources, clues, weights)
    return {key: weight * _size_factor(key[1]) for key, weight in weights.items()}


def is_function(sources: ProjectFiles, path: str, unit: Unit) -> bool:
    """A constant that holds a function is one too."""
    return unit.kind == "function" or unit in sources.cached(_function_values, path)


def _function_values(sources: ProjectFiles, path: str) -> set[Unit]:
    lines = sources.lines(path)
    values = (unit for unit in sources.units(path) if unit.kind == "value")
    return {unit for unit in values if _FUNCTION_VALUE.search("".join(unit.cut(lines)[:1])[:300])}


def _size_factor(unit: Unit) -> float:
    """More code has more faults, and a function of two lines mostly hands its work on."""
    lines = max(unit.end - unit.header - len(unit.docstring), 1)
    return math.pow(min(lines, 60) / 10, 0.3)


def _weigh_by_reach(
    sources: ProjectFiles, clues: Clues, weights: dict[tuple[str, Unit], float]
) -> None:
    """Lowers the weight of units that no failing test ran, or that many passing tests ran."""
    paths = {path for path, _ in weights}
    places = sorted(
        (one for one in clues.reached if one.path in paths), key=clues.reached.__getitem__
    )
    reach = {(p.path, sources.unit_at(p.path, p.line - 1)): clues.reached[p] for p in places}
    read: dict[str, float] = {}
    lines = {path: sources.lines(path) for path in paths}
    for (path, ran), share in sorted(reach.items(), key=lambda item: item[1]):
        if ran:
            read |= dict.fromkeys(words(join_lines(ran.cut(lines[path]))), 0.8 * share)
    for (path, unit), weight in weights.items():
        # A table or a pattern is not run, so it is as suspect as the functions that read it.
        as_data = max(0.3, read.get(unit.short_name, 0))
        share = reach.get((path, unit), 0.05 if is_function(sources, path, unit) else as_data)
        weights[path, unit] = weight * share**0.5 + _ONLY_WHEN_FAILING * share**3


def _pass_on_to_callees(sources: ProjectFiles, weights: dict[tuple[str, Unit], float]) -> None:
    """Raises the weight of what suspects call: a function that returns wrongly is in no trace."""
    for path, caller in sorted(weights, key=lambda key: -weights[key])[:_CALLERS]:
        used = used_names(path, join_lines(caller.cut(sources.lines(path))), attributes=True)
        for key, weight in weights.items():
            if key[1].short_name in used:
                share = 0.7 if key[1].kind == "function" else 0.55
                weights[key] = max(weight, share * weights[path, caller])


def _loose_lines(sources: ProjectFiles, clues: Clues, paths: list[str]) -> Iterator[Suspect]:
    """Lines that fail outside any definition, such as an import."""
    for frame, weight in clues.frames.items():
        if frame.path not in paths or not 0 < frame.line <= len(sources.lines(frame.path)):
            continue
        unit = sources.unit_at(frame.path, frame.line - 1)
        if unit is None or unit.kind == "class":
            yield Suspect(Focus(frame.path, lines=range(frame.line - 1, frame.line)), 8 * weight)
        elif not unit.defines:
            yield Suspect(Focus(frame.path, lines=range(unit.start, unit.end)), 8 * weight)


def _missing(sources: ProjectFiles, clues: Clues, paths: list[str]) -> Iterator[Suspect]:
    """What the errors say does not exist, and a new file that the task names."""
    near = "".join(clues.entries[:1])
    # A name that a test uses must be written. One that other code uses may be a typo there.
    weight = 5 if any(frame.path in paths for frame in clues.frames) else 20
    absent: list[Focus] = []
    for pattern in _MISSING_FROM_MODULE:
        for found in pattern.finditer(clues.messages):
            if path := find_module(sources, found["module"], near):
                absent.append(Focus(path, found["name"]))
    for owner, name in _MISSING_MEMBER.findall(clues.messages):
        homes = (p for p in paths if any(unit.name == owner for unit in sources.units(p)))
        absent += (Focus(path, f"{owner}.{name}") for path in homes)
    for name in _MISSING_NAME.findall(clues.messages):
        absent += (Focus(path, name) for path in paths[:1])
    for module in _MISSING_MODULE.findall(clues.messages):
        package, _, name = module.rpartition(".")
        parent = find_module(sources, package, near) if package else None
        folder = parent.rpartition("/")[0] if parent else package.replace(".", "/")
        absent.append(Focus(f"{folder}/{name}.py".lstrip("/")))
    for name in _MISSING_SCRIPT.findall(clues.messages):
        path = posixpath.normpath(posixpath.join(posixpath.dirname(near), name))
        absent.append(Focus(path if is_code(path) else path + posixpath.splitext(near)[1]))
    for name in _FILE_NAME.findall(clues.task):
        if is_code(name) and not clues.named and not is_test(name):
            absent.append(Focus(name))
    absent = [focus for focus in absent if focus.name or not sources.is_taken(focus.path)]
    return (Suspect(focus, weight) for focus in dict.fromkeys(absent))


def _word_parts(text: str) -> set[str]:
    """Lower-case words without a plural's s, so that `parseDates` meets "the date parser"."""
    return {part.lower().removesuffix("s") for part in _WORD_PART.findall(text)}


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def _stem_words(path: str) -> set[str]:
    return {_stem(path), *_word_parts(_stem(path))} if is_code(path) else set()


def _by_diagnostics(clues: Clues) -> dict[str, float]:
    """Where no test fails, the flagged files come before all others, in the batch's order."""
    paths = dict.fromkeys(place.path for place in clues.flagged) if clues.only_diagnostics else {}
    return {path: _FLAGGED_FILE_WEIGHT - rank / 10 for rank, path in enumerate(paths)}


def _by_file_name(sources: ProjectFiles, clues: Clues) -> Iterator[tuple[str, float]]:
    tested = {_TEST_PART.sub("", _stem(path)) for path in clues.entries if is_test(path)}
    topics = _word_parts(clues.task)
    matches: defaultdict[tuple[str, float], list[str]] = defaultdict(list)
    alike = {path for word in tested | topics for path in sources.lookup(_stem_words, word)}
    for path in sorted(alike):
        if (stem := _stem(path)) in tested:
            matches[stem, 3].append(path)
        for topic in topics & _word_parts(stem):
            matches[topic, 1.5].append(path)
    for (_, weight), paths in matches.items():
        yield from ((path, weight / len(paths)) for path in paths)


def _by_definition(sources: ProjectFiles, clues: Clues) -> Iterator[tuple[str, float]]:
    """The files that define what the task and the failures talk about."""
    exact = {"".join(groups) for groups in _LOOKS_LIKE_CODE.findall(clues.task)}
    # Where a test fails, only what it is about: its package may export more than can be followed.
    central = (name for name, weight in clues.names.items() if weight >= 0.5 or not clues.entries)
    exact |= set(filter(_LOOKS_LIKE_CODE.fullmatch, central))
    loose = set() if clues.entries else {word for word in words(clues.task) if len(word) > 3}
    wanted = {name.encode() for name in (*exact, *loose, *map(str.capitalize, loose))}
    definers = definers_of(sources, wanted) if wanted else {}
    for name, paths in definers.items():
        yield from ((path, (6 if name.decode() in exact else 2) / len(paths)) for path in paths)


def _by_import(sources: ProjectFiles, clues: Clues, starts: dict[str, float]) -> dict[str, float]:
    """Gives imported files a share of their importer's weight: most if a failure uses the name."""
    queue = sorted((-min(weight, 6), path) for path, weight in starts.items() if weight >= 2)
    reached: dict[str, float] = {}
    followed: set[str] = set()
    while queue and len(followed) < _FILES_FOLLOWED:
        negative, path = heapq.heappop(queue)
        if path in followed:
            continue
        followed.add(path)
        for found in imports_of(sources, path):
            used = not found.names.isdisjoint(clues.names)
            weight = -negative * (0.9 if used else 0.6 if "*" in found.names else 0.4)
            if weight > max(0.1, reached.get(found.path, 0)):
                reached[found.path] = weight
                heapq.heappush(queue, (-weight, found.path))
    for path in heapq.nlargest(_FILES_FOLLOWED, reached, key=reached.__getitem__):
        defined = sources.cached(_scan, path).names.decode().split()
        reached[path] += 6 * max((clues.names.get(name, 0) for name in defined), default=0)
    return reached


@dataclass(slots=True)
class _Scan:
    size: int
    names: bytes
    """Joined by spaces, which takes a fifth of the memory of a set."""
    wanted: frozenset[bytes] | None = None
    found: tuple[bytes, ...] = ()
    """Those of `wanted` that the file defines. Most attempts look for the same names."""


def definers_of(sources: ProjectFiles, names: set[bytes]) -> dict[bytes, list[str]]:
    """For each of the names, the files that define it."""
    definers: defaultdict[bytes, list[str]] = defaultdict(list)
    scans, budget = sources.cache[_scan_code], _SCANNED_BYTES
    wanted = _interned(frozenset(names))
    for path in sources.paths:
        scan = scans.get(path) or sources.cached(_scan_code, path)
        if scan.wanted is not wanted:
            scan.wanted, scan.found = wanted, tuple(wanted.intersection(scan.names.split()))
        for name in scan.found:
            definers[name].append(path)
        if (budget := budget - scan.size) <= 0:
            break
    return definers


@lru_cache(maxsize=8)
def _interned(names: frozenset[bytes]) -> frozenset[bytes]:
    return names


def _scan(sources: ProjectFiles, path: str) -> _Scan:
    data = sources.head(path, _SCANNED_IN_A_FILE)
    return _Scan(len(data), b" ".join(_DEFINITION.findall(data)))


def _scan_code(sources: ProjectFiles, path: str) -> _Scan:
    return _scan(sources, path) if is_code(path) else _Scan(0, b"")
