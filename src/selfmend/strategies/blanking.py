"""Hides a suspected function's body. An agent that sees wrong code tends to write it again."""

from dataclasses import replace
from pathlib import Path

from selfmend.code.lines import indent_of, join_lines
from selfmend.code.suspects import Suspect, next_suspect
from selfmend.code.syntax import is_python
from selfmend.code.units import Unit
from selfmend.core.encodings import TextFile
from selfmend.strategies.brief import Brief
from selfmend.strategies.history import stalls
from selfmend.strategies.survey import Survey

_LONGEST = 80


def hideable(survey: Survey, suspects: list[Suspect]) -> list[Suspect]:
    """The short functions that a docstring, or a failure that calls them, says enough about."""

    def fits(path: str, unit: Unit | None) -> bool:
        if unit is None or unit.kind != "function":
            return False
        described = unit.docstring or unit.short_name in survey.clues.names
        return (
            bool(described) and 0 < len(_body(path, unit, survey.sources.lines(path))) <= _LONGEST
        )

    return [suspect for suspect in suspects if fits(suspect.focus.path, suspect.unit)]


def blanked(path: str, unit: Unit, lines: list[str]) -> list[str]:
    """The file's lines, with the body as one line of dots. No line's number changes."""
    body = _body(path, unit, lines)
    dots = f"{indent_of(lines[body.start])}..."
    return [*lines[: body.start], dots, *[""] * (len(body) - 1), *lines[body.stop :]]


def blank_suspect(brief: Brief, folder: Path) -> Brief:
    """Empty the function in the working copy itself, where an agent with tools would find it."""
    survey = Survey.take(brief, folder)
    if not (options := hideable(survey, survey.suspects[:10])):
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
