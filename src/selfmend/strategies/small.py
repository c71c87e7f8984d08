"""The strategy for a small model: one unit of code, a few failures, and a reply that is begun."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from selfmend.code.edits.editor import Focus
from selfmend.code.imports import imports_of
from selfmend.code.lines import first_word, indent_of, join_lines, reindent
from selfmend.code.paths import language_of
from selfmend.code.suspects import Suspect
from selfmend.code.syntax import is_python, used_names
from selfmend.code.units import Unit
from selfmend.core import tokens
from selfmend.core.backend import Request
from selfmend.core.templates import render
from selfmend.strategies.excerpts import Excerpt, around, select, with_gaps
from selfmend.strategies.gists import gists
from selfmend.strategies.history import stalls
from selfmend.strategies.line_rewrites import ask_for_lines
from selfmend.strategies.prompts import InText, project_task
from selfmend.strategies.strategy import Brief, Prompt
from selfmend.strategies.subjects import diagnostics_in, next_subject, text_of
from selfmend.strategies.survey import Survey, blanked, can_hide, cases_in_tests

# Reading is slow on a processor, and more context does not help such a model.
_CONTEXT_TOKENS = 400
_FAILURE_TOKENS = 330
_CALL_TOKENS = 120
_SHORT_DOCSTRING = 3
_NEW_CODE_TOKENS = 700
_REWRITE_TOKENS = 300
_THINKING_TOKENS = 250
_FAILURES = 3
_IMPORTED_FILES = 3
_MORE_CASES = 6
_THINKING = {"algorithm": "The algorithm:\n1.", "trace": "Tracing the first failing input:\n1."}
_CONSTRUCTORS = ("__init__", "constructor")
_CLOSING_FENCE = "\n```"
_USAGE_EXAMPLES = (
    "\n# Test",
    "\n# Example",
    "\nprint(",
    "\nassert ",
    "\ndef test",
    "\nif __name__",
)


class SmallModel(InText):
    """Such a model mostly copies what it sees, and an edit that gains nothing is mostly damage."""

    small, builds_on_ties = True, False
    reply_tokens = 2_000

    def prompt(self, brief: Brief) -> Prompt:
        brief = replace(brief, screens=brief.screens and self._traits.finishes_lines)
        prompt = super().prompt(brief)
        return replace(prompt, request=_sampled(prompt.request, brief))

    def is_stuck(self, idle: int, attempts: int, gained: bool, plateau: int) -> bool:
        return (idle if gained else attempts) >= max(1, plateau - 1)

    def repeats_itself(self, reply: str, parent: int) -> bool:
        return False

    def _project_task(self, survey: Survey, room: int) -> Prompt:
        if survey.brief.schema:
            return project_task(survey, self, room)
        if survey.brief.role == "tests":
            return _one_unit(survey, *_new_tests(survey, room), room, self._reply_room)
        subject = next_subject(survey, min(room // 2, self._reply_room * 2 // 3))
        suspect = subject.suspect
        if subject.passage and suspect.unit:
            call = _call(survey, suspect, hidden=False)
            return ask_for_lines(survey, suspect.focus.path, suspect.unit, subject.passage, call)
        code = _code(survey, suspect, min(room // 8, _CONTEXT_TOKENS))
        return _one_unit(survey, suspect, code, room, self._reply_room)


def _sampled(request: Request, brief: Brief) -> Request:
    """A new seed for each attempt, and a higher temperature the longer nothing improves.

    That is what keeps it from copying. With nothing to copy, its likeliest code comes first.
    """
    latest = brief.history[-1].iteration if brief.history else 0
    temperature = 0.7 + 0.15 * stalls(brief)
    if brief.retry.hide:
        temperature = 0.3 + 0.4 * sum(bool(attempt.technique) for attempt in brief.history)
    return replace(
        request,
        temperature=request.temperature or round(min(temperature, 1.0), 2),
        seed=(brief.seed * 1_000_003 + latest * 7919) % 2**31,
    )


def _new_tests(survey: Survey, room: int) -> tuple[Suspect, list[Excerpt]]:
    """Where they go, with the code that they test and a test file for them to resemble."""
    path = survey.new_test_path()
    end = len(survey.sources.lines(path)) if survey.extends_test_file else None
    place = Suspect(Focus(path, lines=None if end is None else range(end, end)), 1)
    paths = [s.focus.path for s in survey.suspects[:1]] + [survey.example_test() or ""]
    return place, survey.excerpts(paths, min(room // 2, 3 * _CONTEXT_TOKENS))


def _one_unit(
    survey: Survey, suspect: Suspect, code: list[Excerpt], room: int, reply_room: int
) -> Prompt:
    brief = survey.brief
    focus, old, retry = suspect.focus, text_of(survey, suspect), brief.retry
    hidden = retry.hide and not focus.lines and can_hide(survey, suspect)
    cases = _cases(survey, suspect, min(room // 6, _FAILURE_TOKENS), hidden=hidden)
    flagged = diagnostics_in(survey, suspect, min(room // 6, _FAILURE_TOKENS))
    failures = flagged or gists(brief.verdict, _FAILURES, min(room // 6, _FAILURE_TOKENS))
    prompt = render(
        __package__,
        "small.jinja",
        role=brief.role,
        extends=survey.extends_test_file,
        task=brief.words,
        code=code,
        failures="" if hidden and cases else failures,
        diagnostics=survey.clues.only_diagnostics,
        cases=Excerpt(focus.path, "\n".join(cases)).block if cases else "",
        call=_call(survey, suspect, hidden=hidden),
        focus=focus,
        exists=bool(old) and not hidden,
        lines=Excerpt(focus.path, textwrap.dedent(old)).block,
        reasoning=retry.reasoning,
    )
    size = tokens.count(old) + (_REWRITE_TOKENS if hidden else 250) if old else _NEW_CODE_TOKENS
    if retry.reasoning:
        prefill, limit = _THINKING[retry.reasoning], min(reply_room, size + _THINKING_TOKENS)
        request = Request(
            prompt, prefill=prefill, stop=("\n```\n", *_USAGE_EXAMPLES), max_output_tokens=limit
        )
    else:
        opening = _opening(survey, suspect)
        request = Request(
            prompt,
            prefill=f"```{language_of(focus.path)}\n{opening}",
            stop=(_CLOSING_FENCE, *(_USAGE_EXAMPLES if opening else ())),
            max_output_tokens=min(reply_room, size),
        )
    # No docstring makes a test pass, and a garbled doctest would count as a changed test.
    keeps = bool(survey.clues.titles) and not survey.clues.flagged
    return Prompt(request, replace(focus, prefilled=True, keeps_docstrings=keeps))


def _cases(survey: Survey, suspect: Suspect, budget: int, *, hidden: bool) -> list[str]:
    """Tests as code: to describe what is hidden, or where the failures do not say what went in."""
    most = _MORE_CASES if survey.brief.retry.examples else _FAILURES if hidden else 0
    cases = cases_in_tests(survey, most, budget)
    if cases or not suspect.unit or f"{suspect.unit.short_name}(" in survey.clues.messages:
        return cases
    return cases_in_tests(survey, _FAILURES, min(budget, _CALL_TOKENS), only_failing=True)[:1]


def _call(survey: Survey, suspect: Suspect, *, hidden: bool) -> str:
    """The values with which a failing test reached it. Hidden code's result would only mislead."""
    if called := survey.call_of(suspect):
        return tokens.fit(str(replace(called, result="") if hidden else called), _CALL_TOKENS)
    return ""


def _code(survey: Survey, suspect: Suspect, budget: int) -> list[Excerpt]:
    """The suspect among the definitions that it uses. For what is missing, its test too."""
    focus, unit, old = suspect.focus, suspect.unit, text_of(survey, suspect)
    if not old:
        return survey.excerpts([focus.path, *survey.clues.entries[:1]], 2 * budget)
    if unit is None and focus.lines is None:
        return [Excerpt(focus.path, old)]
    lines = survey.sources.lines(focus.path)
    if unit and focus.lines:  # The request quotes the passage, so it needs only its heading.
        return [] if unit.header in focus.lines else [Excerpt(focus.path, lines[unit.header])]
    own = focus.lines or (range(unit.start, unit.end) if unit else range(0))
    budget = 0 if survey.brief.retry.prune else budget
    spans = _context(survey, focus.path, unit, old) if unit else [around(own[0]), around(own[-1])]
    numbers = sorted({*own, *select(lines, spans, budget)})
    if unit and survey.brief.retry.hide and can_hide(survey, suspect):
        whole, lines = lines, blanked(focus.path, unit, lines)
        numbers = [number for number in numbers if lines[number] == whole[number] or lines[number]]
    imported = _imported(survey, focus.path, old, budget // 2)
    return [*imported, Excerpt(focus.path, with_gaps(lines, numbers, marked=False))]


def _imported(survey: Survey, path: str, code: str, budget: int) -> Iterator[Excerpt]:
    """The functions that it takes from other files, each up to its docstring if it has one."""
    sources, used = survey.sources, used_names(path, code, attributes=True)
    homes = (one.path for one in imports_of(sources, path) if not one.names or one.names & used)
    for home in list(dict.fromkeys(homes))[:_IMPORTED_FILES]:
        lines = sources.lines(home)
        wanted = (u for u in sources.units(home) if u.kind == "function" and u.name in used)
        spans = (range(unit.start, unit.docstring.stop or unit.end) for unit in wanted)
        if numbers := select(lines, spans, budget):
            yield (excerpt := Excerpt(home, with_gaps(lines, numbers, marked=False)))
            budget -= tokens.count(excerpt.block)


def _context(survey: Survey, path: str, unit: Unit, code: str) -> Iterator[range]:
    """The spans to show with a unit: its class's heading and constructor, and what it uses."""
    units, lines = survey.sources.units(path), survey.sources.lines(path)
    used = used_names(path, code, attributes=True)
    namesakes = Counter(other.short_name for other in units)
    yield from (range(u.start, u.header + 1) for u in units if u.name == unit.owner != "")
    for other in units:
        is_import = other.kind == "import" and (not other.name or used & {*other.name.split(",")})
        is_state = other.owner == unit.owner != "" and other.short_name in _CONSTRUCTORS
        # An attribute's name alone does not say which of several classes it belongs to.
        is_meant = other.owner in ("", unit.owner) or namesakes[other.short_name] == 1
        if is_import or is_state or (other.defines and other.short_name in used and is_meant):
            yield range(other.start, other.end)
    if unit.kind == "value":
        for user in units:
            if user.kind == "function" and unit.short_name in "".join(user.cut(lines)):
                yield range(user.start, user.end)


def _opening(survey: Survey, suspect: Suspect) -> str:
    """The definition up to its name, so that the model can only go on to write it.

    A name's last letter ends a token in any vocabulary, whereas `__(` may be one token. After a
    newline, some models think the function is over.
    """
    path, unit = suspect.focus.path, suspect.unit
    if unit and suspect.focus.lines:
        return first_word(textwrap.dedent(text_of(survey, suspect)))
    if unit is None:
        owner, _, name = suspect.focus.name.rpartition(".")
        return f"def {name}".removesuffix("__") if owner and is_python(path) else ""
    if settled := _settled_heading(survey, path, unit):
        return settled
    lines = survey.sources.lines(path)[unit.start : unit.header + 1]
    *above, header = reindent(lines, indent_of(lines[-1]), "")
    found = re.search(rf"\b{re.escape(unit.short_name)}\b", header)
    return join_lines(above) + header[: found.end() if found else 0].removesuffix("__")


def _settled_heading(survey: Survey, path: str, unit: Unit) -> str:
    """The signature and docstring, if no fault can be there. They are slow to copy out."""
    lines = survey.sources.lines(path)[unit.start : unit.docstring.stop]
    if not unit.docstring or not survey.clues.messages or "argument" in survey.clues.messages:
        return ""
    if survey.clues.flagged:  # A linter or type checker may well object to either.
        return ""
    lines = reindent(lines, indent_of(lines[0]), "")
    signature, indent = lines[: -len(unit.docstring)], indent_of(lines[-len(unit.docstring)])
    # A default value may be the fault, so it is left open where that costs only a few lines.
    is_open = "=" in "".join(signature) and len(unit.docstring) <= _SHORT_DOCSTRING
    if not signature or is_open or not indent.startswith(" "):
        return ""
    return join_lines(lines) + indent[:-1]  # The last space belongs to the next word's token.
