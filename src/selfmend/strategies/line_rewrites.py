"""Asks a small model for other versions of single lines, which the failing tests then screen.

Such a model copies a function out unchanged, or writes an unrelated one. Given one line, it
varies it sensibly, and a dozen such lines take no longer to write than one function.
"""

import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from random import Random

from selfmend.code.lines import first_word, indent_of, join_lines
from selfmend.code.mutation.patches import Hunk, patched
from selfmend.code.passages import Passage, is_code_line
from selfmend.code.paths import language_of
from selfmend.code.syntax import is_valid
from selfmend.code.units import Unit
from selfmend.core import tokens
from selfmend.core.backend import Request
from selfmend.core.secrets import markers_in
from selfmend.core.templates import render
from selfmend.strategies.excerpts import Excerpt, fenced
from selfmend.strategies.gists import gists
from selfmend.strategies.strategy import Prompt
from selfmend.strategies.survey import Survey, cases_in_tests

REWRITES = 12
TEMPERATURE = 0.9
_CASE_TOKENS = 130
_FAILURE_TOKENS = 130
_EXTRA_TOKENS = 25


def ask_for_lines(survey: Survey, path: str, unit: Unit, passage: Passage, call: str) -> Prompt:
    lines = survey.sources.lines(path)
    numbers = _draw(passage, Random(survey.brief.seed))
    shown = dict.fromkeys(n for n in (unit.header, *passage.lines) if is_code_line(lines[n]))
    cases = cases_in_tests(survey, 3, _CASE_TOKENS, only_failing=True)
    prompt = render(
        __package__,
        "line_rewrites.jinja",
        code=Excerpt(path, textwrap.dedent(join_lines([lines[n] for n in sorted(shown)]))),
        case=Excerpt(path, cases[0]) if cases else None,
        failures=gists(survey.brief.verdict, 1, _FAILURE_TOKENS),
        call=call,
        task=survey.brief.words,
        name=unit.name,
    )
    request = Request(
        prompt,
        line_starts=tuple(_start(path, lines[n].strip()) for n in numbers),
        temperature=TEMPERATURE,
        max_output_tokens=max(tokens.count(lines[n].strip()) for n in numbers) + _EXTRA_TOKENS,
    )
    return Prompt(request, alternatives=partial(_usable, path, lines, numbers))


def _draw(passage: Passage, random: Random) -> list[int]:
    """Lines in proportion to their weights, at even steps so that none is left out by bad luck."""
    step = passage.weight / REWRITES
    drawn, reached = [], random.random() * step
    for number in sorted(passage.weights, key=lambda n: -passage.weights[n]):
        times, reached = divmod(reached + passage.weights[number], step)
        drawn += [number] * int(times)
    return drawn


def _start(path: str, line: str) -> str:
    """The line's first word is given, so that the model writes this line and not its neighbour."""
    language, word = language_of(path), first_word(line)
    return (
        f"The wrong line is:\n{fenced(line, language)}\nThe right line is:\n```{language}\n{word}"
    )


def _usable(path: str, lines: list[str], numbers: Sequence[int], reply: str) -> list[Hunk]:
    """The rewrites that are new, and leave a file that parses."""

    def hunks() -> Iterator[Hunk]:
        for number, new in zip(numbers, reply.split("\n"), strict=False):
            if new.split() != lines[number].split() and new.strip() and not markers_in(new):
                yield Hunk(path, number, number + 1, (indent_of(lines[number]) + new.strip(),))

    distinct = dict.fromkeys(hunks())
    return [hunk for hunk in distinct if is_valid(path, join_lines(patched(lines, [hunk])))]
