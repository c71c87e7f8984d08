"""What a prompt may show of a project: its suspects, excerpts, test cases and working code."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath

from selfmend.checks.places import named_files, ran_in
from selfmend.checks.spectrum import Called
from selfmend.code.clues import Clues, gather
from selfmend.code.lines import indent_of, join_lines
from selfmend.code.paths import is_code, is_test
from selfmend.code.sources import ProjectFiles
from selfmend.code.suspects import Suspect, next_suspect, rank_files, rank_suspects
from selfmend.code.syntax import is_python, words
from selfmend.code.units import Unit
from selfmend.core import tokens
from selfmend.core.check import Location
from selfmend.core.encodings import TextFile
from selfmend.memory.recall import Recalled
from selfmend.strategies.excerpts import Excerpt, around, select, with_gaps
from selfmend.strategies.history import stalls
from selfmend.strategies.strategy import Brief

_SMALLEST_EXCERPT = 60
_WHOLE_TEST_FILE = 1500
_SUSPECTS = 3
_LONGEST_CASE = 110
_LONGEST_BLANKED = 80
_TEST_NAME = re.compile(r"(?<!conf)test|spec", re.IGNORECASE)


@dataclass(frozen=True)
class Survey:
    """A project's files and suspects, ranked by what the brief says."""

    brief: Brief
    sources: ProjectFiles
    clues: Clues
    files: list[str]
    suspects: list[Suspect]

    @classmethod
    def take(cls, brief: Brief, folder: Path) -> "Survey":
        sources = ProjectFiles(folder, brief.ignored)
        reached = {one.place: one.suspicion for one in brief.spectrum.functions}
        # A file that an earlier fix changed must not count as one that the task names.
        asked = replace(brief, recalled=Recalled()).words
        clues = gather(sources, asked, brief.check, brief.verdict, reached)
        clues.earlier.update(brief.recalled.places)
        files = rank_files(sources, clues)
        suspects = rank_suspects(sources, clues, files, brief.protected)
        blame = {suspect.focus.path: suspect.weight for suspect in reversed(suspects)}
        order = sorted(files, key=lambda path: -files[path] - 2 * blame.get(path, 0))
        return cls(brief, sources, clues, [*files] if clues.only_diagnostics else order, suspects)

    def excerpts(self, paths: list[str], budget: int) -> list[Excerpt]:
        """The files in order while the budget lasts. Each leaves room for the next."""
        shown = []
        for index, path in enumerate(paths):
            if budget < _SMALLEST_EXCERPT:
                break
            share = budget if index == len(paths) - 1 else budget * 3 // 4
            limit = min(share, _WHOLE_TEST_FILE) if is_test(path) else share
            if excerpt := self.excerpt(path, limit - tokens.count(path) - 25):
                shown.append(excerpt)
                budget -= tokens.count(excerpt.block + path) + 20
        return shown

    def excerpt(self, path: str, budget: int) -> Excerpt | None:
        text, protected = self.sources.text(path), self.brief.protected(path)
        if tokens.fits(text, budget):
            return Excerpt(path, text, True, protected) if text.strip() else None
        lines = self.sources.lines(path)
        numbers = select(lines, self._spans(path), budget)
        return Excerpt(path, with_gaps(lines, numbers), False, protected) if numbers else None

    def _spans(self, path: str) -> Iterator[range]:
        """The parts of a file, most telling first."""
        frames = sorted(self.clues.frames, key=lambda frame: -self.clues.frames[frame])
        failing = [frame.line - 1 for frame in frames if frame.path == path and frame.line]
        suspected = [s.unit for s in self.suspects if s.unit and s.focus.path == path][:12]
        traced = [self.sources.unit_at(path, line) for line in failing]
        units = self.sources.units(path)
        for rank, unit in enumerate(filter(None, [*suspected[:1], *traced, *suspected[1:]])):
            yield range(unit.start, unit.end)
            yield from (range(u.header, u.header + 1) for u in units if u.name == unit.owner != "")
            if rank == 0:
                yield from map(around, failing)
                yield range(unit.start, min(unit.end, unit.start + 15))
        yield from map(around, failing)
        yield from [range(u.start, u.end) for u in units if u.kind == "import"][:30]
        yield from (range(start, start + 10) for start in range(0, 30, 10))

    def call_of(self, suspect: Suspect) -> Called | None:
        """How a failing test came to call it, unless the failures say that already."""
        unit = suspect.unit
        if unit is None or f"{unit.short_name}(" in self.clues.messages:
            return None
        start = Location(suspect.focus.path, unit.start + 1)
        called = (one for one in self.brief.spectrum.functions if one.call)
        return next((one for one in called if one.place == start), None)

    def example_test(self) -> str | None:
        """The test file that new tests should resemble."""
        paths = [path for path in [*self.files, *self.sources.paths] if is_code(path)]
        if listed := self._listed_tests:
            return next(path for path in paths if path in listed)
        named = [p for p in paths if is_test(p) and _TEST_NAME.search(p.rpartition("/")[2])]
        ran = self.brief.verdict.tests if self.brief.verdict else {}
        return next(chain((path for path in named[:200] if ran_in(path, ran)), named), None)

    @cached_property
    def _listed_tests(self) -> list[str]:
        return named_files(self.brief.check or "", set(self.sources.paths), self.sources.text)

    @property
    def extends_test_file(self) -> bool:
        """Whether the check lists its files, so that it would not run a new one."""
        return self.brief.role == "tests" and bool(self._listed_tests)

    def new_test_path(self) -> str:
        """A file that the check lists, or else a free name beside the tests that it runs."""
        if self.extends_test_file:
            return str(self.example_test())
        example = PurePosixPath(self.example_test() or "tests/test_it.py")
        topic = "_".join(re.findall(r"[a-z]{3,20}", self.clues.task.lower())[:3]) or "task"
        ending = re.search(r"[._-]?(?:test|spec)s?\.\w+$", example.name, re.IGNORECASE)
        prefix, suffix = ("", ending[0]) if ending and ending.start() else ("test_", example.suffix)
        while self.sources.is_taken(path := str(example.with_name(prefix + topic + suffix))):
            topic += "_more"
        return path


def can_hide(survey: Survey, suspect: Suspect) -> bool:
    """Whether it is a short function that a docstring, or a failure that calls it, describes.

    A linter would accept any body in its place, so none is hidden for one.
    """
    path, unit = suspect.focus.path, suspect.unit
    if unit is None or unit.kind != "function" or survey.clues.only_diagnostics:
        return False
    described = bool(unit.docstring) or unit.short_name in survey.clues.names
    return described and 0 < len(_body(path, unit, survey.sources.lines(path))) <= _LONGEST_BLANKED


def blanked(path: str, unit: Unit, lines: list[str]) -> list[str]:
    """The file's lines, with the body as one line of dots. No line's number changes."""
    body = _body(path, unit, lines)
    dots = f"{indent_of(lines[body.start])}..."
    return [*lines[: body.start], dots, *[""] * (len(body) - 1), *lines[body.stop :]]


def blank_suspect(brief: Brief, folder: Path) -> Brief:
    """Empty the function in the working copy itself, where an agent with tools would find it."""
    survey = Survey.take(brief, folder)
    if not (options := [one for one in survey.suspects[:10] if can_hide(survey, one)]):
        return brief
    suspect = next_suspect(options, stalls(brief) if brief.tries else 0)
    path, unit = suspect.focus.path, suspect.unit
    file = TextFile.decode((folder / path).read_bytes())
    assert unit is not None
    assert file is not None
    lines, body = survey.sources.lines(path), _body(path, unit, survey.sources.lines(path))
    kept = [*blanked(path, unit, lines)[: body.start + 1], *lines[body.stop :]]
    (folder / path).write_bytes(file.encode(join_lines(kept)))
    advice = (
        f"The body of `{unit.name}` in {path} was removed, as it may be wrong. "
        "Write it anew, from its description, its callers and the tests."
    )
    return replace(brief, retry=replace(brief.retry, advice=f"{advice}\n\n{brief.retry.advice}"))


def _body(path: str, unit: Unit, lines: list[str]) -> range:
    if is_python(path):
        return range(max(unit.docstring.stop, unit.header + 1), unit.end)
    opening = (n for n in range(unit.header, unit.end) if lines[n].rstrip().endswith("{"))
    return range(next(opening, unit.header) + 1, unit.end - 1)


def cases_in_tests(
    survey: Survey, most: int, budget: int, *, only_failing: bool = False
) -> list[str]:
    """Short tests as code, those that fail first."""
    chosen: list[str] = []
    others = () if only_failing else _related_cases(survey)
    for case in dict.fromkeys(chain(_failing_cases(survey), others)):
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
    alike = (p for p in survey.sources.paths if p.endswith(suffix) and p != home)
    beside = (path for path in alike if path.rpartition("/")[0] == folder)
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


def _failing_cases(survey: Survey) -> Iterator[str]:
    sources, entries = survey.sources, dict.fromkeys(survey.clues.entries)
    places = (frame for frame in survey.clues.frames if frame.path in entries and frame.line)
    for place in places:
        lines, unit = sources.lines(place.path), sources.unit_at(place.path, place.line - 1)
        if unit and unit.kind == "function":
            yield from _as_case(unit, lines, place.line - 1)
        else:
            yield from (line.strip() for line in lines[place.line - 1 : place.line])


def _related_cases(survey: Survey) -> Iterator[str]:
    sources, entries = survey.sources, dict.fromkeys(survey.clues.entries)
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
    # The statements that lead up to the failing one hold its inputs.
    depth = indent_of(lines[failing])
    starts = (n for n in range(max(start, failing - 12), failing) if indent_of(lines[n]) == depth)
    tails = (textwrap.dedent(join_lines(lines[n : failing + 1])).strip() for n in starts)
    whole_tails = (t for t in tails if t[0] not in ")]}" and tokens.fits(t, _LONGEST_CASE))
    return [next(whole_tails, lines[failing].strip())]
