"""Extracts the files, lines and names that a task and a failed check mention."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, takewhile

from selfmend.code.imports import find_module, fixture_files, imports_of
from selfmend.code.lines import indent_of
from selfmend.code.paths import is_test
from selfmend.code.sources import ProjectFiles
from selfmend.code.syntax import words
from selfmend.core.check import Fault, Location, Verdict
from selfmend.core.evidence import Place
from selfmend.core.text import clip

_FAULTS = 12
_FRAMES = 12
_NEXT_DIAGNOSTIC = 0.98
_HELPERS = 5
_FILES_FOLLOWED = 20
_READ_CHARACTERS = 20_000
_STATEMENT_LINES = 60
_CALLED = re.compile(r"\b([^\W\d]\w*+)\(")
_FILE = re.compile(r"([\w./-]++)(?:(?::|\(|\", line )(\d{1,9}))?")


@dataclass(frozen=True)
class Clues:
    """What a task and a failed check say about where the fault is."""

    task: str
    messages: str
    named: list[str]
    """The files that the task names."""
    entries: list[str] = field(default_factory=list)
    """The files that the failures start from: the failing tests, or the check's own script."""
    titles: list[str] = field(default_factory=list)
    """The names of the failing tests."""
    frames: dict[Location, float] = field(default_factory=dict)
    """From 0 to 1: highest for the innermost frame of a trace."""
    names: dict[str, float] = field(default_factory=dict)
    """From 0 to 1: highest for a name in the failing line of every failing test."""
    reached: dict[Location, float] = field(default_factory=dict)
    """From 0 to 1: highest for a function that failing tests run and passing tests do not."""
    flagged: list[Location] = field(default_factory=list)
    """The places of the diagnostics that the agent is shown, in that order."""
    earlier: dict[Place, float] = field(default_factory=dict)
    """From 0 to 1: highest for where a fault with the same symptoms lay."""

    @property
    def only_diagnostics(self) -> bool:
        """No test fails, so the faults are where the tool says."""
        return bool(self.flagged) and not self.entries


def gather(
    sources: ProjectFiles,
    task: str,
    check: str,
    verdict: Verdict | None,
    reached: Mapping[Location, float],
) -> Clues:
    """The clues. `check` is its label, and `reached` how suspect each function in a test is."""
    task = clip(task.partition("````")[0], _READ_CHARACTERS)
    faults = _faults(check, verdict)
    messages = "\n".join(fault.message for fault in faults)
    clues = Clues(task, messages, [place.path for place in _places(task, sources)])
    clues.reached.update({place: reached[place] for place in reached if place.path in sources})
    clues.flagged.extend(dict.fromkeys(one.trace[0] for one in faults if one.is_diagnostic))
    share = 1.0 if all(one.is_diagnostic for one in faults) else 0.3  # Failing tests lead.
    for rank, place in enumerate(place for place in clues.flagged if place.path in sources):
        clues.frames[place] = share * _NEXT_DIAGNOSTIC**rank
    faults = [one for one in faults if not one.is_diagnostic]
    names: Counter[str] = Counter()
    for fault in faults:
        trace = [frame for frame in fault.trace if frame.path in sources]
        if all(is_test(frame.path) for frame in trace):
            # A test that starts a program has that program's trace in its message.
            trace += _places(fault.message, sources)
        trace = list(dict.fromkeys(trace))
        trace = trace[:1] + trace[1:][-_FRAMES:]
        if test := _test_of(fault.subject, trace, sources):
            clues.entries.append(test.path)
            clues.titles.append(fault.subject.partition("::")[2])
            clues.frames.setdefault(test, 0.1)
            names.update(_names_in_test(test, sources))
        names.update([*words(fault.message), *set(_CALLED.findall(fault.message))])
        for depth, frame in enumerate(reversed(trace)):
            clues.frames[frame] = max(clues.frames.get(frame, 0), 1 / (1 + depth))
    clues.names.update({name: votes / (4 * len(faults)) for name, votes in names.items()})
    if not (clues.entries or clues.flagged):
        clues.entries.extend(place.path for place in _places(check[:1000], sources))
    _add_aliases(clues, sources)
    return clues


def _add_aliases(clues: Clues, sources: ProjectFiles) -> None:
    """Follow the tests' imports, and give each alias of a name that name's weight."""
    trail = list(dict.fromkeys(clues.entries))
    for path in islice(trail, _FILES_FOLLOWED):
        for found in imports_of(sources, path):
            if weight := max((clues.names.get(name, 0) for name in found.names), default=0):
                clues.names.update(dict.fromkeys(found.names, weight))
                trail += [] if found.path in trail else [found.path]


def _faults(check: str, verdict: Verdict | None) -> list[Fault]:
    if verdict is None or verdict.passed:
        return []
    flagged = [one for one in verdict.faults if one.is_diagnostic]
    others = [one for one in verdict.faults if not one.is_diagnostic]
    faults = [*others[:_FAULTS], *flagged] or [Fault(check, verdict.feedback)]
    return [Fault(f.subject[:500], clip(f.message, 4000), f.trace) for f in faults]


def _places(text: str, sources: ProjectFiles) -> Iterator[Location]:
    """The project's files that a text mentions; line 0 where it gives none."""
    for name, line in _FILE.findall(text):
        tail = name.rstrip(".").removeprefix("./")[-300:]
        if "." not in tail and tail not in sources:
            continue
        matches = sources.ending_with(tail)
        while not matches and "/" in tail and not re.search("node_modules|site-packages", name):
            tail = tail.partition("/")[2]
            matches = [tail] if tail in sources else []
        if matches:
            yield Location(matches[0], int(line or 0))


def _test_of(subject: str, trace: list[Location], sources: ProjectFiles) -> Location | None:
    """Where a failing test is: from its trace, or else from its id."""
    if frame := next((frame for frame in trace if is_test(frame.path)), None):
        return frame
    paths = [place.path for place in _places(subject, sources)]
    for dotted in re.findall(r"[\w.]+", subject):
        parts = dotted.split(".")
        modules = (find_module(sources, ".".join(parts[:n])) for n in range(len(parts), 0, -1))
        paths += [path for path in modules if path and is_test(path)]
    if not paths:
        return None
    named = words(subject)
    tests = [u for u in sources.units(paths[0]) if u.kind == "function" and u.short_name in named]
    return Location(paths[0], tests[0].header + 1 if tests else 0)


def _names_in_test(test: Location, sources: ProjectFiles) -> Counter[str]:
    """A vote each for being in the test or its helpers, in its failing line, and in its title."""
    lines = sources.lines(test.path)
    unit = sources.unit_at(test.path, test.line - 1)
    statement = _statement(lines, test.line - 1) if test.line else []
    around = [*lines[max(0, test.line - 8) : test.line], *statement] if test.line else lines
    body = lines[unit.header : unit.end] if unit and unit.kind == "function" else around
    names = words("\n".join(body)[:_READ_CHARACTERS])
    for path in (test.path, *fixture_files(sources, test.path)):
        helpers = [u for u in sources.units(path) if u.kind == "function" and u.name in names]
        for helper in helpers[:_HELPERS]:
            names |= words("\n".join(sources.lines(path)[helper.header : helper.end][:100]))
    failing = words("\n".join(statement)[:1000])
    title = unit.name.lower() if unit else ""
    return Counter([*names, *failing, *(n for n in names if len(n) > 2 and n.lower() in title)])


def _statement(lines: list[str], start: int) -> list[str]:
    """A line and the deeper ones that go on with it, such as a call's arguments or its callback."""
    first, *rest = lines[start : start + _STATEMENT_LINES] or [""]
    depth = len(indent_of(first))
    return [first, *takewhile(lambda line: not line or len(indent_of(line)) > depth, rest)]
