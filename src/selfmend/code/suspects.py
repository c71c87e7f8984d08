"""Ranks the units of code in which the fault may be, or which may be missing."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from selfmend.code.clues import Clues
from selfmend.code.edits.editor import Focus
from selfmend.code.imports import find_module
from selfmend.code.lines import join_lines
from selfmend.code.paths import is_code, is_test
from selfmend.code.relevance import word_parts
from selfmend.code.sources import ProjectFiles
from selfmend.code.syntax import used_names, words
from selfmend.code.units import Unit

_FILES = 10
_CALLERS = 8
_LED_TO = 0.1
_ONLY_WHEN_FAILING = 5
_ROUND_OF_TURNS = 200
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


@dataclass(frozen=True)
class Suspect:
    """A place that may need the edit. The higher its weight, the likelier."""

    focus: Focus
    weight: float
    unit: Unit | None = None
    """`None` for a whole file, loose lines, or something that does not exist yet."""


def rank_suspects(
    sources: ProjectFiles, clues: Clues, files: dict[str, float], protected: Callable[[str], bool]
) -> list[Suspect]:
    paths = [path for path in files if not protected(path) and not is_test(path)][:_FILES]
    weights = _weigh_units(sources, clues, {path: files[path] for path in paths})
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
    for _ in range(failures % _ROUND_OF_TURNS):
        weights[weights.index(max(weights))] /= 2
    return suspects[weights.index(max(weights))]


def _weigh_units(
    sources: ProjectFiles, clues: Clues, files: dict[str, float]
) -> dict[tuple[str, Unit], float]:
    named, topics = words(clues.task), word_parts(clues.task)
    weights: dict[tuple[str, Unit], float] = {}
    for path, file_weight in files.items():
        for unit in sources.units(path):
            if unit.kind in ("function", "value"):
                name = unit.owner if unit.short_name == "__init__" else unit.short_name
                # In an unrelated file, a variable has a name from the test only by chance.
                linked = unit.kind == "function" or file_weight >= _LED_TO
                weight = 6 * linked * clues.names.get(name, 0) + 4 * (name in named)
                weight += len(topics & word_parts(unit.name)) + file_weight / 50
                weights[path, unit] = weight * (1 if unit.kind == "function" else 0.6)
    for frame, weight in clues.frames.items():
        around = sources.unit_at(frame.path, frame.line - 1) if frame.path in files else None
        if around and (frame.path, around) in weights:
            weights[frame.path, around] += 8 * weight
    for _ in range(2):
        _pass_on_to_callees(sources, weights)
    if clues.reached:
        _weigh_by_reach(sources, clues, weights)
    return weights


def _weigh_by_reach(
    sources: ProjectFiles, clues: Clues, weights: dict[tuple[str, Unit], float]
) -> None:
    """Lowers the weight of units that no failing test ran, or that many passing tests ran."""
    paths = {path for path, _ in weights}
    places = sorted(
        (one for one in clues.reached if one.path in paths), key=clues.reached.__getitem__
    )
    reach = {(p.path, sources.unit_at(p.path, p.line - 1)): clues.reached[p] for p in places}
    for key, weight in weights.items():
        share = reach.get(key, 0.05 if key[1].kind == "function" else 0.3)
        weights[key] = weight * share + _ONLY_WHEN_FAILING * share**3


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
