"""Ranks a project's files by how likely they are to matter."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator

from selfmend.code.clues import Clues
from selfmend.code.definitions import definers_of, names_defined_in
from selfmend.code.imports import imports_of
from selfmend.code.languages import is_code
from selfmend.code.paths import is_test
from selfmend.code.sources import Sources
from selfmend.code.syntax import words

_FILES_FOLLOWED = 60
_FILES_KEPT = 30
_TEST_PART = re.compile(r"^test_?|[._-]?(?:[tT]ests?|[sS]pec)$")
_WORD_PART = re.compile(r"[A-Z]?[a-z]{3,}")
_LOOKS_LIKE_CODE = re.compile(r"`([A-Za-z_]\w+)|\b(\w++)\(|\b((?=\w{0,40}(?:_|[a-z][A-Z]))\w++)")


def rank_files(sources: Sources, clues: Clues) -> dict[str, float]:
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


def _by_file_name(sources: Sources, clues: Clues) -> Iterator[tuple[str, float]]:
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


def _by_definition(sources: Sources, clues: Clues) -> Iterator[tuple[str, float]]:
    """The files that define what the task talks about."""
    exact = {"".join(groups) for groups in _LOOKS_LIKE_CODE.findall(clues.task)}
    if not clues.entries:
        exact |= {name for name in clues.names if _LOOKS_LIKE_CODE.fullmatch(name)}
    loose = set() if clues.entries else {word for word in words(clues.task) if len(word) > 3}
    wanted = {name.encode() for name in (*exact, *loose, *map(str.capitalize, loose))}
    definers = definers_of(sources, wanted) if wanted else {}
    for name, paths in definers.items():
        yield from ((path, (6 if name.decode() in exact else 2) / len(paths)) for path in paths)


def _by_import(sources: Sources, clues: Clues, starts: dict[str, float]) -> dict[str, float]:
    """Spreads weight along imports. It hardly fades on the way to a name that a failure uses."""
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
