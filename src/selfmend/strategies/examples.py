"""Finds what right looks like in a project: cases in its tests, and code that works."""

import textwrap
from collections.abc import Iterable, Iterator

from selfmend.code.lines import join_lines
from selfmend.code.syntax import words
from selfmend.code.units import Unit
from selfmend.strategies import tokens
from selfmend.strategies.excerpts import Excerpt
from selfmend.strategies.survey import Survey

_SUSPECTS = 3
_LONGEST_CASE = 110


def cases(survey: Survey, most: int, budget: int) -> list[str]:
    """Short tests as code, those that fail first."""
    chosen: list[str] = []
    for case in dict.fromkeys(_cases(survey)):
        if len(chosen) < most and tokens.fits(case, min(budget, _LONGEST_CASE * most // 3)):
            chosen.append(case)
            budget -= tokens.count(case)
    return chosen


def working_code(survey: Survey, budget: int) -> list[Excerpt]:
    """Functions that no failure points at, from the files beside the likeliest suspect."""
    if not survey.suspects:
        return []
    home, blame = survey.suspects[0].focus.path, survey.suspects[0].weight
    suspected = {(s.focus.path, s.focus.name) for s in survey.suspects if s.weight > blame / 4}
    folder, suffix = home.rpartition("/")[0], home.rpartition(".")[2]
    beside = (
        path
        for path in survey.sources.paths
        if path.rpartition("/")[0] == folder and path.endswith(suffix) and path != home
    )
    shown = []
    for path in [path for path in beside if not survey.brief.protected(path)][:10]:
        for unit in survey.sources.units(path):
            code = join_lines(unit.cut(survey.sources.lines(path)))
            sound = unit.kind == "function" and (path, unit.name) not in suspected
            if sound and tokens.fits(code, budget):
                shown.append(Excerpt(path, code, whole=False))
                budget -= tokens.count(code + path) + 20
                break
    return shown[:3]


def _cases(survey: Survey) -> Iterator[str]:
    sources, entries = survey.sources, dict.fromkeys(survey.clues.entries)
    places = (frame for frame in survey.clues.frames if frame.path in entries and frame.line)
    for place in places:
        lines, unit = sources.lines(place.path), sources.unit_at(place.path, place.line - 1)
        if unit and unit.kind == "function":
            yield from _as_case(unit, lines, place.line - 1)
        else:
            yield from (line.strip() for line in lines[place.line - 1 : place.line])
    names = {suspect.focus.name.rpartition(".")[2] for suspect in survey.suspects[:_SUSPECTS]}
    for path in list(entries)[:3]:
        lines = sources.lines(path)
        for unit in sources.units(path):
            if unit.kind == "function" and names & words(join_lines(unit.cut(lines))):
                yield from _as_case(unit, lines, None)


def _as_case(test: Unit, lines: list[str], failing: int | None) -> Iterable[str]:
    """A test's statements; with its heading where that holds its inputs."""
    start = test.start if test.start < test.header else max(test.header + 1, test.docstring.stop)
    whole = textwrap.dedent(join_lines(lines[start : test.end])).strip()
    if failing is None or tokens.fits(whole, _LONGEST_CASE):
        return filter(None, [whole])
    return [lines[failing].strip()]
