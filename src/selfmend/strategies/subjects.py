"""Chooses the code that a small model is asked about: a suspect, or one passage of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from selfmend.code.edits.editor import Focus
from selfmend.code.lines import join_lines
from selfmend.code.passages import Passage, passages
from selfmend.code.suspects import Suspect, next_suspect
from selfmend.core import tokens
from selfmend.core.text import first_line
from selfmend.strategies.history import stalls
from selfmend.strategies.strategy import Brief
from selfmend.strategies.survey import Survey, can_hide

_UNIT_TOKENS = 1600
_REPAIR_TOKENS = 700
_SHORT_LINES = 24
_DIAGNOSTICS = 5
_DILUTION = 0.25
"""How much less a passage is suspected for being one of many: 0 for no less, 1 in proportion."""


@dataclass(frozen=True)
class Subject:
    suspect: Suspect
    passage: Passage | None = None
    """Set where single lines of it are to be rewritten, and not the whole."""


def next_subject(survey: Survey, budget: int) -> Subject:
    """What this attempt is about. Its code has at most `budget` tokens."""
    turn, varies_lines = _turn(survey.brief)
    most = _REPAIR_TOKENS if _is_repair(survey) else _UNIT_TOKENS
    suspect = _choose(survey, min(budget, most), turn)
    return Subject(suspect, _passage_to_vary(survey, suspect) if varies_lines else None)


def _turn(brief: Brief) -> tuple[int, bool]:
    """How often this way of asking has failed, and whether it is to ask for single lines.

    Those mend more for a call, but every third call asks for more, since some faults need it.
    """
    if not brief.screens:
        return stalls(brief), False
    cycles, place = divmod(stalls(brief), 3)
    return (2 * cycles + place - 1, True) if place else (cycles, False)


def _choose(survey: Survey, budget: int, turn: int) -> Suspect:
    """The suspect whose turn it is. A long one takes its turns a passage at a time."""
    options = [one for suspect in survey.suspects[:40] for one in _parts(survey, suspect, budget)]
    if survey.clues.only_diagnostics:
        options = [one for one in options if diagnostics_in(survey, one, budget)] or options
    if survey.brief.retry.hide:
        options = [one for one in options if one.unit] or options
    elif survey.brief.retry.whole_files:
        options = [one for one in options if not (one.focus.name or one.focus.lines)] or options
    return next_suspect(options or [Suspect(Focus("solution.py"), 1)], turn)


def _parts(survey: Survey, suspect: Suspect, budget: int) -> Iterator[Suspect]:
    """The suspect itself if it is short enough to write out again, and else its passages."""
    path, unit = suspect.focus.path, suspect.unit
    found = passages(survey.sources, survey.clues, path, unit) if unit else []
    is_long = _is_repair(survey) and sum(len(one.weights) for one in found) > _SHORT_LINES
    if not is_long and tokens.fits(text_of(survey, suspect), budget):
        yield suspect
        return
    total = sum(one.weight for one in found)
    for passage in found:
        weight = suspect.weight * (passage.weight / total) ** _DILUTION
        part = Suspect(Focus(path, lines=passage.lines), weight, unit)
        if tokens.fits(text_of(survey, part), budget):
            yield part


def _is_repair(survey: Survey) -> bool:
    """Whether failing tests are all that there is to go by."""
    return bool(survey.clues.titles) and not (survey.brief.task or survey.clues.flagged)


def _passage_to_vary(survey: Survey, suspect: Suspect) -> Passage | None:
    """Where to ask for single lines, unless the whole suspect is the better thing to ask for."""
    focus, unit = suspect.focus, suspect.unit
    if unit is None or survey.clues.flagged:
        return None
    found = passages(survey.sources, survey.clues, focus.path, unit)
    if focus.lines:
        return next(one for one in found if one.lines == focus.lines)
    # A function that the failing tests call is specified well enough to be written anew.
    is_specified = survey.clues.names.get(unit.short_name, 0) >= 0.5 and can_hide(survey, suspect)
    if is_specified and survey.brief.retry.hide:
        return None
    return max(found, key=lambda one: one.weight, default=None)


def text_of(survey: Survey, suspect: Suspect) -> str:
    """The code that the reply replaces."""
    focus, unit = suspect.focus, suspect.unit
    span = range(unit.start, unit.end) if unit and not focus.lines else focus.lines
    if span is None:
        return "" if focus.name else survey.sources.text(focus.path)
    return join_lines(survey.sources.lines(focus.path)[span.start : span.stop])


def diagnostics_in(survey: Survey, suspect: Suspect, budget: int) -> str:
    """Those within the suspect, each with its line of code, since the model cannot count lines."""
    verdict, focus, unit = survey.brief.verdict, suspect.focus, suspect.unit
    if not (verdict and survey.clues.only_diagnostics):
        return ""
    lines = survey.sources.lines(focus.path)
    span = focus.lines or (range(unit.start, unit.end) if unit else range(len(lines)))
    shown = [
        f"`{first_line(lines[number], 120)}`: {one.message}"
        for one in verdict.faults
        if one.is_diagnostic and one.subject == focus.path
        if (number := one.trace[0].line - 1) in span
    ][:_DIAGNOSTICS]
    return "\n".join(tokens.fit(text, budget // len(shown)) for text in shown)
