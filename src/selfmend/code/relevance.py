"""Ranks a project's files by how likely they are to matter to a task or a failure."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from selfmend.code.clues import Clues
from selfmend.code.imports import imports_of
from selfmend.code.paths import is_code, is_test
from selfmend.code.sources import ProjectFiles
from selfmend.code.syntax import words

_FILES_FOLLOWED = 60
_FILES_KEPT = 30
_TEST_PART = re.compile(r"^test_?|[._-]?(?:[tT]ests?|[sS]pec)$")
_WORD_PART = re.compile(r"[A-Z]?[a-z]{3,}")
_LOOKS_LIKE_CODE = re.compile(r"`([A-Za-z_]\w+)|\b(\w++)\(|\b((?=\w{0,40}(?:_|[a-z][A-Z]))\w++)")

_SCANNED_BYTES = 30_000_000
_SCANNED_IN_A_FILE = 200_000
# Every file of the project is scanned, for which a parser would be too slow.
_DEFINITION = re.compile(rb"(?:def|class|function|func|fn|const|struct|type|\)) (\w+)")


def rank_files(sources: ProjectFiles, clues: Clues) -> dict[str, float]:
    """The files that anything points to, with their weights, heaviest first."""
    weights: defaultdict[str, float] = defaultdict(float)
    for frame, weight in clues.frames.items():
        weights[frame.path] = max(weights[frame.path], 8 * weight)
    for place, weight in clues.reached.items():
        weights[place.path] = max(weights[place.path], 12 * weight**2)
    for path in clues.entries:
        weights[path] = 6
    for path in clues.named:
        weights[path] += 10
    for path, weight in [*_by_file_name(sources, clues), *_by_definition(sources, clues)]:
        weights[path] += weight
    for path, weight in _by_import(sources, clues, weights).items():
        weights[path] += weight
    if len(weights) < _FILES_KEPT and len(sources.paths) < 100:
        for path in filter(is_code, sources.paths):
            weights[path] += 0.05
    ranked = sorted(weights, key=lambda path: (-weights[path], path))[: 2 * _FILES_KEPT]
    return {path: weights[path] for path in [p for p in ranked if sources.text(p)][:_FILES_KEPT]}


def word_parts(text: str) -> set[str]:
    """Lower-case words without a plural's s, so that `parseDates` meets "the date parser"."""
    return {part.lower().removesuffix("s") for part in _WORD_PART.findall(text)}


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def _stem_words(path: str) -> set[str]:
    return {_stem(path), *word_parts(_stem(path))} if is_code(path) else set()


def _by_file_name(sources: ProjectFiles, clues: Clues) -> Iterator[tuple[str, float]]:
    tested = {_TEST_PART.sub("", _stem(path)) for path in clues.entries if is_test(path)}
    topics = word_parts(clues.task)
    matches: defaultdict[tuple[str, float], list[str]] = defaultdict(list)
    alike = {path for word in tested | topics for path in sources.filed_under(_stem_words, word)}
    for path in sorted(alike):
        if (stem := _stem(path)) in tested:
            matches[stem, 3].append(path)
        for topic in topics & word_parts(stem):
            matches[topic, 1.5].append(path)
    for (_, weight), paths in matches.items():
        yield from ((path, weight / len(paths)) for path in paths)


def _by_definition(sources: ProjectFiles, clues: Clues) -> Iterator[tuple[str, float]]:
    """The files that define what the task talks about."""
    exact = {"".join(groups) for groups in _LOOKS_LIKE_CODE.findall(clues.task)}
    if not clues.entries:
        exact |= {name for name in clues.names if _LOOKS_LIKE_CODE.fullmatch(name)}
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
        defined = names_defined_in(sources, path)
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


def names_defined_in(sources: ProjectFiles, path: str) -> list[str]:
    return sources.noted(_scan, path).names.decode().split()


def definers_of(sources: ProjectFiles, names: set[bytes]) -> dict[bytes, list[str]]:
    """For each of the names, the files that define it."""
    definers: defaultdict[bytes, list[str]] = defaultdict(list)
    scans, budget = sources.notes(_scan_code), _SCANNED_BYTES
    wanted = _interned(frozenset(names))
    for path in sources.paths:
        scan = scans.get(path) or sources.noted(_scan_code, path)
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
