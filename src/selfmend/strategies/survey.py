"""One look at a project: the files that matter, the suspects, and the code to show."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from selfmend.checks.spectrum import Called
from selfmend.code.clues import Clues, gather
from selfmend.code.paths import is_code, is_test
from selfmend.code.relevance import rank_files
from selfmend.code.sources import ProjectFiles
from selfmend.code.suspects import Suspect, rank_suspects
from selfmend.core.check import Location
from selfmend.strategies import tokens
from selfmend.strategies.brief import Brief
from selfmend.strategies.excerpts import Excerpt, around, select, with_gaps

_SMALLEST_EXCERPT = 60
_WHOLE_TEST_FILE = 1500


@dataclass(frozen=True)
class Survey:
    brief: Brief
    sources: ProjectFiles
    clues: Clues
    files: list[str]
    suspects: list[Suspect]

    @classmethod
    def take(cls, brief: Brief, folder: Path) -> "Survey":
        sources = ProjectFiles(folder)
        reached = {one.place: one.suspicion for one in brief.spectrum.functions}
        clues = gather(sources, brief.words, brief.check, brief.verdict, reached)
        files = rank_files(sources, clues)
        suspects = rank_suspects(sources, clues, files, brief.protected)
        blame = {suspect.focus.path: suspect.weight for suspect in reversed(suspects)}
        order = sorted(files, key=lambda path: -files[path] - 2 * blame.get(path, 0))
        return cls(brief, sources, clues, order, suspects)

    def excerpts(self, paths: list[str], budget: int) -> list[Excerpt]:
        """The files in order while the budget lasts. None takes all the room of the next."""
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
        paths = (path for path in [*self.files, *self.sources.paths] if is_code(path))
        named = (
            p
            for p in paths
            if re.search(r"(?<!conf)test|spec", p.rpartition("/")[2], re.IGNORECASE)
        )
        return next(filter(is_test, named), None)

    def new_test_path(self) -> str:
        """A free name, in the folder and the style of the project's tests."""
        example = PurePosixPath(self.example_test() or "tests/test_it.py")
        topic = "_".join(re.findall(r"[a-z]{3,20}", self.clues.task.lower())[:3]) or "task"
        ending = re.search(r"[._-]?(?:test|spec)s?\.\w+$", example.name, re.IGNORECASE)
        while True:
            name = (
                topic + ending[0] if ending and ending.start() else f"test_{topic}{example.suffix}"
            )
            if not self.sources.is_taken(path := str(example.with_name(name))):
                return path
            topic += "_more"
